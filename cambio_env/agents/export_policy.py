"""`export_policy`: from a user's network to a policy file. It imports torch only for a network that is torch's."""

from collections.abc import Mapping
from typing import Any

from cambio_env.agents.loading import is_model, model_policy
from cambio_env.agents.spec import Forget
from cambio_env.engine.rules import RulesLike
from cambio_env.errors import WrongType, brief, require_extra
from cambio_env.files import PathLike, write_atomic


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
    """Write a torch module or an SB3 model as a file that plays without torch, after checking that the two agree.

    An SB3 model knows its own options. A module may have them as attributes instead.

    Args:
        module: It maps a batch of observations to a logit for each action, which it need not mask. If its `forward`
            requires a second argument, that is the boolean mask. Write `x.shape[0]` in it, and not `len(x)`.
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
    if not is_model(module):
        raise WrongType(f"export_policy takes a torch module or an SB3 model, not {brief(module)}")
    given = {"rules": rules, "num_players": num_players, "episode": episode, "forget": forget, "obs_type": obs_type}
    given |= {
        "snap_mask": snap_mask,
        "deterministic": deterministic,
        "state_size": state_size,
        "reads_mask": reads_mask,
    }
    require_extra("train", "torch", "onnx", "onnxscript")  # other libraries' environments lack the rest of the extra
    from cambio_env.networks.export import Exporter

    policy = model_policy(module, **{name: value for name, value in given.items() if value is not None})
    write_atomic(path, Exporter(policy).policy_bytes(policy, training or {}))
