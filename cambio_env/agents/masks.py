"""Checks on action masks. They are compiled, since with one game NumPy's would take longer than the move."""

import numpy as np

from cambio_env.compiler.jit import kernel
from cambio_env.encoding.layout import named_observation, slot_feature
from cambio_env.engine.cards import NUM_KINDS, rank_of_kind
from cambio_env.engine.setup import SUMMARY, Setup
from cambio_env.engine.state import Array, Phase

ALL_LEGAL = -1
_RANKS = [rank_of_kind(kind) for kind in range(NUM_KINDS)]
SAME_RANK = np.equal.outer(_RANKS, _RANKS)


@kernel
def all_can_move(masks: Array) -> bool:
    stuck = 0
    for mask in masks:
        legal = 0
        for action in range(len(mask)):
            legal |= mask[action]
        stuck += legal == 0
    return stuck == 0


@kernel
def first_illegal(actions: Array, masks: Array) -> int:
    for row, action in enumerate(actions):
        if not 0 <= action < masks.shape[1] or not masks[row, action]:
            return row
    return ALL_LEGAL


def is_idle_window(observations: Array, allowed: Array) -> Array:
    """Whether each row is a snap window that allows only `pass`. Every observation begins with its phase."""
    return (observations[:, Phase.SNAP] > 0) & (np.count_nonzero(allowed, axis=1) == 1)


def remembered_only(setup: Setup, observations: Array, masks: Array) -> Array:
    """The masks as `snap_mask="remembered"` would give them. Snaps are the last actions, one per slot."""
    allowed, matches = masks != 0, _matches_pile(setup, observations)
    allowed[:, -matches.shape[1] :] &= matches > 0
    return allowed


def without_exchanges(setup: Setup, allowed: Array) -> Array:
    """Take exchanges out of `allowed`, in place. Theirs is the one decision that offers `shed` beside `swap`."""
    swaps, sheds = (
        slice(first, first + setup.rules.max_hand) for first in map(setup.moves.names.index, ("swap 0", "shed 0"))
    )
    if allowed[:, sheds].any():
        allowed[allowed[:, swaps].any(axis=1), sheds] = False
    return allowed


def _matches_pile(setup: Setup, observations: Array) -> Array:
    if setup.obs_type == SUMMARY:
        return slot_feature(observations, setup.num_players, "matches_pile")
    seen = named_observation(observations, setup.num_players, setup.obs_type)
    matches = seen["slots.kind"] @ (seen["top"] @ SAME_RANK)[:, None, :, None]
    return matches.reshape(len(observations), setup.num_players * setup.rules.max_hand)
