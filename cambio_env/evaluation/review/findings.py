"""What a review finds: the cost of one move, the cost of each kind of decision, and the worst moves."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cambio_env.engine.state import Array
from cambio_env.evaluation.review.regret import KINDS, Disputes, Judge
from cambio_env.evaluation.stats import Interval, Sums, plus_minus
from cambio_env.evaluation.worst_games import save_records
from cambio_env.files import PathLike
from cambio_env.game import Game

MAX_WORST = 99
SHORTLIST = 10  # disputes that are valued a second time, for each of the worst that is to be listed
TOTAL = "total"
LABELS = KINDS | {TOTAL: "all"}
_WORK_PER_MISTAKE = 25_000


class Verdict(NamedTuple):
    """`better` is the reference's move, or else `played`, if that is one of its own. Points lost may be below 0."""

    move: int  # its index in the record
    seat: int
    kind: str
    played: str
    better: str
    points_lost: float = 0.0
    points_lost_ci: Interval = (0.0, 0.0)

    def valued(self, samples: Array) -> "Verdict":
        sums = Sums.of(samples)
        return self._replace(points_lost=sums.mean, points_lost_ci=sums.mean_interval())


class Cost(NamedTuple):
    """Of one kind of decision, for one seat in one round."""

    decisions: float
    disputed: float  # those at which the reference would have played otherwise
    points_lost: float
    points_lost_ci: Interval


class Mistake(NamedTuple):
    verdict: Verdict
    position: str  # as the mover knew it
    record: str  # of its round, to open at this move

    def headline(self) -> str:
        move, seat, _, played, better, lost, interval = self.verdict
        points = plus_minus(lost, interval, 1).removeprefix("+")
        return f"Move {move + 1}, seat {seat}: {played}, in place of {better}, lost {points}"

    def to_dict(self) -> dict[str, Any]:
        return self.verdict._asdict() | {"position": self.position}


def mistake(verdict: Verdict, record: str) -> Mistake:
    """The position's text leaves out its first paragraph, which is the same in all."""
    text = Game.replay(record, verdict.move).describe(verdict.seat)
    return Mistake(verdict, text.partition("\n\n")[2].rpartition("\n\n")[0], record)


def worst_of(judge: Judge, disputes: Disputes, lost: Array, count: int) -> list[tuple[int, Array]]:
    """The costliest disputes by the first estimates `lost`, each with samples that had no part in choosing it.

    The highest of many rough estimates are mostly the lucky ones, so a shortlist is valued again to make the choice.
    """
    rows = np.argsort(-lost, kind="stable")[: SHORTLIST * count]
    again = judge.points_lost(disputes.take(rows), _WORK_PER_MISTAKE * count).mean(axis=1)
    rows = rows[np.argsort(-again, kind="stable")[: min(count, np.count_nonzero(again > 0))]]
    fresh = judge.points_lost(disputes.take(rows), _WORK_PER_MISTAKE * count)
    return sorted(zip(rows.tolist(), fresh, strict=True), key=lambda pair: -pair[1].mean())


class Ledger:
    """Adds up, for each kind of decision, independent samples of the points that a round loses to it."""

    def __init__(self) -> None:
        self._lost = dict.fromkeys(LABELS, Sums())
        self._counts = np.zeros((2, len(KINDS)))

    def add(self, decided: Array, disputed: Array, lost: Array) -> None:
        """The kinds of all the decisions and of the disputed ones, and the points lost by kind and sample."""
        self._counts += [np.bincount(kinds, minlength=len(KINDS)) for kinds in (decided, disputed)]
        for kind, samples in zip(LABELS, [*lost, lost.sum(axis=0)], strict=True):
            self._lost[kind] = self._lost[kind].plus(Sums.of(samples))

    def costs(self, rounds: int) -> dict[str, Cost]:
        counts = np.column_stack([self._counts, self._counts.sum(axis=1)]).T / rounds
        return {
            kind: Cost(decisions, disputed, lost.mean, lost.mean_interval())
            for (kind, lost), (decisions, disputed) in zip(self._lost.items(), counts.tolist(), strict=True)
        }


def cost_rows(costs: dict[str, Cost]) -> list[tuple[str, str, str, str]]:
    """A table's heads and rows, without the kinds that never came up."""
    rows = [
        (LABELS[kind], f"{cost.decisions:.2f}", f"{cost.disputed:.2f}", plus_minus(*cost[2:]))
        for kind, cost in costs.items()
        if cost.decisions or kind == TOTAL
    ]
    return [("", "decisions", "disputed", "points lost"), *rows]


def costs_in_words(costs: dict[str, Cost]) -> str:
    return "\n".join("{:<24}{:>10}{:>10}{:>17}".format(*row) for row in cost_rows(costs))


def costs_to_dict(costs: dict[str, Cost]) -> dict[str, Any]:
    return {kind: cost._asdict() for kind, cost in costs.items()}


def worst_in_words(worst: Sequence[Mistake]) -> list[str]:
    return [
        f"{rank}. {each.headline()}\n" + textwrap.indent(each.position.replace("\n\n", "\n"), "    ")
        for rank, each in enumerate(worst, 1)
    ]


def save_worst(worst: Sequence[Mistake], folder: PathLike | None) -> list[Path]:
    records = [(each.verdict.seat, each.record) for each in worst]
    return [] if folder is None else save_records(folder, "mistake", records)
