"""A user's own torch module as a network. Only here does it matter what its `forward` takes and returns."""

import contextlib
import copy
import inspect
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from cambio_env.agents.spec import MAX_STATE_SIZE
from cambio_env.errors import CambioError, WrongType, check_int
from cambio_env.networks.base import Inputs, Network, Outputs

Copied = TypeVar("Copied")


class OwnNetwork(Network):
    """It returns logits, then any values, and last any states."""

    def __init__(self, own: nn.Module, state_size: int | None = None, num_actions: int = 0) -> None:
        super().__init__()
        self.own, self._output_sizes = unwrapped(own), (1, num_actions, num_actions + 1)
        self.state_size = own_state_size(own) if state_size is None else state_size
        self.arguments = 3 if self.state_size else max(1, sum(_required(self.own)))
        if self.arguments > 2 and not self.state_size:
            raise CambioError(f"{name_of(own)} takes a third argument: if that is its state, give a state_size")

    def unroll(self, inputs: Inputs) -> Outputs:
        if inputs.sizes is None or len(inputs.sizes) == 1:
            return self._step(inputs.observations, inputs.masks, inputs.states)
        steps, states = [], inputs.states
        for observations, masks in zip(*(rows.split(inputs.sizes) for rows in inputs[:2]), strict=True):
            steps.append(self._step(observations, masks, states[: len(masks)]))
            states = steps[-1].states
        return Outputs(torch.cat([step.logits for step in steps]), torch.cat([step.values for step in steps]), states)

    def _step(self, observations: Tensor, masks: Tensor, states: Tensor) -> Outputs:
        output = self.own(*(observations, masks, states)[: self.arguments])
        logits, *rest = output if isinstance(output, tuple | list) else [output]
        if _shape(logits) != masks.shape:
            raise CambioError(f"it must return logits of shape {_shape(masks)}, not {_shape(logits)}")
        if self.state_size and not rest:
            raise CambioError(f"with a state_size it must return logits and states, not {_shape(output)}")
        if self.state_size and _shape(rest[-1]) != states.shape:
            raise CambioError(f"it must return states of shape {_shape(states)}, not {_shape(rest[-1])}")
        states = rest.pop() if self.state_size else states
        has_values = rest and _shape(rest[0]) in (masks.shape[:1], (masks.shape[0], 1))
        return Outputs(logits, rest[0].flatten() if has_values else None, states)

    def hidden_weights(self) -> list[Tensor]:
        """Of each linear layer that is not as wide as an output, unless they are computed from other weights."""
        layers = [part for part in self.own.modules() if isinstance(part, nn.Linear) and part.weight.requires_grad]
        layers = [layer for layer in layers if isinstance(layer.weight, nn.Parameter) and not layer.weight.is_complex()]
        return [layer.weight for layer in layers if layer.out_features not in self._output_sizes]


def check_factory(factory: Any) -> Callable[[int, int], nn.Module]:
    """A user's network is given as what makes it, so that a seed decides its weights and a saved run can remake it."""
    if isinstance(factory, nn.Module) or not callable(factory):
        wanted = "a class or function that makes a module from (observation_size, num_actions)"
        raise WrongType(f"network must be {wanted}, not an instance of {type(factory).__name__}")
    return factory


def check_trainable(own: Any, observation_size: int, num_actions: int) -> OwnNetwork:
    if not isinstance(own, nn.Module) or not any(weight.requires_grad for weight in own.parameters()):
        raise CambioError("network must make a torch module that has weights to train")
    network = OwnNetwork(own, num_actions=num_actions)
    observations, masks, states = (torch.zeros(2, size) for size in (observation_size, num_actions, network.state_size))
    with evaluating(network), torch.no_grad():
        if network.unroll(Inputs(observations, masks == 0, states)).values is None:
            raise CambioError(f"{name_of(own)} must return (logits, values), with one value for each observation")
    return network


def unwrapped(module: nn.Module) -> Any:
    """These wrappers hide the signature of `forward`, and compiling anew for each size of batch would be slow."""
    if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(module.module)
    return unwrapped(module.get_submodule("_orig_mod")) if "_orig_mod" in dict(module.named_children()) else module


def attribute_of(model: Any, name: str) -> Any:
    """Scripting a module drops the attributes of its class."""
    return getattr(model, name, getattr(getattr(getattr(model, "_concrete_type", None), "py_class", None), name, None))


def name_of(model: Any) -> str:
    name = getattr(model, "name", None)
    return name if isinstance(name, str) else getattr(model, "original_name", type(model).__name__)


def _required(module: Any) -> list[bool]:
    """For each positional argument of `forward`."""
    if hasattr(module.forward, "schema"):  # it is scripted
        return [not argument.has_default_value() for argument in module.forward.schema.arguments[1:]]
    parameters = inspect.signature(module.forward).parameters.values()
    return [each.default is each.empty for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]


def own_state_size(module: nn.Module) -> int:
    """A module that takes no state may use the name for something else, such as the size of its input."""
    takes_state = len(_required(unwrapped(module))) > 2
    return check_int("state_size", attribute_of(module, "state_size") or 0, 0, MAX_STATE_SIZE) if takes_state else 0


def _shape(output: object) -> object:
    return tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__


def device_of(module: nn.Module) -> torch.device:
    return next((weight.device for weight in module.parameters()), torch.device("cpu"))


@contextlib.contextmanager
def evaluating(module: nn.Module, but: tuple[type, ...] = ()) -> Iterator[None]:
    """Without dropout and the like, and afterwards as it was: the module may be in the middle of training.

    Layers of the kinds in `but` stay as they are.
    """
    training = [part for part in module.modules() if part.training and not isinstance(part, but)]
    for part in training:
        part.training = False
    try:
        yield
    finally:
        for part in training:
            part.training = True


def private_copy(original: Copied) -> Copied:
    with _Detaching():
        return copy.deepcopy(original)


class _Detaching(TorchFunctionMode):
    """Torch will not copy a tensor that has a history, such as a last output that a module has kept."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return function(*args, **(kwargs or {}))
