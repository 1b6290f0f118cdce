"""Keeping an SB3 model's spec in the model: on its observation space, which SB3 saves, also as JSON.

SB3 keeps the space of a model's first env for good, and offers no hook but a callback that the user must pass. So
`BaseCallback.on_step`, which every algorithm calls, is wrapped to bring the note up to date. It leaves a model alone
unless that trains in one of our envs.
"""

import copy
import functools
import sys
from typing import Any

import numpy as np

from cambio_env.agents.spec import SB3_NOTE, SB3_STATISTICS, options_of

_CHECK_EVERY = 64  # steps


class Note(dict[str, Any]):
    """Saved models look for it here. It starts the watch even where it only arrives, as from a `SubprocVecEnv`."""

    def __init__(self, fields: dict[str, Any]) -> None:
        super().__init__(fields)
        watch_training()

    def __reduce__(self) -> tuple[Any, ...]:
        return Note, (dict(self),)


def watch_training() -> None:
    if callbacks := sys.modules.get("stable_baselines3.common.callbacks"):
        _wrap(callbacks.BaseCallback)


@functools.cache
def _wrap(base: Any) -> None:
    on_step = base.on_step

    @functools.wraps(on_step)
    def noting(callback: Any) -> bool:
        model, shown = callback.model, callback.locals.get("new_obs")
        steps = (model.num_timesteps - model._num_timesteps_at_start) // model.n_envs
        if shown is not None and steps % _CHECK_EVERY == 1 and _is_ours(model.env):
            _note(model, shown, callback.locals.get("action_masks") is not None, is_first=steps == 1)
        return on_step(callback)

    base.on_step = noting


def _is_ours(env: Any) -> bool:
    try:
        return bool(env.has_attr("cambio_observations"))
    except AttributeError:  # SuperSuit's vector envs lack the method
        return False


def _note(model: Any, shown: Any, reads_mask: bool, is_first: bool) -> None:
    """The exact test of what a model reads: the observations that reach it are compared with the env's own."""
    (ours,) = model.env.get_attr("cambio_observations", 0)
    normalizer, reads, statistics = model.get_vec_normalize_env(), "raw", None
    if normalizer is not None and normalizer.norm_obs and np.shape(shown)[1:] == ours.shape[1:]:
        ours, reads = normalizer.normalize_obs(ours), "normalized"
        statistics = normalizer.obs_rms, normalizer.epsilon, normalizer.clip_obs
    if not (isinstance(shown, np.ndarray) and np.array_equal(shown[: len(ours)], ours)):
        reads = "changed"
    if is_first or reads == "changed":
        model.observation_space = model.policy.observation_space = copy.copy(model.observation_space)
        first, *others = map(options_of, dict.fromkeys(model.env.get_attr("setup")))
        is_mixed = any(other != first for other in others)
        notes = ["was trained at several tables, of which the first is taken as its own"] if is_mixed else []
        setattr(model.observation_space, SB3_NOTE, first | {"reads": reads, "reads_mask": reads_mask, "notes": notes})
        setattr(model.policy, SB3_STATISTICS, statistics)
