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
from cambio_env.game import Game
from cambio_env.game.labels import move_label
from cambio_env.game.narrate import seat_names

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

    def in_words(self) -> tuple[str, str]:
        """The move played and the better one, with the players named as in the position."""
        game = Game.replay(self.record, self.verdict.move)
        names = seat_names(game.num_players)
        played, better = (move_label(move, game.phase, 0, names) for move in (self.verdict.played, self.verdict.better))
        return played, better


@dataclass(frozen=True, repr=False)
class Findings(Shown):
    """What the two kinds of review share."""

    reference: str
    reference_id: str | None = field(compare=False)
    notes: list[str] = field(compare=False)
    worst: list[Mistake]
    saved: list[Path] = field(default_factory=list, compare=False, kw_only=True)

    def identities(self) -> dict[str, str | None]:
        return {self.reference: self.reference_id}

    def to_dict(self) -> dict[str, Any]:
        worst = [each.verdict._asdict() | {"position": each.position} for each in self.worst]
        found = {"reference": printable(self.reference), "notes": list(map(printable, self.notes)), "worst": worst}
        return found | self.provenance()

    def tables(self) -> Tables:
        return {"worst": [each.verdict._asdict() for each in self.worst]}


@dataclass(frozen=True, repr=False)
class Review(Findings):
    """`costs` is by kind of decision, with their `total`. `result` is the evaluation of the same games."""

    result: Result
    costs: dict[str, Cost]

    def identities(self) -> dict[str, str | None]:
        return self.result.identities() | super().identities()

    def to_dict(self) -> dict[str, Any]:
        """As `cambio review POLICY --json` prints it."""
        return self.result.to_dict() | {"costs": _as_dicts(self.costs)} | super().to_dict()

    def tables(self) -> Tables:
        ids = {"policy_id": self.result.ids[0], "against_id": self.result.against_id, "reference_id": self.reference_id}
        costs = [{"kind": kind} | cost._asdict() | ids for kind, cost in self.costs.items()]
        return {"costs": costs, **super().tables()}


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
        moves = [verdict._asdict() | {"reference_id": self.reference_id} for verdict in self.moves]
        return {"moves": moves, "costs": costs, **super().tables()}


def _as_dicts(costs: dict[str, Cost]) -> dict[str, Any]:
    return {kind: cost._asdict() for kind, cost in costs.items()}
