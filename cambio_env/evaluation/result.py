"""What an evaluation found, as figures and in words."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cambio_env.engine.rules import rules_name
from cambio_env.engine.setup import Setup
from cambio_env.evaluation.behaviour import Style, symptoms, text_counts, text_notes
from cambio_env.evaluation.stats import Interval, Sums
from cambio_env.evaluation.worst_games import KEPT, Loss
from cambio_env.files import printable

RESULT_VERSION = 1
GROUPS = 40  # deals fall into so many groups in turn, for the intervals of ratings


@dataclass
class Score:
    """What some deals came to. One deal's rotation through the seats is one sample."""

    margins: Sums = field(default_factory=Sums)
    wins: Sums = field(default_factory=Sums)
    wins_by_group: list[float] = field(default_factory=lambda: [0.0] * GROUPS)
    styles: tuple[Style, Style] = field(default_factory=lambda: (Style(), Style()))  # the policy's, its opponents'
    losses: list[Loss] = field(default_factory=list)  # the worst, if they were asked for

    def add(self, other: "Score") -> None:
        self.margins, self.wins = self.margins.plus(other.margins), self.wins.plus(other.wins)
        self.wins_by_group = np.add(self.wins_by_group, other.wins_by_group).tolist()
        self.losses = sorted(self.losses + other.losses)[:KEPT]
        for style, more in zip(self.styles, other.styles, strict=True):
            style.add(more)


@dataclass(frozen=True)
class Result:
    """`margin` is the others' mean score less the policy's, per round or match. A win shared by k counts 1/k."""

    policy: str
    against: str
    setup: Setup = field(repr=False)
    seed: int
    score: Score = field(repr=False)
    opponents: list[str] = field(default_factory=list, repr=False)  # `against` joins their names
    fit_notes: list[str] = field(default_factory=list, repr=False, compare=False)  # on how the policies fit the table
    saved: list[Path] = field(default_factory=list, repr=False, compare=False)  # what `save_games` wrote

    @property
    def deals(self) -> int:
        return self.score.margins.size

    @property
    def margin(self) -> float:
        return self.score.margins.mean

    @property
    def margin_ci(self) -> Interval:
        return self.score.margins.mean_interval()

    @property
    def win_rate(self) -> float:
        return self.score.wins.mean

    @property
    def win_rate_ci(self) -> Interval:
        return self.score.wins.rate_interval()

    @property
    def text_counts(self) -> dict[str, dict[str, int]]:
        """Prompts, fallback moves and so on, under `policy` and `against`, for each side that has a text policy."""
        counts = zip(("policy", "against"), map(text_counts, self.score.styles), strict=True)
        return {side: found for side, found in counts if found}

    @property
    def notes(self) -> list[str]:
        """All that bears on the figures, and any sign that the policy's learning went wrong."""
        sides = zip((self.policy, self.against), self.score.styles, strict=True)
        of_text = [f"about {name}: {note}" for name, style in sides for note in text_notes(style)]
        return list(map(printable, [*self.fit_notes, *of_text, *symptoms(self.score.styles[0], self.setup)]))

    def reversed(self) -> "Result":
        """A two-player result from the other side."""
        margins, wins = self.score.margins, self.score.wins
        lost = Sums(wins.size, wins.size - wins.total, wins.size - 2 * wins.total + wins.squares)
        score = Score(margins._replace(total=0 - margins.total), lost, styles=self.score.styles[::-1])
        setup = replace(self.setup, forget=self.setup.forget[::-1])
        return Result(self.against, self.policy, setup, self.seed, score, [self.policy], self.fit_notes)

    def figures(self) -> dict[str, Any]:
        figures = {name: getattr(self, name) for name in ("deals", "margin", "margin_ci", "win_rate", "win_rate_ci")}
        names = {"policy": printable(self.policy), "against": printable(self.against)}
        more = {"opponents": list(map(printable, self.opponents)), "forget": list(self.setup.forget)}
        return names | figures | more | {"text_counts": self.text_counts, "notes": self.notes}

    def to_dict(self) -> dict[str, Any]:
        """As `cambio eval --json` prints it."""
        return {"version": RESULT_VERSION, **self.figures(), **conditions(self.setup, self.seed)}

    def __str__(self) -> str:
        return printable(
            f"{self.policy} against {self.against}, {self.setup.num_players} players, {self.deals:,} deals, "
            f"{describe_conditions(self.setup)}\n"
            f"margin    {self.margin:+.2f} points per {self.setup.episode} "
            f"(95% interval {self.margin_ci[0]:+.2f} to {self.margin_ci[1]:+.2f})\n"
            f"win rate  {self.win_rate:.1%} (95% interval {self.win_rate_ci[0]:.1%} to {self.win_rate_ci[1]:.1%})"
        ) + notes_in_words(self.notes)


def describe_conditions(setup: Setup) -> str:
    return rules_name(setup.rules) + (f", forget {', '.join(map(str, setup.forget))}" if any(setup.forget) else "")


def notes_in_words(notes: Iterable[str]) -> str:
    return "".join(f"\nnote: {printable(note)}" for note in notes)


def flat_fields(fields: Mapping[str, Any]) -> dict[str, str]:
    """Each value as a TOML file has it, and those in tables under names such as `values.red_king`."""
    flat: dict[str, str] = {}
    for name, value in fields.items():
        if isinstance(value, Mapping):
            flat |= {f"{name}.{inner}": text for inner, text in flat_fields(value).items()}
        else:
            flat[name] = str(value).lower() if isinstance(value, bool | None) else str(value)
    return flat


def conditions(setup: Setup, seed: int) -> dict[str, Any]:
    table = {"num_players": setup.num_players, "episode": setup.episode, "seed": seed}
    return table | {"rules": setup.rules.model_dump(), "forget": list(setup.forget)}
