"""The built-in players that need no training."""

import numpy as np

from cambio_env.agents.counter import NOTE, Temper, choose_counter
from cambio_env.agents.fast_counter import play_counter
from cambio_env.agents.greedy import choose_greedy
from cambio_env.agents.policy import BuiltIn
from cambio_env.batch import Games
from cambio_env.engine.state import Array


class Heuristic(BuiltIn):
    def probabilities(self, observations: Array, masks: Array) -> Array:
        return np.eye(masks.shape[1])[self.act_batch(observations, masks)]

    def fingerprint(self, *, as_loaded: bool = False) -> str:
        return f"{type(self).__name__.lower()} " if as_loaded else super().fingerprint()  # as journals have it


class Random(Heuristic):
    """Uniform over the legal moves."""

    def probabilities(self, observations: Array, masks: Array) -> Array:
        legal = self._checked(observations, masks)[1] != 0
        return legal / legal.sum(axis=1, keepdims=True)

    def _choose(self, observations: Array, masks: Array) -> Array:
        return sample(masks != 0, self.rng)


class Greedy(Heuristic):
    guesses_snaps = False

    def _choose(self, observations: Array, masks: Array) -> Array:
        actions = np.zeros(len(masks), np.int64)
        choose_greedy(self.setup.blank, observations, masks, actions)
        return actions


class Counter(Heuristic):
    guesses_snaps = False
    temper = Temper()

    def _choose(self, observations: Array, masks: Array) -> Array:
        actions = np.zeros(len(masks), np.int64)
        choose_counter(self.setup.blank, observations, masks, actions, *self._workspace(), self.temper)
        return actions

    def play_on(self, games: Games, rows: Array, is_its_seat: Array) -> bool:
        if type(self) is not Counter or "act_batch" in vars(self):  # it has been changed, and must be asked
            return False
        seen = np.empty((1, self._widths[0]), np.float32), np.empty((1, self._widths[1]), np.int8)
        scratch = *seen, np.zeros(1, np.int64), *self._workspace()
        arrays = games.states, games.seats, games.rewards, games.illegal
        play_counter(self.setup.blank, arrays, rows, is_its_seat, scratch, self.temper)
        return True

    def _workspace(self) -> tuple[Array, Array]:
        slots = self.setup.num_players * self.setup.rules.max_hand
        return np.empty(slots), np.empty(slots, NOTE)


HEURISTICS = {"random": Random, "greedy": Greedy, "counter": Counter}


def sample(weights: Array, rng: np.random.Generator) -> Array:
    """A column for each row, drawn in proportion to its weight."""
    running = np.cumsum(weights, axis=1, dtype=np.float64)
    return (running > rng.random((len(weights), 1)) * running[:, -1:]).argmax(axis=1)
