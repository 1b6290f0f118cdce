"""A single game, with the face of `Games`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cambio_env.batch.games import observe_states, offers_in
from cambio_env.engine.state import NOBODY, Array
from cambio_env.game.episode import Episode
from cambio_env.game.game import Game, trajectory_of

ONLY = np.zeros(1, np.int64)  # the rows of a `OneGame`


class OneGame:
    """Lets policies be seated at a round or an episode, which keeps its history as they move."""

    def __init__(self, played: Game | Episode) -> None:
        self._played = played

    @property
    def game(self) -> Game:
        """The round in play."""
        return self._played.game if isinstance(self._played, Episode) else self._played

    @property
    def seats(self) -> Array:
        seat = self._played.current_player
        return np.array([NOBODY if seat is None else seat], np.int64)

    @property
    def states(self) -> Array:
        return trajectory_of(self.game).states

    def observe(self, rows: Array, seats: Array, obs_type: str) -> tuple[Array, Array]:
        return observe_states(trajectory_of(self.game).setup, self.states, rows, seats, obs_type)

    def offers(self, rows: Array) -> Array:
        return offers_in(trajectory_of(self.game).setup, self.states, rows)

    def play_compiled(self, kernel: Callable[..., int], *arguments: Any) -> bool:
        return isinstance(self._played, Episode) and self._played.play_compiled(kernel, *arguments)

    def step(self, rows: Array, actions: Array) -> None:
        self._played.play(actions.item())
