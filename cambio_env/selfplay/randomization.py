"""Domain randomization. A run trains at its own table, or at many sizes and houses, some with rules drawn at random."""

import collections
from typing import Any, NamedTuple, get_args

import numpy as np

from cambio_env.encoding.layout import reach_field
from cambio_env.engine.cards import KINDS
from cambio_env.engine.rules import Power, Rules, resolve_rules
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError
from cambio_env.selfplay.recipe import DRAWN, Recipe

NUM_DRAWN = 6000
_USUAL_HAND = Rules().hand_size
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


class Houses(NamedTuple):
    """Houses that can be played in one batch, and the share of the run that each gets."""

    setups: list[Setup]
    shares: Array

    def drawn_by(self, seeds: Array) -> Array:
        """For each episode's seed, the place of its house in `setups`."""
        bounds = self.shares.cumsum()[:-1] / self.shares.sum() * 2.0**64
        return np.searchsorted(bounds, seeds)


def tables_of(recipe: Recipe) -> list[Houses]:
    """A run's houses, in groups that can each be one batch. The recipe's own table size comes first."""
    houses, groups = houses_of(recipe), collections.defaultdict(list)
    field = reach_field(recipe.obs_type)
    sizes = {int(size): weight for size, weight in recipe.table_sizes.items()} or {recipe.num_players: 1}
    for size in sorted(sizes, key=lambda size: size != recipe.num_players):
        fitting = [(rules, weight) for rules, weight in houses if rules.num_cards >= rules.cards_needed(size)]
        if not fitting:
            raise CambioError(f"none of the houses has enough cards for {size} players")
        scale = sizes[size] / sum(sizes.values()) / sum(weight for _, weight in fitting)
        if not recipe.reads_rules and any(
            getattr(rules, field) != getattr(recipe.rules, field) for rules, _ in fitting
        ):
            raise CambioError(f"{recipe.flat_network} has one size of input, so all houses need the {field} of rules")
        for rules, weight in fitting:  # larger hands are kept apart, since a batch is as wide as its widest
            groups[size, rules.max_hand, rules.hand_size > _USUAL_HAND].append(
                (recipe.setup(rules, size), weight * scale)
            )
    return [Houses([setup for setup, _ in group], np.array([share for _, share in group])) for group in groups.values()]


def houses_of(recipe: Recipe) -> list[tuple[Rules, float]]:
    houses = [(recipe.rules_of(name), weight) for name, weight in recipe.houses.items() if name != DRAWN]
    if DRAWN in recipe.houses:
        rng = np.random.default_rng(recipe.seed)
        houses += [(draw_rules(rng), recipe.houses[DRAWN] / NUM_DRAWN) for _ in range(NUM_DRAWN)]
    return houses or [(recipe.rules, 1.0)]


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
