"""`export_policy`: from a user's network to a policy file. It imports torch only for a network that is torch's."""

import os
from collections.abc import Mapping
from typing import Any

from cambio_env.agents.loading import is_model, model_policy
from cambio_env.agents.spec import Forget
from cambio_env.engine.rules import RulesLike
from cambio_env.errors import CambioError, WrongType, brief, require_extra
from cambio_env.files import PathLike, as_path, write_atomic


def export_policy(
    module: Any,
    path: PathLike,
    *,
    rules: RulesLike | None = None,
    num_players: int | None = None,
    snap_mask: str | None = None,
    episode: str | None = None,
    forget: Forget | None = None,
    deterministic: bool | None = None,
    training: Mapping[str, Any] | None = None,
    state_size: int | None = None,
    obs_type: str | None = None,
    reads_mask: bool | None = None,
) -> None:
    """Check a torch module, an SB3 model or an ONNX graph, and write it as a file that plays without torch.

    An SB3 model knows its own options. A module may have them as attributes instead.

    Args:
        module: It maps a batch of observations to a logit for each action, which it need not mask. If its `forward`
            requires a second argument, that is the boolean mask. Write `x.shape[0]` in it, and not `len(x)`.
            From another framework, give an ONNX file or `ModelProto` with that one input and one output.
        path: The ONNX file.
        rules: Those that it was trained under. Other rules bring a warning.
        num_players: Likewise. Another number is refused.
        snap_mask: With `"remembered"`, it snaps only cards that it knows to match, in any game.
        episode: With `"round"`, it ignores a match's standing, which was always zero in its training.
        forget: Its own rate of forgetting in training, and its opponents'.
        deterministic: Play the likeliest move, rather than draw one.
        training: Any JSON to keep with it, as `policy.metadata.training`.
        state_size: For a memory: `forward(observations, masks, states)` then returns logits and new states.
        obs_type: The observation that it reads.
        reads_mask: Where the observation needs no mask, whether it was trained with the mask.
    """
    options: dict[str, Any] = {"rules": rules, "num_players": num_players, "episode": episode, "forget": forget}
    options |= {"obs_type": obs_type, "snap_mask": snap_mask, "reads_mask": reads_mask}
    options |= {"deterministic": deterministic, "state_size": state_size}
    given = {name: value for name, value in options.items() if value is not None}
    if is_model(module):
        write_atomic(path, _from_torch(module, given, training or {}))
    elif _is_graph(module):
        if isinstance(module, str | os.PathLike) and as_path(module).resolve() == as_path(path).resolve():
            raise CambioError(f"{path} is the graph itself, which would be lost: choose another name")
        write_atomic(path, _from_graph(module, given, training or {}))
    else:
        raise WrongType(
            f"export_policy takes a torch module or an SB3 model, not {brief(module)}. From another framework, give an "
            "ONNX file"
        )


def _is_graph(source: Any) -> bool:
    if isinstance(source, str | os.PathLike):
        return os.path.isfile(source) or os.fspath(source).lower().endswith(".onnx")
    return type(source).__name__ == "ModelProto"


def _from_torch(module: Any, given: dict[str, Any], training: Mapping[str, Any]) -> bytes:
    require_extra("train", "torch", "onnx", "onnxscript")  # other libraries' environments lack the rest of the extra
    from cambio_env.networks.export import Exporter

    policy = model_policy(module, **given)
    return Exporter(policy).policy_bytes(policy, training)


def _from_graph(source: Any, given: dict[str, Any], training: Mapping[str, Any]) -> bytes:
    require_extra("onnx", "onnx")
    from cambio_env.agents.foreign_graph import graph_bytes

    return graph_bytes(source, given, training)
