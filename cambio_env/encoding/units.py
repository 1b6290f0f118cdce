"""From the engine's whole numbers to the observation's floats. Looking one up is quicker than converting it."""

import numpy as np

from cambio_env.compiler.jit import inlined
from cambio_env.encoding.features import CARDS, POINTS
from cambio_env.engine.rules import MAX_PLAYERS
from cambio_env.engine.state import Array
from cambio_env.engine.zones import NO_VALUE

POINT, CARD = 1 / POINTS, np.float32(1 / CARDS)

_FLAGS = np.array([0, 1], np.float32)
_VALUES = np.arange(256, dtype=np.uint8).view(np.int8)  # every value, by the byte that holds it
_IS_VALUE = (_VALUES != NO_VALUE).astype(np.float32)
_IN_POINTS = np.where(_IS_VALUE, _VALUES * POINT, 0).astype(np.float32)
_SEAT_SETS = (np.arange(2**MAX_PLAYERS)[:, None] >> np.arange(MAX_PLAYERS) & 1).astype(np.float32)


@inlined
def flag(condition: bool) -> float:
    """Plain conversion would compile to a branch, which the processor often guesses wrongly."""
    return _FLAGS[np.uint8(condition)]


@inlined
def is_value(value: int) -> float:
    return _IS_VALUE[int(value) & 0xFF]


@inlined
def in_points(value: int) -> float:
    """Zero for NO_VALUE."""
    return _IN_POINTS[int(value) & 0xFF]


@inlined
def in_cards(count: int) -> np.float32:
    return np.float32(count) * CARD


@inlined
def write_seats(seats: int, flags: Array) -> None:
    for seat in range(MAX_PLAYERS):
        flags[seat] = _SEAT_SETS[np.uint8(seats), seat]
