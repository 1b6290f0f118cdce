"""The record that holds one game, and the codes stored in it.

A card is a number that stands for one physical card. `faces[card]` is what is printed on it, and memory and clues
are kept by card too, so they follow it from hand to hand. Sets of seats and of kinds are bit masks.
"""

from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np

from cambio_env.compiler.jit import Array as Array
from cambio_env.engine.cards import MAX_CARDS, NUM_KINDS
from cambio_env.engine.rules import MAX_FORFEIT, MAX_HAND, MAX_PLAYERS

State: TypeAlias = Any  # one record of dtype STATE or STATE_WITH_NEWS

NO_CARD = -1
NOBODY = -1
MAX_ACTIONS = 5 + 3 * MAX_HAND + 3 * MAX_PLAYERS * MAX_HAND


class Phase(IntEnum):
    TURN = 0
    DRAWN = 1
    TAKEN = 2
    PEEK = 3
    SPY = 4
    BLIND = 5
    KING = 6
    SNAP = 7
    GIVE = 8
    SHED = 9
    OVER = 10


class OnIllegal(IntEnum):
    TERMINATE = 0
    RANDOM = 1
    RAISE = 2


def record(*fields: tuple[Any, ...]) -> np.dtype[Any]:
    """A dtype whose fields are attributes, in compiled code and in Python alike."""
    return np.dtype((np.record, np.dtype(list(fields), align=True)))


RULES = record(
    ("num_players", "i8"),
    ("num_cards", "i8"),
    ("hand_size", "i8"),
    ("opening_peek", "i8"),
    ("max_hand", "i8"),
    ("forfeit_cards", "i8"),
    ("call_won_points", "i4"),
    ("call_lost_points", "i4"),
    ("score_limit", "i4"),  # 0: none
    ("max_rounds", "i4"),
    ("max_turns", "i4"),
    ("turns_before_calls", "i4"),  # of all players together
    ("kamikaze_points", "i4"),
    ("take_discard", "?"),
    ("blind_any", "?"),
    ("king_any", "?"),
    ("power_on_swap_out", "?"),
    ("snap_own", "?"),
    ("snap_others", "?"),
    ("snap_sheds", "?"),
    ("wrong_snap_closes", "?"),
    ("right_snap_closes", "?"),
    ("caller_snaps", "?"),
    ("caller_locked", "?"),
    ("cards_break_ties", "?"),
    ("calls_after_turn", "?"),
    ("exchanges_matching", "?"),
    ("lowest_scores_zero", "?"),
    ("has_kamikaze", "?"),
    ("reset_at_limit", "?"),
    ("winner_leads", "?"),
    ("values", "i2", NUM_KINDS),
    ("powers", "i1", NUM_KINDS),  # the phase that discarding this kind leads to
    ("counts", "i1", NUM_KINDS),
    ("full_deck", "i1", MAX_CARDS),
)

OPTIONS = record(
    ("is_match", "?"),
    ("pay_wins", "?"),
    ("remembered_snaps", "i1"),  # the seats that are asked to snap only cards that they know to match
    ("forgetful", "?"),
    ("on_illegal", "i1"),
    ("rotation", "i1"),  # all that chance would give a seat goes to the one so many steps to its left
    ("forget", "f4", MAX_PLAYERS),
    ("worst_margin", "f8"),  # of one round, in points
)

# Counters by seat for logs and reports. No rule reads them, and a new deal does not clear them.
TALLY = record(
    *(
        (name, "i4", MAX_PLAYERS)
        for name in (
            *("rounds", "turns", "capped_rounds", "calls", "calls_won", "turns_before_call"),
            *("right_snaps", "wrong_snaps", "powers_offered", "powers_used", "exchanges"),
        )
    )
)

STREAMS = record(("deal", "u8", 1), ("order", "u8", 1), ("forget", "u8", 1), ("stand_in", "u8", 1))


def _news(seats: int, cards: int, kinds: int) -> tuple[str, np.dtype[Any]]:
    """By seat, what has happened since its last decision: see news.py."""
    return "news", record(
        ("origin", "i1", (seats, cards)),  # where each card lay then, as holder * MAX_HAND + slot
        ("shown_to", "i1", (seats, cards)),
        ("piled", "i1", (seats, kinds)),
        ("taken", "i1", (seats, kinds)),
        ("reshuffled", "i1"),  # a set of seats, as is the next
        ("new_round", "i1"),
    )


_GAME = (
    ("rules", RULES),
    ("options", OPTIONS),
    # Whose decision it is
    ("phase", "i8"),
    ("player", "i8"),
    ("due", "i8"),  # the seat whose turn comes next, if it may still take one
    ("turns", "i8"),
    ("caller", "i8"),
    ("last_turns", "i8"),  # seats still owed a turn after the call
    ("legal", "i1", MAX_ACTIONS),  # after a wide field, since it is quicker aligned
    ("call_pending", "?"),  # the seat before `due` has yet to say whether it calls after its turn
    # Where the cards are
    ("held", "i8"),
    ("deck_size", "i8"),
    ("pile_size", "i8"),
    ("hands", "i1", (MAX_PLAYERS, MAX_HAND)),
    ("hand_sizes", "i1", MAX_PLAYERS),
    ("off_pile", "i1", NUM_KINDS),  # by kind, the cards that are not on the pile
    ("faces", "i1", MAX_CARDS),
    ("deck", "i1", MAX_CARDS),  # top last
    ("pile", "i1", MAX_CARDS),  # top last
    # The slots that a pending power or exchange has named, or the gap that a give must fill
    ("num_picked", "i8"),
    ("picked_seats", "i1", MAX_HAND),
    ("picked_slots", "i1", MAX_HAND),
    # The snap window
    ("queue", "i1", MAX_PLAYERS),
    ("asked", "i8"),  # the place in the queue of the seat being asked
    ("snappers", "i8"),  # seats that have snapped in this window
    # Memory, by card: seats that remember it, and seats that have been shown it
    ("known_by", "i1", MAX_CARDS),
    ("shown_to", "i1", MAX_CARDS),
    ("shown_turn", "i2", MAX_CARDS),
    # Public clues: see clues.py
    ("displaced", "i1", MAX_CARDS),
    ("ceiling", "i1", MAX_CARDS),
    ("traded", "i1", MAX_CARDS),
    ("unsnapped", "i2", MAX_CARDS),
    ("last_left", "i1", MAX_PLAYERS),
    ("last_thrown", "i1", MAX_PLAYERS),
    ("quiet_kinds", "i8"),
    ("rejecter", "i8"),
    # Chance
    ("seed", "u8"),
    ("streams", STREAMS),
    ("reshuffles", "i8"),
    ("num_supplied", "i8"),
    ("supplied", "i1", MAX_FORFEIT),  # faces that the next cards off the deck must have, last first
    # The result and the match
    ("first_player", "i8"),
    ("rounds_played", "i8"),  # before this one
    ("moves_made", "i8"),  # in the whole episode
    ("winners", "i8"),
    ("scores", "i8", MAX_PLAYERS),
    ("totals", "i8", MAX_PLAYERS),  # before this round
    ("new_totals", "i8", MAX_PLAYERS),  # the same until the round is scored, and then those after it
    ("tally", TALLY),
)

# Only glimpses need news, and its mere size slows a batch. So there are two records, each compiled for on first use.
STATE = record(*_GAME, _news(1, 1, 1))
STATE_WITH_NEWS = record(*_GAME, _news(MAX_PLAYERS, MAX_CARDS, NUM_KINDS))


def states_from(data: bytes, dtype: np.dtype[Any] = STATE) -> Array:
    """Records from their bytes. Numba recognises a dtype by identity, so arrays must not carry a copy of it."""
    return np.frombuffer(bytearray(data), dtype)


def copy_states(states: Array) -> Array:
    """A copy of an array of records. As plain bytes, which is many times quicker than field by field."""
    return states_from(states.tobytes(), states.dtype)


def with_news(states: Array) -> Array:
    """A copy of games of dtype STATE, with room for news. That is true from each game's next deal."""
    widened = np.zeros(len(states), STATE_WITH_NEWS)
    for name, *_ in _GAME:
        widened[name] = states[name]
    return widened
