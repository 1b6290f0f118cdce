"""A step of an environment: what it pays, and what it does with an illegal action. All rewards sum to zero."""

from cambio_env.compiler.jit import compiled
from cambio_env.engine.chance import below
from cambio_env.engine.match import match_is_over, match_leaders
from cambio_env.engine.play import play
from cambio_env.engine.seats import includes
from cambio_env.engine.state import NOBODY, Array, OnIllegal, State

POINTS_PER_REWARD = 20
NO_ACTION = -1


@compiled
def step(state: State, action: int, rewards: Array) -> tuple[int, bool]:
    """One step of an episode, adding to `rewards`. Returns the action really played, and whether the episode is over.

    If only the round is over, the caller deals the next.
    """
    if not state.legal[action]:
        if state.options.on_illegal != OnIllegal.RANDOM:
            _pay_forfeit(state, rewards)
            return NO_ACTION, True
        action = _stand_in_move(state)
    return action, play(state, action) == NOBODY and _pay_round(state, rewards)


@compiled
def _pay_round(state: State, rewards: Array) -> bool:
    """Add the rewards of the round just scored. Returns whether the episode is over."""
    done = not state.options.is_match or match_is_over(state)
    if not state.options.pay_wins:
        for seat in range(state.rules.num_players):
            rewards[seat] += margin(state, seat) / POINTS_PER_REWARD
    elif done:
        _pay_winners(state, match_leaders(state) if state.options.is_match else state.winners, rewards)
    return done


@compiled
def margin(state: State, seat: int) -> float:
    """What the round added to the others' totals, on average, less what it added to this seat's."""
    lead = 0
    for other in range(state.rules.num_players):
        lead += (state.new_totals[other] - state.totals[other]) - (state.new_totals[seat] - state.totals[seat])
    return lead / (state.rules.num_players - 1)


@compiled
def _pay_winners(state: State, winners: int, rewards: Array) -> None:
    players, count = state.rules.num_players, 0
    for seat in range(players):
        count += includes(winners, seat)
    for seat in range(players):
        rewards[seat] += ((players - count) / count if includes(winners, seat) else -1) / (players - 1)


@compiled
def _pay_forfeit(state: State, rewards: Array) -> None:
    """Give the mover the worst that the rest of the episode could bring, so that breaking a rule never pays."""
    others = state.rules.num_players - 1
    rounds_left = state.rules.max_rounds - state.rounds_played if state.options.is_match else 1
    worst = -1 / others if state.options.pay_wins else rounds_left * state.options.worst_margin / POINTS_PER_REWARD
    for seat in range(state.rules.num_players):
        rewards[seat] += worst if seat == state.player else -worst / others


@compiled
def _stand_in_move(state: State) -> int:
    """A uniformly random legal action, for `illegal="random"`."""
    chosen = count = 0
    for action in range(len(state.legal)):
        if state.legal[action]:
            count += 1
            if below(state.streams.stand_in, count) == 0:
                chosen = action
    return chosen
