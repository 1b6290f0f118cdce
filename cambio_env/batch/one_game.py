"""A single game, with the face of `Games`."""

import numpy as np

from cambio_env.batch.games import observe_states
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

    def observe(self, rows: Array, seats: Array, obs_type: str) -> tuple[Array, Array]:
        now = self._played.trajectory if isinstance(self._played, Episode) else trajectory_of(self._played)
        return observe_states(now.setup, now.states, rows, seats, obs_type)

    def step(self, rows: Array, actions: Array) -> None:
        self._played.play(actions.item())
