"""The per-card network as a MaskablePPO policy, and settings that suit the game. Import from `cambio_env.envs.sb3`."""

from collections.abc import Callable
from typing import Any

from sb3_contrib.common.maskable.distributions import MaskableCategorical
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.utils import LinearSchedule
from torch import Tensor, nn

from cambio_env.errors import CambioError
from cambio_env.networks.adapters import check_factory, check_trainable
from cambio_env.networks.card import CardNetwork

# For some hundreds of games at once, and a million decisions or more.
PPO_SETTINGS: dict[str, Any] = {
    "n_steps": 16,
    "batch_size": 512,
    "n_epochs": 1,  # new games are cheaper than a second pass over old ones
    "learning_rate": LinearSchedule(3e-3, 1e-4, 1.0),
    "ent_coef": 0.02,  # with none, it settles on calling at once before it has learnt to do better
    "gamma": 1.0,  # every round ends, and a point is worth as much late as early
    "gae_lambda": 0.85,
}
_FOR_SB3_LAYERS = {"net_arch", "activation_fn", "ortho_init", "features_extractor_class", "features_extractor_kwargs"}


class CardPolicy(MaskableActorCriticPolicy):
    """A MaskablePPO policy with one network in place of all SB3's layers. The other arguments are SB3's.

    Args:
        network: Makes, from `(observation_size, num_actions)`, a module that maps observations to logits and values.
            Pass it in `policy_kwargs`.
    """

    def __init__(self, *args: Any, network: Callable[[int, int], nn.Module] = CardNetwork, **kwargs: Any) -> None:
        if "use_sde" in kwargs:  # which SB3's own algorithms pass
            raise CambioError("CardPolicy is for sb3_contrib's MaskablePPO: PPO and A2C ignore the action mask")
        if unused := sorted(kwargs.keys() & _FOR_SB3_LAYERS):
            raise CambioError(f"CardPolicy has no use for {unused[0]}: give it a network, or use MlpPolicy")
        self._make_network = check_factory(network)
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        sizes = self.features_dim, int(self.action_space.n)  # type: ignore[attr-defined]
        network = self._make_network(*sizes)
        if check_trainable(network, *sizes).state_size:
            raise CambioError("MaskablePPO cannot train a memory: use cambio_env.train, or training/recurrent_ppo.py")
        self.mlp_extractor = _BothHeads(network)  # type: ignore[assignment]
        self.action_net = self.value_net = nn.Identity()  # type: ignore[assignment]
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]

    def _get_action_dist_from_latent(self, latent_pi: Tensor) -> Any:
        """The distribution, without torch's checks on the logits, which cost as much as drawing from them."""
        self.action_dist.distribution = MaskableCategorical(logits=latent_pi, validate_args=False)
        return self.action_dist

    def _get_constructor_parameters(self) -> dict[str, Any]:
        inherited = super()._get_constructor_parameters()
        return {name: inherited[name] for name in inherited.keys() - _FOR_SB3_LAYERS} | {"network": self._make_network}


class _BothHeads(nn.Module):
    """A network that gives logits and values, behind the interface of SB3's `MlpExtractor`."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.network(features)
        return logits, values.reshape(-1, 1)

    def forward_actor(self, features: Tensor) -> Tensor:
        return self(features)[0]

    def forward_critic(self, features: Tensor) -> Tensor:
        return self(features)[1]
