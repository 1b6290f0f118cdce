"""The named layout of the observation: the table's features, then a row per seat, then a row per slot.

Seats count clockwise from the observer. The layout is frozen for `v0`.
"""

from typing import Any, NamedTuple

import numpy as np

from cambio_env.compiler.jit import inlined
from cambio_env.compiler.records import records
from cambio_env.engine.cards import MAX_CARDS, MAX_COPIES, NUM_KINDS
from cambio_env.engine.rules import (
    MAX_HAND,
    MAX_PLAYERS,
    MAX_ROUNDS,
    MAX_TURNS,
    MAX_VALUE,
    MIN_PLAYERS,
    MIN_VALUE,
    RulesLike,
)
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array, Phase, record
from cambio_env.errors import CambioError

OBSERVATION_VERSION = 0
SUMMARY = "summary"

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


def _row(features: tuple[Feature, ...]) -> np.dtype[Any]:
    return record(*((f.name, "f4") if f.size == 1 else (f.name, "f4", f.size) for f in features))


def _columns(features: tuple[Feature, ...]) -> dict[str, slice]:
    """Where each feature lies in its row."""
    ends = np.cumsum([feature.size for feature in features]).tolist()
    return {feature.name: slice(end - feature.size, end) for feature, end in zip(features, ends, strict=True)}


TABLE, SEAT, SLOT = _row(TABLE_FEATURES), _row(SEAT_FEATURES), _row(SLOT_FEATURES)
TABLE_SIZE, SEAT_SIZE, SLOT_SIZE = (sum(f.size for f in row) for row in (TABLE_FEATURES, SEAT_FEATURES, SLOT_FEATURES))
TABLE_COLUMNS, SEAT_COLUMNS, SLOT_COLUMNS = map(_columns, (TABLE_FEATURES, SEAT_FEATURES, SLOT_FEATURES))


@inlined
def split(observation: Array, num_players: int) -> tuple[Array, Array, Array]:
    """One observation as rows of records that share its memory: one table, the seats, and the slots hand by hand."""
    slots_start = TABLE_SIZE + num_players * SEAT_SIZE
    slots = records(observation, slots_start, (len(observation) - slots_start) // SLOT_SIZE, SLOT)
    return records(observation, 0, 1, TABLE), records(observation, TABLE_SIZE, num_players, SEAT), slots


def observation_size(setup: Setup) -> int:
    return TABLE_SIZE + setup.num_players * (SEAT_SIZE + setup.rules.max_hand * SLOT_SIZE)


def table_shape(size: int) -> tuple[int, int]:
    """The players and `max_hand` of an observation of this size. No two pairs give the same."""
    for num_players in range(MIN_PLAYERS, MAX_PLAYERS + 1):
        max_hand, spare = divmod(size - TABLE_SIZE - num_players * SEAT_SIZE, num_players * SLOT_SIZE)
        if not spare and 1 <= max_hand <= MAX_HAND:
            return num_players, max_hand
    raise CambioError(f"no Cambio observation has {size} numbers")


def observation_layout(rules: RulesLike = "standard", num_players: int = 2) -> dict[str, slice]:
    """Each part's place in the observation. `seats` and `slots` are tables: see `named_observation`."""
    setup = Setup.of(rules, num_players)
    slots_start = TABLE_SIZE + setup.num_players * SEAT_SIZE
    tables = {"seats": slice(TABLE_SIZE, slots_start), "slots": slice(slots_start, observation_size(setup))}
    return TABLE_COLUMNS | tables


def named_observation(observations: Array, num_players: int) -> dict[str, Array]:
    """Every feature of one observation or of a batch, as views: `top`, `seats.cards`, `slots.known` and so on.

    Seat features have an axis of seats, and slot features one of seats and one of slots.
    """
    lead, slots_start = observations.shape[:-1], TABLE_SIZE + num_players * SEAT_SIZE
    parts = {
        "": (observations, TABLE_COLUMNS),
        "seats.": (observations[..., TABLE_SIZE:slots_start].reshape(*lead, num_players, SEAT_SIZE), SEAT_COLUMNS),
        "slots.": (observations[..., slots_start:].reshape(*lead, num_players, -1, SLOT_SIZE), SLOT_COLUMNS),
    }
    return {
        prefix + name: rows[..., at.start] if at.stop - at.start == 1 else rows[..., at]
        for prefix, (rows, places) in parts.items()
        for name, at in places.items()
    }


def slot_feature(observations: Array, num_players: int, name: str) -> Array:
    """One single-valued slot feature of a batch, by game and slot. Quicker than naming them all."""
    return observations[:, TABLE_SIZE + num_players * SEAT_SIZE + SLOT_COLUMNS[name].start :: SLOT_SIZE]


def observation_bounds(setup: Setup) -> tuple[Array, Array]:
    slots = setup.num_players * setup.rules.max_hand
    features = TABLE_FEATURES + SEAT_FEATURES * setup.num_players + SLOT_FEATURES * slots
    low, high = np.repeat([(f.low, f.high) for f in features], [f.size for f in features], axis=0).T
    return np.floor(low).astype(np.float32), np.ceil(high).astype(np.float32)


def standing_mask(setup: Setup) -> Array:
    """True at the match's standing, which a policy trained on single rounds has never seen other than zero."""
    mask = np.zeros(observation_size(setup), bool)
    named = named_observation(mask, setup.num_players)
    named["round"][...] = named["seats.total"][...] = True
    return mask
