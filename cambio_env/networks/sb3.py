"""A Stable-Baselines3 model in memory, as a player. `envs/sb3_note.py` writes what is read here."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cambio_env.agents.spec import SB3_NOTE, SB3_STATISTICS, Spec
from cambio_env.encoding.features import PHASE_FLAG
from cambio_env.encoding.layout import LAYOUTS, layout_for_sizes
from cambio_env.engine.setup import SUMMARY
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError
from cambio_env.networks.adapters import OwnNetwork, name_of
from cambio_env.networks.policy import TorchPolicy, attributes_of, spec_of

_PHASE = LAYOUTS[SUMMARY].table.columns["phase"]  # and of the other observations
MASKABLE = ("sb3_contrib.common.maskable", "cambio_env")  # the modules of policies that read the mask


class SB3Policy(TorchPolicy):
    def __init__(self, model: Any, **given: Any) -> None:
        policy, name = getattr(model, "policy", model), name_of(model)
        space, is_q_network = policy.observation_space, hasattr(policy, "q_net")
        if hasattr(policy, "lstm_actor") or not (hasattr(policy, "get_distribution") or is_q_network):
            raise CambioError(f"{name} cannot play as it is: wrap it in a torch module that returns logits")
        note, statistics = dict(getattr(space, SB3_NOTE, {})), _statistics(model, policy)
        if "reads" not in note:
            is_suspect = getattr(model, "_last_original_obs", None) is not None or not space.is_bounded()
            note["reads"] = "normalized" if statistics else reads(getattr(model, "_last_obs", None), is_suspect)
        elif note["reads"] == "raw" or (statistics and statistics[0].count < 1):  # not those that it trained with
            statistics = None
        fields = {"deterministic": is_q_network}  # Q-values are not odds
        fields["reads_mask"] = any(kind.__module__.startswith(MASKABLE) for kind in type(policy).__mro__)
        fields |= note | attributes_of(model) | given
        spec = sb3_spec(name, fields, (space.shape or (0,))[-1], policy.action_space.n, bool(statistics))
        super().__init__(name, OwnNetwork(Actor(policy, statistics)), spec)

    def catch_up(self) -> None:
        self.network.own.catch_up()


def reads(last_observations: Array | None, is_suspect: bool) -> str:
    """For a model that was saved with no word on that: whether its last phases are one-hot, as ours all are."""
    if last_observations is None:
        return "changed" if is_suspect else "raw"
    phases = np.sort(last_observations[..., _PHASE])
    return "raw" if np.isin(phases[..., -1], (1, PHASE_FLAG)).all() and not phases[..., :-1].any() else "changed"


def sb3_spec(name: str, fields: dict[str, Any], size: int, num_actions: int, has_statistics: bool = False) -> Spec:
    fields = dict(fields)
    if fields.pop("reads") != ("normalized" if has_statistics else "raw"):
        raise CambioError(
            f"{name} does not read the observations as the env gives them. If it was trained with VecNormalize, load "
            "it with env=VecNormalize.load(...). If it reads them through a wrapper, move that into a feature extractor"
        )
    obs_type, num_players, _ = layout_for_sizes(size, int(num_actions))
    return spec_of({"obs_type": obs_type, "num_players": num_players} | fields)


def _statistics(model: Any, policy: Any) -> Any:
    """The running statistics, epsilon and clip that it trained with. A saved model has only those of its new env."""
    normalizer = getattr(model, "_vec_normalize_env", None)
    if not hasattr(policy, SB3_STATISTICS) and normalizer is not None and normalizer.norm_obs:
        return normalizer.obs_rms, normalizer.epsilon, normalizer.clip_obs
    return getattr(policy, SB3_STATISTICS, None)


class Actor(nn.Module):
    """From raw observations to logits, through a model's `VecNormalize` and its policy."""

    mean: Tensor
    scale: Tensor

    def __init__(self, policy: Any, statistics: Any) -> None:
        super().__init__()
        self.policy, self.statistics = policy, statistics
        self.register_buffer("mean", torch.zeros(policy.observation_space.shape, device=policy.device))
        self.register_buffer("scale", torch.ones_like(self.mean))

    def catch_up(self) -> None:
        """Take the latest statistics, which move as the model trains."""
        if self.statistics is not None:
            running, epsilon, _ = self.statistics
            self.mean.copy_(torch.from_numpy(running.mean))
            self.scale.copy_(torch.from_numpy(np.sqrt(running.var + epsilon)))

    def forward(self, observations: Tensor) -> Tensor:
        if self.statistics is not None:
            observations = ((observations - self.mean) / self.scale).clamp(-self.statistics[2], self.statistics[2])
        if hasattr(self.policy, "q_net"):
            return self.policy.q_net(observations)
        return self.policy.get_distribution(observations).distribution.logits
