"""One step of the simultaneous form, for some games: what each seat is shown, and the moves that they choose."""

from dataclasses import replace
from typing import Any

import numpy as np

from cambio_env.batch.games import Games, as_actions, in_range, observe_states, offers_in
from cambio_env.batch.kernels import step_all_seats, turn_to_seats
from cambio_env.engine.setup import COMPACT, Setup
from cambio_env.engine.state import Array
from cambio_env.errors import IllegalMove


def asking_everyone(setup: Setup) -> Setup:
    """What the engine plays: see engine/simultaneous.py."""
    return replace(setup, snap_mask="all")


class AllSeats:
    """Row `g * num_players + s` is seat `s` of the `g`-th game given. In a game that is over, every seat waits."""

    def __init__(self, setup: Setup, states: Array, games: Array, is_live: Array) -> None:
        self._setup, self.remembered = setup, setup.snap_mask == "remembered"
        rows = np.arange(len(games) * setup.num_players)
        views, self.chooses = np.empty(len(rows), states.dtype), np.empty((len(games), setup.num_players), bool)
        turn_to_seats(states, games, is_live, self.remembered, views, self.chooses)
        self.observations, self.masks = observe_states(setup, views, rows, rows % setup.num_players, setup.obs_type)
        self.masks[~self.chooses.ravel()] = setup.only_pass()
        self._choosing = np.flatnonzero(self.chooses)
        self._offers = offers_in(setup, views, self._choosing) if setup.obs_type == COMPACT else None

    def moves(self, actions: Any) -> Array:
        """By game and seat, under the game's own numbers. A waiting seat's action is not even checked."""
        rows, moves = self._choosing, as_actions(actions, self.chooses.size)
        chosen = in_range(moves[rows], rows // self._setup.num_players, self._setup.num_actions)
        if self._offers is not None:
            moves[rows] = self._offers[np.arange(len(rows)), chosen]
        elif self._setup.illegal == "raise" and not (allowed := self.masks[rows, chosen]).all():
            at, players = allowed.argmin(), self._setup.num_players
            name = self._setup.moves.names[chosen[at]]
            raise IllegalMove(f"{name!r} is not legal for seat {rows[at] % players} of game {rows[at] // players}")
        return moves.reshape(self.chooses.shape)

    def offered(self, row: int) -> list[str]:
        """The move that each of a row's actions stands for."""
        names, count = self._setup.moves.names, self._setup.num_actions
        if not self.chooses.flat[row]:
            return ["pass"] * count
        offers = range(count) if self._offers is None else self._offers[np.searchsorted(self._choosing, row)]
        return [names[offer] for offer in offers]

    def step(self, games: Games, rows: Array, actions: Any) -> Array:
        """Move the games in `rows`. It must have been made for all. Returns which seats moved illegally."""
        illegal, log = np.zeros(self.chooses.shape, bool), np.empty((2, self._setup.num_players), np.int64)
        choices = self.remembered, self.chooses, self.moves(actions)
        step_all_seats(games.states, rows, *choices, games.seats, games.rewards, illegal, log)
        return illegal
