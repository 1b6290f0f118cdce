"""Checks on action masks. They are compiled, since with one game NumPy's would take longer than the move."""

from cambio_env.compiler.jit import kernel
from cambio_env.encoding.layout import slot_feature
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array

ALL_LEGAL = -1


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


def remembered_only(setup: Setup, observations: Array, masks: Array) -> Array:
    """The masks as `snap_mask="remembered"` would give them. Snaps are the last actions, one per slot."""
    allowed, matches = masks != 0, slot_feature(observations, setup.num_players, "matches_pile")
    allowed[:, -matches.shape[1] :] &= matches > 0
    return allowed
