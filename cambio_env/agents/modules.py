"""A torch module as a player."""

import contextlib
import copy
import inspect
from collections.abc import Iterator
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from cambio_env.agents.any_table import AnyTable
from cambio_env.agents.policy_file import MAX_STATE_SIZE, NetworkPolicy
from cambio_env.encoding.layout import standing_mask
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, check_int

MASKED = -1e9  # not minus infinity, which would make an entropy NaN
Module = TypeVar("Module", bound=nn.Module)


class Logits(nn.Module):
    """The inputs and outputs of a policy file, around any module. `setup` is what the module was trained on."""

    standing_scale: Tensor

    def __init__(self, module: nn.Module, setup: Setup, state_size: int = 0) -> None:
        super().__init__()
        self.module = module
        required = sum(parameter.default is parameter.empty for parameter in _inputs(module))
        if required > 2 and not state_size:
            raise CambioError(
                f"{type(module).__name__} takes a third argument: if that is its state, give a state_size"
            )
        self.takes_mask = required > 1
        # Weights on the match's standing are untrained after single rounds, and would add noise in a match.
        ignored = standing_mask(setup) & (setup.episode == "round")
        self.register_buffer("standing_scale", torch.from_numpy(~ignored).float())

    def forward(self, observation: Tensor, action_mask: Tensor, state: Tensor | None = None) -> tuple[Tensor, ...]:
        observation = observation * self.standing_scale.to(observation.device)
        if state is None:
            output = self.module(observation, action_mask) if self.takes_mask else self.module(observation)
            return (_masked(output[0] if isinstance(output, tuple) else output, action_mask),)
        output = self.module(observation, action_mask, state)
        if not isinstance(output, tuple | list) or len(output) not in (2, 3):  # a value may come between
            raise CambioError(f"with a state_size it must return logits and states, not {_shape(output)}")
        if _shape(output[-1]) != state.shape:
            raise CambioError(f"it must return states of shape {_shape(state)}, not {_shape(output[-1])}")
        return _masked(output[0], action_mask), output[-1].float()


def _inputs(module: nn.Module) -> list[inspect.Parameter]:
    parameters = inspect.signature(module.forward).parameters.values()
    return [parameter for parameter in parameters if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD]


def own_state_size(module: nn.Module) -> int:
    """A module that takes no state may use the name for something else, such as the size of its input."""
    return (
        check_int("state_size", getattr(module, "state_size", 0), 0, MAX_STATE_SIZE) if len(_inputs(module)) > 2 else 0
    )


def _masked(logits: Any, masks: Tensor) -> Tensor:
    if _shape(logits) != masks.shape:
        raise CambioError(f"it must return logits of shape {_shape(masks)}, not {_shape(logits)}")
    return torch.where(masks, logits.float(), MASKED)


def _shape(output: object) -> object:
    return tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__


class ModulePolicy(NetworkPolicy):
    """It plays with the module's weights as they are at each move. A copy or a pickle keeps those of its moment."""

    def __init__(self, name: str, module: nn.Module, setup: Setup, seed: int | None = 0, state_size: int = 0) -> None:
        self.obs_type = setup.obs_type
        super().__init__(name, setup, seed)
        self.network: Logits | Unchanged = Logits(module, setup, state_size)
        self.knows_exchanges = setup.rules.exchange == "matching"
        self.remembered, self.state_size = setup.snap_mask == "remembered", state_size

    def logits(self, observations: Array, masks: Array) -> Array:
        return self._run(observations, masks)[0]

    def logits_with_state(self, observations: Array, masks: Array, states: Array) -> tuple[Array, Array]:
        logits, states = self._run(observations, masks, states)
        return logits, states

    @torch.no_grad()
    def _run(self, *inputs: Array) -> list[Array]:
        device = device_of(self.network.module)
        with evaluating(self.network):
            outputs = self.network(*(torch.from_numpy(array).to(device) for array in inputs))
        return [output.cpu().numpy() for output in outputs]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"network": private_copy(self.network)}


class AnyTablePolicy(ModulePolicy):
    """A module from the inputs of `AnyTable` to logits and values."""

    def __init__(self, name: str, module: nn.Module, setup: Setup, seed: int | None = 0, state_size: int = 0) -> None:
        NetworkPolicy.__init__(self, name, setup, seed)
        self.network, self.table = Unchanged(module), AnyTable(setup)
        self.remembered, self.gives_value = setup.snap_mask == "remembered", setup.reward == "margin"

    def logits(self, observations: Array, masks: Array) -> Array:
        return self.table.by_action(self._run(*self.table.inputs(observations).values())[0])

    def _values(self, observations: Array, masks: Array) -> Array:
        return self._run(*self.table.inputs(observations).values())[1]


class Unchanged(nn.Module):
    """So that its weights have the names that they would have in `Logits`."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, table: Tensor, seats: Tensor, slots: Tensor, rules: Tensor) -> tuple[Tensor, ...]:
        return self.module(table, seats, slots, rules)


def device_of(module: nn.Module) -> torch.device:
    return next((weight.device for weight in module.parameters()), torch.device("cpu"))


@contextlib.contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Without dropout and the like, and afterwards as it was: the module may be in the middle of training."""
    training = [part for part in module.modules() if part.training]
    for part in training:
        vars(part)["training"] = False
    try:
        yield
    finally:
        for part in training:
            vars(part)["training"] = True


def private_copy(module: Module) -> Module:
    with _Detaching():
        return copy.deepcopy(module)


class _Detaching(TorchFunctionMode):
    """Torch will not copy a tensor that has a history, such as a last output that a module has kept."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return function(*args, **(kwargs or {}))
