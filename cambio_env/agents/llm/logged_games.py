"""Games that can tell what has happened in them, which a policy that reads text needs."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cambio_env.agents.spec import TEXT
from cambio_env.batch import Games
from cambio_env.batch.one_game import OneGame
from cambio_env.engine.state import NOBODY, Array, copy_states
from cambio_env.errors import CambioError
from cambio_env.game import Game
from cambio_env.game.game import game_of, trajectory_of
from cambio_env.game.kernels import step_one
from cambio_env.game.trajectory import Trajectory


class LoggedGames(Games):
    """Once prepared for text, it plays each move in a `Game` too. Until then it is just `Games`."""

    _logs = False

    def prepare_for(self, obs_types: Iterable[str]) -> None:
        obs_types = set(obs_types)
        super().prepare_for(obs_types)
        self._logs |= TEXT in obs_types

    def round(self, row: int) -> Game:
        """It begins when it is first needed, so that it does not matter how the cards were dealt."""
        if row not in self._rounds:
            self._rounds[row] = game_of(Trajectory(self.setup, copy_states(self.states[row : row + 1])))
        return self._rounds[row]

    def step(self, rows: Array, actions: Any) -> None:
        if self._logs:
            for row, action in zip(rows.tolist(), self.check_actions(rows, actions).tolist(), strict=True):
                self._log(row, action)
        super().step(rows, actions)

    def _log(self, row: int, action: int) -> None:
        trajectory = trajectory_of(self.round(row))
        played, done, player = step_one(trajectory.states, action, np.zeros(self.setup.num_players, np.float32))
        trajectory.steps.append((trajectory.player, played, None))
        trajectory.player = player
        if done or player == NOBODY:
            del self._rounds[row]

    def start(self, seed: int | Sequence[int] | Array | None) -> None:
        self._rounds: dict[int, Game] = {}
        super().start(seed)

    def start_some(self, seed: int | Sequence[int] | Array | None, rows: Array) -> None:
        self._drop(rows)
        super().start_some(seed, rows)

    def restart(self, rows: Array) -> None:
        self._drop(rows)
        super().restart(rows)

    def _drop(self, rows: Array) -> None:
        for row in rows.tolist() if self._rounds else []:
            self._rounds.pop(row, None)


def rounds_of(games: Games | OneGame, rows: Array) -> list[Game]:
    """The round in play in each of these games."""
    if isinstance(games, OneGame):
        return [games.game]
    if not isinstance(games, LoggedGames):
        raise CambioError("a policy that reads text cannot play here: these games keep no history")
    return list(map(games.round, rows.tolist()))
