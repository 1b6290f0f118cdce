"""The end of a round: scores and winners."""

from cambio_env.compiler.jit import compiled
from cambio_env.engine.memory import show
from cambio_env.engine.rules import MAX_VALUE, MIN_VALUE
from cambio_env.engine.seats import everyone, includes
from cambio_env.engine.state import NO_CARD, NOBODY, Array, Phase, State
from cambio_env.engine.zones import value_of


@compiled
def end_round(state: State) -> None:
    state.phase = Phase.OVER
    state.player = NOBODY
    for seat in range(state.rules.num_players):
        state.scores[seat] = _turn_up(state, seat)
        state.tally.rounds[seat] += 1
        state.tally.turns[seat] += state.turns
        state.tally.capped_rounds[seat] += state.caller == NOBODY
    if state.caller != NOBODY:
        won = lowest_seats(state, state.scores) == 1 << state.caller
        state.scores[state.caller] += state.rules.call_won_points if won else state.rules.call_lost_points
        state.tally.calls[state.caller] += 1
        state.tally.calls_won[state.caller] += won
    state.winners = lowest_seats(state, state.scores)
    if state.rules.cards_break_ties:
        _break_tie(state)


@compiled
def _turn_up(state: State, seat: int) -> int:
    """Show a hand to all, and total it."""
    total = 0
    for card in state.hands[seat]:
        if card != NO_CARD:
            show(state, card, everyone(state))
            total += value_of(state, card)
    return total


@compiled
def lowest_seats(state: State, points: Array) -> int:
    seats, lowest = 0, points[0]
    for seat in range(state.rules.num_players):
        if points[seat] < lowest:
            seats, lowest = 0, points[seat]
        if points[seat] == lowest:
            seats |= 1 << seat
    return seats


@compiled
def match_leaders(state: State) -> int:
    """The seats with the lowest match total, this round's scores included."""
    leaders, lowest = 0, state.totals[0] + state.scores[0]
    for seat in range(state.rules.num_players):
        total = state.totals[seat] + state.scores[seat]
        if total < lowest:
            leaders, lowest = 0, total
        if total == lowest:
            leaders |= 1 << seat
    return leaders


@compiled
def _break_tie(state: State) -> None:
    if state.caller != NOBODY and state.winners != 1 << state.caller:
        state.winners &= ~(1 << state.caller)
    for seat in range(state.rules.num_players):
        for rival in range(state.rules.num_players):
            tied = seat != rival and includes(state.winners, seat) and includes(state.winners, rival)
            if tied and _has_lower_cards(state, seat, rival):
                state.winners &= ~(1 << rival)


@compiled
def _has_lower_cards(state: State, seat: int, rival: int) -> bool:
    """Compare two hands card by card from the lowest up; one that runs out first is the lower."""
    compared = 0
    for value in range(MIN_VALUE, MAX_VALUE + 1):
        own, theirs = _count_value(state, seat, value), _count_value(state, rival, value)
        compared += min(own, theirs)
        if own > theirs:
            return state.hand_sizes[rival] > compared
        if own < theirs:
            return state.hand_sizes[seat] == compared
    return False


@compiled
def _count_value(state: State, seat: int, value: int) -> int:
    count = 0
    for card in state.hands[seat]:
        count += card != NO_CARD and value_of(state, card) == value
    return count
