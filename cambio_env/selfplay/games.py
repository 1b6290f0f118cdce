"""The games that a learner trains in, and what a checkpoint needs to bring them back."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from cambio_env.batch import Games
from cambio_env.engine.state import NOBODY, RULES, Array
from cambio_env.errors import CambioError
from cambio_env.selfplay.randomization import Table


class TrainingGames(Games):
    """They keep the moves of the episodes under way, and restart at once. An episode's seed picks its house."""

    def __init__(self, table: Table, count: int, obs_types: Iterable[str]) -> None:
        self.houses = np.zeros(count, np.int64)
        self._rules = np.concatenate([setup.blank["rules"] for setup in table.setups], dtype=RULES)
        self._bounds = table.shares.cumsum()[:-1] / table.shares.sum() * 2.0**64
        super().__init__(table.setups[0], count, seed=0)
        self.prepare_for(obs_types)
        self._log: deque[Array] = deque()
        self._ages = np.zeros(count, np.int64)

    def _deal(self, rows: Array) -> None:
        if len(self._bounds):
            self.houses[rows] = np.searchsorted(self._bounds, self.states["seed"][rows])
            self.states["rules"][rows] = self._rules[self.houses[rows]]
        super()._deal(rows)

    def step_all(self, actions: Array) -> tuple[Array, Array]:
        """Returns the rewards, and which games ended."""
        self.rewards[:] = 0
        self.step(self.rows, actions)
        dones = self.seats == NOBODY
        self.restart(self.rows[dones])
        self._ages = np.where(dones, 0, self._ages + 1)
        self._log.append(actions.astype(np.uint8))
        for _ in range(len(self._log) - int(self._ages.max())):
            self._log.popleft()
        return self.rewards.copy(), dones

    def under_way(self) -> dict[str, Array]:
        """Seeds and moves, not raw states: a file's contents then reach compiled code only as checked moves."""
        moves = np.array(self._log, np.uint8).reshape(-1, len(self.rows))
        return {"seeds": self.states["seed"].copy(), "ages": self._ages, "moves": moves}

    def resume(self, stored: Mapping[str, Array], watch: Callable[[Array], None]) -> None:
        """Play the moves again. `watch` is given the games that are about to move."""
        ages, moves = stored["ages"], stored["moves"]
        if ages.shape != self.rows.shape or moves.shape[1:] != self.rows.shape:
            raise CambioError("the checkpoint does not fit the run's recipe, at num_envs")
        for step, actions in enumerate(moves):
            rows = np.flatnonzero(ages >= len(moves) - step)
            watch(rows)
            self.step(rows, actions[rows])
        self.take_tally()
        self._log, self._ages = deque(moves), ages
