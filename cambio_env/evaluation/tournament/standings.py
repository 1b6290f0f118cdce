"""The results of a tournament."""

import csv
import io
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cambio_env.engine.rules import rules_name
from cambio_env.evaluation.behaviour import Style, behaviour_tables, symptoms, text_notes
from cambio_env.evaluation.conditions import conditions
from cambio_env.evaluation.report.rows import Shown, Tables
from cambio_env.evaluation.result import RESULT_VERSION, Result
from cambio_env.evaluation.runs import short_name, snapshot_of
from cambio_env.evaluation.tournament.ratings import Rating, rate
from cambio_env.files import printable


@dataclass(frozen=True, repr=False)
class Standings(Shown):
    """What `tournament` returns. `played` has the results as played: with two players, each serves both ways."""

    played: list[Result]
    unfinished: int = 0  # pairings that it lacks, if it was stopped

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys([result.policy for result in self.played] + [r.against for r in self.played]))

    @cached_property
    def results(self) -> dict[tuple[str, str], Result]:
        """By policy and opponent."""
        reverses = [result.reversed() for result in self.played if result.setup.num_players == 2]
        found = {(result.policy, result.against): result for result in [*reverses, *self.played]}
        return {pair: found[pair] for pair in itertools.product(self.names, repeat=2) if pair in found}

    @cached_property
    def ratings(self) -> list[Rating]:
        """The best first, each with its `policy`, `rating` and `rating_ci`."""
        return rate(self.names, self.played)

    @cached_property
    def styles(self) -> dict[str, Style]:
        """Each policy's, over all its games."""
        styles = {name: Style() for name in self.names}
        for result in self.played:
            for name, style in zip((result.policy, result.against), result.score.styles, strict=True):
                styles[name] = styles[name].plus(style)
        return styles

    @cached_property
    def notes(self) -> list[str]:
        """How the policies fit the table, and then remarks on their play. Each names all to whom it applies."""
        names = defaultdict(list)
        for name, style in self.styles.items():
            for note in text_notes(style) + symptoms(style, self.played[0].setup):
                names[note].append(short_name(name))
        fits = dict.fromkeys(note for result in self.played for note in result.fit_notes)
        remarks = [f"about {', '.join(whom)}: {note}" for note, whom in names.items()]
        return list(map(printable, [*self._shortfall(), *fits, *remarks]))

    def _shortfall(self) -> Iterator[str]:
        if self.unfinished:
            yield f"only {len(self.played)} of the {len(self.played) + self.unfinished} pairings were finished"
        if not self.ratings:
            yield "there are no ratings, since the pairings do not link every policy to every other"

    @property
    def sampling(self) -> list[str]:
        """The policies that sampled their moves."""
        sides = (side for each in self.played for side in zip((each.policy, each.against), each.ways, strict=True))
        return list(dict.fromkeys(printable(name) for name, way in sides if way is False))

    def identities(self) -> dict[str, str | None]:
        return {name: identity for result in self.played for name, identity in result.identities().items()}

    @cached_property
    def forgetting(self) -> dict[str, set[float]]:
        """The rates that each policy played with."""
        rates = defaultdict(set)
        for result in self.played:
            rates[result.policy].add(result.setup.forget[0])
            rates[result.against].update(result.setup.forget[1:])
        return dict(rates)

    def to_dict(self) -> dict[str, Any]:
        """As `cambio tournament --json` prints it."""
        first = self.played[0]
        return {
            "version": RESULT_VERSION,
            "ratings": [_rating_for_json(rating) for rating in self.ratings],
            "pairings": [result.figures() for result in self.results.values()],
            **conditions(first.setup, first.seed),
            "forget": list(first.setup.forget) if len({result.setup.forget for result in self.played}) == 1 else None,
            "notes": self.notes,
            **self.provenance(),
        }

    def to_csv(self) -> str:
        """As `--csv` prints it."""
        text, rows = io.StringIO(), self.rows()
        csv.writer(text, lineterminator="\n").writerows([rows[0], *(map(_as_text, row.values()) for row in rows)])
        return text.getvalue()

    def tables(self) -> Tables:
        """A pairing has the rating of its `policy`."""
        ratings, rules = {each.policy: each._asdict() for each in self.ratings}, rules_name(self.played[0].setup.rules)
        pairings = (
            result.measures()
            | ratings.get(result.policy, {})
            | {"version": RESULT_VERSION}
            | result.circumstances(rules)
            for result in self.results.values()
        )
        checkpoints = [
            row | {"run": found[0], "decisions": found[1]}
            for name, row in ratings.items()
            if (found := snapshot_of(name))
        ]
        styles = {name: self.styles[name] for name in ratings or self.names}
        return {
            "pairings": pairings,
            "ratings": ratings.values(),
            "checkpoints": checkpoints,
            "deals": (row for result in self.results.values() for row in result.deal_rows()),
            **behaviour_tables(styles, self.played[0].setup.num_players),
        }


def _rating_for_json(rating: Rating) -> dict[str, Any]:
    """JSON has no infinity, so an open end is null."""
    ends = tuple(end if math.isfinite(end) else None for end in rating.rating_ci)
    return rating._asdict() | {"policy": printable(rating.policy), "rating_ci": ends}


def _as_text(value: Any) -> Any:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
