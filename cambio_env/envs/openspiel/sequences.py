"""A game in sequence form, in which a margin or a best response is a few sums over arrays.

A sequence is an information state with one of its actions. With perfect recall, it stands for all of that seat's moves
on the way there. Sequence 0 is the empty one.
"""

from collections.abc import Sequence

import numpy as np

from cambio_env.engine.state import Array


class SequenceForm:
    """A game's sequences, from a list of its information states and one of its ends.

    By information state: its number of actions, its seat's last sequence before it, and its decisions so far.

    By end of the game: chance's share in reaching it, and each seat's last sequence and margin.
    """

    def __init__(
        self, decisions: Sequence[tuple[int, int, int]], ends: Sequence[tuple[float, list[int], list[float]]]
    ) -> None:
        self.sizes, self.parents, depths = np.array(decisions).T
        self.starts = self.sizes.cumsum() - self.sizes + 1
        self.owners = np.repeat(np.arange(-1, len(self.sizes)), [1, *self.sizes])  # by sequence
        self.levels = [np.flatnonzero(depths == depth) for depth in range(depths.max() + 1)]
        self._chances, last, self._margins = map(np.array, zip(*ends, strict=True))
        self._last: Array = last.T

    def plan(self, probabilities: Array) -> Array:
        """The realization plan: from each action's probability, that of all the moves in each sequence."""
        plan = np.append(1.0, probabilities / self._sums(probabilities))
        for level in self.levels:
            sequences = np.isin(self.owners, level)
            plan[sequences] *= plan[self.parents[self.owners[sequences]]]
        return plan

    def probabilities(self, plan: Array, off_path: Array) -> Array:
        """Each action's probability under a plan. Where the seat's own moves never lead, it is that of `off_path`."""
        weights = np.where(self._sums(plan[1:]) > 0, plan[1:], off_path)
        return weights / self._sums(weights)

    def _sums(self, by_action: Array) -> Array:
        return np.add.reduceat(by_action, self.starts - 1)[self.owners[1:]]

    def values(self, others: Array) -> Array:
        """By sequence, the points from the ends that follow it with no more moves by its seat, averaged over seats."""
        reached, values = others[self._last], np.zeros(len(others))
        for seat, last in enumerate(self._last):
            chances = self._chances * np.delete(reached, seat, axis=0).prod(axis=0)
            np.add.at(values, last, chances * self._margins[:, seat])
        return values / len(self._last)

    def best_response(self, others: Array) -> float:
        values = self.values(others)
        for level in reversed(self.levels):
            np.add.at(values, self.parents[level], np.maximum.reduceat(values, self.starts)[level])
        return float(values[0])
