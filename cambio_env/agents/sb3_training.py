"""How an SB3 model was trained, as a *note*: its table, and what reached it of the env's observations and actions.

The note is kept on the model's observation space, which SB3 saves with the model, also as JSON. Its `reads` is one of
the four words below, or is absent from the oldest models.
"""

import copy
import secrets
from typing import Any

from cambio_env.agents.spec import SB3_NOTE, SB3_STATISTICS, options_of
from cambio_env.agents.wrappers import gathered, inner_envs, is_a, layers, library_of, owner_of, unknown_layer
from cambio_env.encoding.layout import layout_for_sizes
from cambio_env.errors import CambioError

RAW = "raw"  # the env's own observations and actions
NORMALIZED = "normalized"  # the same, through one VecNormalize
CHANGED = "changed"  # anything else
UNTRAINED = "untrained"  # no call of `learn` has been seen

MASKABLE = ("sb3_contrib.common.maskable", "cambio_env")  # the modules of policies that read the mask
IN_ITS_ENV = "To measure it as it was trained, give its env with all the wrappers: evaluate(model, env=...)"

_MARK = "cambio_mark"  # on a VecNormalize's statistics, which keep it when they are saved or copied
_PREDICTING = ("stable_baselines3", "sb3_contrib", "cambio_env")  # whose `predict` plays the network's own move


def note_of(model: Any) -> dict[str, Any]:
    """A copy of the note of a model, or of its `policy`."""
    return dict(getattr(getattr(model, "observation_space", None), SB3_NOTE, {}))


def note_training(model: Any, use_masking: bool | None) -> None:
    """Note the env in which a model is about to learn, if that is one of ours."""
    env = model.get_env()
    if not (note_of(model) or inner_envs(env) or _has_our_sizes(model)):
        return
    space = model.observation_space = model.policy.observation_space = copy.copy(model.observation_space)
    setattr(space, SB3_NOTE, {"reads": CHANGED})  # which stands, if the env cannot be judged
    note = judge(model, env)
    note["reads_mask"] = is_maskable(model.policy) if use_masking is None else use_masking
    normalizer = next(iter(normalizers(env)), None)
    if normalizer is not None:
        note["statistics"] = vars(_running(normalizer)).setdefault(_MARK, secrets.token_hex(8))
    setattr(space, SB3_NOTE, note)
    setattr(model.policy, SB3_STATISTICS, statistics_of(normalizer) if note["reads"] == NORMALIZED else None)


def _has_our_sizes(model: Any) -> bool:
    """All that shows of an env that is out of reach, in another process and under a space of its own."""
    try:
        return bool(layout_for_sizes(model.observation_space.shape[-1], int(model.action_space.n)))
    except (AttributeError, IndexError, TypeError, CambioError):
        return False


def judge(model: Any, env: Any) -> dict[str, Any]:
    """The note of a model that trains in this env. `through` names what may change its observations or actions."""
    inners = inner_envs(env)
    through = _own_predict(model) or unknown_layer(env)
    if through is None and len(normalizers(env)) > 1:
        through = "more than one VecNormalize"
    if through is not None or not inners:
        return {"reads": CHANGED, "through": through}
    first, *others = map(options_of, dict.fromkeys(gathered(inners, "setup")))
    is_mixed = any(other != first for other in others)
    notes = ["was trained at several tables, of which the first is taken as its own"] if is_mixed else []
    return first | {"reads": NORMALIZED if normalizers(env) else RAW, "notes": notes}


def _own_predict(model: Any) -> str | None:
    for part, method in ((model, "predict"), (model.policy, "predict"), (model.policy, "_predict")):
        owner = owner_of(type(part), method)
        if owner is not None and library_of(owner) not in _PREDICTING:
            return f"{owner.__name__}.{method}"
    return None


def is_maskable(policy: Any) -> bool:
    return any(kind.__module__.startswith(MASKABLE) for kind in type(policy).__mro__)


def normalizers(env: Any) -> list[Any]:
    """Each VecNormalize in an env that changes observations."""
    return [layer for layer in layers(env) if is_a(layer, "VecNormalize") and layer.norm_obs]


def statistics_of(normalizer: Any) -> tuple[Any, float, float]:
    return normalizer.obs_rms, normalizer.epsilon, normalizer.clip_obs


def _running(normalizer: Any) -> Any:
    """Its running mean and variance: the first, if the observation is a dict."""
    found = normalizer.obs_rms
    return next(iter(found.values())) if isinstance(found, dict) else found


def trained_with(model: Any, normalizer: Any) -> bool:
    """Whether these statistics are the model's own. Older models have marked none."""
    mark = note_of(model).get("statistics")
    if mark is None:
        return has_seen_as_much(model, normalizer)
    return bool(getattr(_running(normalizer), _MARK, None) == mark)


def has_seen_as_much(model: Any, normalizer: Any) -> bool:
    """Whether the statistics are of as many observations as the model has trained on."""
    return bool(_running(normalizer).count >= getattr(model, "num_timesteps", 0))


def refusal(name: str, why: str) -> CambioError:
    """For a model that cannot take a seat."""
    return CambioError(f"{name} {why}. {IN_ITS_ENV}")
