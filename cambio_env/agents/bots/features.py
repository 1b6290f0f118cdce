"""Reading an observation in compiled code. `house` is a blank game: it holds the rules, and no card."""

from typing import Any

from cambio_env.compiler.jit import compiled
from cambio_env.encoding.features import POINTS
from cambio_env.engine.moves import NUM_PLAIN, Verb, first_action, target_of
from cambio_env.engine.state import Array, Phase, State

NEVER = -1e9  # the rating of a move to make only if there is no other


@compiled
def in_phase(table: Any, phase: Phase) -> bool:
    return table.phase[phase.value] > 0


@compiled
def points(feature: float) -> float:
    """A feature in points, without the rounding error that would upset a comparison with a whole number."""
    return round(feature * POINTS * 1000) / 1000


@compiled
def expected_worth(card: Any, kept_share: float) -> float:
    """A slot's `estimate` in points, or less for a card that a player has seen and chosen to have."""
    chosen = not card.known and (card.traded > 0 or (card.swapped_in > 0 and card.traded == 0))
    worth = points(card.estimate)
    return min(worth, points(card.value) * kept_share) if chosen and worth > 0 else worth


@compiled
def named_slot(house: State, action: int) -> int:
    """The row, among all the slots, that an action names. The mover's own come first."""
    steps, slot = target_of(house, action) if action >= NUM_PLAIN else (0, 0)
    return steps * house.rules.max_hand + slot


@compiled
def is_look(house: State, action: int) -> bool:
    return first_action(house, Verb.LOOK) <= action < first_action(house, Verb.SWITCH)


@compiled
def hot_kind(one_hot: Array) -> int:
    for kind in range(len(one_hot)):
        if one_hot[kind]:
            return kind
    return 0
