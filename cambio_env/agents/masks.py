"""Checks on action masks. They are compiled, since with one game NumPy's would take longer than the move."""

import numpy as np

from cambio_env.compiler.jit import inlined, kernel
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


class Habits:
    """The legal moves that a policy would ever play, if it never snaps on a guess or never exchanges several cards."""

    def __init__(self, setup: Setup, *, never_guesses: bool, never_exchanges: bool = False) -> None:
        self._setup, self._never_guesses = setup, never_guesses
        self._swaps, self._sheds = map(setup.moves.names.index, ("swap 0", "shed 0"))
        self._sheds_to_check = setup.rules.max_hand if never_exchanges else 0

    def allowed(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        """The masks as booleans, without the other moves, and the rows that are left with a choice."""
        allowed, rows = np.empty(masks.shape, np.bool_), np.empty(len(masks), np.int64)
        matches = _matches_pile(self._setup, observations) if self._never_guesses else observations[:, :0]
        count = _narrow(masks, matches, self._swaps, self._sheds, self._sheds_to_check, allowed, rows)
        return allowed, rows[:count]


@kernel
def _narrow(masks: Array, matches: Array, swaps: int, sheds: int, max_hand: int, allowed: Array, rows: Array) -> int:
    """Snaps are the last actions, one for each slot. An exchange is the one decision with `shed` beside `swap`."""
    count, snaps = 0, masks.shape[1] - matches.shape[1]
    for row in range(len(masks)):
        own = allowed[row]
        for action in range(len(own)):
            own[action] = masks[row, action] != 0
        for slot in range(matches.shape[1]):
            if own[snaps + slot]:
                own[snaps + slot] = matches[row, slot] > 0
        if _count(own[swaps : swaps + max_hand]):
            own[sheds : sheds + max_hand] = False
        rows[count] = row
        count += _count(own) > 1
    return count


@inlined
def _count(flags: Array) -> int:
    count = 0
    for index in range(len(flags)):
        count += flags[index]
    return count


def remembered_only(setup: Setup, observations: Array, masks: Array) -> Array:
    """The masks as `snap_mask="remembered"` would give them."""
    return Habits(setup, never_guesses=True).allowed(observations, masks)[0]


def _matches_pile(setup: Setup, observations: Array) -> Array:
    if setup.obs_type == SUMMARY:
        return slot_feature(observations, setup.num_players, "matches_pile")
    seen = named_observation(observations, setup.num_players, setup.obs_type)
    matches = seen["slots.kind"] @ (seen["top"] @ SAME_RANK)[:, None, :, None]
    return matches.reshape(len(observations), setup.num_players * setup.rules.max_hand)
