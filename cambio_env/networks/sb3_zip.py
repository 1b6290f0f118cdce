"""An SB3 `.zip` as a player. Only its JSON and its tensors are read: the rest of such a file is pickled code."""

import base64
import contextlib
import hashlib
import io
import json
import pickletools
import re
import zipfile
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cambio_env.agents.policy_file import MAX_POLICY_BYTES
from cambio_env.agents.sb3_training import CHANGED, MASKABLE, RAW, refusal
from cambio_env.agents.spec import SB3_NOTE
from cambio_env.errors import CambioError, check_choice
from cambio_env.files import read_bytes
from cambio_env.networks.adapters import OwnNetwork
from cambio_env.networks.card import CardNetwork
from cambio_env.networks.policy import TorchPolicy, attributes_of
from cambio_env.networks.sb3 import OTHER_SPACES, are_raw, reads_of, sb3_spec

ACTIVATIONS = {name.lower(): getattr(nn, name) for name in ("Tanh", "ReLU", "LeakyReLU", "ELU", "GELU", "SiLU")}
_OPTIONS: dict[str, dict[str, Any]] = {name: {"activation": name} for name in ACTIVATIONS} | {
    "all": {"snap_mask": "all"},
    "remembered": {"snap_mask": "remembered"},
    "match": {"episode": "match"},
    "deterministic": {"deterministic": True},
    "exchanges": {"exchanges": True},
    "raw": {"reads": RAW},
}
# The modules of the policies that are rebuilt, with the activation that each has by default.
_MLP_POLICIES = {
    "stable_baselines3.common.policies": "tanh",
    "sb3_contrib.common.maskable.policies": "tanh",
    "stable_baselines3.dqn.policies": "relu",
}
_CARD_POLICY = "cambio_env.envs.sb3_policy"
_FLATTEN = "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"
_OWN_NETWORK = "has a network of your own, or of a kind that is not rebuilt: load it yourself, and pass the model"
_MLP_WEIGHT = re.compile(r"((mlp_extractor\.\w+_net|q_net(_target)?\.q_net)\.\d+|action_net|value_net)\.(weight|bias)")
_ACTOR_LAYER = re.compile(r"(mlp_extractor\.policy_net\.\d+|action_net|q_net\.q_net\.\d+)\.weight")
_CARD_NETWORK = re.compile(r"(functools\.partial\()?<class 'cambio_env\.[\w.]+\.CardNetwork'>")


class _NeedsItsCode(CambioError):
    """The file is whole, but its JSON and its tensors do not tell how the model plays."""


def zip_policy(path: str, options: str) -> TorchPolicy:
    """`options` override what the file says of itself."""
    content, given = read_bytes(path, MAX_POLICY_BYTES), _read_options(options)
    exchanges, activation = given.pop("exchanges", None), given.pop("activation", None)
    with _reading(path):
        data, weights = _unpack(content)
        shape, num_actions = _sizes(data)
        fields = _fields(data, weights) | given
    spec = sb3_spec(path, fields, shape, num_actions)
    with _reading(path):
        network = _network(data, weights, (shape[0], num_actions), activation)
    policy = TorchPolicy(path, OwnNetwork(network), spec)
    # One that names no rules predates exchanges.
    policy.was_trained_with_exchanges = exchanges or (None if policy.spec.rules else False)
    digest = hashlib.sha256(content).hexdigest()
    policy.origin = f"{path}:{options} {digest}"
    policy.identity = f"sha256:{digest}"
    return policy


@contextlib.contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except _NeedsItsCode as error:
        raise refusal(path, str(error)) from None
    except Exception as error:  # a damaged archive can fail in zipfile, in zlib or in torch
        reason = error if isinstance(error, CambioError) else f"it is damaged or another kind ({type(error).__name__})"
        raise CambioError(f"cannot read {path} as an SB3 model: {reason}") from None


def _read_options(options: str) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for option in filter(None, options.split(",")):
        for name, value in _OPTIONS[check_choice("option of a .zip policy", option, _OPTIONS)].items():
            if given.setdefault(name, value) != value:
                raise CambioError(f"a .zip policy has one {name}, not both {given[name]} and {value}")
    return given


def _unpack(content: bytes) -> tuple[dict[str, Any], dict[str, Tensor]]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_POLICY_BYTES:
            raise CambioError(f"it unpacks to more than {MAX_POLICY_BYTES // 2**20} MiB")
        data = json.loads(archive.read("data"))
        if data["policy_class"]["__module__"] not in (*_MLP_POLICIES, _CARD_POLICY):
            raise _NeedsItsCode(_OWN_NETWORK)
        return data, torch.load(io.BytesIO(archive.read("policy.pth")), map_location="cpu", weights_only=True)


def _sizes(data: dict[str, Any]) -> tuple[tuple[int, ...], int]:
    """The observation's shape, and the number of actions."""
    shape, count = data["observation_space"].get("_shape"), data["action_space"].get("n")
    if shape is None or count is None:
        raise _NeedsItsCode(OTHER_SPACES)
    return tuple(shape), int(count)


def _fields(data: dict[str, Any], weights: dict[str, Tensor]) -> dict[str, Any]:
    """What the file says of how the model was trained."""
    space = data["observation_space"]
    note, low = space.get(SB3_NOTE, {}), space["low"]
    has_other_bounds = "inf" in low or not ("-" in low or "..." in low)  # NumPy shortens a long array to its ends
    may_be_normalized = data.get("_last_original_obs") is not None
    if may_be_normalized and "reads" not in note:
        may_be_normalized = not are_raw(_last_observations(data))
    presumed = CHANGED if has_other_bounds or may_be_normalized else RAW
    fields: dict[str, Any] = {"episode": "round", "deterministic": "q_net.q_net.0.weight" in weights}
    fields["reads_mask"] = data["policy_class"]["__module__"].startswith(MASKABLE)
    fields |= note | attributes_of(SimpleNamespace(**data))
    return fields | {"reads": reads_of(note, data["num_timesteps"], presumed)}


def _last_observations(data: dict[str, Any]) -> Any:
    """For a file from before the notes. An array's numbers are the longest bytes in its pickle, which is not run."""
    if data.get("_last_obs") is None:
        return None
    space, parts = data["observation_space"], pickletools.genops(base64.b64decode(data["_last_obs"][":serialized:"]))
    numbers = max((part for _, part, _ in parts if isinstance(part, bytes | bytearray)), key=len)
    return np.frombuffer(numbers, space["dtype"]).reshape(-1, space["_shape"][-1])


def _network(data: dict[str, Any], weights: dict[str, Tensor], sizes: tuple[int, int], activation: str | None) -> Any:
    """Only classes that are known by their exact names are rebuilt: a subclass may do anything, with no weights."""
    options, home = data["policy_kwargs"], data["policy_class"]["__module__"]
    if home == _CARD_POLICY and ("network" not in options or _CARD_NETWORK.match(options["network"])):
        return _card_network(
            {name.removeprefix("mlp_extractor.network."): each for name, each in weights.items()}, sizes
        )
    has_extractor = options.get("features_extractor_class", _FLATTEN) != _FLATTEN
    if home == _CARD_POLICY or has_extractor or not all(map(_MLP_WEIGHT.fullmatch, weights)):
        raise _NeedsItsCode(_OWN_NETWORK)
    if activation is None:
        named = options.get("activation_fn", _MLP_POLICIES[home]).removeprefix("<class 'torch.nn.modules.activation.")
        activation = named.removesuffix("'>").lower()
    if activation not in ACTIVATIONS:
        raise CambioError(f"it does not tell its activation: add one of {', '.join(ACTIVATIONS)}, as in model.zip:relu")
    layers = [_linear(weights, name.removesuffix("weight")) for name in weights if _ACTOR_LAYER.fullmatch(name)]
    return nn.Sequential(*(part for layer in layers for part in (ACTIVATIONS[activation](), layer)))[1:]


def _card_network(weights: dict[str, Tensor], sizes: tuple[int, int]) -> CardNetwork:
    widths: dict[str, Any] = {"width": len(weights["entry.bias"]), "card_width": len(weights["card.bias"])}
    with torch.device("meta"):  # so that it draws no random numbers
        network = CardNetwork(*sizes, depth=1 + sum(name.startswith("blocks.") for name in weights) // 2, **widths)
    network.load_state_dict(weights, assign=True)
    return network


def _linear(weights: dict[str, Tensor], prefix: str) -> nn.Linear:
    layer = nn.Linear(*weights[f"{prefix}weight"].shape[::-1], device="meta")  # type: ignore[misc]
    layer.load_state_dict({part: weights[prefix + part].float() for part in ("weight", "bias")}, assign=True)
    return layer
