"""An SB3 `.zip` as a player. Only its JSON and its tensors are read: the rest of such a file is pickled code."""

import base64
import hashlib
import io
import json
import pickletools
import re
import zipfile
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cambio_env.agents.policy_file import MAX_POLICY_BYTES
from cambio_env.agents.spec import SB3_NOTE
from cambio_env.errors import CambioError, check_choice
from cambio_env.files import read_bytes
from cambio_env.networks.adapters import OwnNetwork
from cambio_env.networks.card import CardNetwork
from cambio_env.networks.policy import TorchPolicy, attributes_of
from cambio_env.networks.sb3 import MASKABLE, reads, sb3_spec

ACTIVATIONS = {name.lower(): getattr(nn, name) for name in ("Tanh", "ReLU", "LeakyReLU", "ELU", "GELU", "SiLU")}
_OPTIONS: dict[str, dict[str, Any]] = {name: {"activation": name} for name in ACTIVATIONS} | {
    "all": {"snap_mask": "all"},
    "remembered": {"snap_mask": "remembered"},
    "match": {"episode": "match"},
    "deterministic": {"deterministic": True},
    "exchanges": {"exchanges": True},
}
_MLP_WEIGHT = re.compile(r"((mlp_extractor\.\w+_net|q_net(_target)?\.q_net)\.\d+|action_net|value_net)\.(weight|bias)")
_ACTOR_LAYER = re.compile(r"(mlp_extractor\.policy_net\.\d+|action_net|q_net\.q_net\.\d+)\.weight")
_CARD_NETWORK = re.compile(r"(functools\.partial\()?<class 'cambio_env\.[\w.]+\.CardNetwork'>")


def zip_policy(path: str, options: str) -> TorchPolicy:
    """`options` override what the file says of itself."""
    content, given = read_bytes(path, MAX_POLICY_BYTES), _read_options(options)
    exchanges = given.pop("exchanges", None)
    try:
        data, weights = _unpack(content)
        space, sizes = (
            data["observation_space"],
            (data["observation_space"]["_shape"][-1], int(data["action_space"]["n"])),
        )
        network = _network(data, weights, sizes, given.pop("activation", None))
        is_suspect = data.get("_last_original_obs") is not None or "inf" in space["low"]
        fields: dict[str, Any] = {"deterministic": "q_net.q_net.0.weight" in weights}
        fields["reads_mask"] = data["policy_class"]["__module__"].startswith(MASKABLE)
        fields |= space.get(SB3_NOTE, {}) | attributes_of(SimpleNamespace(**data)) | given
        fields["reads"] = fields.get("reads") or reads(_last_observations(data, sizes[0]), is_suspect)
    except Exception as error:  # a damaged archive can fail in zipfile, in zlib or in torch
        reason = error if isinstance(error, CambioError) else f"it is damaged or another kind ({type(error).__name__})"
        raise CambioError(f"cannot read {path} as an SB3 model: {reason}") from None
    policy = TorchPolicy(path, OwnNetwork(network), sb3_spec(path, {"episode": "round"} | fields, *sizes))
    # One that names no rules predates exchanges.
    policy.was_trained_with_exchanges = exchanges or (None if policy.spec.rules else False)
    digest = hashlib.sha256(content).hexdigest()
    policy.origin = f"{path}:{options} {digest}"
    policy.identity = f"sha256:{digest}"
    return policy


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
        weights = torch.load(io.BytesIO(archive.read("policy.pth")), map_location="cpu", weights_only=True)
        return json.loads(archive.read("data")), weights


def _last_observations(data: dict[str, Any], size: int) -> Any:
    """An array's numbers are the longest run of bytes in its pickle, which is listed here and not run."""
    if data.get("_last_obs") is None:
        return None
    parts = pickletools.genops(base64.b64decode(data["_last_obs"][":serialized:"]))
    numbers = max((part for _, part, _ in parts if isinstance(part, bytes | bytearray)), key=len)
    return np.frombuffer(numbers, data["observation_space"]["dtype"]).reshape(-1, size)


def _network(data: dict[str, Any], weights: dict[str, Tensor], sizes: tuple[int, int], activation: str | None) -> Any:
    options, home = data["policy_kwargs"], data["policy_class"]["__module__"]
    if home == "cambio_env.envs.sb3_policy" and ("network" not in options or _CARD_NETWORK.match(options["network"])):
        return _card_network(
            {name.removeprefix("mlp_extractor.network."): each for name, each in weights.items()}, sizes
        )
    has_extractor = "FlattenExtractor" not in options.get("features_extractor_class", "FlattenExtractor")
    if has_extractor or not all(map(_MLP_WEIGHT.fullmatch, weights)):
        raise CambioError("it has a network of your own: load it yourself, and pass the model")
    if activation is None and home.startswith(("stable_baselines3.", "sb3_contrib.")):
        default = "relu" if ".dqn." in home else "tanh"
        named = options.get("activation_fn", default).removeprefix("<class 'torch.nn.modules.activation.")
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
