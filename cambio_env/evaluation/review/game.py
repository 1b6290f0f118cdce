"""One round, judged move by move."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cambio_env.agents.loading import PolicyLike, load
from cambio_env.batch.games import observe_states
from cambio_env.engine.setup import SUMMARY, Setup, check_seed
from cambio_env.engine.state import Array, states_from
from cambio_env.errors import check_int
from cambio_env.evaluation.duel import Progress
from cambio_env.evaluation.result import RESULT_VERSION, describe_conditions, notes_in_words
from cambio_env.evaluation.review.findings import (
    MAX_WORST,
    Cost,
    Ledger,
    Mistake,
    Verdict,
    costs_in_words,
    costs_to_dict,
    mistake,
    save_worst,
    worst_in_words,
    worst_of,
)
from cambio_env.evaluation.review.regret import KINDS, Judge
from cambio_env.files import PathLike, check_empty_folder, printable
from cambio_env.game import Game
from cambio_env.game.game import trajectory_of
from cambio_env.game.record import parse_record

_WORK_PER_GAME, _PRACTICE = 40_000, 400  # for a quick look
_CLOSER = 10


@dataclass(frozen=True)
class GameReview:
    """`moves` has a verdict on each decision of the seats reviewed, in order. `costs` is by seat, and then by kind."""

    reference: str
    players: list[str] | None
    moves: list[Verdict] = field(repr=False)
    costs: dict[int, dict[str, Cost]]
    worst: list[Mistake] = field(repr=False)
    setup: Setup = field(repr=False)
    notes: list[str] = field(repr=False, compare=False)
    saved: list[Path] = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """As `cambio review RECORD --json` prints it."""
        return {
            "version": RESULT_VERSION,
            "reference": printable(self.reference),
            "players": self.players,
            "seats": [{"seat": seat, "costs": costs_to_dict(costs)} for seat, costs in self.costs.items()],
            "rules": self.setup.rules.model_dump(),
            "num_players": self.setup.num_players,
            "forget": list(self.setup.forget),
            "notes": list(map(printable, self.notes)),
            "moves": [verdict._asdict() for verdict in self.moves],
            "worst": [each.to_dict() for each in self.worst],
        }

    def table(self) -> str:
        return f"One round, {self.setup.num_players} players, {describe_conditions(self.setup)}."

    def heading(self, seat: int) -> str:
        name = f" ({self.players[seat]})" if self.players else ""
        return printable(f"Seat {seat}{name}, compared with the moves of {self.reference} (± is a 95% interval)")

    def __str__(self) -> str:
        tables = [f"{self.heading(seat)}:\n{costs_in_words(costs)}" for seat, costs in self.costs.items()]
        return "\n\n".join([self.table() + notes_in_words(self.notes), *tables, *worst_in_words(self.worst)])


def review_game(
    game: Game | str | bytes | Mapping[str, Any],
    seat: int | None = None,
    *,
    reference: PolicyLike = "champion",
    seed: int = 0,
    worst: int = 5,
    effort: float = 1.0,
    save_games: PathLike | None = None,
    progress: Progress | None = None,
) -> GameReview:
    """Judge the moves of one seat, or of all, in a game or a record. Each is judged on what its mover knew then.

    The other arguments are those of `review`. With `worst=0` it takes only a quick look. `progress` counts seats.
    """
    record = game.record() if isinstance(game, Game) else game
    game, players = Game.replay(record), parse_record(record).players
    seats = range(game.num_players) if seat is None else [check_int("seat", seat, 0, game.num_players - 1)]
    seed, worst, setup = check_seed(seed), check_int("worst", worst, 0, MAX_WORST), trajectory_of(game).setup
    care = _CLOSER if worst else 1
    judge = Judge(load(reference), setup, seed, effort, care * _PRACTICE)
    if save_games is not None:
        check_empty_folder(save_games)
    moves, costs, costliest = [], {}, []
    for done, seat in enumerate(seats, 1):
        judge.turn_to(seat)
        verdicts, costs[seat], own_worst = _review_seat(game, seat, judge, care * _WORK_PER_GAME // len(seats), worst)
        moves += verdicts
        costliest += own_worst
        if progress is not None:
            progress(done, len(seats))
    mistakes = [
        mistake(verdict, game.record(players=players, focus_seat=verdict.seat, focus_move=verdict.move))
        for verdict in sorted(costliest, key=lambda verdict: -verdict.points_lost)[:worst]
    ]
    saved = save_worst(mistakes, save_games)
    return GameReview(
        judge.reference.name, players, sorted(moves), costs, mistakes, setup, judge.reference.notes, saved
    )


def _review_seat(
    game: Game, seat: int, judge: Judge, work: int, worst: int
) -> tuple[list[Verdict], dict[str, Cost], list[Verdict]]:
    """Its verdicts, their costs by kind, and the worst of them valued afresh."""
    names, ledger = judge.setup.moves.names, Ledger()
    actions, observations, masks = decisions(game, seat, SUMMARY)
    played = np.array([*actions.values()], np.int64)
    kinds, (disputed, disputes) = judge.kinds(observations), judge.disputes(observations, masks, played)
    verdicts = [
        Verdict(move, seat, [*KINDS][kind], names[action], names[action])
        for move, kind, action in zip(actions, kinds, played, strict=True)
    ]
    lost = judge.points_lost(disputes, work)
    for row, better, samples in zip(disputed, disputes.better, lost, strict=True):
        verdicts[row] = verdicts[row]._replace(better=names[better]).valued(samples)
    ledger.add(kinds, kinds[disputed], np.eye(len(KINDS))[:, kinds[disputed]] @ lost)
    chosen = worst_of(judge, disputes, lost.mean(axis=1), worst)
    return verdicts, ledger.costs(1), [verdicts[disputed[row]].valued(samples) for row, samples in chosen]


def decisions(game: Game, seat: int, obs_type: str) -> tuple[dict[int, int], Array, Array]:
    """The seat's actions by their index in the record, and the observations and masks that it chose them from."""
    played = trajectory_of(game)
    steps = {move: step for move, step in enumerate(played.transitions()) if step.seat == seat}
    states = states_from(b"".join(step.before.tobytes() for step in steps.values()), played.states.dtype)
    seen = observe_states(played.setup, states, np.arange(len(steps)), np.full(len(steps), seat), obs_type)
    return {move: step.action for move, step in steps.items()}, *seen
