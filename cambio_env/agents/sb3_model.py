"""A Stable-Baselines3 model in memory, as a player."""

import gc
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import unwrap_vec_normalize
from torch import Tensor, nn

from cambio_env.agents.modules import ModulePolicy
from cambio_env.agents.trained_on import name_of
from cambio_env.encoding.layout import observation_size
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError


class Actor(nn.Module):
    """From raw observations to logits, through a model's `VecNormalize` and its policy."""

    mean: Tensor
    scale: Tensor

    def __init__(self, model: Any, setup: Setup) -> None:
        super().__init__()
        self.policy = getattr(model, "policy", model)
        _check_playable(model, self.policy, setup)
        self.is_q_network = hasattr(self.policy, "q_net")
        normalizer = _normalizer(model)
        self._statistics: Any = None
        if normalizer is not None:
            self._statistics, self._epsilon, self._clip = normalizer.obs_rms, normalizer.epsilon, normalizer.clip_obs
        self.register_buffer("mean", torch.zeros(observation_size(setup), device=self.policy.device))
        self.register_buffer("scale", torch.ones_like(self.mean))
        self.catch_up()

    def catch_up(self) -> None:
        """Take the latest statistics, which move as the model trains."""
        if self._statistics is not None:
            self.mean.copy_(torch.from_numpy(self._statistics.mean))
            self.scale.copy_(torch.from_numpy(np.sqrt(self._statistics.var + self._epsilon)))

    def forward(self, observations: Tensor) -> Tensor:
        if self._statistics is not None:
            observations = ((observations - self.mean) / self.scale).clamp(-self._clip, self._clip)
        if self.is_q_network:
            return self.policy.q_net(observations)
        return self.policy.get_distribution(observations).distribution.logits


class SB3Policy(ModulePolicy):
    def __init__(self, model: Any, setup: Setup, seed: int | None) -> None:
        actor = Actor(_owner(model) if isinstance(model, BasePolicy) else model, setup)
        super().__init__(name_of(model), actor, setup, seed)
        self.deterministic = actor.is_q_network  # its outputs are values, not odds

    def logits(self, observations: Array, masks: Array) -> Array:
        assert isinstance(self.network.module, Actor)
        self.network.module.catch_up()
        return super().logits(observations, masks)


def _owner(policy: BasePolicy) -> Any:
    """A policy's model, if it has one. Only that knows of `VecNormalize`, and SB3 keeps no link back to it."""
    models = (each for each in gc.get_objects() if BaseAlgorithm in type(each).__mro__)
    return next((model for model in models if getattr(model, "policy", None) is policy), policy)


def _check_playable(model: Any, policy: Any, setup: Setup) -> None:
    name, env = type(model).__name__, getattr(model, "env", None)
    if hasattr(policy, "lstm_actor") or not (hasattr(policy, "get_distribution") or hasattr(policy, "q_net")):
        raise CambioError(f"{name} cannot play as it is: wrap it in a torch module that returns logits")
    if policy.observation_space.shape != (observation_size(setup),):
        raise CambioError(
            f"{name} reads observations of shape {policy.observation_space.shape}, but with {setup.num_players} "
            f"players and these rules they have shape ({observation_size(setup)},)"
        )
    if env is not None and any(env.env_is_wrapped(gymnasium.ObservationWrapper)):
        raise CambioError(f"{name} reads observations through a wrapper: move that into a feature extractor")


def _normalizer(model: Any) -> Any:
    """The `VecNormalize` that changes its observations, if any."""
    env = getattr(model, "env", None)
    last: Any = getattr(model, "_last_obs", None)
    found = None if env is None else unwrap_vec_normalize(env)
    if found is not None:
        return found if found.norm_obs else None
    raw = getattr(model, "_last_original_obs", None)  # which SB3 keeps only under VecNormalize
    has_trained_without = env is not None and last is not None
    if raw is not None and not has_trained_without and not np.array_equal(raw, last):
        raise CambioError(
            f"{type(model).__name__} was trained with VecNormalize, whose statistics are not saved with it: "
            "load it with env=VecNormalize.load(...)"
        )
    return None
