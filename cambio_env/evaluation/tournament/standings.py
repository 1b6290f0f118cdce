"""The results of a tournament."""

import csv
import io
import itertools
import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cambio_env.engine.rules import rules_name
from cambio_env.evaluation.behaviour import Style, symptoms, text_notes
from cambio_env.evaluation.result import RESULT_VERSION, Result, conditions
from cambio_env.evaluation.tournament.entrants import short_name
from cambio_env.evaluation.tournament.ratings import Rating, rate
from cambio_env.files import printable


@dataclass(frozen=True)
class Standings:
    """`played` holds the results as they were played. With two players, each serves for its reverse too."""

    played: list[Result]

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
        return rate(self.names, self.played)

    @cached_property
    def styles(self) -> dict[str, Style]:
        """Each policy's, over all its games."""
        styles = {name: Style() for name in self.names}
        for result in self.played:
            for name, style in zip((result.policy, result.against), result.score.styles, strict=True):
                styles[name].add(style)
        return styles

    @cached_property
    def notes(self) -> list[str]:
        """How the policies fit the table, and then remarks on their play. Each names all to whom it applies."""
        names = defaultdict(list)
        for name, style in self.styles.items():
            for note in text_notes(style) + symptoms(style, self.played[0].setup):
                names[note].append(short_name(name))
        fits = dict.fromkeys(note for result in self.played for note in result.fit_notes)
        return list(map(printable, [*fits, *(f"about {', '.join(whom)}: {note}" for note, whom in names.items())]))

    def table(self) -> str:
        """In words."""
        first, setup = self.played[0], self.played[0].setup
        text = f"{setup.num_players} players, {rules_name(setup.rules)}, {first.deals:,} deals of one {setup.episode}."
        if not any(rate for result in self.played for rate in result.setup.forget):
            return text
        rates = {
            name: rate for r in self.played for name, rate in zip((r.policy, r.against), r.setup.forget, strict=False)
        }
        if all(r.setup.forget == (rates[r.policy], *[rates[r.against]] * (setup.num_players - 1)) for r in self.played):
            each = ", ".join(f"{rate} for {short_name(name)}" for name, rate in rates.items())
        else:
            each = (
                f"{setup.forget[0]} for the row's policy, and {', '.join(map(str, setup.forget[1:]))} for the column's"
            )
        return printable(f"{text} Rates of forgetting: {each}.")

    def to_dict(self) -> dict[str, Any]:
        first = self.played[0]
        return {
            "version": RESULT_VERSION,
            "ratings": [_rating_for_json(rating) for rating in self.ratings],
            "pairings": [
                result.figures() | {"policy": printable(policy), "against": printable(against)}
                for (policy, against), result in self.results.items()
            ],
            **conditions(first.setup, first.seed),
            "forget": list(first.setup.forget) if len({result.setup.forget for result in self.played}) == 1 else None,
            "notes": self.notes,
        }

    def to_csv(self) -> str:
        """A row per pairing, with the rating of its `policy`."""
        table, ratings = io.StringIO(), {rating.policy: rating for rating in self.ratings}
        writer = csv.writer(table, lineterminator="\n")
        measures = [name + end for name in ("margin", "win_rate", "rating") for end in ("", "_low", "_high")]
        setting = ["rules", "num_players", "episode", "forget", "notes"]
        writer.writerow(["policy", "against", "deals", *measures, "version", *setting])
        rules = rules_name(self.played[0].setup.rules)
        for (policy, against), result in self.results.items():
            figures, setup = [result.margin, *result.margin_ci, result.win_rate, *result.win_rate_ci], result.setup
            figures += [ratings[policy].rating, *ratings[policy].rating_ci, RESULT_VERSION]
            more = [rules, setup.num_players, setup.episode, " ".join(map(str, setup.forget)), ". ".join(result.notes)]
            writer.writerow([_as_text(policy), _as_text(against), result.deals, *figures, *more])
        return printable(table.getvalue())


def _rating_for_json(rating: Rating) -> dict[str, Any]:
    """JSON has no infinity, so an open end is null."""
    ends = tuple(end if math.isfinite(end) else None for end in rating.rating_ci)
    return rating._asdict() | {"policy": printable(rating.policy), "rating_ci": ends}


def _as_text(name: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return "'" + name if name.lstrip().startswith(("=", "+", "-", "@")) or name.startswith(("\t", "\r")) else name
