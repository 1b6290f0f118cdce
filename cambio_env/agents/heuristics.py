"""The built-in players that need no training."""

import numpy as np

from cambio_env.agents.counter import Temper, choose_counter
from cambio_env.agents.greedy import choose_greedy
from cambio_env.agents.policy import BuiltIn
from cambio_env.engine.state import Array


class Random(BuiltIn):
    """Uniform over the legal moves."""

    def _choose(self, observations: Array, masks: Array) -> Array:
        return sample(masks != 0, self.rng)


class Greedy(BuiltIn):
    def _choose(self, observations: Array, masks: Array) -> Array:
        actions = np.zeros(len(masks), np.int64)
        choose_greedy(self.setup.blank_states(1), observations, masks, actions)
        return actions


class Counter(BuiltIn):
    temper = Temper()

    def _choose(self, observations: Array, masks: Array) -> Array:
        actions, worths = np.zeros(len(masks), np.int64), np.zeros(self.setup.num_players * self.setup.rules.max_hand)
        choose_counter(self.setup.blank_states(1), observations, masks, actions, worths, self.temper)
        return actions


HEURISTICS = {"random": Random, "greedy": Greedy, "counter": Counter}


def sample(weights: Array, rng: np.random.Generator) -> Array:
    """A column for each row, drawn in proportion to its weight."""
    running = np.cumsum(weights, axis=1, dtype=np.float64)
    return (running > rng.random((len(weights), 1)) * running[:, -1:]).argmax(axis=1)
