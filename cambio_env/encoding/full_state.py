"""The whole truth of a game as one vector, for centralised critics. Seats are absolute.

See "The global state" in docs/observation.md for the parts. Each writer takes the place at which its part starts, and
returns that of the next.
"""

import numpy as np

from cambio_env.compiler.jit import compiled, kernel
from cambio_env.encoding.features import DECK, LAPS, MAX_TOTAL, POINTS, ROUNDS, TOTAL
from cambio_env.engine.cards import NUM_KINDS
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import NO_CARD, Array, Phase, State
from cambio_env.engine.zones import kind_of, value_of

FULL_STATE_BOUND = MAX_TOTAL
_NUM_PHASES = len(Phase)


def full_state_size(setup: Setup) -> int:
    seats = setup.num_players
    of_a_slot = NUM_KINDS + 2 + 2 * seats  # its kind, its value, whether it is picked, who knows it and who saw it
    of_other_cards = NUM_KINDS * (1 + 2 * setup.rules.num_cards) + 1  # the held card, deck and pile; the deck's size
    of_progress = _NUM_PHASES + 5 * seats + 2
    return seats * setup.rules.max_hand * of_a_slot + of_other_cards + of_progress


def full_states(setup: Setup, states: Array) -> Array:
    """A row for each game."""
    vectors = np.empty((len(states), full_state_size(setup)), np.float32)
    _write_games(states, vectors)
    return vectors


@kernel
def _write_games(states: Array, vectors: Array) -> None:
    for row in range(len(states)):
        state, vector = states[row], vectors[row]
        vector[:] = 0
        at = _write_hands(state, vector)
        at = _write_card(state, state.held, vector, at)
        at = _write_stack(state, state.deck, state.deck_size, vector, at)
        vector[at] = state.deck_size / DECK
        at = _write_stack(state, state.pile, state.pile_size, vector, at + 1)
        _write_progress(state, vector, at)


@compiled
def _write_hands(state: State, vector: Array) -> int:
    """Five parts, each with an entry for every slot: kinds, values, picks, who knows the card, and who was shown it."""
    seats, max_hand = state.rules.num_players, state.rules.max_hand
    slots = seats * max_hand
    values = slots * NUM_KINDS
    picks, knowers = values + slots, values + 2 * slots
    witnesses = knowers + slots * seats
    for slot in range(slots):
        card = state.hands[slot // max_hand, slot % max_hand]
        if card != NO_CARD:
            _write_card(state, card, vector, slot * NUM_KINDS)
            vector[values + slot] = value_of(state, card) / POINTS
            _write_seats(state, state.known_by[card], vector, knowers + slot * seats)
            _write_seats(state, state.shown_to[card], vector, witnesses + slot * seats)
    for index in range(state.num_picked):
        vector[picks + state.picked_seats[index] * max_hand + state.picked_slots[index]] = 1
    return witnesses + slots * seats


@compiled
def _write_card(state: State, card: int, vector: Array, at: int) -> int:
    if card != NO_CARD:
        vector[at + kind_of(state, card)] = 1
    return at + NUM_KINDS


@compiled
def _write_stack(state: State, cards: Array, size: int, vector: Array, at: int) -> int:
    """The deck or the pile, from its top down, with room for every card."""
    for depth in range(size):
        _write_card(state, cards[size - 1 - depth], vector, at + depth * NUM_KINDS)
    return at + state.rules.num_cards * NUM_KINDS


@compiled
def _write_seats(state: State, seats: int, vector: Array, at: int) -> int:
    """A set of seats, as a flag for each."""
    for seat in range(state.rules.num_players):
        vector[at + seat] = seats >> seat & 1
    return at + state.rules.num_players


@compiled
def _write_progress(state: State, vector: Array, at: int) -> None:
    vector[at + state.phase] = 1
    at += _NUM_PHASES
    for seat in (state.player, state.due, state.caller):
        at = _write_seats(state, 1 << seat if seat >= 0 else 0, vector, at)
    at = _write_seats(state, state.last_turns, vector, at)
    vector[at] = state.turns / state.rules.num_players / LAPS
    vector[at + 1] = state.rounds_played / ROUNDS
    for seat in range(state.rules.num_players):
        vector[at + 2 + seat] = min(max(state.totals[seat] / TOTAL, -MAX_TOTAL), MAX_TOTAL)
