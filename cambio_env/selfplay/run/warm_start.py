"""Starting a network from the weights in a policy file."""

from typing import Any

import numpy as np
import onnx
import torch

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.policy_file import FilePolicy
from cambio_env.encoding.house import encode_rules
from cambio_env.encoding.layout import LAYOUTS
from cambio_env.engine.setup import Setup
from cambio_env.networks.adapters import device_of, evaluating
from cambio_env.networks.base import Inputs, Network
from cambio_env.networks.card import CardNetwork
from cambio_env.networks.luck import seeded
from cambio_env.networks.policy import sample_decisions
from cambio_env.selfplay.own_code import same_code
from cambio_env.selfplay.recipe import Recipe

_PREFIX = "module."  # of a network's weights, in a policy file
_OPTIONAL = {"shed.weight", "shed.bias"}  # a network that never met an exchange lacks them


def warm_start(network: Network, start: LoadedPolicy, recipe: Recipe) -> bool:
    """Whether the file has all that the network's logits depend on, and no more. Only then does the network change."""
    file = start.start_for(recipe.setup(), among_many=recipe.has_many_tables)
    if not isinstance(file, FilePolicy) or not _is_same_kind(file, recipe):
        return False
    stored = stored_weights(file)
    own = network.state_dict()
    stored = {name: tensor for name, tensor in stored.items() if name in own or name not in _OPTIONAL}
    fits = all(name in own and own[name].shape == tensor.shape for name, tensor in stored.items())
    if not fits or not _behind_the_logits(network, recipe.setup()) <= stored.keys() | _OPTIONAL:
        return False
    network.load_state_dict(stored, strict=False)
    if isinstance(network, CardNetwork) and file.spec.episode == "round":
        network.ignore_standing()
    if isinstance(network, CardNetwork) and file.gives_value:
        _start_critic(network)
    return True


def stored_weights(file: FilePolicy) -> dict[str, torch.Tensor]:
    """Those of the file's network, under the network's own names."""
    return {
        tensor.name.removeprefix(_PREFIX): torch.tensor(onnx.numpy_helper.to_array(tensor))
        for tensor in onnx.load_from_string(file.model).graph.initializer
        if tensor.name.startswith(_PREFIX)
    }


def _is_same_kind(file: FilePolicy, recipe: Recipe) -> bool:
    """Whether this trainer wrote the file, from this network and for this layout. Shapes may agree by chance."""
    made = file.metadata.training.get("recipe")
    if not isinstance(made, dict) or LAYOUTS[file.obs_type] is not LAYOUTS[recipe.obs_type]:
        return False
    pairs = (made.get("network"), recipe.network), (made.get("memory", "none"), recipe.memory)
    return all(one == other or same_code(one, other) for one, other in pairs)


def _behind_the_logits(network: Network, setup: Setup) -> set[str]:
    weights = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
    observations, masks = sample_decisions(setup)[-1]
    arrays = np.zeros((len(masks), network.state_size), np.float32), encode_rules(setup.rules, setup.num_players)
    device = device_of(network)
    inputs = [torch.from_numpy(array).to(device) for array in (observations, masks, *arrays)]
    with evaluating(network, but=(torch.nn.RNNBase,)), seeded(0, [device]):  # cuDNN's give no gradients in eval mode
        logits = network.unroll(Inputs(*inputs)).logits  # type: ignore[arg-type]
    gradients = torch.autograd.grad(logits.sum(), list(weights.values()), allow_unused=True)
    return {name for name, gradient in zip(weights, gradients, strict=True) if gradient is not None}


@torch.no_grad()
def _start_critic(network: Any) -> None:
    """A file has no critic. As a copy of its value output, the first advantages are sound."""
    hidden, _, last = network.forecaster
    network.critic.weight.zero_()[:, : hidden.in_features] = hidden.weight
    network.critic.bias.copy_(hidden.bias)
    network.value.load_state_dict(last.state_dict())
