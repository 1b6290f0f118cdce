"""The whole truth of a game as one vector, for centralised critics. Seats are absolute."""

import numpy as np

from cambio_env.encoding.features import DECK, LAPS, MAX_TOTAL, POINTS, ROUNDS, TOTAL
from cambio_env.engine.cards import NUM_KINDS, kind_of_face
from cambio_env.engine.state import NO_CARD, Array, Phase, State

FULL_STATE_BOUND = MAX_TOTAL


def full_state(state: State) -> Array:
    """See "The global state" in docs/environments.md for the parts, in this order."""
    seats = np.arange(state.rules.num_players)
    hands = state.hands[seats, : state.rules.max_hand]
    picked = np.zeros(hands.shape)
    picked[state.picked_seats[: state.num_picked], state.picked_slots[: state.num_picked]] = 1
    parts = [
        *(_kinds(state, hands), _values(state, hands), picked),
        *(_seats(state.known_by, hands, seats), _seats(state.shown_to, hands, seats)),
        _kinds(state, np.array(state.held)),
        *(_kinds(state, _top_first(state, state.deck, state.deck_size)), state.deck_size / DECK),
        _kinds(state, _top_first(state, state.pile, state.pile_size)),
        np.arange(len(Phase)) == state.phase,
        *(seats == state.player, seats == state.due, seats == state.caller, state.last_turns >> seats & 1),
        *(state.turns / len(seats) / LAPS, state.rounds_played / ROUNDS),
        np.clip(state.totals[seats] / TOTAL, -MAX_TOTAL, MAX_TOTAL),
    ]
    return np.concatenate([np.ravel(part) for part in parts], dtype=np.float32)


def _top_first(state: State, stack: Array, size: int) -> Array:
    return np.pad(stack[:size][::-1], (0, state.rules.num_cards - size), constant_values=NO_CARD)


def _kinds(state: State, cards: Array) -> Array:
    kinds = np.where(cards == NO_CARD, NO_CARD, kind_of_face(state.faces[cards]))
    return kinds[..., None] == np.arange(NUM_KINDS)


def _values(state: State, cards: Array) -> Array:
    return _kinds(state, cards) @ state.rules.values / POINTS


def _seats(sets: Array, cards: Array, seats: Array) -> Array:
    return np.where(cards == NO_CARD, 0, sets[cards])[..., None] >> seats & 1
