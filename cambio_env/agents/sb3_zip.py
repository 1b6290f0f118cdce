"""A MaskablePPO `.zip` as a Policy. Only its tensors are read: the rest of such a file is pickled code."""

import hashlib
import io
import re
import warnings
import zipfile
from collections.abc import Sequence
from typing import Any

import torch
from stable_baselines3.common.save_util import load_from_zip_file

from cambio_env.agents.modules import ModulePolicy
from cambio_env.agents.policy_file import MAX_POLICY_BYTES
from cambio_env.encoding.layout import observation_size
from cambio_env.engine.setup import SUMMARY, Setup
from cambio_env.errors import CambioError, check_choice
from cambio_env.files import read_bytes

ACTIVATIONS = {name.lower(): getattr(torch.nn, name) for name in ("Tanh", "ReLU", "LeakyReLU", "ELU", "GELU", "SiLU")}
SNAP_MASKS = ("all", "remembered")
_MLP_WEIGHT = re.compile(r"(mlp_extractor\.(policy|value)_net\.\d+|action_net|value_net)\.(weight|bias)")


class ZipPolicy(ModulePolicy):
    """`options` say what the weights cannot: the activation, the snap mask, and any of the others that apply."""

    def __init__(self, path: str, options: Sequence[str], setup: Setup, seed: int | None) -> None:
        content = read_bytes(path, MAX_POLICY_BYTES)
        self._origin = f"{path}:{','.join(options)} {hashlib.sha256(content).hexdigest()}"
        layers = _read_layers(path, io.BytesIO(content))
        valid = (*ACTIVATIONS, *SNAP_MASKS, "match", "deterministic", "exchanges")
        chosen = {check_choice("option of a .zip policy", option, valid) for option in options if option}
        activations = chosen & ACTIVATIONS.keys()
        if len(activations) != 1 or len(chosen.intersection(SNAP_MASKS)) != 1:
            raise CambioError(
                f"the weights in {path} do not tell the activation ({', '.join(ACTIVATIONS)}) or the snap_mask "
                f"(all, remembered) it was trained with: name one of each. For the defaults, write {path}:tanh,all"
            )
        widths = layers[0].in_features, layers[-1].out_features
        if widths != (wanted := (observation_size(setup.with_obs_type(SUMMARY)), len(setup.moves))):
            raise CambioError(f"{path} has observations and actions of sizes {widths}; this table's are {wanted}")
        activation = ACTIVATIONS[activations.pop()]()
        network = torch.nn.Sequential(*(part for layer in layers for part in (activation, layer)))[1:]
        snap_mask, episode = chosen.intersection(SNAP_MASKS).pop(), "match" if "match" in chosen else "round"
        super().__init__(
            path, network, Setup.of(setup.rules, setup.num_players, snap_mask=snap_mask, episode=episode), seed
        )
        self.deterministic, self.knows_exchanges = "deterministic" in chosen, "exchanges" in chosen
        if setup.rules.exchange == "matching" and not self.knows_exchanges:
            warnings.warn(f"{path} will make no exchanges: if it was trained with them, add ,exchanges", stacklevel=2)


def _read_layers(path: str, content: io.BytesIO) -> list[torch.nn.Linear]:
    try:
        if sum(member.file_size for member in zipfile.ZipFile(content).infolist()) > MAX_POLICY_BYTES:
            raise CambioError(f"it unpacks to more than {MAX_POLICY_BYTES // 2**20} MiB")
        weights: Any = load_from_zip_file(content, load_data=False, device="cpu")[1]["policy"]
        if not all(map(_MLP_WEIGHT.fullmatch, weights)):
            raise CambioError("it is not a plain MlpPolicy: load it yourself, and pass the model to export_policy")
        names = [name.removesuffix(".weight") for name in weights if re.search(r"policy_net.*weight", name)]
        return [_linear(weights[f"{name}.weight"], weights[f"{name}.bias"]) for name in [*names, "action_net"]]
    except Exception as error:  # a damaged archive can fail in zipfile, in zlib or in torch
        reason = error if isinstance(error, CambioError) else f"it is damaged or another kind ({type(error).__name__})"
        raise CambioError(f"cannot read {path} as a MaskablePPO model: {reason}") from None


def _linear(weight: torch.Tensor, bias: torch.Tensor) -> torch.nn.Linear:
    layer = torch.nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.load_state_dict({"weight": weight.float(), "bias": bias.float()}, assign=True)
    return layer
