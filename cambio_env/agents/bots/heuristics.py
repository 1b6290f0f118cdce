"""The built-in players that need no training."""

from typing import Any

import numpy as np

from cambio_env.agents.bots.counter import NOTE, choose_counter
from cambio_env.agents.bots.fast_counter import play_counter
from cambio_env.agents.bots.greedy import choose_greedy
from cambio_env.agents.policy import Agent, Step, sample
from cambio_env.agents.spec import Spec
from cambio_env.batch import Games
from cambio_env.encoding.layout import observation_size
from cambio_env.engine.state import Array


class Bot(Agent):
    snap_mask: Any = "remembered"

    def __init__(self, name: str) -> None:
        super().__init__(name, Spec(snap_mask=self.snap_mask))
        self.origin = f"{name} "

    def step(self, observations: Array, masks: Array, states: Array, with_probabilities: bool = False) -> Step:
        actions = np.zeros(len(masks), np.int64)
        self._choose(observations, masks, actions)
        return Step(actions, np.eye(masks.shape[1])[actions] if with_probabilities else None, states)

    def _choose(self, observations: Array, masks: Array, actions: Array) -> None:
        raise NotImplementedError


class Random(Bot):
    """Uniform over the legal moves."""

    snap_mask = "all"

    def step(self, observations: Array, masks: Array, states: Array, with_probabilities: bool = False) -> Step:
        legal = masks != 0
        actions = legal.argmax(axis=1) if self.deterministic else sample(legal, self.rng)
        return Step(actions, legal / legal.sum(axis=1, keepdims=True) if with_probabilities else None, states)


class Greedy(Bot):
    def _choose(self, observations: Array, masks: Array, actions: Array) -> None:
        choose_greedy(self.setup.blank, observations, masks, actions)


class Counter(Bot):
    def _choose(self, observations: Array, masks: Array, actions: Array) -> None:
        choose_counter(self.setup.blank, observations, masks, actions, *self._workspace())

    def play_on(self, games: Games, rows: Array, is_its_seat: Array) -> bool:
        seen = np.empty((1, observation_size(self.setup)), np.float32), np.empty((1, len(self.setup.moves)), np.int8)
        scratch = *seen, np.zeros(1, np.int64), *self._workspace()
        arrays = games.states, games.seats, games.rewards, games.illegal
        play_counter(self.setup.blank, arrays, rows, is_its_seat, scratch)
        return True

    def _workspace(self) -> tuple[Array, Array]:
        slots = self.setup.num_players * self.setup.rules.max_hand
        return np.empty(slots), np.empty(slots, NOTE)


BOTS = {"random": Random, "greedy": Greedy, "counter": Counter}
