"""Networks as the trainer uses them: the per-card network, with or without a memory, or the user's own."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from cambio_env.agents.spec import Spec, options_of, table_for
from cambio_env.encoding.house import encode_rules
from cambio_env.encoding.layout import LAYOUTS, observation_size
from cambio_env.engine.cards import NUM_KINDS
from cambio_env.engine.setup import GLIMPSE, Setup
from cambio_env.errors import CambioError
from cambio_env.networks.adapters import TorchPolicy, device_of, own_state_size, sample_decisions
from cambio_env.networks.card import CardNetwork, check_factory, logits_and_values
from cambio_env.selfplay.memories import new_memory
from cambio_env.selfplay.privileged import PRIVILEGED_SIZE


class Inputs(NamedTuple):
    """For a memory, the rows are the steps of some sequences, `sizes` at a time, with the longest sequences first."""

    observations: Tensor
    masks: Tensor
    privileged: Tensor  # which only the value may see
    states: Tensor  # of each sequence, before its first step
    sizes: list[int]
    rules: Tensor | None = None  # of each row's game, for a network that reads them


class Outputs(NamedTuple):
    logits: Tensor
    values: Tensor  # the mover's expected return
    states: Tensor | None = None  # after the step, if there is only one
    kinds: Tensor | None = None  # logits for the kind of card in each slot, if there is a naming loss
    forecasts: Tensor | None = None  # the expected reward, from what the mover sees alone, with no costs or shaping


class Trainable(nn.Module):
    """`forward` is that of a policy file, and `unroll` is for training."""

    OPTIONAL: frozenset[str] = frozenset()  # weights that a policy to start from may lack
    state_size = 0

    def playing(self, name: str, setup: Setup, **more: Any) -> TorchPolicy:
        fields: dict[str, Any] = options_of(setup) | {"state_size": self.state_size} | more
        if setup.obs_type == GLIMPSE:  # which `forget` does not reach
            fields["forget"][0] = 0.0
        policy: Any = TorchPolicy(name, self, Spec(**fields), trusted=True)
        return policy.at(table_for([policy]))

    def unroll(self, inputs: Inputs) -> Outputs:
        raise NotImplementedError

    def hidden_weights(self) -> list[Tensor]:
        """Those that Muon trains."""
        raise NotImplementedError

    def ignore_standing(self) -> None:
        """Clear the weights on the match's standing, if they are known: single rounds leave them as they were drawn."""

    def start_critic(self) -> None:
        """Once it has a policy file's weights, which do not include the critic's."""

    def try_out(self, setup: Setup) -> Tensor:
        """The logits of some real decisions, once their shape is checked."""
        observations, masks = sample_decisions(setup)[-1]
        arrays = observations, masks, encode_rules(setup.rules, setup.num_players)
        seen, allowed, rules = (torch.from_numpy(array).to(device_of(self)) for array in arrays)
        privileged, states = (seen.new_zeros(len(seen), size) for size in (PRIVILEGED_SIZE, self.state_size))
        logits = self.unroll(Inputs(seen, allowed, privileged, states, [len(seen)], rules)).logits
        if logits.shape != masks.shape:
            raise CambioError(f"the network must return logits of shape {masks.shape}, not {tuple(logits.shape)}")
        return logits


class Network(CardNetwork, Trainable):
    """The per-card network, with a critic that is told of the hidden cards."""

    OPTIONAL = frozenset({"shed.weight", "shed.bias"})
    _privileged_size = PRIVILEGED_SIZE

    def __init__(self, setup: Setup, width: int, card_width: int, depth: int, tells_sheds: bool = False) -> None:
        self._tells_sheds = tells_sheds or setup.rules.exchange == "matching"
        super().__init__(observation_size(setup), len(setup.moves), width=width, card_width=card_width, depth=depth)

    def forward(self, observations: Tensor) -> Tensor:  # type: ignore[override]
        return self._read(observations)[0]

    def unroll(self, inputs: Inputs) -> Outputs:
        logits, trunk = self._read(inputs.observations)
        return Outputs(logits, self._value(torch.cat([trunk, inputs.privileged], 1)))

    def hidden_weights(self) -> list[Tensor]:
        return [layer.weight for layer in self._hidden_layers()]

    @torch.no_grad()
    def ignore_standing(self) -> None:
        layout = LAYOUTS[self._layout]
        self.entry.weight[:, layout.table.columns["round"]] = 0
        self.hand.weight[:, self.card.out_features + layout.seat.columns["total"].start] = 0


class RecurrentNetwork(Network):
    def __init__(self, setup: Setup, width: int, card_width: int, depth: int, memory: str, names_cards: bool) -> None:
        super().__init__(setup, width, card_width, depth)
        self.memory = new_memory(memory, setup, width, card_width)
        self.state_size = self.memory.state_size
        self.namer = nn.Linear(card_width, NUM_KINDS) if names_cards else None

    def forward(self, observations: Tensor, masks: Tensor, states: Tensor) -> Any:  # type: ignore[override]
        logits, _, _, _, states = self._remember(observations, states, [observations.shape[0]])
        return logits, states

    def unroll(self, inputs: Inputs) -> Outputs:
        logits, trunk, slots, cards, states = self._remember(inputs.observations, inputs.states, inputs.sizes)
        kinds = slots.by_slot(self.namer(cards)) if self.namer is not None and torch.is_grad_enabled() else None
        return Outputs(logits, self._value(torch.cat([trunk, inputs.privileged], 1)), states, kinds)

    def ignore_standing(self) -> None:
        super().ignore_standing()
        self.memory.ignore_standing()

    def _remember(self, observations: Tensor, states: Tensor, sizes: list[int]) -> tuple[Any, ...]:
        table, seats, slots = self._parts(observations)
        recalled = self.memory(observations, table, slots, states, sizes)
        cards = (slots.embedded(self.card) + recalled.for_cards).relu_()
        return *self._think(table, seats, slots, cards, recalled.for_trunk), slots, cards, recalled.states


class OwnNetwork(Trainable):
    """The user's module, from observations to logits and values."""

    def __init__(self, own: nn.Module, num_actions: int) -> None:
        super().__init__()
        self.own, self._output_sizes = own, (1, num_actions, num_actions + 1)

    def forward(self, observations: Tensor) -> Tensor:
        return self.own(observations)[0]

    def unroll(self, inputs: Inputs) -> Outputs:
        return Outputs(*logits_and_values(self.own, inputs.observations))

    def hidden_weights(self) -> list[Tensor]:
        """Of each linear layer that is not as wide as an output, unless they are computed from other weights."""
        layers = [part for part in self.own.modules() if isinstance(part, nn.Linear) and part.weight.requires_grad]
        layers = [layer for layer in layers if isinstance(layer.weight, nn.Parameter)]
        return [layer.weight for layer in layers if layer.out_features not in self._output_sizes]


class OwnRecurrentNetwork(OwnNetwork):
    """The user's module, from observations, masks and states to logits, values and new states."""

    def forward(self, observations: Tensor, masks: Tensor, states: Tensor) -> Any:  # type: ignore[override]
        logits, _, states = self.own(observations, masks, states)
        return logits, states

    def unroll(self, inputs: Inputs) -> Outputs:
        logits, values, states = [], [], inputs.states
        for observations, masks in zip(
            inputs.observations.split(inputs.sizes), inputs.masks.split(inputs.sizes), strict=True
        ):
            before = states[: len(masks)]
            output = self.own(observations, masks, before)
            if not isinstance(output, tuple | list) or len(output) != 3 or output[2].shape != before.shape:
                raise CambioError("a network with a state_size must return (logits, values, states of that size)")
            logits.append(output[0])
            values.append(output[1].reshape(len(masks)))
            states = output[2]
        return Outputs(torch.cat(logits), torch.cat(values), states)


def own_network(setup: Setup, factory: Callable[[int, int], nn.Module]) -> OwnNetwork:
    own = check_factory(factory)(observation_size(setup), len(setup.moves))
    if not isinstance(own, nn.Module) or not any(weight.requires_grad for weight in own.parameters()):
        raise CambioError("network must make a torch module that has weights to train")
    state_size = own_state_size(own)
    network = (OwnRecurrentNetwork if state_size else OwnNetwork)(own, len(setup.moves))
    network.state_size = state_size
    return network
