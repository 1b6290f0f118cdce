"""What each seat has been shown, and what it still remembers."""

from cambio_env.compiler.jit import compiled
from cambio_env.engine.chance import uniform
from cambio_env.engine.news import note_showing
from cambio_env.engine.seats import includes, rotated
from cambio_env.engine.state import NO_CARD, State


@compiled
def show(state: State, card: int, seats: int) -> None:
    state.known_by[card] |= seats
    state.shown_to[card] |= seats
    state.shown_turn[card] = state.turns
    note_showing(state, card, seats)


@compiled
def knows(state: State, seat: int, card: int) -> bool:
    return includes(state.known_by[card], seat)


@compiled
def was_shown(state: State, seat: int, card: int) -> bool:
    return includes(state.shown_to[card], seat)


@compiled
def forget_some(state: State) -> None:
    """One turn's forgetting. It draws for each card shown, known or not, so no seat's luck hangs on another's."""
    for holder in range(state.rules.num_players):
        for slot in range(state.rules.max_hand):
            card = state.hands[rotated(state, holder), slot]
            if card != NO_CARD:
                for place in range(state.rules.num_players):
                    seat = rotated(state, place)
                    if was_shown(state, seat, card) and uniform(state.streams.forget) < state.options.forget[seat]:
                        state.known_by[card] &= ~(1 << seat)
