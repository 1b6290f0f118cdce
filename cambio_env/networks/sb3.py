"""A Stable-Baselines3 model in memory, as a player. It is seated only if it is known to play as it was trained."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from cambio_env.agents import sb3_training
from cambio_env.agents.sb3_training import CHANGED, NORMALIZED, RAW, UNTRAINED, refusal
from cambio_env.agents.spec import SB3_STATISTICS, Spec
from cambio_env.agents.stated import spec_of
from cambio_env.agents.wrappers import is_closed
from cambio_env.encoding.features import PHASE_FLAG
from cambio_env.encoding.layout import LAYOUTS, layout_for_sizes
from cambio_env.engine.setup import SUMMARY
from cambio_env.networks.adapters import OwnNetwork, name_of
from cambio_env.networks.policy import TorchPolicy, attributes_of

OTHER_SPACES = "has other spaces than the Box and the Discrete of an env of ours"
_PHASE = LAYOUTS[SUMMARY].table.columns["phase"]  # and of the other observations


class SB3Policy(TorchPolicy):
    def __init__(self, model: Any, **given: Any) -> None:
        policy, name = getattr(model, "policy", model), name_of(model)
        space, is_q_network = policy.observation_space, hasattr(policy, "q_net")
        if hasattr(policy, "lstm_actor") or not (hasattr(policy, "get_distribution") or is_q_network):
            raise refusal(name, "cannot play as it is")
        if not (isinstance(space, spaces.Box) and isinstance(policy.action_space, spaces.Discrete)):
            raise refusal(name, OTHER_SPACES)
        env = _env_of(model)
        note = _note_now(model, env)
        statistics = _own_statistics(model, env) if note["reads"] == NORMALIZED else None
        fields = {"deterministic": is_q_network}  # Q-values are not logits
        fields["reads_mask"] = sb3_training.is_maskable(policy)
        fields |= note | attributes_of(model) | given
        spec = sb3_spec(name, fields, space.shape, int(policy.action_space.n), bool(statistics))
        super().__init__(name, OwnNetwork(Actor(policy, statistics)), spec)

    def catch_up(self) -> None:
        self.network.own.catch_up()

    def _what_plays(self) -> Any:
        """Without the optimizer, which cannot be hashed, and with no trace of the moves that it has made."""
        self.catch_up()
        network = super()._what_plays().eval()
        policy = network.own.policy
        policy.optimizer = None
        for space in (policy.observation_space, policy.action_space):
            space.seed(0)
        if hasattr(policy, "action_dist"):
            policy.action_dist.distribution = None
        return network


def _env_of(model: Any) -> Any:
    env = model.get_env() if hasattr(model, "get_env") else None
    return None if env is None or is_closed(env) else env


def _note_now(model: Any, env: Any) -> dict[str, Any]:
    """That of its last training, unless the env that it has now speaks against it, or is all there is to go by."""
    note = sb3_training.note_of(model)
    now = {} if env is None else sb3_training.judge(model, env)
    if now and (now["reads"] == CHANGED or note.get("reads") == UNTRAINED):
        return now
    space = model.observation_space
    has_other_bounds = not space.is_bounded() or space.low.min() >= 0
    is_normalized_now = env is not None and model.get_vec_normalize_env() is not None
    may_be_normalized = getattr(model, "_last_original_obs", None) is not None and not is_normalized_now
    if may_be_normalized and "reads" not in note:
        may_be_normalized = not are_raw(getattr(model, "_last_obs", None))
    presumed = CHANGED if has_other_bounds or may_be_normalized else now.get("reads", RAW)
    return now | note | {"reads": reads_of(note, getattr(model, "num_timesteps", 0), presumed)}


def are_raw(observations: Any) -> bool:
    """Whether a model's last observations have one-hot phases, as ours do until they are normalised.

    Nothing else tells a DQN from before the notes, or a model that normalised only rewards, from one that did more.
    """
    if observations is None:
        return False
    phases = np.sort(observations[..., _PHASE])
    return bool(np.isin(phases[..., -1], (1, PHASE_FLAG)).all() and not phases[..., :-1].any())


def reads_of(note: dict[str, Any], steps: int, presumed: str) -> str:
    """What a model reads. `presumed` is for one from before notes said so."""
    if note.get("reads") == UNTRAINED:
        return CHANGED if steps else RAW  # if it has trained, it did so unseen
    return str(note.get("reads", presumed))


def _own_statistics(model: Any, env: Any) -> Any:
    """The running statistics, epsilon and clip that it trained with, if they are at hand. A saved model keeps none."""
    for normalizer in [] if env is None else sb3_training.normalizers(env):
        if sb3_training.trained_with(model, normalizer):
            return sb3_training.statistics_of(normalizer)
    return getattr(getattr(model, "policy", model), SB3_STATISTICS, None)


def sb3_spec(
    name: str, fields: dict[str, Any], shape: tuple[int, ...], num_actions: int, has_statistics: bool = False
) -> Spec:
    """The spec from a note and any further fields. Raises unless the model is known to play rightly in a seat."""
    fields = dict(fields)
    reads, through, _ = (fields.pop(key, None) for key in ("reads", "through", "statistics"))
    if reads != (NORMALIZED if has_statistics else RAW):
        raise refusal(name, _why_not_raw(reads, through))
    try:
        (size,) = shape
        obs_type, num_players, _ = layout_for_sizes(size, num_actions)
    except ValueError:
        raise refusal(name, OTHER_SPACES) from None
    return spec_of({"obs_type": obs_type, "num_players": num_players} | fields)


def _why_not_raw(reads: str, through: str | None) -> str:
    if through is not None:
        return (
            f"plays through a wrapper or code of your own, {through}. So perhaps it does not read the observations as "
            "the env gives them, or its actions are changed. To a wrapper that does neither, give passes_through = True"
        )
    if reads == NORMALIZED:
        return (
            "was trained with VecNormalize, and lacks its own statistics: load it with env=VecNormalize.load(...), "
            "from the file that was saved with it"
        )
    return (
        "may have been trained with VecNormalize or through a wrapper, so that it does not read the observations as "
        "the env gives them. If with VecNormalize, load it with env=VecNormalize.load(...). If with neither, name its "
        "file as model.zip:raw"
    )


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
