"""Trying moves in games that agree with what the mover sees, and playing those games out."""

from collections.abc import Iterable

import numpy as np

from cambio_env.agents.policy import Agent
from cambio_env.agents.search.determinize import determinize
from cambio_env.agents.seating import Seating, Watch
from cambio_env.batch import Games
from cambio_env.engine.setup import SUMMARY, Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError


def check_can_roll_out(user: str, policy: Agent) -> None:
    """A guessed game has no past to remember, and no news to glimpse."""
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
    games, guesses = Games(setup, seeds.size * copies, seed=0), seeds.shape[1]
    for index, observation in enumerate(observations):
        own = slice(index * guesses, (index + 1) * guesses)
        determinize(games.states[own], seeds[index], observation, worths[index], games.seats[own])
    as_bytes = games.states.view(np.uint8).reshape(copies, -1)
    as_bytes[1:], games.seats[:] = as_bytes[0], np.tile(games.seats[: seeds.size], copies)
    return games


def play_out(games: Games, moves: Array, policy: Agent, watch: Watch | None = None) -> Array:
    """Seat 0's reward in each game, after its move and then `policy` in every seat."""
    games.step(games.rows, moves)
    seating = Seating(len(games.rows), games.setup.num_players, [policy])
    seating.seat(games.rows, 0)
    seating.advance(games, games.rows, watch)
    return games.rewards[:, 0]
