"""The network as the trainer uses it: the per-card network, with a critic that is told of the hidden cards."""

import torch
from torch import Tensor

from cambio_env.agents.network import CardNetwork
from cambio_env.encoding.layout import SEAT_COLUMNS, TABLE_COLUMNS, observation_size
from cambio_env.engine.setup import Setup
from cambio_env.selfplay.privileged import PRIVILEGED_SIZE


class Network(CardNetwork):
    CRITIC = ("critic.", "value.")  # the weights that a policy file lacks
    _privileged_size = PRIVILEGED_SIZE
    _tells_sheds = False

    def __init__(self, setup: Setup, width: int, card_width: int, depth: int) -> None:
        super().__init__(observation_size(setup), len(setup.moves), width=width, card_width=card_width, depth=depth)

    def hidden_weights(self) -> list[Tensor]:
        """Those that Muon trains."""
        return [layer.weight for layer in self._hidden_layers()]

    @torch.no_grad()
    def ignore_standing(self) -> None:
        """Clear the weights on the match's standing: single rounds leave them as they were drawn."""
        self.entry.weight[:, TABLE_COLUMNS["round"]] = 0
        self.hand.weight[:, self.card.out_features + SEAT_COLUMNS["total"].start] = 0

    def forward(self, observations: Tensor) -> Tensor:  # type: ignore[override]
        """Unmasked logits. This is all that a policy file holds."""
        return self._read(observations)[0]

    def with_value(self, observations: Tensor, privileged: Tensor) -> tuple[Tensor, Tensor]:
        """Logits, and the mover's expected return. Only the value sees the privileged inputs."""
        logits, trunk = self._read(observations)
        return logits, self._value(torch.cat([trunk, privileged], 1))
