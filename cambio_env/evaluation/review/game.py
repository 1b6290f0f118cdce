"""One round, reviewed move by move."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from cambio_env.agents.loading import PolicyLike, load
from cambio_env.documented import explained_by
from cambio_env.encoding.encoders import encoder_for
from cambio_env.engine.setup import SUMMARY, check_seed
from cambio_env.engine.state import Array, states_from
from cambio_env.errors import check_int
from cambio_env.evaluation.duel import Progress
from cambio_env.evaluation.review.findings import KINDS, Cost, GameReview, Verdict
from cambio_env.evaluation.review.policy import review
from cambio_env.evaluation.review.reviewer import Ledger, Reviewer
from cambio_env.files import PathLike
from cambio_env.game import Game
from cambio_env.game.game import trajectory_of
from cambio_env.game.record import Record, parse_record

_WORK_PER_GAME = 200_000


@explained_by(review)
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
    """Give a verdict on each move of one game, valued on what its mover knew then.

    Args:
        game: A `Game` or a record, finished or not.
        seat: By default all, which share one allowance of work.
        seed: For the guesses at the hidden cards.
    """
    record = game.record() if isinstance(game, Game) else game
    played, stored = Game.replay(record), parse_record(record)
    seats = range(played.num_players) if seat is None else [check_int("seat", seat, 0, played.num_players - 1)]
    seed, setup = check_seed(seed), trajectory_of(played).setup
    reviewer, moves, costs = Reviewer(load(reference), setup, seed, worst, effort, save_games), [], {}
    for done, seat in enumerate(seats, 1):
        verdicts, costs[seat] = _review_seat(played, stored, seat, reviewer, _WORK_PER_GAME // len(seats))
        moves += verdicts
        if progress is not None:
            progress(done, len(seats))
    measure = reviewer.regret.reference
    findings = measure.name, measure.policy.identity, measure.notes, reviewer.mistakes()
    return reviewer.saved(GameReview(*findings, stored.players, sorted(moves), costs, setup, seed))


def _review_seat(
    game: Game, stored: Record, seat: int, reviewer: Reviewer, work: int
) -> tuple[list[Verdict], dict[str, Cost]]:
    actions, observations, masks = decisions(game, seat, SUMMARY)
    places, played = [[0, seat, move, seat] for move in actions], np.array([*actions.values()])
    verdicts, disputed = reviewer.note(places, observations, masks, played) if actions else ([], [])
    lost, ledger = reviewer.regret.sample(disputed, work), Ledger()
    record = functools.partial(game.record, players=stored.players, fingerprints=stored.fingerprints, focus_seat=seat)
    reviewer.consider(disputed, lost, lambda each: record(focus_move=each.verdict.move))
    ledger.add(verdicts, {kind: np.array([each.verdict.kind == kind for each in disputed]) @ lost for kind in KINDS})
    valued = {each.verdict: each.verdict.valued(samples) for each, samples in zip(disputed, lost, strict=True)}
    return [valued.get(verdict, verdict) for verdict in verdicts], ledger.costs(1)


def decisions(game: Game, seat: int, obs_type: str) -> tuple[dict[int, int], Array, Array]:
    """The seat's actions by their index in the record, and the observations and masks that it chose them from."""
    played = trajectory_of(game)
    steps = {move: step for move, step in enumerate(played.transitions()) if step.seat == seat}
    states = states_from(b"".join(step.before.tobytes() for step in steps.values()), played.states.dtype)
    seen = encoder_for(played.setup, obs_type).many(states, np.arange(len(steps)), np.full(len(steps), seat))
    return {move: step.action for move, step in steps.items()}, seen.observations, seen.masks
