"""The results of a tournament."""

import csv
import io
import itertools
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cambio_env.engine.setup import Setup
from cambio_env.evaluation.entrants import short_name
from cambio_env.evaluation.ratings import Rating, rate
from cambio_env.evaluation.result import RESULT_VERSION, Result, conditions
from cambio_env.evaluation.style import Style
from cambio_env.files import printable

_EXTRA_COLUMNS: dict[str, Callable[[Result], str]] = {  # of the CSV, which has them only if they are not empty
    "forget": lambda result: " ".join(map(str, result.setup.forget)) if any(result.setup.forget) else "",
    "notes": lambda result: ". ".join(result.text_notes),
}


@dataclass(frozen=True)
class Standings:
    """`played` holds the results as they were played. With two players who forget alike, each is its reverse too."""

    played: list[Result]

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys([result.policy for result in self.played] + [r.against for r in self.played]))

    @cached_property
    def results(self) -> dict[tuple[str, str], Result]:
        """By policy and opponent."""
        reverses = [result.reversed() for result in self.played if is_reversible(result.setup)]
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

    def notes(self, remark: Callable[[Style], list[str]]) -> list[str]:
        """The remarks on the policies' play. Each names all to whom it applies."""
        names = defaultdict(list)
        for name, style in self.styles.items():
            for note in remark(style):
                names[note].append(short_name(name))
        return [printable(f"about {', '.join(whom)}: {note}") for note, whom in names.items()]

    def to_dict(self) -> dict[str, Any]:
        return {
            "version": RESULT_VERSION,
            "ratings": [_rating_for_json(rating) for rating in self.ratings],
            "pairings": [
                result.figures() | {"policy": printable(policy), "against": printable(against)}
                for (policy, against), result in self.results.items()
            ],
            **conditions(self.played[0].setup, self.played[0].seed),
        }

    def to_csv(self) -> str:
        """A row per pairing, with the rating of its `policy`."""
        table, ratings = io.StringIO(), {rating.policy: rating for rating in self.ratings}
        writer = csv.writer(table, lineterminator="\n")
        measures = [name + end for name in ("margin", "win_rate", "rating") for end in ("", "_low", "_high")]
        extras = {name: write for name, write in _EXTRA_COLUMNS.items() if any(map(write, self.played))}
        writer.writerow(["policy", "against", "deals", *measures, "version", *extras])
        for (policy, against), result in self.results.items():
            figures = [result.margin, *result.margin_ci, result.win_rate, *result.win_rate_ci]
            figures += [ratings[policy].rating, *ratings[policy].rating_ci, RESULT_VERSION]
            more = [write(result) for write in extras.values()]
            writer.writerow([_as_text(policy), _as_text(against), result.deals, *figures, *more])
        return printable(table.getvalue())


def _rating_for_json(rating: Rating) -> dict[str, Any]:
    """JSON has no infinity, so an open end is null."""
    ends = tuple(end if math.isfinite(end) else None for end in rating.rating_ci)
    return rating._asdict() | {"policy": printable(rating.policy), "rating_ci": ends}


def _as_text(name: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return "'" + name if name.lstrip().startswith(("=", "+", "-", "@")) or name.startswith(("\t", "\r")) else name


def is_reversible(setup: Setup) -> bool:
    """Whether a pairing's games are also those of its reverse."""
    return setup.num_players == 2 and setup.forget[0] == setup.forget[1]
