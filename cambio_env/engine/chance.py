"""Random numbers. A stream is a one-element array that holds the state of a SplitMix64 generator."""

import numpy as np

from cambio_env.compiler.jit import compiled
from cambio_env.engine.state import Array, State

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)
_HALF_WORD = np.uint64(32)


@compiled
def _scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MULTIPLIER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MULTIPLIER
    return bits ^ (bits >> np.uint64(31))


@compiled
def derive(seed: np.uint64, branch: int) -> np.uint64:
    """A seed unrelated to its parent and to the parent's other branches."""
    return _scramble(_scramble(seed + _GAMMA) + np.uint64(branch) * _GAMMA)


@compiled
def seed_streams(state: State, seed: np.uint64) -> None:
    """Separate streams keep the deck order the same whatever is played or forgotten."""
    state.streams.deal[0] = derive(seed, 0)
    state.streams.order[0] = derive(seed, 1)
    state.streams.forget[0] = derive(seed, 2)
    state.streams.stand_in[0] = derive(seed, 3)


@compiled
def _next_32_bits(stream: Array) -> int:
    stream[0] += _GAMMA
    return np.int64(_scramble(stream[0]) >> _HALF_WORD)  # type: ignore[return-value]


@compiled
def below(stream: Array, bound: int) -> int:
    return (_next_32_bits(stream) * bound) >> 32


@compiled
def uniform(stream: Array) -> float:
    return _next_32_bits(stream) / 2**32


@compiled
def as_uniform(seed: np.uint64) -> float:
    """The number from 0 up to 1 that a derived seed stands for."""
    return np.int64(seed >> _HALF_WORD) / 2**32


@compiled
def shuffle(stream: Array, items: Array, count: int) -> None:
    """Shuffle the first `count` items."""
    for last in range(count - 1, 0, -1):
        other = below(stream, last + 1)
        items[last], items[other] = items[other], items[last]
