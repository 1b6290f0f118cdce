"""Each hand in the order of what one seat knows: its own from the worst estimate down, the others from the best up.

Which cards are known is too erratic for the processor to predict, so the code here avoids branching on it.
"""

from typing import Any

import numpy as np

from cambio_env.compiler.jit import inlined
from cambio_env.compiler.simd import Vector, store
from cambio_env.encoding.counting import estimate_of, known_cards, mean_value, unseen_cards
from cambio_env.encoding.units import flag, in_points
from cambio_env.engine.cards import BLACK_KING, NUM_KINDS, RED_KING
from cambio_env.engine.memory import knows, was_shown
from cambio_env.engine.rules import MAX_HAND, MAX_PLAYERS
from cambio_env.engine.seats import clockwise, steps_between
from cambio_env.engine.state import NO_CARD, State, record
from cambio_env.engine.zones import kind_of

# What the seat makes of a card, with its value in the summary's units, and of the table. Hands count from its own.
_NOTE = record(
    *((name, "f4") for name in ("estimate", "known", "twins")),
    *((name, "u1") for name in ("card", "slot", "picked", "seen_by")),
)
SIGHT = record(
    ("unseen_mean", "f4"),
    ("known", "f4", NUM_KINDS),  # by kind, the known cards of its rank in all the hands
    ("picked", "u1", MAX_PLAYERS),  # by hand, a set of slots
    ("keys", "i8", MAX_HAND),
    ("unsorted", _NOTE, MAX_HAND),
    ("hands", _NOTE, (MAX_PLAYERS, MAX_HAND)),
)
_FINE = 2.0**24  # any two estimates that differ do so by more than one over this
_NUM_SEATS = np.array([seats.bit_count() for seats in range(2**MAX_PLAYERS)], np.uint8)


@inlined
def look_around(state: State, seat: int, sight: Any) -> Vector:
    """Fill in all but the hands. Returns the unseen cards."""
    own, others = known_cards(state, seat)
    unseen = unseen_cards(state, seat, own + others)
    store(own + others, np.float32(1), sight.known)
    sight.known[RED_KING] = sight.known[BLACK_KING] = sight.known[RED_KING] + sight.known[BLACK_KING]
    sight.unseen_mean = mean_value(state, unseen, np.float32(0))
    for steps in range(MAX_PLAYERS):
        sight.picked[steps] = 0
    for index in range(state.num_picked):
        sight.picked[steps_between(state, seat, state.picked_seats[index])] |= 1 << state.picked_slots[index]
    return unseen


@inlined
def sort_hand(state: State, seat: int, steps: int, unseen: Vector, sight: Any) -> None:
    holder, count, slot = clockwise(state, seat, steps), 0, 0
    while count < state.hand_sizes[holder]:
        card = state.hands[holder, slot]
        if card > NO_CARD:
            note = sight.unsorted[count]
            note.card, note.slot, note.picked = card, slot, sight.picked[steps] >> slot & 1
            sight.keys[count] = _appraise(state, seat, holder, unseen, sight, note) * MAX_HAND + slot
            count += 1
        slot += 1
    for index in range(count):
        place, other = 0, 0
        while other < count:
            place, other = place + (sight.keys[other] < sight.keys[index]), other + 1
        sight.hands[steps, place] = sight.unsorted[index]


@inlined
def _appraise(state: State, seat: int, holder: int, unseen: Vector, sight: Any, note: Any) -> int:
    """Returns the card's key. It holds all that is shown of it, so slots decide only between look-alikes."""
    card = note.card
    kind, is_known = kind_of(state, card), knows(state, seat, card)
    known, guess = flag(is_known), sight.unseen_mean
    if holder != seat and was_shown(state, holder, card) > is_known:
        guess = estimate_of(state, seat, holder, card, unseen, guess)
    note.known, note.twins = known, known * sight.known[kind] - known
    note.estimate = known * in_points(state.rules.values[kind]) + (guess - known * guess)
    note.seen_by = _NUM_SEATS[np.uint8(state.shown_to[card]) & ~(1 << seat)]
    key = int(note.estimate * (-_FINE if holder == seat else _FINE)) * (NUM_KINDS + 1) + (int(kind) + 1) * is_known
    return (key * MAX_PLAYERS + int(note.seen_by)) * 2 + int(note.picked)
