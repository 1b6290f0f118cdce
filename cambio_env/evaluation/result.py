"""What an evaluation found, as figures and in words."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cambio_env.engine.rules import rules_name
from cambio_env.engine.setup import Setup
from cambio_env.errors import CambioError
from cambio_env.evaluation.behaviour import Style, behaviour_tables, symptoms, text_counts, text_notes
from cambio_env.evaluation.conditions import conditions
from cambio_env.evaluation.report.rows import Row, Shown, Tables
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
    deal_margins: list[float] = field(default_factory=list)  # each deal's, if they were asked for
    gains: Sums = field(default_factory=Sums)  # on a baseline, if there is one

    def plus(self, other: "Score", by_deal: bool = False) -> "Score":
        """Only `by_deal` keeps the deals' margins, with which memory grows."""
        own, others = (style.plus(more) for style, more in zip(self.styles, other.styles, strict=True))
        sums = self.margins.plus(other.margins), self.wins.plus(other.wins)
        by_group = np.add(self.wins_by_group, other.wins_by_group).tolist()
        losses = sorted(self.losses + other.losses)[:KEPT]
        deal_margins = self.deal_margins + other.deal_margins if by_deal else []
        return Score(*sums, by_group, (own, others), losses, deal_margins, self.gains.plus(other.gains))


@dataclass(frozen=True, repr=False)
class Result(Shown):
    """What `evaluate` returns. `policy`, `against` and `baseline` are names. `saved` lists what `save_games` wrote."""

    policy: str
    against: str
    setup: Setup
    seed: int
    score: Score
    opponents: list[str] = field(default_factory=list)  # `against` joins their names
    fit_notes: list[str] = field(default_factory=list, compare=False)  # on how the policies fit the table
    ids: list[str | None] = field(default_factory=lambda: [None, None], compare=False)  # the policy's, its opponents'
    saved: list[Path] = field(default_factory=list, compare=False)  # what `save_games` wrote
    ways: list[bool | None] = field(default_factory=lambda: [None, None], compare=False)  # as `deterministic`, by side
    baseline: str | None = None
    baseline_id: str | None = field(default=None, compare=False)

    @property
    def deals(self) -> int:
        """How many were played."""
        return self.score.margins.size

    @property
    def deterministic(self) -> bool | None:
        """True if the policy played its likeliest moves, False if it sampled, and None if it chose in its own way."""
        return self.ways[0]

    @property
    def margin(self) -> float:
        """The others' mean score less the policy's, in points per round or match."""
        return self.score.margins.mean

    @property
    def margin_ci(self) -> Interval:
        """Its 95% interval."""
        return self.score.margins.mean_interval()

    @property
    def gain(self) -> float | None:
        """The policy's margin less the baseline's, against the same opponents. None with no baseline."""
        return None if self.baseline is None else self.score.gains.mean

    @property
    def gain_ci(self) -> Interval | None:
        """Its 95% interval."""
        return None if self.baseline is None else self.score.gains.mean_interval()

    @property
    def win_rate(self) -> float:
        """A win shared by k players counts 1/k."""
        return self.score.wins.mean

    @property
    def win_rate_ci(self) -> Interval:
        """Its 95% interval."""
        return self.score.wins.rate_interval()

    @property
    def text_counts(self) -> dict[str, dict[str, int]]:
        """For each side that has a text policy: `prompts`, `unusable_replies`, and any `fallback_moves`,
        `skipped_snaps`, `unaided_prompts`, `chat_prompts`, `short_prompts` and `reused_replies`. A served model has
        `prompt_tokens`, `reply_tokens`, and any `uncounted_replies`.
        """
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
        score.deal_margins = [0 - margin for margin in self.score.deal_margins]
        setup = replace(self.setup, forget=self.setup.forget[::-1])
        by_side: dict[str, Any] = {"ids": self.ids[::-1], "ways": self.ways[::-1]}
        return Result(self.against, self.policy, setup, self.seed, score, [self.policy], self.fit_notes, **by_side)

    def identities(self) -> dict[str, str | None]:
        seated = dict(zip([self.policy, *self.opponents], self.ids, strict=False))
        return seated if self.baseline is None else {self.baseline: self.baseline_id} | seated

    @property
    def against_id(self) -> str | None:
        """The opponents' identities, joined as `against` joins their names."""
        known = [identity for identity in self.ids[1:] if identity]
        return " + ".join(known) if len(known) == len(self.ids) - 1 else None

    def measures(self) -> Row:
        names = {"policy": printable(self.policy), "against": printable(self.against)}
        measured = ["deals", "margin", "margin_ci", "win_rate", "win_rate_ci"]
        if self.baseline is not None:
            names["baseline"] = printable(self.baseline)
            measured += ["gain", "gain_ci", "baseline_id"]
        return names | {name: getattr(self, name) for name in measured}

    def figures(self) -> dict[str, Any]:
        more: dict[str, Any] = {"opponents": list(map(printable, self.opponents)), "forget": list(self.setup.forget)}
        more["deterministic"] = self.deterministic
        by_deal = {"deal_margins": self.score.deal_margins} if self.score.deal_margins else {}
        return self.measures() | more | {"text_counts": self.text_counts, "notes": self.notes} | by_deal

    def to_dict(self) -> dict[str, Any]:
        """As `cambio eval --json` prints it."""
        return {"version": RESULT_VERSION, **self.figures(), **conditions(self.setup, self.seed), **self.provenance()}

    def circumstances(self, rules: str) -> Row:
        """What a row needs to be understood alone. `rules` is their name, which is slow to find."""
        table = {"rules": rules, "num_players": self.setup.num_players, "episode": self.setup.episode}
        forget = " ".join(map(str, self.setup.forget))
        ids = {"policy_id": self.ids[0], "against_id": self.against_id}
        way = {"deterministic": None if self.deterministic is None else int(self.deterministic)}
        return table | {"forget": forget, "seed": self.seed, "notes": ". ".join(self.notes)} | ids | way

    def deal_rows(self) -> Iterator[Row]:
        if not self.score.deal_margins:
            raise CambioError("each deal's margin is kept only if you ask for it: play with by_deal=True")
        for deal, margin in enumerate(self.score.deal_margins):
            yield {"policy": self.policy, "against": self.against, "deal": deal, "margin": margin}

    def tables(self) -> Tables:
        styles = dict(zip((self.policy, f"its opponent, {self.against}"), self.score.styles, strict=True))
        row = self.measures() | self.circumstances(rules_name(self.setup.rules))
        return {"result": [row], "deals": self.deal_rows(), **behaviour_tables(styles, self.setup.num_players)}
