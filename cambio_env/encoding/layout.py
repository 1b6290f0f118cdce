"""The named layout of an observation: the table's features, then a row per seat, then a row per slot.

Seats count clockwise from the observer. The compact game ends with a row per action.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from cambio_env.compiler.jit import inlined
from cambio_env.compiler.records import records
from cambio_env.documented import explained_by
from cambio_env.encoding.features import (
    COMPACT_ACTION_FEATURES,
    COMPACT_SEAT_FEATURES,
    COMPACT_SLOT_FEATURES,
    COMPACT_TABLE_FEATURES,
    GLIMPSE_SEAT_FEATURES,
    GLIMPSE_SLOT_FEATURES,
    GLIMPSE_TABLE_FEATURES,
    SEAT_FEATURES,
    SLOT_FEATURES,
    TABLE_FEATURES,
    Features,
)
from cambio_env.engine.moves import moves_for
from cambio_env.engine.rules import MAX_HAND, MAX_PLAYERS, MIN_PLAYERS, RulesLike
from cambio_env.engine.setup import COMPACT, GLIMPSE, RECALL, SUMMARY, Setup
from cambio_env.engine.state import Array, record
from cambio_env.errors import CambioError, check_choice

OBSERVATION_VERSION = 0


class Row:
    """Some features, side by side."""

    def __init__(self, features: Features) -> None:
        ends = np.cumsum([feature.size for feature in features]).tolist()
        self.features, self.size = features, max(ends, default=0)
        self.columns = {f.name: slice(end - f.size, end) for f, end in zip(features, ends, strict=True)}
        self.dtype = record(*((f.name, "f4") if f.size == 1 else (f.name, "f4", f.size) for f in features))


class Layout:
    """`reach` is the number of rows for each hand."""

    def __init__(self, table: Features, seat: Features, slot: Features, action: Features = ()) -> None:
        self.table, self.seat, self.slot, self.action = map(Row, (table, seat, slot, action))

    def slots_start(self, num_players: int) -> int:
        return self.table.size + num_players * self.seat.size

    def actions_start(self, num_players: int, reach: int) -> int:
        return self.slots_start(num_players) + num_players * reach * self.slot.size

    def size(self, num_players: int, reach: int) -> int:
        return self.actions_start(num_players, reach) + count_actions(COMPACT, num_players, reach) * self.action.size

    def reach(self, size: int, num_players: int) -> int:
        return (size - self.size(num_players, 0)) // (num_players * (self.slot.size + self.action.size))

    def parts(self, observations: Any, num_players: int) -> tuple[Any, Any, Any]:
        """Of arrays or tensors, as views: the table, the seats by seat, and the slots by seat and slot."""
        lead, reach = observations.shape[:-1], self.reach(observations.shape[-1], num_players)
        start, end = self.slots_start(num_players), self.actions_start(num_players, reach)
        seats = observations[..., self.table.size : start].reshape(*lead, num_players, self.seat.size)
        slots = observations[..., start:end].reshape(*lead, num_players, reach, self.slot.size)
        return observations[..., : self.table.size], seats, slots


_SUMMARY = Layout(TABLE_FEATURES, SEAT_FEATURES, SLOT_FEATURES)
_GLIMPSE = Layout(GLIMPSE_TABLE_FEATURES, GLIMPSE_SEAT_FEATURES, GLIMPSE_SLOT_FEATURES)
_COMPACT = Layout(COMPACT_TABLE_FEATURES, COMPACT_SEAT_FEATURES, COMPACT_SLOT_FEATURES, COMPACT_ACTION_FEATURES)
LAYOUTS = {SUMMARY: _SUMMARY, GLIMPSE: _GLIMPSE, RECALL: _GLIMPSE, COMPACT: _COMPACT}

# Compiled code can read no attribute of a Layout.
_TABLE, _SEAT, _SLOT = _SUMMARY.table.dtype, _SUMMARY.seat.dtype, _SUMMARY.slot.dtype
_GLIMPSE_TABLE, _GLIMPSE_SEAT, _GLIMPSE_SLOT = _GLIMPSE.table.dtype, _GLIMPSE.seat.dtype, _GLIMPSE.slot.dtype
_COMPACT_TABLE, _COMPACT_SEAT, _COMPACT_SLOT = _COMPACT.table.dtype, _COMPACT.seat.dtype, _COMPACT.slot.dtype
_ACTION, _ACTION_SIZE = _COMPACT.action.dtype, _COMPACT.action.size
_SIZES, _GLIMPSE_SIZES, _COMPACT_SIZES = (
    (layout.table.size, layout.seat.size, layout.slot.size) for layout in (_SUMMARY, _GLIMPSE, _COMPACT)
)


@inlined
def split(observation: Array, num_players: int) -> tuple[Array, Array, Array]:
    """A summary as rows of records that share its memory: one table, the seats, and the slots hand by hand."""
    return _split(observation, num_players, _SIZES, _TABLE, _SEAT, _SLOT)


@inlined
def split_glimpse(observation: Array, num_players: int) -> tuple[Array, Array, Array]:
    return _split(observation, num_players, _GLIMPSE_SIZES, _GLIMPSE_TABLE, _GLIMPSE_SEAT, _GLIMPSE_SLOT)


@inlined
def split_compact(observation: Array, num_players: int, num_actions: int) -> tuple[Array, Array, Array, Array]:
    start = len(observation) - num_actions * _ACTION_SIZE
    rows = _split(observation[:start], num_players, _COMPACT_SIZES, _COMPACT_TABLE, _COMPACT_SEAT, _COMPACT_SLOT)
    return rows[0], rows[1], rows[2], records(observation, start, num_actions, _ACTION)


@inlined
def _split(
    observation: Array, num_players: int, sizes: Any, table: Any, seat: Any, slot: Any
) -> tuple[Array, Array, Array]:
    table_size, seat_size, slot_size = sizes
    slots_start = table_size + num_players * seat_size
    slots = records(observation, slots_start, (len(observation) - slots_start) // slot_size, slot)
    return records(observation, 0, 1, table), records(observation, table_size, num_players, seat), slots


def reach_field(obs_type: str) -> str:
    """The rule that says how many cards of each hand are listed. With the number of players, it sets the spaces."""
    return "hand_size" if obs_type == COMPACT else "max_hand"


def reach_of(setup: Setup) -> int:
    return int(getattr(setup.rules, reach_field(setup.obs_type)))


def count_actions(obs_type: str, num_players: int, reach: int) -> int:
    """The compact game offers at most one plain move and a move for each listed card."""
    return 1 + num_players * reach if obs_type == COMPACT else len(moves_for(num_players, reach))


def observation_size(setup: Setup) -> int:
    return _size(setup.obs_type, setup.num_players, reach_of(setup))


@functools.cache
def _size(obs_type: str, num_players: int, reach: int) -> int:
    return LAYOUTS[obs_type].size(num_players, reach)


def _games() -> Iterator[tuple[str, int, int]]:
    return itertools.product(LAYOUTS, range(MIN_PLAYERS, MAX_PLAYERS + 1), range(1, MAX_HAND + 1))


@functools.cache
def layout_for_sizes(size: int, num_actions: int) -> tuple[str, int, int]:
    """The `obs_type`, the number of players and the reach that give an observation and a mask of these sizes."""
    for game in _games():
        if (_size(*game), count_actions(*game)) == (size, num_actions):
            return game
    raise CambioError(f"no game of Cambio has an observation of {size} numbers and {num_actions} actions")


@explained_by(Setup.of)
def observation_layout(
    rules: RulesLike = "standard", num_players: int = 2, obs_type: str = SUMMARY
) -> dict[str, slice]:
    """Each part's place in the observation. `seats`, `slots` and any `actions` are tables: see `named_observation`."""
    setup = Setup.of(rules, num_players, obs_type=obs_type)
    layout = LAYOUTS[setup.obs_type]
    start, end = layout.slots_start(setup.num_players), layout.actions_start(setup.num_players, reach_of(setup))
    places = layout.table.columns | {"seats": slice(layout.table.size, start), "slots": slice(start, end)}
    return places | ({"actions": slice(end, observation_size(setup))} if layout.action.size else {})


@explained_by(Setup.of)
def named_observation(observations: Array, num_players: int, obs_type: str = SUMMARY) -> dict[str, Array]:
    """Every feature by name, as views: `top`, `seats.cards`, `slots.kind` and so on.

    Seat features have an axis of seats, slot features two, of seats and slots, and action features one of actions.

    Args:
        observations: One, or a batch.
    """
    layout, (*lead, size) = LAYOUTS[check_choice("obs_type", obs_type, LAYOUTS)], observations.shape
    if size not in (layout.size(num_players, reach) for reach in range(1, MAX_HAND + 1)):
        raise CambioError(f"no {obs_type} observation for {num_players} players has {size} numbers")
    reach = layout.reach(size, num_players)
    actions = observations[..., layout.actions_start(num_players, reach) :]
    actions = actions.reshape(*lead, count_actions(COMPACT, num_players, reach), layout.action.size)
    rows = {"": layout.table, "seats.": layout.seat, "slots.": layout.slot, "actions.": layout.action}
    return {
        prefix + name: part[..., at.start] if at.stop - at.start == 1 else part[..., at]
        for (prefix, row), part in zip(rows.items(), (*layout.parts(observations, num_players), actions), strict=True)
        for name, at in row.columns.items()
    }


def mask_within(observation: Array) -> Array:
    """A compact observation holds its own mask. A seat that waits has the one action."""
    mask = (observation[_offered_columns(len(observation))] > 0).astype(np.int8)
    mask[0] = 1
    return mask


@functools.cache
def _offered_columns(size: int) -> Array:
    for obs_type, num_players, reach in _games():
        if obs_type == COMPACT and _size(obs_type, num_players, reach) == size:
            return named_observation(np.arange(size), num_players, COMPACT)["actions.offered"]
    raise CambioError(f"no compact observation has {size} numbers")


def slot_feature(observations: Array, num_players: int, name: str) -> Array:
    """One single-valued slot feature of a batch of summaries, by game and slot. Quicker than naming them all."""
    return observations[:, _SUMMARY.slots_start(num_players) + _SUMMARY.slot.columns[name].start :: _SUMMARY.slot.size]


def observation_bounds(setup: Setup) -> tuple[Array, Array]:
    layout, slots = LAYOUTS[setup.obs_type], setup.num_players * reach_of(setup)
    all_features = layout.table.features + layout.seat.features * setup.num_players + layout.slot.features * slots
    all_features += layout.action.features * count_actions(setup.obs_type, setup.num_players, reach_of(setup))
    low, high = np.repeat([(f.low, f.high) for f in all_features], [f.size for f in all_features], axis=0).T
    return np.floor(low).astype(np.float32), np.ceil(high).astype(np.float32)


def standing_mask(setup: Setup) -> Array:
    """True at the match's standing, which a policy trained on single rounds has never seen other than zero."""
    mask = np.zeros(observation_size(setup), bool)
    named = named_observation(mask, setup.num_players, setup.obs_type)
    named["round"][...] = named["seats.total"][...] = True
    return mask
