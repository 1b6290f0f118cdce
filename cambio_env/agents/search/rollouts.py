"""Trying moves in games that agree with what the mover sees, and playing those games out."""

from collections.abc import Iterable

import numpy as np

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.search.determinize import determinize
from cambio_env.agents.side import Side
from cambio_env.agents.table import Table, Watch, one_lineup
from cambio_env.batch import Games
from cambio_env.engine.setup import SUMMARY, Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError


def check_can_roll_out(user: str, policy: LoadedPolicy) -> None:
    """Refuse a policy that cannot play in a guessed game, which has no past to remember and no news to glimpse."""
    if policy.stateful or policy.looks_ahead:
        raise CambioError(f"{user} cannot roll out with {policy.name}, which keeps state or is itself a search")
    if policy.obs_type != SUMMARY:
        raise CambioError(f"{user} cannot roll out with {policy.name}, which reads obs_type={policy.obs_type!r}")


def guessed_games(
    setup: Setup, observations: Iterable[Array], seeds: Array, copies: int, worths: Array | None = None
) -> Games:
    """For each observation and each seed in its row, a game with the observer in seat 0: all that, so many times.

    `worths` has a row for each observation too: see `determinize`.
    """
    worths = np.zeros((len(seeds), 0)) if worths is None else worths
    guesses = [setup.blank_states(len(row)) for row in seeds]
    for states, *given in zip(guesses, seeds, observations, worths, strict=True):
        determinize(states, *given)
    return Games.of(setup, b"".join(states.tobytes() for states in guesses) * copies)


def play_out(games: Games, moves: Array, side: Side, watch: Watch | None = None) -> Array:
    """Seat 0's reward in each game, after its move and then `side` in every seat."""
    games.step(games.rows, moves.astype(np.int64))
    table = Table(games, [side])
    table.seat(games.rows, one_lineup(*[0] * games.setup.num_players))
    table.play_on(games.rows, watch)
    return games.rewards[:, 0]
