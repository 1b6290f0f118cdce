"""A table's loops over its games. `seats` is its array of dtype SEAT, by game and seat."""

from typing import Any

import numpy as np

from cambio_env.compiler.jit import compiled, kernel
from cambio_env.engine.chance import as_uniform, derive
from cambio_env.engine.seats import steps_between
from cambio_env.engine.state import NOBODY, Array, State, record

OUTSIDE = -1  # in place of a side or a player: the seat's moves come from the caller

# One of those who may fill a seat. A side's members stand together, each with the share of draws up to and with it.
MEMBER = record(("shares_so_far", "f8"), ("player", "i4"), ("bot", "i1"), ("remembered", "?"))
SEAT = record(("luck", "u8"), ("player", "i4"), ("bot", "i1"))

_FIRST_LUCK_BRANCH = 2**33  # beyond those that a game derives from its seed, and those of `spread_seeds`
_DRAW_BRANCH = 2**62  # beyond any count of moves


@kernel
def draw_players(
    states: Array,
    rows: Array,
    lineups: Array,
    branches: Array,
    firsts: Array,
    members: Array,
    seats: Array,
    remembered: Array,
) -> None:
    """Fill each game's seats from its lineup of sides, by luck that follows from its seed and its branch alone.

    `firsts` has each side's first place in `members`. In `remembered`, the set of seats that are asked only about known
    matches, each player's seat gets that player's option. A seat's luck goes round with a rotated deal.
    """
    for index in range(len(rows)):
        state = states[rows[index]]
        luck = derive(state.seed, _FIRST_LUCK_BRANCH + branches[rows[index]])
        for number in range(seats.shape[1]):
            seat, side = seats[rows[index], number], lineups[index % len(lineups), number]
            seat.player, seat.bot = OUTSIDE, 0
            if side != OUTSIDE:
                seat.luck = derive(luck, steps_between(state, state.options.rotation, number))
                member = members[_drawn(members, firsts[side], seat.luck)]
                seat.player, seat.bot = member.player, member.bot
                remembered[index] &= ~(1 << number)
                remembered[index] |= member.remembered << number


@compiled
def _drawn(members: Array, first: int, luck: np.uint64) -> int:
    number, place = as_uniform(derive(luck, _DRAW_BRANCH)), first
    while members[place].shares_so_far <= number:
        place += 1
    return place


@compiled
def luck_of(state: State, seat: Any) -> float:
    """The luck of the mover's decision. It depends on nothing in any other game, so not on how games are batched."""
    return as_uniform(derive(seat.luck, state.moves_made))


@kernel
def luck_in(states: Array, seats: Array, rows: Array, numbers: Array, luck: Array) -> None:
    """Write the luck of one seat's decision in each of these games."""
    for index in range(len(rows)):
        luck[index] = luck_of(states[rows[index]], seats[rows[index], numbers[index]])


@kernel
def find_waiting(states: Array, ledger: Array, seats: Array, rows: Array, found: Array, luck: Array) -> int:
    """List the games that wait for a player: `found` gets rows of games, seats and players. Returns how many."""
    count = 0
    for row in rows:
        number = ledger[row].seat
        if number != NOBODY and seats[row, number].player != OUTSIDE:
            found[0, count], found[1, count], found[2, count] = row, number, seats[row, number].player
            luck[count] = luck_of(states[row], seats[row, number])
            count += 1
    return count
