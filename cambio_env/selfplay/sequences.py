"""Minibatches. For a network with a memory, they hold whole runs of a seat's decisions, in order."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cambio_env.engine.state import Array
from cambio_env.selfplay.advantages import LAST, Outcomes

_DOUBT = 0.15  # with this chance of another move, or more, a decision is always learned from


class Minibatch(NamedTuple):
    rows: Array
    sizes: list[int]  # of each step's rows. The first step has one for each sequence


def sequences_of(outcomes: Outcomes) -> Array:
    """By sequence and step, the usable rows, padded with LAST. The longest sequences come first."""
    usable = np.append(outcomes.usable, False)  # what LAST indexes
    following = np.append(np.where(usable[outcomes.following], outcomes.following, LAST), LAST)
    is_first = usable.copy()
    is_first[following] = False
    steps = [np.flatnonzero(is_first)]
    while (following[steps[-1]] != LAST).any():
        steps.append(following[steps[-1]])
    sequences = np.stack(steps, axis=1)
    return sequences[np.argsort((sequences == LAST).sum(axis=1), kind="stable")]


def thinned(sequences: Array, log_probs: Array, share: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Single decisions, with only a `share` of the network's sure moves; and by row, weights to make up for that.

    A move's gradient shrinks with the chance of any other, so a sure move costs as much as any and teaches little.
    """
    chances = np.clip(-np.expm1(log_probs) / _DOUBT, share, 1)
    return sequences[rng.random(len(sequences)) < chances[sequences[:, 0]]], 1 / chances


def minibatches(sequences: Array, count: int, rng: np.random.Generator, size: int | None = None) -> Iterator[Minibatch]:
    """With a `size`, all have that many sequences, and a few sequences come twice to fill them."""
    order = rng.permutation(len(sequences))
    for chosen in np.array_split(np.resize(order, count * size) if size else order, count):
        steps = sequences[np.sort(chosen) if sequences.shape[1] > 1 else chosen].T
        present = steps != LAST
        yield Minibatch(steps[present], [size for size in present.sum(axis=1).tolist() if size])
