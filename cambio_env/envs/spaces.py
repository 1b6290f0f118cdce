"""The Gymnasium spaces of a table, and the mask that ends an episode."""

from typing import Any

import numpy as np
from gymnasium import spaces

from cambio_env.agents.spec import SB3_NOTE, options_of
from cambio_env.encoding.full_state import FULL_STATE_BOUND, full_state
from cambio_env.encoding.layout import observation_bounds
from cambio_env.engine.moves import Verb
from cambio_env.engine.setup import COMPACT, Setup
from cambio_env.engine.state import Array
from cambio_env.envs.sb3_note import Note


def observation_box(setup: Setup) -> spaces.Box:
    box = spaces.Box(*observation_bounds(setup), dtype=np.float32)
    setattr(box, SB3_NOTE, Note(options_of(setup)))
    return box


def agent_space(setup: Setup) -> spaces.Space:
    """In PettingZoo. The compact game needs no mask, so that goes in the info."""
    if setup.obs_type == COMPACT:
        return observation_box(setup)
    return spaces.Dict(observation=observation_box(setup), action_mask=spaces.Box(0, 1, (setup.num_actions,), np.int8))


def state_box(setup: Setup) -> spaces.Box:
    return spaces.Box(-FULL_STATE_BOUND, FULL_STATE_BOUND, full_state(setup.blank_states(1)[0]).shape, np.float32)


def final_mask(setup: Setup) -> Array:
    """Only `pass`. A vector env asks for one more action after the end, and an empty mask breaks a masked softmax."""
    mask = np.zeros(setup.num_actions, np.int8)
    mask[0 if setup.obs_type == COMPACT else Verb.PASS.value] = 1
    return mask


class Actions(spaces.Discrete):
    """A `Discrete` from 0 that draws the same masked samples as Gymnasium's, whose checks cost more than a move."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if probability is None and type(mask) is np.ndarray and mask.dtype == np.int8 and mask.shape == (self.n,):
            legal = mask.nonzero()[0]
            if 0 < len(legal) == mask.tobytes().count(1):
                return legal[self.np_random.integers(len(legal))]
        return super().sample(mask, probability)
