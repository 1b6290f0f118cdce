"""Counting round the table, and sets of seats."""

from cambio_env.compiler.jit import compiled
from cambio_env.engine.state import Array, State


@compiled
def clockwise(state: State, seat: int, steps: int) -> int:
    """The seat `steps` to the left of `seat`, for less than a full lap."""
    ahead = seat + steps
    return ahead - state.rules.num_players if ahead >= state.rules.num_players else ahead


@compiled
def rotated(state: State, seat: int) -> int:
    """The seat that has the cards and the luck of `seat`: itself, unless the deal is rotated."""
    return clockwise(state, seat, state.options.rotation)


@compiled
def steps_between(state: State, seat: int, other: int) -> int:
    return other - seat + (other < seat) * state.rules.num_players


@compiled
def counted_from(state: State, seat: int, seats: int) -> int:
    """A set of this table's seats, numbered clockwise from `seat`."""
    two_laps = seats << state.rules.num_players | seats
    return two_laps >> seat & everyone(state)


@compiled
def everyone(state: State) -> int:
    return (1 << state.rules.num_players) - 1


@compiled
def includes(members: int, member: int) -> bool:
    return (members >> member) & 1 == 1


@compiled
def lowest_seats(state: State, points: Array) -> int:
    seats, lowest = 0, points[0]
    for seat in range(state.rules.num_players):
        if points[seat] < lowest:
            seats, lowest = 0, points[seat]
        if points[seat] == lowest:
            seats |= 1 << seat
    return seats
