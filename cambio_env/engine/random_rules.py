"""House rules drawn at random. Seeded runs depend on the order of the draws."""

from typing import Any, get_args

import numpy as np

from cambio_env.engine.cards import KINDS
from cambio_env.engine.rules import MAX_PLAYERS, MIN_PLAYERS, Power, Rules, RulesLike, resolve_rules
from cambio_env.errors import check_int

DRAWN = "random"  # in place of a name of rules
_BASES = {"standard": 0.55, "stick": 0.2, "cabo": 0.25}
_CHOICES: dict[str, tuple[Any, ...]] = {
    "take_discard": (True, False),
    "blind_switch": ("any", "own_other"),
    "king_switch": ("any", "own_other"),
    "power_on_swap_out": (False, True),
    "snap": ("any", "own", "off"),
    "snap_sheds": (False, True),
    "window_closes": ("first_snap", "first_match", "never"),
    "after_call": ("plays_on", "stops", "locked"),
    "call_when": ("before_turn", "after_turn"),
    "exchange": ("one", "one", "matching"),
    "scoring": ("totals", "totals", "lowest_zero"),
    "call_won_points": (-30, -25, -20, -15, -15, -10, -10, -10, -7, -5, -5, -5, -3, -2, 0, 0, 0, 0, 0, 5),
    "call_lost_points": (0, 0, 2, 3, 5, 5, 5, 7, 10, 10, 10, 10, 15, 15, 15, 20, 20, 20, 25, 25, 30, 40, 50),
    "kamikaze_points": (None, None, None, None, 25, 50),
    "hand_size": (2, 3, 3, 4, 4, 5, 5, 6, 6),
    "earliest_call": (0, 0, 0, 0, 1, 2, 3, 4, 6, 10),
    "max_turns": (3, 6, 10, 15, 20, 30, 40, 40, 40, 60),
}
_OFTEN_CHANGED = {"call_won_points": 0.5, "call_lost_points": 0.6, "snap": 0.45, "take_discard": 0.35}
_LOW_OR_HIGH = (-10, -5, -3, -2, -2, -1, -1, 0, 0, 0, 1, 10, 10, 13, 15, 20, 25, 30)  # for Kings and Jokers


def is_drawn(rules: RulesLike) -> bool:
    return isinstance(rules, str) and rules.strip().lower() == DRAWN


def rules_or_drawn(rules: RulesLike, num_players: int, rng: np.random.Generator) -> RulesLike:
    """Drawn rules have enough cards for the table."""
    if not is_drawn(rules):
        return rules
    num_players = check_int("num_players", num_players, MIN_PLAYERS, MAX_PLAYERS)
    drawn = draw_rules(rng)
    while drawn.num_cards < drawn.cards_needed(num_players):
        drawn = draw_rules(rng)
    return drawn


def draw_rules(rng: np.random.Generator) -> Rules:
    """A preset with some fields drawn anew: a few, as in most real houses, or many."""
    rules, chance = resolve_rules(str(rng.choice(list(_BASES), p=list(_BASES.values())))), rng.beta(2, 6)
    chances = dict.fromkeys(_CHOICES, chance) | _OFTEN_CHANGED
    fields = dict(rules) | {name: _one_of(_CHOICES[name], rng) for name in chances if rng.random() < chances[name]}
    peek = rng.integers(fields["hand_size"] + 1) if rng.random() < chance else rules.opening_peek
    fields["opening_peek"] = min(peek, fields["hand_size"])
    fields["earliest_call"] = min(fields["earliest_call"], fields["max_turns"])
    for name, draw in {"values": _values, "powers": _powers, "counts": _counts}.items():
        for _ in range(rng.binomial(2, 0.8 * chance)):
            fields[name] = fields[name] | draw(rng)
    return Rules(**fields)


def _values(rng: np.random.Generator) -> dict[str, Any]:
    courts = {"J": 11, "Q": 12, "black_king": 13}
    odd_ones = {kind: _one_of(_LOW_OR_HIGH, rng) for kind in ("red_king", "black_king", "joker") if rng.random() < 0.6}
    any_few = {kind: rng.integers(-5, 21) for kind in _some_kinds(rng)}
    return _one_of((courts, courts | odd_ones, odd_ones, odd_ones, any_few, any_few), rng)


def _powers(rng: np.random.Generator) -> dict[str, Any]:
    any_few = {kind: _one_of(get_args(Power), rng) for kind in _some_kinds(rng)}
    courts = {kind: _one_of(get_args(Power), rng) for kind in ("J", "Q", "red_king", "black_king")}
    fewer = dict.fromkeys(KINDS[rng.integers(KINDS.index("7"), KINDS.index("black_king")) :], "none")
    return _one_of((any_few, any_few, courts, courts, fewer), rng)


def _counts(rng: np.random.Generator) -> dict[str, Any]:
    jokers = {"joker": _one_of((0, 0, 1, 4), rng)}
    any_few = {kind: rng.integers(9) for kind in _some_kinds(rng)}
    two_decks = {kind: 2 * count for kind, count in Rules().counts.items()}
    return _one_of((jokers, jokers, any_few, any_few, two_decks), rng)


def _some_kinds(rng: np.random.Generator) -> list[str]:
    return rng.choice(KINDS, rng.integers(1, 5), replace=False).tolist()


def _one_of(choices: tuple[Any, ...], rng: np.random.Generator) -> Any:
    return choices[rng.integers(len(choices))]
