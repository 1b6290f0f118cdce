"""Trying moves in games that agree with what the mover sees. Search, reviews and `move_values` all do it here."""

import numbers
from dataclasses import replace
from functools import cached_property

import numpy as np

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.search.belief import BeliefModel, beliefs_of
from cambio_env.agents.search.determinize import determinize
from cambio_env.agents.search.play_outs import GAMES_AT_ONCE, can_skip_guesses, check_can_take_over, play_out
from cambio_env.agents.side import Side
from cambio_env.agents.table import Table, one_lineup
from cambio_env.batch import Games
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, WrongType, brief

MAX_EFFORT = 100


class Lookahead:
    """It is given summaries and nothing else, so the true cards are out of its reach. The mover is seat 0 in a guess.

    After the move, `reference` plays in every seat to the end of the round.
    """

    def __init__(self, reference: Side, table: Setup) -> None:
        self.reference = reference
        (player,) = reference.players
        skips_guesses = table.snap_mask == "remembered" or can_skip_guesses(player)
        # A guess is made with every snap allowed, since the move to be tried may be a wild one.
        self.setup = Setup.of(table.rules, table.num_players, forget=table.forget, illegal="raise")
        after = replace(self.setup, snap_mask="remembered" if skips_guesses else "all")
        rates = table.forget
        self._by_seat = [replace(after, forget=rates[seat:] + rates[:seat]) for seat in range(table.num_players)]
        self._needs_news = player.encoder.needs_news
        self._seed: int | None = None
        self.moves_played = 0  # in guessed games

    def reseed(self, seed: int) -> None:
        """Make a user's code repeat its moves."""
        self._seed = seed
        self.reference.reseed(seed)

    @cached_property
    def beliefs(self) -> BeliefModel:
        model = beliefs_of(self._by_seat[0], self.reference)
        if self._seed is not None:  # so that a seed gives the same, whether or not the model had to be learnt
            self.reference.reseed(self._seed)
        return model

    def guess(self, observations: Array, positions: Array, seeds: Array) -> Games:
        """For each seed, a game that agrees with the observation that `positions` names for it."""
        states = self.setup.blank_states(len(seeds), news=self._needs_news)
        used, positions = np.unique(positions, return_inverse=True)
        likelihoods = self.beliefs.likelihoods(observations[used])
        room = self.setup.blank_states(1, news=self._needs_news)
        determinize(states, seeds, positions, observations[used], likelihoods, room)
        return Games.of(self.setup, states.tobytes(), states.dtype)

    def margins(self, observations: Array, positions: Array, moves: Array, seeds: Array, seats: Array) -> Array:
        """The mover's margin in points, by trial and guess. A trial is one of `moves`, in one of `positions`.

        `observations`, `seeds` and `seats` have a row for each position. All its moves meet the same guesses, one for
        each of its seeds. Its seat tells whose rate of forgetting the mover has.
        """
        margins = np.empty((len(moves), seeds.shape[1]))
        for first in range(0, margins.size, GAMES_AT_ONCE):
            trials, guesses = np.divmod(np.arange(first, min(first + GAMES_AT_ONCE, margins.size)), seeds.shape[1])
            own = positions[trials]
            games = self.guess(observations, own, seeds[own, guesses])
            games.set_options(self._by_seat, seats[own])
            margins[trials, guesses] = self._play_out(games, moves[trials].astype(np.int64))
        return margins

    def _play_out(self, games: Games, moves: Array) -> Array:
        table = Table(games, [self.reference])
        table.seat(games.rows, one_lineup(*[0] * self.setup.num_players))
        margins = play_out(table, moves)
        self.moves_played += int(games.states["moves_made"].sum())
        return margins


def at_its_likeliest(user: str, reference: LoadedPolicy, table: Setup) -> LoadedPolicy:
    """The policy, playing its likeliest moves, so that two games differ by the move that is tried and not by whims."""
    check_can_take_over(user, reference)
    reference = reference.for_table(table).twin()
    reference.deterministic = True
    return reference


def check_effort(effort: float) -> float:
    if isinstance(effort, bool) or not isinstance(effort, numbers.Real):
        raise WrongType(f"effort must be a number, not {brief(effort)}")
    if not 0 < effort <= MAX_EFFORT:
        raise CambioError(f"effort must be above 0 and at most {MAX_EFFORT}, not {brief(effort)}")
    return float(effort)
