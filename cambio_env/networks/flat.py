"""A plain MLP, for an observation whose cards are sorted."""

import itertools

import torch
from torch import Tensor, nn

from cambio_env.encoding.features import POINTS
from cambio_env.encoding.layout import LAYOUTS, layout_for_sizes
from cambio_env.engine.rewards import POINTS_PER_REWARD
from cambio_env.networks.base import Inputs, Network, Outputs


class FlatNetwork(Network):
    """One trunk for the policy and the critic, which also has `privileged` inputs, and can start from the lead."""

    def __init__(
        self, observation_size: int, num_actions: int, *, width: int, depth: int, privileged: int, adds_lead: bool
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Linear(*sizes) for sizes in itertools.pairwise([observation_size, *[width] * depth])
        )
        self.head, self.critic, self.value = (
            nn.Linear(width, num_actions),
            nn.Linear(width + privileged, 32),
            nn.Linear(32, 1),
        )
        obs_type, *_ = layout_for_sizes(observation_size, num_actions)
        self._lead = LAYOUTS[obs_type].table.columns["lead"].start
        self._lead_weight = adds_lead * POINTS / POINTS_PER_REWARD
        for weight in (*self.hidden_weights(), self.critic.weight):
            nn.init.orthogonal_(weight, 2**0.5)
        for layer in (self.head, self.value):
            nn.init.orthogonal_(layer.weight, 0.05)

    def hidden_weights(self) -> list[Tensor]:
        return [layer.weight for layer in self.layers if isinstance(layer, nn.Linear)]

    def unroll(self, inputs: Inputs) -> Outputs:
        trunk, values = inputs.observations, None
        for layer in self.layers:
            trunk = layer(trunk).relu_()
        if inputs.privileged is not None:
            values = self.value(self.critic(torch.cat([trunk, inputs.privileged], 1)).relu_()).squeeze(1)
            values = values + self._lead_weight * inputs.observations[:, self._lead]
        return Outputs(self.head(trunk), values, inputs.states)
