"""What a scored round does to its match: the totals, the end, and who leads next."""

from cambio_env.compiler.jit import compiled
from cambio_env.engine.seats import clockwise, includes, lowest_seats
from cambio_env.engine.state import NOBODY, State


@compiled
def add_to_totals(state: State) -> None:
    for seat in range(state.rules.num_players):
        total = state.totals[seat] + state.scores[seat]
        falls = state.rules.reset_at_limit and total == state.rules.score_limit
        state.new_totals[seat] = total // 2 if falls else total


@compiled
def match_leaders(state: State) -> int:
    """The seats with the lowest match total, this round included."""
    return lowest_seats(state, state.new_totals)


@compiled
def match_is_over(state: State) -> bool:
    """Whether the round just scored is the last of its match."""
    for seat in range(state.rules.num_players):
        if 0 < state.rules.score_limit <= state.new_totals[seat]:
            return True
    return state.rounds_played + 1 >= state.rules.max_rounds


@compiled
def next_lead(state: State) -> int:
    after_last = clockwise(state, state.first_player, 1)
    if not state.rules.winner_leads:
        return after_last
    lead = NOBODY
    for steps in range(state.rules.num_players):
        seat = clockwise(state, after_last, steps)
        if includes(state.winners, seat) and (lead == NOBODY or state.new_totals[seat] < state.new_totals[lead]):
            lead = seat
    return lead
