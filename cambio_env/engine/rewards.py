"""What the environments pay, and what they do with an illegal action. All rewards sum to zero."""

from cambio_env.compiler.jit import compiled
from cambio_env.engine.chance import below
from cambio_env.engine.deal import match_is_over
from cambio_env.engine.seats import includes
from cambio_env.engine.state import Array, State

POINTS_PER_REWARD = 20


@compiled
def pay_round(state: State, rewards: Array) -> bool:
    """Add the rewards of the round just scored. Returns whether the episode is over."""
    done = not state.options.is_match or match_is_over(state)
    if not state.options.pay_wins:
        for seat in range(state.rules.num_players):
            rewards[seat] += margin(state, seat) / POINTS_PER_REWARD
    elif done:
        _pay_winners(state, episode_winners(state), rewards)
    return done


@compiled
def margin(state: State, seat: int) -> float:
    """The others' mean score for the round, less this seat's."""
    lead = 0
    for other in range(state.rules.num_players):
        lead += state.scores[other] - state.scores[seat]
    return lead / (state.rules.num_players - 1)


@compiled
def episode_winners(state: State) -> int:
    if not state.options.is_match:
        return state.winners
    winners, lowest = 0, state.totals[0] + state.scores[0]
    for seat in range(state.rules.num_players):
        total = state.totals[seat] + state.scores[seat]
        if total < lowest:
            winners, lowest = 0, total
        if total == lowest:
            winners |= 1 << seat
    return winners


@compiled
def _pay_winners(state: State, winners: int, rewards: Array) -> None:
    players, count = state.rules.num_players, 0
    for seat in range(players):
        count += includes(winners, seat)
    for seat in range(players):
        rewards[seat] += ((players - count) / count if includes(winners, seat) else -1) / (players - 1)


@compiled
def pay_forfeit(state: State, rewards: Array) -> None:
    """Give the mover the worst that the rest of the episode could bring, so that breaking a rule never pays."""
    others = state.rules.num_players - 1
    rounds_left = state.rules.max_rounds - state.rounds_played if state.options.is_match else 1
    worst = -1 / others if state.options.pay_wins else rounds_left * state.options.worst_margin / POINTS_PER_REWARD
    for seat in range(state.rules.num_players):
        rewards[seat] += worst if seat == state.player else -worst / others


@compiled
def stand_in_move(state: State) -> int:
    """A uniformly random legal action, for `illegal="random"`."""
    chosen = count = 0
    for action in range(len(state.legal)):
        if state.legal[action]:
            count += 1
            if below(state.streams.stand_in, count) == 0:
                chosen = action
    return chosen
