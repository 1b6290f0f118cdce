"""The end of a round: scores and winners."""

from cambio_env.compiler.jit import compiled
from cambio_env.engine.cards import QUEEN, RED_KING
from cambio_env.engine.match import add_to_totals
from cambio_env.engine.memory import show
from cambio_env.engine.rules import MAX_VALUE, MIN_VALUE
from cambio_env.engine.seats import everyone, includes, lowest_seats
from cambio_env.engine.state import NO_CARD, NOBODY, Phase, State
from cambio_env.engine.zones import rank_of, value_of


@compiled
def end_round(state: State) -> None:
    state.phase = Phase.OVER
    state.player = NOBODY
    for seat in range(state.rules.num_players):
        state.scores[seat] = _turn_up(state, seat)
        state.tally.rounds[seat] += 1
        state.tally.turns[seat] += state.turns
        state.tally.capped_rounds[seat] += state.caller == NOBODY
    favoured = _apply_scoring(state)
    if state.caller != NOBODY:
        state.tally.calls[state.caller] += 1
        state.tally.calls_won[state.caller] += includes(favoured, state.caller)
    state.winners = lowest_seats(state, state.scores)
    if state.rules.cards_break_ties:
        _break_tie(state)
    add_to_totals(state)


@compiled
def _apply_scoring(state: State) -> int:
    """Turn the hands' totals into scores. Returns the seats whose call would have counted as won."""
    kamikazes = _kamikaze_seats(state) if state.rules.has_kamikaze else 0
    if kamikazes:
        for seat in range(state.rules.num_players):
            state.scores[seat] = 0 if includes(kamikazes, seat) else state.rules.kamikaze_points
        return kamikazes
    lowest = lowest_seats(state, state.scores)
    if state.rules.lowest_scores_zero:
        _score_lowest_zero(state, lowest)
        return lowest
    if state.caller == NOBODY:
        return 0
    won = lowest == 1 << state.caller
    state.scores[state.caller] += state.rules.call_won_points if won else state.rules.call_lost_points
    return lowest if won else 0


@compiled
def _score_lowest_zero(state: State, lowest: int) -> None:
    if state.caller != NOBODY and includes(lowest, state.caller):
        state.scores[state.caller] = state.rules.call_won_points
        return
    for seat in range(state.rules.num_players):
        if includes(lowest, seat):
            state.scores[seat] = 0
        elif seat == state.caller:
            state.scores[seat] += state.rules.call_lost_points


@compiled
def _kamikaze_seats(state: State) -> int:
    seats = 0
    for seat in range(state.rules.num_players):
        queens = kings = 0
        for card in state.hands[seat]:
            if card != NO_CARD:
                queens += rank_of(state, card) == QUEEN
                kings += rank_of(state, card) == RED_KING
        if is_kamikaze(state.hand_sizes[seat], queens, kings):
            seats |= 1 << seat
    return seats


@compiled
def is_kamikaze(cards: int, queens: int, kings: int) -> bool:
    return cards == 4 and queens == 2 and kings == 2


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
