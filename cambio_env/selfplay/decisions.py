"""The learner's decisions in one rollout, kept in as little room as its network can read."""

from typing import Any, NamedTuple

import numpy as np
import torch

from cambio_env.encoding.layout import LAYOUTS
from cambio_env.engine.setup import SUMMARY, Setup
from cambio_env.selfplay.privileged import PRIVILEGED_SIZE
from cambio_env.selfplay.recipe import Recipe


class Decisions(NamedTuple):
    """A row for each of the learner's decisions. The observations are a tensor, since NumPy has no bfloat16."""

    observations: Any
    masks: Any
    privileged: Any
    houses: Any  # which of the table's rules its game has
    actions: Any
    log_probs: Any
    taught: Any  # the teacher's actions, while there is one
    kinds: Any  # this and the next are the targets of the side losses
    snaps: Any

    def part(self, start: int, count: int) -> "Decisions":
        return Decisions(*(column[start : start + count] for column in self))


def reach_of(recipe: Recipe, setups: list[Setup]) -> int:
    """How many slots of each hand the network is shown. The later ones fill only when a wrong snap costs a forfeit.

    The learner then sees a game with this `max_hand`. The user's own code, and a memory, expect the real one.
    """
    is_plain = recipe.obs_type == SUMMARY and recipe.memory == "none" and not recipe.snap_loss
    can_narrow = is_plain and recipe.network is None and recipe.shaping is None
    if can_narrow and all(setup.snap_mask == "remembered" or setup.rules.snap == "off" for setup in setups):
        return max(setup.rules.hand_size for setup in setups)
    return setups[0].rules.max_hand


class Store:
    """Room for one rollout at a time, whatever its table. New room for each would cost a tenth of the run."""

    def __init__(self, dtype: torch.dtype) -> None:
        self._observations = torch.zeros(0, dtype=dtype)

    def room_for(self, count: int, setup: Setup, reach: int) -> Decisions:
        size = count * LAYOUTS[setup.obs_type].size(setup.num_players, reach)
        if size > len(self._observations):
            self._observations = self._observations.new_zeros(0)  # so that the two are never held at once
            self._observations = self._observations.new_zeros(size)
        return Decisions(
            observations=self._observations[:size].view(count, -1),
            masks=np.zeros((count, len(setup.moves.within(reach))), bool),
            privileged=np.zeros((count, PRIVILEGED_SIZE), np.float32),
            log_probs=np.zeros(count, np.float32),
            kinds=np.zeros((count, setup.num_players * reach), np.int8),
            **{name: np.zeros(count, np.int64) for name in ("houses", "actions", "taught", "snaps")},
        )
