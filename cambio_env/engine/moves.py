"""Action numbers and move names.

Five plain moves come first, then a block of `max_hand` numbers for each verb that names one of the mover's slots,
then a block of `num_players * max_hand` for each verb that names any slot on the table.
"""

import contextlib
import functools
import operator
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from cambio_env.compiler.jit import compiled
from cambio_env.engine.state import Array, State
from cambio_env.errors import IllegalMove, WrongType, brief, unknown


class Verb(IntEnum):
    DRAW = 0
    TAKE = 1
    CALL = 2
    DISCARD = 3
    PASS = 4
    SWAP = 5
    GIVE = 6
    SHED = 7
    LOOK = 8
    SWITCH = 9
    SNAP = 10


NUM_PLAIN = Verb.SWAP.value
NUM_OWN_VERBS = Verb.LOOK - Verb.SWAP


@compiled
def first_action(state: State, verb: Verb) -> int:
    """The number of the move that names the mover's slot 0 with this verb."""
    own_blocks = min(verb - Verb.SWAP, NUM_OWN_VERBS)
    table_blocks = max(verb - Verb.LOOK, 0)
    return NUM_PLAIN + (own_blocks + table_blocks * state.rules.num_players) * state.rules.max_hand


@compiled
def target_of(state: State, action: int) -> tuple[int, int]:
    """The slot that an action names: how many seats from the mover, and which slot."""
    hand, slot = divmod(action - NUM_PLAIN, state.rules.max_hand)
    return (0 if hand < NUM_OWN_VERBS else (hand - NUM_OWN_VERBS) % state.rules.num_players), slot


class Moves:
    """Every move at one size of table, by number and by name."""

    def __init__(self, num_players: int, max_hand: int) -> None:
        own = [(0, slot) for slot in range(max_hand)]
        table = [(steps, slot) for steps in range(num_players) for slot in range(max_hand)]
        self.parts: list[tuple[Verb, tuple[int, int] | None]] = [(verb, None) for verb in Verb if verb < Verb.SWAP]
        self.parts += [(verb, at) for verb in Verb if verb >= Verb.SWAP for at in (own if verb < Verb.LOOK else table)]
        self.names = tuple(_name(verb, at) for verb, at in self.parts)
        self._numbers = {name: number for number, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.names)

    def within(self, reach: int) -> Array:
        """The actions that name only the first `reach` slots: in order, the moves of a game with that `max_hand`."""
        return np.flatnonzero([at is None or at[1] < reach for _, at in self.parts])

    def number(self, move: object, count: int | None = None) -> int:
        """The action number of a move given by name or by number. `count` is for a game with fewer actions."""
        if type(move) is np.int64:  # what spaces and policies give; the general check below is slow
            move = int(move)
        elif type(move) is not int:
            if isinstance(move, str):
                return self._parse(move)
            move = _whole_number(move)
        count = count or len(self.names)
        if not 0 <= move < count:
            raise IllegalMove(f"action {brief(move)} is out of range: actions run from 0 to {count - 1}")
        return move

    def name_of(self, action: object, moves: Sequence[int] | Array) -> str:
        """The name of the move that an action stands for, given the move for each action."""
        if isinstance(action, str):
            return self.names[self._parse(action)]
        return self.names[moves[self.number(action, len(moves))]]

    def _parse(self, name: str) -> int:
        number = self._numbers.get(" ".join(name.lower().split()))
        if number is None:
            raise IllegalMove(str(unknown("move", name, self.names)).split(" Valid:")[0])
        return number


def _whole_number(move: Any) -> int:
    """Any array library's scalar as an int. Python and torch would let a bool pass, and torch a list of one."""
    if getattr(move, "ndim", 0) == 0 and "bool" not in str(getattr(move, "dtype", type(move))):
        with contextlib.suppress(TypeError):
            return operator.index(move)
    raise WrongType(f"a move is a name or a whole action number, not {brief(move)}")


def _name(verb: Verb, at: tuple[int, int] | None) -> str:
    word = verb.name.lower()
    if at is None:
        return word
    return f"{word} {at[1]}" if verb < Verb.LOOK else f"{word} {at[0]}.{at[1]}"


moves_for = functools.cache(Moves)
