"""Counting cards by kind, from what one seat knows."""

from typing import Any

import numpy as np

from cambio_env.compiler.jit import inlined
from cambio_env.compiler.simd import LENGTH, Vector, load, store, total
from cambio_env.encoding.units import CARD, POINT
from cambio_env.engine.cards import NUM_KINDS
from cambio_env.engine.clues import ceiling_of, unsnapped_kinds
from cambio_env.engine.memory import knows, was_shown
from cambio_env.engine.rules import MAX_HAND
from cambio_env.engine.seats import clockwise
from cambio_env.engine.state import NO_CARD, State
from cambio_env.engine.zones import kind_of

assert LENGTH == NUM_KINDS
_KINDS = np.arange(NUM_KINDS, dtype=np.int16)
_KIND_BITS = 1 << _KINDS


@inlined
def count_cards(state: State, seat: int, table: Any) -> Vector:
    """Write the table's counts, and return that of the unseen cards."""
    own, others = known_cards(state, seat)
    unseen = unseen_cards(state, seat, own + others)
    store(own, CARD, table.own_known)
    store(others, CARD, table.others_known)
    store(unseen, CARD, table.unseen)
    table.unseen_mean = mean_value(state, unseen, np.float32(0))
    return unseen


@inlined
def known_cards(state: State, seat: int) -> tuple[Vector, Vector]:
    """In its own hand, and in the others."""
    own = _known_in_hand(state, seat, seat)
    others = own * 0
    for steps in range(1, state.rules.num_players):
        others += _known_in_hand(state, seat, clockwise(state, seat, steps))
    return own, others


@inlined
def unseen_cards(state: State, seat: int, known: Vector) -> Vector:
    return load(state.off_pile) - known - _if_known(state, seat, state.held)


@inlined
def _known_in_hand(state: State, seat: int, holder: int) -> Vector:
    known = load(_KINDS) * 0
    for slot in range(MAX_HAND):
        known += _if_known(state, seat, state.hands[holder, slot])
    return known


@inlined
def _if_known(state: State, seat: int, card: int) -> Vector:
    """One card of its kind, or none. It has no branch, because which cards are known is too erratic to predict."""
    known = (card != NO_CARD) & knows(state, seat, card)  # NO_CARD indexes the last card, to no effect
    kind = kind_of(state, card) | (known - 1)  # -1, which is no kind, unless known
    return load(_KINDS) == kind


@inlined
def mean_value(state: State, cards: Vector, otherwise: np.float32) -> np.float32:
    count = total(cards)
    return np.float32(total(cards * load(state.rules.values)) / count * POINT) if count else otherwise


@inlined
def estimate_of(state: State, seat: int, holder: int, card: int, unseen: Vector, mean: np.float32) -> np.float32:
    """Of a card that the seat does not know: the mean of the unseen cards that the public clues leave."""
    if holder == seat or not was_shown(state, holder, card):
        return mean
    possible = keepable(state, ceiling_of(state, holder, card), unsnapped_kinds(state, holder, card))
    return mean_value(state, unseen * possible, mean)


@inlined
def keepable(state: State, ceiling: int, unsnapped: int) -> Vector:
    """The kinds that a holder who wants a low hand could have kept without snapping."""
    values = load(state.rules.values)
    return (values <= ceiling) & ((values <= 0) | (load(_KIND_BITS) & unsnapped == 0))
