"""A sensible beginner: it replaces its worst card, peeks, snaps its own known matches and calls at a fixed total."""

from typing import Any

from cambio_env.agents.bots.features import NEVER, in_phase, named_slot, points
from cambio_env.agents.bots.own_hand import exchange_worth, holds_kamikaze, is_exchange, rate_with_kamikaze, twins_worth
from cambio_env.compiler.jit import compiled, kernel
from cambio_env.encoding.layout import split
from cambio_env.engine.moves import Verb
from cambio_env.engine.state import Array, Phase, State

CALL_AT = 10  # its own total, counting an unknown card as an average one
TAKE_GAIN = 4  # the points that the pile's card must save


@kernel
def choose_greedy(houses: Array, observations: Array, masks: Array, actions: Array) -> None:
    for row in range(len(actions)):
        actions[row] = greedy_action(houses[0], observations[row], masks[row])


@compiled
def greedy_action(house: State, observation: Array, mask: Array) -> int:
    """The legal action with the highest rating."""
    tables, seats, slots = split(observation, house.rules.num_players)
    chosen, best, kamikaze = 0, 2 * NEVER, holds_kamikaze(house, slots)
    for action in range(len(mask)):
        if mask[action]:
            rating = rate_with_kamikaze(action) if kamikaze else _rate(house, tables[0], seats, slots, action)
            if not rating <= best:
                chosen, best = action, rating
    return chosen


@compiled
def _rate(house: State, table: Any, seats: Array, slots: Array, action: int) -> float:
    """The points that a move seems to save."""
    if action == Verb.CALL:
        return -NEVER if points(seats[0].hand_value) <= _calls_at(house) else NEVER
    if action == Verb.TAKE:
        return _worst_value(house, slots) - points(table.top_value) - TAKE_GAIN + 0.5
    if action <= Verb.PASS:
        return 0.0
    at = named_slot(house, action)
    card, is_own = slots[at], at < house.rules.max_hand
    if table.holding:
        thrown = exchange_worth(house, slots, action) if is_exchange(house, seats, action) else points(card.value)
        return thrown - points(table.held_value)
    if in_phase(table, Phase.SNAP):
        return points(card.value) + 0.5 if is_own and card.matches_pile else NEVER
    if in_phase(table, Phase.GIVE) or in_phase(table, Phase.SHED):
        return points(card.value)
    return 1.0 if in_phase(table, Phase.PEEK) and not card.known else NEVER


@compiled
def _calls_at(house: State) -> float:
    """The total at which it calls. Under `lowest_zero` that is lower, by what an even-odds call would cost."""
    if not house.rules.lowest_scores_zero:
        return CALL_AT
    return max(CALL_AT - (house.rules.call_won_points + house.rules.call_lost_points) / 2, 0.0)


@compiled
def _worst_value(house: State, slots: Array) -> float:
    worst = NEVER
    for at in range(house.rules.max_hand):
        if slots[at].occupied:
            worst = max(worst, points(slots[at].value) + twins_worth(house, slots, at))
    return worst
