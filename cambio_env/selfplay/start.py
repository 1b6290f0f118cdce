"""Starting a network from the weights in a policy file."""

import onnx
import torch

from cambio_env.agents.loading import FileSet, PolicyLike, load
from cambio_env.agents.policy_file import FilePolicy
from cambio_env.encoding.layout import LAYOUTS
from cambio_env.engine.setup import Setup
from cambio_env.selfplay.network import Trainable
from cambio_env.selfplay.own_code import same_code

_PREFIX = "module."  # of a network's weights, in a policy file


def start_file(start: PolicyLike, setup: Setup) -> FilePolicy | None:
    """The policy file that a run starts from, whatever table it is for. None for any other kind of policy."""
    found = load(start)
    found = found.nearest(setup) if isinstance(found, FileSet) else found
    return found if isinstance(found, FilePolicy) else None


def is_same_kind(file: FilePolicy, network: str | None, setup: Setup) -> bool:
    """Whether this trainer wrote the file, from this network and for this layout. Shapes may agree by chance."""
    made = file.metadata.training.get("recipe")
    if not isinstance(made, dict) or LAYOUTS[file.obs_type] is not LAYOUTS[setup.obs_type]:
        return False
    return made.get("network") == network or same_code(made.get("network"), network)


def take_weights(network: Trainable, file: FilePolicy, setup: Setup) -> bool:
    """Whether the file has all that the network's logits depend on, and no more. Only then does the network change."""
    stored = {
        tensor.name.removeprefix(_PREFIX): torch.tensor(onnx.numpy_helper.to_array(tensor))
        for tensor in onnx.load_from_string(file.model).graph.initializer
        if tensor.name.startswith(_PREFIX)
    }
    own = network.state_dict()
    fits = all(name in own and own[name].shape == tensor.shape for name, tensor in stored.items())
    if not fits or not _behind_the_logits(network, setup) <= stored.keys() | network.OPTIONAL:
        return False
    network.load_state_dict(stored, strict=False)
    network.start_critic()
    if file.metadata.episode == "round":
        network.ignore_standing()
    return True


def _behind_the_logits(network: Trainable, setup: Setup) -> set[str]:
    weights = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
    logits = network.try_out(setup)
    gradients = torch.autograd.grad(logits.sum(), list(weights.values()), allow_unused=True)
    return {name for name, gradient in zip(weights, gradients, strict=True) if gradient is not None}
