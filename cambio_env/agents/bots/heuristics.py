"""The built-in players that need no training."""

import functools
from threading import get_ident
from typing import Any

import numpy as np

from cambio_env.agents.bots.counter import NOTE, choose_counter
from cambio_env.agents.bots.fast_counter import play_counter
from cambio_env.agents.bots.greedy import choose_greedy
from cambio_env.agents.policy import Agent, Step, sample
from cambio_env.agents.spec import Spec
from cambio_env.batch import Games
from cambio_env.batch.one_game import OneGame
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
    def _sit_down(self) -> None:
        setup = self.setup
        self._sizes = observation_size(setup), len(setup.moves), setup.num_players * setup.rules.max_hand

    def _choose(self, observations: Array, masks: Array, actions: Array) -> None:
        choose_counter(self.setup.blank, observations, masks, actions, *_scratch(self._sizes, get_ident())[3:])

    def play_on(self, games: Games | OneGame, rows: Array, lineups: Array, passes_for_others: bool) -> bool:
        scratch = _scratch(self._sizes, get_ident())
        return games.play_compiled(play_counter, rows, lineups, passes_for_others, self.setup.blank, *scratch)


@functools.lru_cache
def _scratch(sizes: tuple[int, int, int], thread: int) -> tuple[Array, ...]:
    """An observation, a mask, an action and notes by slot. Making them would take longer than a move."""
    observation_size, num_actions, slots = sizes
    seen = np.empty((1, observation_size), np.float32), np.empty((1, num_actions), np.int8)
    return *seen, np.zeros(1, np.int64), np.empty(slots), np.empty(slots, NOTE)


BOTS = {"random": Random, "greedy": Greedy, "counter": Counter}
