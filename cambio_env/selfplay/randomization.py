"""Domain randomization. A run trains at its own table, or at many sizes and houses, some with rules drawn at random."""

import collections
from typing import NamedTuple

import numpy as np

from cambio_env.encoding.layout import reach_field
from cambio_env.engine.random_rules import DRAWN, draw_rules
from cambio_env.engine.rules import Rules
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError
from cambio_env.selfplay.recipe import Recipe

NUM_DRAWN = 6000
_USUAL_HAND = Rules().hand_size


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
