"""The engine's entry points for one game, held as an array of one record.

Numba takes about 14 microseconds to receive a bare record from Python, and a third of one to receive an array.
"""

from cambio_env.compiler.jit import kernel
from cambio_env.engine.deal import deal, prepare_next_round
from cambio_env.engine.match import match_is_over
from cambio_env.engine.play import ask, play
from cambio_env.engine.rewards import margin
from cambio_env.engine.snapping import cards_taken
from cambio_env.engine.state import Array


@kernel
def deal_one(states: Array, stacked: Array) -> int:
    return deal(states[0], stacked)


@kernel
def play_one(states: Array, action: int) -> int:
    return play(states[0], action)


@kernel
def ask_one(states: Array, seat: int) -> bool:
    return ask(states[0], seat)


@kernel
def askable_seats(states: Array, room: Array) -> int:
    """The set of seats that may answer the open snap window next. `room` is for a copy of the game."""
    seats = 0
    for seat in range(states[0].rules.num_players):
        room[0] = states[0]
        seats |= ask(room[0], seat) << seat
    return seats


@kernel
def cards_taken_one(states: Array, action: int) -> int:
    return cards_taken(states[0], action)


@kernel
def margin_one(states: Array, seat: int) -> float:
    return float(margin(states[0], seat))


@kernel
def ends_match(states: Array) -> bool:
    return match_is_over(states[0])


@kernel
def ready_next_round(states: Array) -> None:
    prepare_next_round(states[0])
