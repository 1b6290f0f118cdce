"""A torch module as a player."""

import contextlib
import copy
import inspect
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from cambio_env.agents.adapters import hash_of
from cambio_env.agents.policy_file import NetworkPolicy
from cambio_env.agents.spec import MAX_STATE_SIZE, Spec
from cambio_env.batch import Games
from cambio_env.encoding.layout import standing_mask
from cambio_env.engine.rules import Rules
from cambio_env.engine.setup import OBS_TYPES, SUMMARY, Setup
from cambio_env.engine.state import NOBODY, Array
from cambio_env.errors import CambioError, check_choice, check_int

MASKED = -1e9  # not minus infinity, which would make an entropy NaN
Copied = TypeVar("Copied")

# A module may use these names for something else, such as a layer.
_ATTRIBUTES: dict[str, Any] = {"rules": Rules | str, "num_players": int, "forget": float | list | tuple}
_ATTRIBUTES |= {"episode": str, "obs_type": str, "snap_mask": str, "deterministic": bool}
_ASSUMED = 'does not say which snap_mask it was trained with, and is played with "remembered"'


class TorchPolicy(NetworkPolicy):
    """It plays with the module's weights as they are at each move. A copy or a pickle keeps those of its moment."""

    def __init__(self, name: str, module: nn.Module, spec: Spec, *, trusted: bool = False) -> None:
        super().__init__(name, spec)
        self.module, self._trusted = module, trusted

    def _sit_down(self) -> None:
        super()._sit_down()
        self.network = Ports(self.module, self.spec, self.setup)
        if not self._trusted:
            self._check_it_hides_no_memory()

    def _check_it_hides_no_memory(self) -> None:
        """All seats and games would share it. Chance is allowed, but for dropout that was traced into the module."""
        observations, masks = sample_decisions(self.setup)[-1]
        inputs, answers = self.inputs(observations, masks, np.zeros((len(masks), self.state_size), np.float32)), []
        for _ in range(2):
            with torch.random.fork_rng(devices=[], enabled=not isinstance(self.module, torch.jit.ScriptModule)):
                try:
                    answers += self.run(["logits"], inputs)
                except Exception as error:
                    table = f"{self.setup.num_players} players and obs_type={self.obs_type!r}"
                    raise CambioError(f"policy {self.name} cannot play with {table}: {error}") from error
        if not np.allclose(answers[0], answers[1], atol=1e-5, equal_nan=True):
            raise CambioError(
                f"policy {self.name} answers the same position in two ways. A memory must take and return its state, "
                "and have a state_size, and a module must be traced in eval mode"
            )

    @torch.no_grad()
    def run(self, outputs: list[str], inputs: dict[str, Array]) -> list[Array]:
        device = device_of(self.module)
        with evaluating(self.module):
            found = self.network(*(torch.from_numpy(array).to(device) for array in inputs.values()))
        return [found[self.network.outputs.index(name)].cpu().numpy() for name in outputs]

    def weights(self) -> dict[str, Tensor]:
        return self.module.state_dict()

    def fingerprint(self, *, by_name: bool = False) -> str:
        if by_name:  # a way of playing that its file alone would not give is part of it
            return " ".join([self.origin, *self.spec.notes, *["deterministic"] * self.deterministic])
        return f"{hash_of(private_copy(self.module))} {self.spec!r} {self.exchanges}"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | private_copy({name: vars(self)[name] for name in vars(self).keys() & {"module", "network"}})


def module_policy(module: nn.Module, **given: Any) -> TorchPolicy:
    plain = unwrapped(module)
    given = {"state_size": own_state_size(plain)} | given
    return TorchPolicy(name_of(plain), plain, spec_of(attributes_of(plain) | attributes_of(module) | given))


def unwrapped(module: nn.Module) -> Any:
    """These wrappers hide the signature of `forward`, and compiling anew for each size of batch would be slow."""
    if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(module.module)
    return unwrapped(module.get_submodule("_orig_mod")) if "_orig_mod" in dict(module.named_children()) else module


def name_of(model: Any) -> str:
    name = getattr(model, "name", None)
    return name if isinstance(name, str) else getattr(model, "original_name", type(model).__name__)


def attributes_of(model: Any) -> dict[str, Any]:
    found = {name: getattr(model, name, None) for name in _ATTRIBUTES}
    return {name: value for name, value in found.items() if isinstance(value, _ATTRIBUTES[name])}


def spec_of(fields: dict[str, Any]) -> Spec:
    """A network that never met a wrong snap would make many, and one that did loses little by making none."""
    fields = fields | {"obs_type": check_choice("obs_type", fields.get("obs_type", SUMMARY), OBS_TYPES)}
    if fields["obs_type"] == SUMMARY and "snap_mask" not in fields:
        return Spec(**fields, snap_mask="remembered", notes=[_ASSUMED])
    spec = Spec(**fields)
    Setup.of(snap_mask=spec.snap_mask, obs_type=spec.obs_type)
    return spec.replace(skips_windows=spec.snap_mask == "remembered" and spec.state_size > 0)


class Ports(nn.Module):
    """The inputs and outputs of a policy file, around any module."""

    standing_scale: Tensor

    def __init__(self, module: nn.Module, spec: Spec, table: Setup) -> None:
        super().__init__()
        self.module, self._reads_rules, required = module, spec.reads_rules, sum(_required(module))
        if required > 2 and not (spec.state_size or spec.reads_rules):
            raise CambioError(f"{name_of(module)} takes a third argument: if that is its state, give a state_size")
        self._takes_mask = required > 1
        self.outputs = ["logits", *["value"] * spec.reads_rules, *["next_state"] * bool(spec.state_size)]
        # Weights on the match's standing are untrained after single rounds, and would add noise in a match.
        ignored = standing_mask(table) & ((spec.episode or table.episode) == "round")
        self.register_buffer("standing_scale", torch.from_numpy(~ignored).float())

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        if self._reads_rules:
            return self.module(*inputs)
        observations, masks, *states = inputs
        observations = observations * self.standing_scale.to(observations.device)
        if not states:
            output = self.module(observations, masks) if self._takes_mask else self.module(observations)
            return (_masked(output[0] if isinstance(output, tuple) else output, masks),)
        output = self.module(observations, masks, *states)
        if not isinstance(output, tuple | list) or len(output) not in (2, 3):  # a value may come between
            raise CambioError(f"with a state_size it must return logits and states, not {_shape(output)}")
        if _shape(output[-1]) != states[0].shape:
            raise CambioError(f"it must return states of shape {_shape(states[0])}, not {_shape(output[-1])}")
        return _masked(output[0], masks), output[-1].float()


def _required(module: Any) -> list[bool]:
    """For each positional argument of `forward`."""
    if hasattr(module.forward, "schema"):  # it is scripted
        return [not argument.has_default_value() for argument in module.forward.schema.arguments[1:]]
    parameters = inspect.signature(module.forward).parameters.values()
    return [each.default is each.empty for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]


def own_state_size(module: nn.Module) -> int:
    """A module that takes no state may use the name for something else, such as the size of its input."""
    takes_state = len(_required(unwrapped(module))) > 2
    return check_int("state_size", getattr(module, "state_size", 0), 0, MAX_STATE_SIZE) if takes_state else 0


def _masked(logits: Any, masks: Tensor) -> Tensor:
    if _shape(logits) != masks.shape:
        raise CambioError(f"it must return logits of shape {_shape(masks)}, not {_shape(logits)}")
    return torch.where(masks, logits.float(), MASKED)


def _shape(output: object) -> object:
    return tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__


def sample_decisions(setup: Setup) -> list[tuple[Array, Array]]:
    """Real observations and masks, from some steps of random play."""
    games, rng, steps = Games(setup, 64, seed=0), np.random.default_rng(0), []
    for _ in range(12):
        observations, masks = games.observe(games.rows)
        steps.append((observations, masks != 0))
        games.step(games.rows, (masks * (1 + rng.random(masks.shape))).argmax(axis=1))
        games.restart(games.rows[games.seats == NOBODY])
    return steps


def device_of(module: nn.Module) -> torch.device:
    return next((weight.device for weight in module.parameters()), torch.device("cpu"))


@contextlib.contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Without dropout and the like, and afterwards as it was: the module may be in the middle of training."""
    training = [part for part in module.modules() if part.training]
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
