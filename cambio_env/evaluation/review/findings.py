"""What a review finds: the cost of one move, the cost of each kind of decision, and the worst moves."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.evaluation.conditions import conditions
from cambio_env.evaluation.report.rows import Shown, Tables
from cambio_env.evaluation.result import RESULT_VERSION, Result
from cambio_env.evaluation.stats import Interval, Sums
from cambio_env.files import printable

KINDS, TOTAL = ("turn", "drawn", "peek", "spy", "blind", "king", "snap"), "total"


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
        lost = Sums.of(samples)
        return self._replace(points_lost=lost.mean, points_lost_ci=lost.mean_interval())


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


@dataclass(frozen=True, repr=False)
class Findings(Shown):
    """What the two kinds of review share."""

    reference: str
    notes: list[str] = field(compare=False)
    worst: list[Mistake]
    saved: list[Path] = field(compare=False)

    def to_dict(self) -> dict[str, Any]:
        worst = [each.verdict._asdict() | {"position": each.position} for each in self.worst]
        return {"reference": printable(self.reference), "notes": list(map(printable, self.notes)), "worst": worst}

    def tables(self) -> Tables:
        return {"worst": [each.verdict._asdict() for each in self.worst]}


@dataclass(frozen=True, repr=False)
class Review(Findings):
    """`costs` is by kind of decision, with their `total`. `result` is the evaluation of the same games."""

    result: Result
    costs: dict[str, Cost]

    def to_dict(self) -> dict[str, Any]:
        """As `cambio review POLICY --json` prints it."""
        return self.result.to_dict() | {"costs": _as_dicts(self.costs)} | super().to_dict()

    def tables(self) -> Tables:
        return {"costs": [{"kind": kind} | cost._asdict() for kind, cost in self.costs.items()], **super().tables()}


@dataclass(frozen=True, repr=False)
class GameReview(Findings):
    """`moves` has a verdict on each decision of the seats reviewed, in order. `costs` is by seat, and then by kind."""

    players: list[str] | None
    moves: list[Verdict]
    costs: dict[int, dict[str, Cost]]
    setup: Setup
    seed: int

    def to_dict(self) -> dict[str, Any]:
        """As `cambio review RECORD --json` prints it."""
        seats = [{"seat": seat, "costs": _as_dicts(costs)} for seat, costs in self.costs.items()]
        found = {"players": self.players, "seats": seats, "moves": [verdict._asdict() for verdict in self.moves]}
        return {"version": RESULT_VERSION, **found, **conditions(self.setup, self.seed), **super().to_dict()}

    def tables(self) -> Tables:
        costs = [
            {"seat": seat, "kind": kind} | cost._asdict()
            for seat in self.costs
            for kind, cost in self.costs[seat].items()
        ]
        return {"moves": map(Verdict._asdict, self.moves), "costs": costs, **super().tables()}


def _as_dicts(costs: dict[str, Cost]) -> dict[str, Any]:
    return {kind: cost._asdict() for kind, cost in costs.items()}
