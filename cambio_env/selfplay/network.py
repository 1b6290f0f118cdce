"""Networks as the trainer uses them: the per-card network, or the user's own."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from cambio_env.agents.modules import device_of
from cambio_env.agents.network import CardNetwork, check_factory, logits_and_values
from cambio_env.encoding.layout import SEAT_COLUMNS, TABLE_COLUMNS, observation_size
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError
from cambio_env.selfplay.privileged import PRIVILEGED_SIZE


class Trainable(nn.Module):
    """`forward` gives the unmasked logits, which is all that a policy file holds."""

    OPTIONAL: frozenset[str] = frozenset()  # weights that a policy to start from may lack

    def with_value(self, observations: Tensor, privileged: Tensor) -> tuple[Tensor, Tensor]:
        """Logits, and the mover's expected return. Only the value may see the privileged inputs."""
        raise NotImplementedError

    def hidden_weights(self) -> list[Tensor]:
        """Those that Muon trains."""
        raise NotImplementedError

    def ignore_standing(self) -> None:
        """Clear the weights on the match's standing, if they are known: single rounds leave them as they were drawn."""

    def try_out(self, observations: Array, masks: Array) -> Tensor:
        """The logits of some real decisions, once their shape is checked."""
        inputs = torch.from_numpy(observations).to(device_of(self))
        logits, _ = self.with_value(inputs, inputs.new_zeros(len(inputs), PRIVILEGED_SIZE))
        if logits.shape != masks.shape:
            raise CambioError(f"the network must return logits of shape {masks.shape}, not {tuple(logits.shape)}")
        return logits


class Network(CardNetwork, Trainable):
    """The per-card network, with a critic that is told of the hidden cards."""

    OPTIONAL = frozenset({"shed.weight", "shed.bias"})
    _privileged_size = PRIVILEGED_SIZE
    _tells_sheds = False

    def __init__(self, setup: Setup, width: int, card_width: int, depth: int) -> None:
        super().__init__(observation_size(setup), len(setup.moves), width=width, card_width=card_width, depth=depth)

    def forward(self, observations: Tensor) -> Tensor:  # type: ignore[override]
        return self._read(observations)[0]

    def with_value(self, observations: Tensor, privileged: Tensor) -> tuple[Tensor, Tensor]:
        logits, trunk = self._read(observations)
        return logits, self._value(torch.cat([trunk, privileged], 1))

    def hidden_weights(self) -> list[Tensor]:
        return [layer.weight for layer in self._hidden_layers()]

    @torch.no_grad()
    def ignore_standing(self) -> None:
        self.entry.weight[:, TABLE_COLUMNS["round"]] = 0
        self.hand.weight[:, self.card.out_features + SEAT_COLUMNS["total"].start] = 0


class OwnNetwork(Trainable):
    """The user's module, from observations to logits and values."""

    def __init__(self, setup: Setup, factory: Callable[[int, int], nn.Module]) -> None:
        super().__init__()
        self._num_actions = len(setup.moves)
        self.own = check_factory(factory)(observation_size(setup), self._num_actions)
        if not isinstance(self.own, nn.Module) or not any(weight.requires_grad for weight in self.own.parameters()):
            raise CambioError("network must make a torch module that has weights to train")

    def forward(self, observations: Tensor) -> Tensor:
        return self.own(observations)[0]

    def with_value(self, observations: Tensor, privileged: Tensor) -> tuple[Tensor, Tensor]:
        return logits_and_values(self.own, observations)

    def hidden_weights(self) -> list[Tensor]:
        """Of each linear layer that is not as wide as an output."""
        layers = [part for part in self.own.modules() if isinstance(part, nn.Linear) and part.weight.requires_grad]
        return [
            layer.weight for layer in layers if layer.out_features not in (1, self._num_actions, self._num_actions + 1)
        ]
