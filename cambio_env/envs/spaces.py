"""The Gymnasium spaces of a table."""

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space

from cambio_env.agents.spec import SB3_NOTE
from cambio_env.encoding.encoders import encoder_for
from cambio_env.encoding.full_state import FULL_STATE_BOUND, full_state_size
from cambio_env.encoding.layout import observation_bounds
from cambio_env.engine.setup import Setup
from cambio_env.envs.sb3_note import Note


def observation_box(setup: Setup) -> spaces.Box:
    box = spaces.Box(*observation_bounds(setup), dtype=np.float32)
    setattr(box, SB3_NOTE, Note.of(setup))
    return box


def agent_space(setup: Setup) -> spaces.Space:
    """A PettingZoo agent's observation space. Where no mask is needed, the mask goes in the info."""
    encoder = encoder_for(setup)
    if not encoder.needs_mask:
        return observation_box(setup)
    mask = spaces.Box(0, 1, (encoder.num_actions,), np.int8)
    return spaces.Dict(observation=observation_box(setup), action_mask=mask)


def action_space_of(setup: Setup) -> spaces.Discrete:
    return spaces.Discrete(encoder_for(setup).num_actions)


def state_box(setup: Setup) -> spaces.Box:
    return spaces.Box(-FULL_STATE_BOUND, FULL_STATE_BOUND, (full_state_size(setup),), np.float32)


class Batched:
    """The spaces of `num_envs` rows, under the names of Gymnasium's vector envs. The large ones are made on demand."""

    setup: Setup
    num_envs: int

    single_observation_space: Any = cached_property(lambda self: observation_box(self.setup))
    single_action_space: Any = cached_property(lambda self: action_space_of(self.setup))
    single_state_space: Any = cached_property(lambda self: state_box(self.setup))
    observation_space: Any = cached_property(lambda self: batch_space(self.single_observation_space, self.num_envs))
    action_space: Any = cached_property(lambda self: batch_space(self.single_action_space, self.num_envs))
    # Of one row, as in every env. Gymnasium has no such space, and skrl shapes `state()` by it.
    state_space: Any = cached_property(lambda self: self.single_state_space)


class Actions(spaces.Discrete):
    """A `Discrete` from 0 that draws the same masked samples as Gymnasium's, whose checks cost more than a move."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if probability is None and type(mask) is np.ndarray and mask.dtype == np.int8 and mask.shape == (self.n,):
            legal = mask.nonzero()[0]
            if 0 < len(legal) == mask.tobytes().count(1):
                return legal[self.np_random.integers(len(legal))]
        return super().sample(mask, probability)
