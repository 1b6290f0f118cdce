"""The rules and the table size as numbers, for a network that plays at any table. They are frozen for policy files.

A row for the house is followed by a row for each kind of card. What cannot change the best way to play one round for
points, with no wrong snap, is left out: `max_hand`, forfeits, tie-breaks and all about matches.
"""

import numpy as np

from cambio_env.encoding.features import CARDS, LAPS, POINTS
from cambio_env.engine.cards import KINDS, NUM_KINDS
from cambio_env.engine.rules import MAX_PLAYERS, MIN_PLAYERS, Rules
from cambio_env.engine.state import Array

_LONG_ROUND = 40  # turns each
_KAMIKAZE = 50  # points
_VALUE_STEPS = ((-3, 0), (0, 2), (2, 4), (4, 6), (6, 8), (8, 10), (10, 13), (13, 20))


def _house(rules: Rules, num_players: int) -> list[float]:
    snaps = rules.snap != "off"
    return [
        *(num_players == size for size in range(MIN_PLAYERS, MAX_PLAYERS + 1)),
        rules.take_discard,
        rules.blind_switch == "any",
        rules.king_switch == "any",
        rules.power_on_swap_out,
        snaps,
        rules.snap == "any",
        snaps and rules.snap_sheds,
        snaps and rules.window_closes == "never",
        snaps and rules.after_call == "plays_on",
        rules.after_call == "locked",
        rules.call_when == "after_turn",
        rules.exchange == "matching",
        rules.scoring == "lowest_zero",
        rules.call_won_points / POINTS,
        rules.call_lost_points / POINTS,
        (rules.kamikaze_points or 0) / _KAMIKAZE,
        rules.hand_size / CARDS,
        rules.opening_peek / CARDS,
        rules.earliest_call / LAPS,
        min(rules.max_turns / _LONG_ROUND, 1),
    ]


def _traits(rules: Rules, kind: str) -> list[float]:
    """What a card is worth and what it does. The steps let a sum over cards tell how their values are spread."""
    value, kamikaze = rules.values[kind], rules.kamikaze_points is not None
    return [
        value / POINTS,
        *(min(max((high - value) / (high - low), 0), 1) - (high > 6) for low, high in _VALUE_STEPS),
        *(rules.powers[kind] == power for power in ("peek", "spy", "blind", "king")),
        kamikaze and kind == "Q",
        kamikaze and kind.endswith("king"),
    ]


HOUSE_SIZE = len(_house(Rules(), MIN_PLAYERS))
RULES_SIZE = HOUSE_SIZE + NUM_KINDS * NUM_KINDS  # a kind has as many traits as there are kinds, to take their place


def encode_rules(rules: Rules, num_players: int) -> Array:
    traits = [trait for kind in KINDS for trait in _traits(rules, kind)]
    return np.array(_house(rules, num_players) + traits, np.float32)
