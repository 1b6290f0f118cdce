"""A network as a player."""

import contextlib
import functools
import threading
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cambio_env.agents.hashing import hash_of
from cambio_env.agents.network_player import NetworkPlayer
from cambio_env.agents.policy_file import NetworkPolicy
from cambio_env.agents.samples import sample_decisions as sample_decisions
from cambio_env.agents.spec import Spec
from cambio_env.agents.stated import check_reads_mask, spec_of, what_to_state
from cambio_env.encoding.layout import standing_mask
from cambio_env.engine.rewards import POINTS_PER_REWARD
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError
from cambio_env.networks.adapters import (
    OwnNetwork,
    attribute_of,
    device_of,
    evaluating,
    name_of,
    own_state_size,
    private_copy,
    unwrapped,
)
from cambio_env.networks.base import Inputs, Network
from cambio_env.networks.luck import seeded

MASKED = -1e9  # not minus infinity, which would make an entropy NaN
# An export patches torch for the whole process, and a run seeds its global generator. So threads take turns.
TORCH_LOCK = threading.RLock()

# How far two answers to one position may differ. A GPU adds up in any order, and may round to a few digits between.
_NOISE_ON_CPU, _NOISE_ON_GPU = 1e-5, 1e-2
_NAMED_BY_A_STRING = ("episode", "obs_type", "snap_mask")
_ATTRIBUTES = (*_NAMED_BY_A_STRING, "rules", "num_players", "forget", "deterministic", "reads_mask")


class TorchPolicy(NetworkPolicy):
    """A module, with its weights as they are at each move. A deep copy or a pickle keeps those of its moment."""

    def __init__(self, name: str, network: Network, spec: Spec) -> None:
        super().__init__(name, spec)
        self._shared = _Shared(network)

    @property
    def network(self) -> Any:
        return self._shared.network

    def sit(self, table: Setup) -> "TorchPlayer":
        return TorchPlayer(self, table)

    def catch_up(self) -> None:
        """Bring into the network anything that it depends on, and that has changed since."""

    def weights(self) -> dict[str, Tensor]:
        self.catch_up()
        return self.network.state_dict()

    def _what_plays(self) -> Any:
        """A copy of all that its moves depend on."""
        return private_copy(self.network)

    def fingerprint(self, *, by_name: bool = False) -> str:
        if not by_name:
            return f"{hash_of(self._what_plays(), strict=True)} {self.spec!r} {self.exchanges}"
        # A way of playing that its file alone would not give is part of it.
        return " ".join([self.origin, *self.spec.notes, *(["deterministic"] if self.deterministic else [])])


class _Shared:
    """Holds a network, so that a plain copy of its policy shares it, and a deep copy or a pickle has its own."""

    def __init__(self, network: Network) -> None:
        self.network = network

    def __getstate__(self) -> dict[str, Any]:
        return private_copy(vars(self))


class TorchPlayer(NetworkPlayer):
    def __init__(self, policy: TorchPolicy, table: Setup) -> None:
        super().__init__(policy, table)
        self._check_it_hides_no_memory()

    @functools.cached_property
    def ports(self) -> "Ports":
        return Ports(self.policy.network, self.policy.spec, self.setup)

    def _check_it_hides_no_memory(self) -> None:
        """All seats and games would share it. Chance is allowed, but for dropout that was traced into the module."""
        *_, other, same = sample_decisions(self.setup)
        states, answers = np.zeros((len(same[1]), self.policy.state_size), np.float32), []
        is_scripted = any(isinstance(part, torch.jit.ScriptModule) for part in self.policy.network.children())
        device = device_of(self.policy.network)
        for decisions in (same, other, same):
            with TORCH_LOCK, contextlib.nullcontext() if is_scripted else seeded(0, [device]):
                try:
                    answers += self.run(["logits"], self.inputs(*decisions, states))
                except Exception as error:
                    table = f"{self.setup.num_players} players and obs_type={self.setup.obs_type!r}"
                    advice = what_to_state(_first_width(self.policy.network), self.encoder)
                    raise CambioError(f"policy {self.name} cannot play with {table}: {error}{advice}") from error
        noise = _NOISE_ON_CPU if device.type == "cpu" else _NOISE_ON_GPU
        if not np.allclose(answers[0], answers[2], rtol=noise, atol=noise, equal_nan=True):
            raise CambioError(
                f"policy {self.name} answers the same position in two ways. A memory must take and return its state, "
                "and have a state_size, and a module must be traced in eval mode"
            )

    @torch.no_grad()
    def run(self, outputs: list[str], inputs: dict[str, Array]) -> list[Array]:
        self.policy.catch_up()
        network = self.policy.network
        device = device_of(network)
        with TORCH_LOCK, evaluating(network):
            found = self.ports(*(torch.from_numpy(array).to(device) for array in inputs.values()))
        return [found[self.ports.outputs.index(name)].cpu().numpy() for name in outputs]

    def __getstate__(self) -> dict[str, Any]:
        """Without the ports, which are made again around the copy's own network."""
        return {name: value for name, value in vars(self).items() if name != "ports"}


def _first_width(network: nn.Module) -> int | None:
    """How many numbers its first layer takes."""
    return next((weight.shape[1] for weight in network.parameters() if weight.ndim == 2), None)


def module_policy(module: nn.Module, **given: Any) -> TorchPolicy:
    plain = unwrapped(module)
    fields = {"state_size": own_state_size(plain)} | attributes_of(plain) | attributes_of(module) | given
    network = OwnNetwork(plain, fields["state_size"])
    if network.arguments == 2:  # a memory is given the mask in any case, so that does not tell
        fields.setdefault("reads_mask", True)
    check_reads_mask(name_of(plain), fields)
    policy = TorchPolicy(name_of(plain), network, spec_of(fields))
    policy.may_give_values = "deterministic" not in fields
    return policy


def attributes_of(model: Any) -> dict[str, Any]:
    """A module may use these names for something else, such as a layer or a count of episodes."""
    found = {name: value for name in _ATTRIBUTES if (value := attribute_of(model, name)) is not None}
    found = {name: value for name, value in found.items() if not (callable(value) or isinstance(value, Tensor))}
    return {name: value for name, value in found.items() if isinstance(value, str) or name not in _NAMED_BY_A_STRING}


class Ports(nn.Module):
    """The inputs and outputs of a policy file, around a network."""

    standing_scale: Tensor

    def __init__(self, network: Network, spec: Spec, table: Setup) -> None:
        super().__init__()
        self.module, self._reads_rules = network, spec.reads_rules
        self.outputs = ["logits", *["value"] * spec.gives_value, *["next_state"] * bool(spec.state_size)]
        # Weights on the match's standing are untrained after single rounds, and would add noise in a match.
        ignored = standing_mask(table) & ((spec.episode or table.episode) == "round")
        self.register_buffer("standing_scale", torch.from_numpy(~ignored).float())

    def forward(self, *ports: Tensor) -> tuple[Tensor, ...]:
        states = ports[-1] if self.module.state_size else ports[0][:, :0]
        if self._reads_rules:
            inputs = Inputs(ports[:3], None, states, rules=ports[3])
        else:
            inputs = Inputs(ports[0] * self.standing_scale.to(states.device), ports[1], states)
        logits, _, states, values, _ = self.module.unroll(inputs)
        found = {
            "logits": logits if self._reads_rules else torch.where(inputs.masks, logits.float(), MASKED),
            "value": None if values is None else values * POINTS_PER_REWARD,
            "next_state": states.float(),
        }
        return tuple(found[name] for name in self.outputs)  # type: ignore[misc]
