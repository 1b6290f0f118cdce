"""Observations as the per-card network reads them: the table, the seats and the slots, without the slots not in use."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cambio_env.compiler.jit import inlined, kernel
from cambio_env.encoding.layout import LAYOUTS, standing_mask
from cambio_env.engine.moves import NUM_PLAIN
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array

PARTS = ("table", "seats", "slots")
# Values within the per-card network's file, at which its player may stop.
UNMASKED = "unmasked_logits"  # in a file for one table, whose output is masked
PLAIN = "plain_logits"  # those of the moves that name no slot

_FEW_ROWS = 128  # so many would not pay for a call of their own for the plain moves
_ROWS_AT_ONCE = 192  # so that all that a network works out stays in the processor's cache


class Group(NamedTuple):
    """Some rows of a batch, which a network is given together."""

    rows: Array
    inputs: dict[str, Array]
    output: str  # the logits to ask for
    actions: Array  # the one that each of those stands for


class Parts:
    """Hands seldom outgrow their deal, so a row gets that many slots, or else all. Each size costs a file a session."""

    def __init__(self, setup: Setup, *, can_cut: bool, ignores_standing: bool, has_plain: bool) -> None:
        """`has_plain` is whether the network can give the PLAIN logits alone."""
        self._has_plain = has_plain
        self._layout, self._players, self._max_hand = LAYOUTS[setup.obs_type], setup.num_players, setup.rules.max_hand
        self._usual = setup.rules.hand_size if can_cut else self._max_hand
        self._actions = {reach: setup.moves.within(reach) for reach in (self._usual, self._max_hand)}
        self._scale = (~(standing_mask(setup) & ignores_standing)).astype(np.float32)
        columns = self._layout.parts(np.arange(len(self._scale)), self._players)[2]
        self._spare_slots = columns[:, self._usual :, self._layout.slot.columns["occupied"]].flatten()
        self._spare_actions = np.setdiff1d(self._actions[self._max_hand], self._actions[self._usual])

    def groups(self, observations: Array, allowed: Array, rows: Array) -> Iterable[Group]:
        """These rows, in groups of one size. `rows` is reordered."""
        usual = _unused_first(observations, allowed, self._spare_slots, self._spare_actions, rows)
        if usual == len(rows) <= _FEW_ROWS:
            return [self._group(observations, rows, self._usual, "logits")]
        sizes = (rows[:usual], self._usual), (rows[usual:], self._max_hand)
        return (group for some, reach in sizes for group in self._of_one_size(observations, allowed, some, reach))

    def _of_one_size(self, observations: Array, allowed: Array, rows: Array, reach: int) -> Iterator[Group]:
        """Each group is cut only when it is due, so that it is still in the cache."""
        plain = 0
        if self._has_plain and len(rows) > _FEW_ROWS:
            plain = _unused_first(observations, allowed, self._spare_slots[:0], self._actions[reach][NUM_PLAIN:], rows)
        for some, output in ((rows[:plain], PLAIN), (rows[plain:], "logits")):
            for first in range(0, len(some), _ROWS_AT_ONCE):
                yield self._group(observations, some[first : first + _ROWS_AT_ONCE], reach, output)

    def _group(self, observations: Array, rows: Array, reach: int, output: str) -> Group:
        actions = self._actions[reach][:NUM_PLAIN] if output == PLAIN else self._actions[reach]
        return Group(rows, self.inputs(observations, rows, reach), output, actions)

    def inputs(self, observations: Array, rows: Array, reach: int) -> dict[str, Array]:
        """Those of these rows, with the first `reach` slots of each hand."""
        layout, count = self._layout, len(rows)
        table = np.empty((count, layout.table.size), np.float32)
        seats = np.empty((count, self._players, layout.seat.size), np.float32)
        slots = np.empty((count, self._players, reach, layout.slot.size), np.float32)
        _cut(observations, rows, self._scale, table, seats, slots)
        return {"table": table, "seats": seats, "slots": slots}


@kernel
def _unused_first(observations: Array, allowed: Array, columns: Array, actions: Array, rows: Array) -> int:
    """Put first the rows that are zero in all these columns and allow none of these actions. Returns how many."""
    count = 0
    for index in range(len(rows)):
        row, is_used = rows[index], False
        for column in columns:
            is_used |= observations[row, column] != 0
        for action in actions:
            is_used |= allowed[row, action]
        if not is_used:
            rows[index], rows[count] = rows[count], row
            count += 1
    return count


@kernel
def _cut(observations: Array, rows: Array, scale: Array, table: Array, seats: Array, slots: Array) -> None:
    _, players, reach, slot_size = slots.shape
    seats_start, seat_size = table.shape[1], seats.shape[2]
    slots_start = seats_start + players * seat_size
    hand_size = (observations.shape[1] - slots_start) // players
    for index in range(len(rows)):
        observation = observations[rows[index]]
        _copy(observation, scale, 0, table[index])
        for seat in range(players):
            _copy(observation, scale, seats_start + seat * seat_size, seats[index, seat])
            for slot in range(reach):
                _copy(observation, scale, slots_start + seat * hand_size + slot * slot_size, slots[index, seat, slot])


@inlined
def _copy(observation: Array, scale: Array, start: int, part: Array) -> None:
    source, factors = observation[start:], scale[start:]
    for column in range(len(part)):
        part[column] = source[column] * factors[column]
