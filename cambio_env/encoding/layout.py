"""The named layout of an observation: the table's features, then a row per seat, then a row per slot.

Seats count clockwise from the observer.
"""

import functools
import itertools
from typing import Any

import numpy as np

from cambio_env.compiler.jit import inlined
from cambio_env.compiler.records import records
from cambio_env.encoding.features import (
    GLIMPSE_SEAT_FEATURES,
    GLIMPSE_SLOT_FEATURES,
    GLIMPSE_TABLE_FEATURES,
    SEAT_FEATURES,
    SLOT_FEATURES,
    TABLE_FEATURES,
    Feature,
)
from cambio_env.engine.moves import moves_for
from cambio_env.engine.rules import MAX_HAND, MAX_PLAYERS, MIN_PLAYERS, RulesLike
from cambio_env.engine.setup import GLIMPSE, RECALL, SUMMARY, Setup
from cambio_env.engine.state import Array, record
from cambio_env.errors import CambioError, check_choice

OBSERVATION_VERSION = 0


class Row:
    """Some features, side by side."""

    def __init__(self, features: tuple[Feature, ...]) -> None:
        ends = np.cumsum([feature.size for feature in features]).tolist()
        self.features, self.size = features, ends[-1]
        self.columns = {f.name: slice(end - f.size, end) for f, end in zip(features, ends, strict=True)}
        self.dtype = record(*((f.name, "f4") if f.size == 1 else (f.name, "f4", f.size) for f in features))


class Layout:
    def __init__(self, *rows: tuple[Feature, ...]) -> None:
        self.table, self.seat, self.slot = map(Row, rows)

    def slots_start(self, num_players: int) -> int:
        return self.table.size + num_players * self.seat.size

    def size(self, num_players: int, max_hand: int) -> int:
        return self.slots_start(num_players) + num_players * max_hand * self.slot.size

    def parts(self, observations: Any, num_players: int) -> tuple[Any, Any, Any]:
        """Of arrays or tensors, as views: the table, the seats by seat, and the slots by seat and slot."""
        lead, start = observations.shape[:-1], self.slots_start(num_players)
        max_hand = (observations.shape[-1] - start) // (num_players * self.slot.size)
        seats = observations[..., self.table.size : start].reshape(*lead, num_players, self.seat.size)
        slots = observations[..., start:].reshape(*lead, num_players, max_hand, self.slot.size)
        return observations[..., : self.table.size], seats, slots


_SUMMARY = Layout(TABLE_FEATURES, SEAT_FEATURES, SLOT_FEATURES)
_GLIMPSE = Layout(GLIMPSE_TABLE_FEATURES, GLIMPSE_SEAT_FEATURES, GLIMPSE_SLOT_FEATURES)
LAYOUTS = {SUMMARY: _SUMMARY, GLIMPSE: _GLIMPSE, RECALL: _GLIMPSE}

# Compiled code can read no attribute of a Layout.
_TABLE, _SEAT, _SLOT = _SUMMARY.table.dtype, _SUMMARY.seat.dtype, _SUMMARY.slot.dtype
_GLIMPSE_TABLE, _GLIMPSE_SEAT, _GLIMPSE_SLOT = _GLIMPSE.table.dtype, _GLIMPSE.seat.dtype, _GLIMPSE.slot.dtype
_SIZES, _GLIMPSE_SIZES = ((layout.table.size, layout.seat.size, layout.slot.size) for layout in (_SUMMARY, _GLIMPSE))


@inlined
def split(observation: Array, num_players: int) -> tuple[Array, Array, Array]:
    """A summary as rows of records that share its memory: one table, the seats, and the slots hand by hand."""
    return _split(observation, num_players, _SIZES, _TABLE, _SEAT, _SLOT)


@inlined
def split_glimpse(observation: Array, num_players: int) -> tuple[Array, Array, Array]:
    return _split(observation, num_players, _GLIMPSE_SIZES, _GLIMPSE_TABLE, _GLIMPSE_SEAT, _GLIMPSE_SLOT)


@inlined
def _split(
    observation: Array, num_players: int, sizes: Any, table: Any, seat: Any, slot: Any
) -> tuple[Array, Array, Array]:
    table_size, seat_size, slot_size = sizes
    slots_start = table_size + num_players * seat_size
    slots = records(observation, slots_start, (len(observation) - slots_start) // slot_size, slot)
    return records(observation, 0, 1, table), records(observation, table_size, num_players, seat), slots


def observation_size(setup: Setup) -> int:
    return LAYOUTS[setup.obs_type].size(setup.num_players, setup.rules.max_hand)


@functools.cache
def layout_for_sizes(size: int, num_actions: int) -> tuple[str, int, int]:
    """The `obs_type`, the number of players and the `max_hand` that give an observation and a mask of these sizes."""
    for obs_type, num_players, max_hand in itertools.product(
        LAYOUTS, range(MIN_PLAYERS, MAX_PLAYERS + 1), range(1, MAX_HAND + 1)
    ):
        if (
            LAYOUTS[obs_type].size(num_players, max_hand) == size
            and len(moves_for(num_players, max_hand)) == num_actions
        ):
            return obs_type, num_players, max_hand
    raise CambioError(f"no game of Cambio has an observation of {size} numbers and {num_actions} actions")


def observation_layout(
    rules: RulesLike = "standard", num_players: int = 2, obs_type: str = SUMMARY
) -> dict[str, slice]:
    """Each part's place in the observation. `seats` and `slots` are tables: see `named_observation`."""
    setup = Setup.of(rules, num_players, obs_type=obs_type)
    layout = LAYOUTS[setup.obs_type]
    start = layout.slots_start(setup.num_players)
    return layout.table.columns | {
        "seats": slice(layout.table.size, start),
        "slots": slice(start, observation_size(setup)),
    }


def named_observation(observations: Array, num_players: int, obs_type: str = SUMMARY) -> dict[str, Array]:
    """Every feature of one observation or of a batch, as views: `top`, `seats.cards`, `slots.kind` and so on.

    Seat features have an axis of seats, and slot features one of seats and one of slots.
    """
    layout, size = LAYOUTS[check_choice("obs_type", obs_type, LAYOUTS)], observations.shape[-1]
    if size not in (layout.size(num_players, max_hand) for max_hand in range(1, MAX_HAND + 1)):
        raise CambioError(f"no {obs_type} observation for {num_players} players has {size} numbers")
    rows = {"": layout.table, "seats.": layout.seat, "slots.": layout.slot}
    return {
        prefix + name: part[..., at.start] if at.stop - at.start == 1 else part[..., at]
        for (prefix, row), part in zip(rows.items(), layout.parts(observations, num_players), strict=True)
        for name, at in row.columns.items()
    }


def slot_feature(observations: Array, num_players: int, name: str) -> Array:
    """One single-valued slot feature of a batch of summaries, by game and slot. Quicker than naming them all."""
    return observations[:, _SUMMARY.slots_start(num_players) + _SUMMARY.slot.columns[name].start :: _SUMMARY.slot.size]


def observation_bounds(setup: Setup) -> tuple[Array, Array]:
    layout, slots = LAYOUTS[setup.obs_type], setup.num_players * setup.rules.max_hand
    all_features = layout.table.features + layout.seat.features * setup.num_players + layout.slot.features * slots
    low, high = np.repeat([(f.low, f.high) for f in all_features], [f.size for f in all_features], axis=0).T
    return np.floor(low).astype(np.float32), np.ceil(high).astype(np.float32)


def standing_mask(setup: Setup) -> Array:
    """True at the match's standing, which a policy trained on single rounds has never seen other than zero."""
    mask = np.zeros(observation_size(setup), bool)
    named = named_observation(mask, setup.num_players, setup.obs_type)
    named["round"][...] = named["seats.total"][...] = True
    return mask
