"""The slots that a move may name."""

from cambio_env.compiler.jit import compiled
from cambio_env.engine.moves import Verb, first_action, target_of
from cambio_env.engine.seats import clockwise, steps_between
from cambio_env.engine.state import NO_CARD, State


@compiled
def is_locked(state: State, seat: int) -> bool:
    return state.rules.caller_locked and seat == state.caller


@compiled
def offer(state: State, verb: Verb, nearest: int, beyond: int) -> int:
    """Make `verb` legal on every card from `nearest` up to `beyond` seats from the mover. Returns how many."""
    count = 0
    for steps in range(nearest, beyond):
        seat = clockwise(state, state.player, steps)
        if not is_locked(state, seat):
            first = first_action(state, verb) + steps * state.rules.max_hand
            for slot in range(state.rules.max_hand):
                state.legal[first + slot] = state.hands[seat, slot] != NO_CARD
            count += state.hand_sizes[seat]
    return count


@compiled
def offer_own(state: State, verb: Verb) -> int:
    return offer(state, verb, 0, 1)


@compiled
def offer_others(state: State, verb: Verb) -> int:
    return offer(state, verb, 1, state.rules.num_players)


@compiled
def offer_any(state: State, verb: Verb) -> int:
    return offer(state, verb, 0, state.rules.num_players)


@compiled
def action_for(state: State, verb: Verb, seat: int, slot: int) -> int:
    steps = steps_between(state, state.player, seat)
    return first_action(state, verb) + steps * state.rules.max_hand + slot


@compiled
def named_by(state: State, action: int) -> tuple[int, int]:
    """The seat and slot that the mover's action names."""
    steps, slot = target_of(state, action)
    return clockwise(state, state.player, steps), slot


@compiled
def pick(state: State, seat: int, slot: int) -> None:
    state.picked_seats[state.num_picked] = seat
    state.picked_slots[state.num_picked] = slot
    state.num_picked += 1
