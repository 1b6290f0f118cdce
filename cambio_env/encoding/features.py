"""The features of each observation. They are frozen for `v0`."""

from typing import NamedTuple, TypeAlias

import numpy as np

from cambio_env.engine.cards import MAX_CARDS, MAX_COPIES, NUM_KINDS
from cambio_env.engine.rules import (
    MAX_HAND,
    MAX_PLAYERS,
    MAX_ROUNDS,
    MAX_TURNS,
    MAX_VALUE,
    MIN_VALUE,
)
from cambio_env.engine.state import Phase

# Units, chosen so that under the usual rules most features lie between 0 and 1.
POINTS = 10
CARDS = 4
LAPS = 10
ROUNDS = 10
DECK = 50
TOTAL = 100
MAX_TOTAL = 1000  # in units: match totals are clipped to this


class Feature(NamedTuple):
    name: str
    meaning: str
    size: int = 1
    low: float = 0
    high: float = 1


Features: TypeAlias = tuple[Feature, ...]


def _points(name: str, meaning: str, cards: int = 1) -> Feature:
    return Feature(name, f"{meaning}, over {POINTS}", 1, cards * MIN_VALUE / POINTS, cards * MAX_VALUE / POINTS)


def _cards(name: str, meaning: str, size: int = 1) -> Feature:
    return Feature(name, f"{meaning}, over {CARDS}", size, 0, 2 * MAX_COPIES / CARDS)


_MAX_LAPS = (MAX_TURNS + 1) / LAPS

TABLE_FEATURES = (
    Feature("phase", "the phase, one-hot; a snap window shows as `turn` to all but the seat being asked", len(Phase)),
    Feature("holding", "the mover holds a drawn or taken card"),
    Feature("held", "the kind of the held card, one-hot, if known", NUM_KINDS),
    _points("held_value", "its value, if known"),
    Feature("top", "the kind of the pile's top card, one-hot", NUM_KINDS),
    _points("top_value", "its value"),
    _cards("unseen", "by kind, the cards that are neither on the pile nor known", NUM_KINDS),
    _points("unseen_mean", "their mean value"),
    _cards("own_known", "by kind, the known cards in the observer's hand", NUM_KINDS),
    _cards("others_known", "by kind, the known cards in other hands", NUM_KINDS),
    Feature("called", "there is a caller"),
    Feature("turns", f"turns begun, per player, over {LAPS}", high=_MAX_LAPS),
    Feature("turns_left", "the share of the round's turn limit that is left"),
    Feature("deck_size", f"cards left in the deck, over {DECK}", high=MAX_CARDS / DECK),
    Feature("round", f"earlier rounds of the match, over {ROUNDS}", high=MAX_ROUNDS / ROUNDS),
)

SEAT_FEATURES = (
    _cards("cards", "cards in the hand"),
    _cards("unknown", "those that the observer does not know"),
    _cards("unseen_by_holder", "those that their holder has not been shown"),
    _points("hand_value", "the sum of the slots' `value`", MAX_HAND),
    _points("hand_estimate", "the sum of the slots' `estimate`", MAX_HAND),
    Feature("turn", "it is this seat's turn or, between turns, this seat is next"),
    Feature("caller", "this seat is the caller"),
    Feature("last_turn", "this seat is still owed its turn after the call"),
    Feature("picked", "a slot of this hand is `picked`"),
    _points("last_left", "the value of the card that it left on the pile when it last drew"),
    _points("last_thrown", "the value of the card that it last discarded or swapped out"),
    Feature("total", f"its match total before this round, over {TOTAL}", 1, -MAX_TOTAL, MAX_TOTAL),
)

SLOT_FEATURES = (
    Feature("occupied", "the slot holds a card"),
    Feature("known", "the observer knows the card"),
    Feature("kind", "its kind, one-hot, if known", NUM_KINDS),
    _points("value", "its value if known, else `unseen_mean`"),
    _points("estimate", "its value if known, else the mean of the unseen cards that the public clues leave"),
    Feature("matches_pile", "it is known to match the pile's top card"),
    Feature("matches_held", "it is known to match the held card"),
    Feature("own_twins", "if known: the other known cards of its rank in the observer's hand", high=MAX_HAND),
    Feature("others_twins", "if known: the other known cards of its rank in other hands", high=2 * MAX_COPIES),
    _cards("unseen_twins", "if known: the unseen cards of its rank"),
    Feature("seen_by", "the seats that have been shown it", MAX_PLAYERS),
    Feature("picked", "a pending power or exchange has named it, or it is the gap that a give must fill"),
    Feature("swapped_in", "clue: a player drew or took it, and swapped it in"),
    _points("displaced", "clue: the value of the card that it was swapped in for"),
    Feature("has_ceiling", "clue: its holder has knowingly thrown a card away while keeping this one"),
    _points("ceiling", "clue: the lowest value so thrown away"),
    Feature("traded", "clue: 1 if last moved into the hand of a mover who had seen it, -1 if out of it", low=-1),
    Feature("age", f"turns per player since it was last shown to anyone, over {LAPS}", high=_MAX_LAPS),
)


def _same(features: Features, *names: str) -> Features:
    return tuple(feature for feature in features if feature.name in names)


def _count(name: str, meaning: str) -> Feature:
    return Feature(name, f"by kind, {meaning} since the last decision", NUM_KINDS, high=np.iinfo(np.int8).max)


GLIMPSE_TABLE_FEATURES = (
    *_same(TABLE_FEATURES, "phase", "holding", "held", "held_value", "top", "top_value"),
    *_same(TABLE_FEATURES, "called", "turns", "turns_left", "deck_size", "round"),
    _count("piled", "the cards put on the pile"),
    _count("taken", "the cards taken from the pile"),
    Feature("reshuffled", "the pile has been shuffled into a new deck since the last decision"),
    Feature("new_round", "this is the observer's first decision of the round"),
)

GLIMPSE_SEAT_FEATURES = _same(SEAT_FEATURES, "cards", "turn", "caller", "last_turn", "picked", "total")

GLIMPSE_SLOT_FEATURES = (
    *_same(SLOT_FEATURES, "occupied"),
    Feature("kind", "its kind, one-hot, if the observer has just seen it", NUM_KINDS),
    _points("value", "its value, if its kind is given"),
    Feature(
        "from_seat", "whose hand it lay in at the last decision, one-hot; zero if it has come into play", MAX_PLAYERS
    ),
    Feature("from_slot", "which slot it lay in then, likewise", MAX_HAND),
    Feature("seen_by", "the other seats that have been shown it since the last decision", MAX_PLAYERS),
    *_same(SLOT_FEATURES, "picked"),
)


# The compact game. A stock learner does best if what bears on the decision at hand is large, and the rest small.
PHASE_FLAG, FLAG = 2, 0.5
FAR_POINTS, FAR_CARDS, NEAR_POINTS = 40, 16, 5


def _flag(name: str, meaning: str) -> Feature:
    return Feature(name, f"{FLAG} if {meaning}")


def _value(name: str, meaning: str, cards: int = 1) -> Feature:
    return Feature(
        name, f"{meaning}, over {FAR_POINTS}", 1, *(cards * end / FAR_POINTS for end in (MIN_VALUE, MAX_VALUE))
    )


def _gap(name: str, meaning: str, unit: int, cards: int = 1) -> Feature:
    most = cards * (MAX_VALUE - MIN_VALUE) / unit
    return Feature(name, f"{meaning}, over {unit}", 1, -most, most)


def _number(name: str, meaning: str, unit: int, most: int = MAX_HAND) -> Feature:
    return Feature(name, f"{meaning}, over {unit}" if unit > 1 else meaning, high=most / unit)


COMPACT_TABLE_FEATURES = (
    Feature("phase", f"{PHASE_FLAG} at the phase, as in the summary", len(Phase), high=PHASE_FLAG),
    _value("held_value", "the held card's value, if known"),
    _value("top_value", "the value of the pile's top card"),
    _value("unseen_mean", "the mean value of the unseen cards"),
    _flag("called", "there is a caller"),
    _number("turns", "turns begun, per player", 2 * LAPS, MAX_TURNS + 1),
    *_same(TABLE_FEATURES, "round"),
    _gap("lead", "the other hands' mean estimate less the observer's", POINTS, MAX_HAND),
    _number("unknown", "the observer's own cards that it does not know", 2),
    _gap("call_lead", "while `call` is on offer: the lowest of their estimates less its own", NEAR_POINTS, MAX_HAND),
    _number("call_unknown", "while `call` is on offer: its own cards that it does not know", 2),
    _gap("take_gap", "while `take` is on offer: the estimate of its first card less the pile's top", POINTS),
    _gap("drawn_gap", "while `discard` is on offer: the drawn card's value less the unseen mean", NEAR_POINTS),
    Feature("drawn_power", "likewise: its power, one-hot of peek, spy, blind swap, and look and swap", 4),
    Feature("drawn_last", "likewise: there is a caller"),
)

COMPACT_SEAT_FEATURES = (
    _number("cards", "cards in the hand, listed or not", FAR_CARDS),
    _number("unknown", "those that the observer does not know", FAR_CARDS),
    _number("unseen_by_holder", "those that their holder has not been shown", FAR_CARDS),
    _value("hand_estimate", "the sum of their estimates", MAX_HAND),
    _flag("turn", "it is this seat's turn or, between turns, this seat is next"),
    _flag("caller", "this seat is the caller"),
    _flag("last_turn", "this seat is still owed its turn after the call"),
    Feature("picked", "a pending move has named a slot of this hand"),
    _value("last_left", "the value of the card that it left on the pile when it last drew"),
    _value("last_thrown", "the value of the card that it last discarded or swapped out"),
    *_same(SEAT_FEATURES, "total"),
)

COMPACT_SLOT_FEATURES = (
    _flag("occupied", "the hand has this many cards"),
    _flag("known", "the observer knows the card"),
    _value("estimate", "its value if known, else the mean of the unseen cards that the public clues leave"),
    _number("twins", "if known: the other known cards of its rank in any hand", CARDS, 2 * MAX_COPIES),
    _number("seen_by", "how many other seats have been shown it", CARDS, MAX_PLAYERS),
    _flag("picked", "a pending power or exchange has named it"),
)

COMPACT_ACTION_FEATURES = (
    _flag("offered", "the mask allows it. If not, the whole row is zero"),
    _number("twins", "if it throws a known card: the other known cards of that rank in any hand", 1, 2 * MAX_COPIES),
    Feature("swaps_unknown", "it is a `swap` of a card that the observer does not know"),
    _gap("swap_gap", "for a `swap`: that card's estimate less the held card's value", NEAR_POINTS),
    Feature("looks_at_unknown", "it is a `look` at a card that the observer does not know"),
    _gap(
        "switch_gap", "for a `switch`: the card's estimate less the unseen mean, or the reverse for another's", POINTS
    ),
)
