"""The games that a learner trains in, and what a checkpoint needs to bring them back."""

from collections import deque
from collections.abc import Iterable, Mapping

import numpy as np

from cambio_env.agents.policy import Agent
from cambio_env.agents.seating import Seating
from cambio_env.batch import Games
from cambio_env.engine.state import NOBODY, RULES, Array
from cambio_env.errors import CambioError
from cambio_env.selfplay.houses import Table


class TrainingGames(Games):
    """They keep the moves of the episodes under way, and restart at once. An episode's seed picks its house."""

    def __init__(self, table: Table, count: int) -> None:
        self.houses = np.zeros(count, np.int64)
        self._rules = np.concatenate([setup.blank["rules"] for setup in table.setups], dtype=RULES)
        self._bounds = table.shares.cumsum()[:-1] / table.shares.sum() * 2.0**64
        super().__init__(table.setups[0], count, seed=0)
        self._log: deque[Array] = deque()
        self._ages = np.zeros(count, np.int64)

    def _deal(self, rows: Array) -> None:
        if len(self._bounds):
            self.houses[rows] = np.searchsorted(self._bounds, self.states["seed"][rows])
            self.states["rules"][rows] = self._rules[self.houses[rows]]
        super()._deal(rows)

    def admit(self, policies: Iterable[Agent]) -> None:
        """Before the first move: deal the same games again, in a form that these policies can read."""
        self.prepare_for(policy.obs_type for policy in policies)
        self.start(self.states["seed"].copy())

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

    def resume(self, stored: Mapping[str, Array], watchers: list[Seating]) -> None:
        """Play the moves again. The policies of `watchers` are shown them, and so get their memories back."""
        ages, moves = stored["ages"], stored["moves"]
        if ages.shape != self.rows.shape or moves.shape[1:] != self.rows.shape:
            raise CambioError("the checkpoint does not fit the run's recipe, at num_envs")
        self.start(stored["seeds"])
        for step, actions in enumerate(moves):
            rows = np.flatnonzero(ages >= len(moves) - step)
            for seating in watchers:
                seating.choose(self, rows)
            self.step(rows, actions[rows])
        self.take_tally()
        self._log, self._ages = deque(moves), ages
