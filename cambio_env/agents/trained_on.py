"""What a model in memory was trained on."""

import sys
from typing import Any

from cambio_env.engine.rules import Rules
from cambio_env.engine.setup import OBS_TYPES, Setup

_NOTE = "cambio_options"
_OPTIONS = ("num_players", "snap_mask", "episode", "obs_type")


def note_setup(space: Any, setup: Setup) -> None:
    """SB3 keeps the observation space in each policy and saved model, so a note on it outlasts the env."""
    options = {name: getattr(setup, name) for name in (*_OPTIONS, "forget")}
    setattr(space, _NOTE, {"rules": setup.rules.model_dump(mode="json"), **options})


def trained_on(model: Any) -> dict[str, Any]:
    """Those options of `Setup.of` that are known: from an SB3 model's env, or from a module's own attributes."""
    if noted := _noted(model):
        return {name: noted[name] for name in _OPTIONS} | {"rules": Rules.from_fields(noted["rules"])}
    # A module may use these names for something else.
    choices = {"snap_mask": ("all", "remembered"), "episode": ("round", "match"), "obs_type": OBS_TYPES}
    found = {name: getattr(model, name, None) for name in choices}
    return {name: value for name, value in found.items() if isinstance(value, str) and value in choices[name]}


def name_of(model: Any) -> str:
    name = getattr(model, "name", None)
    return name if isinstance(name, str) else type(model).__name__


def forget_of(model: Any) -> Any:
    return _noted(model).get("forget", 0.0)


def _noted(model: Any) -> dict[str, Any]:
    """From the env that it last trained in. SB3 forgets its last observation when it is given another."""
    env = getattr(model, "env", None)
    holders = (model, env) if getattr(model, "_last_obs", None) is None else (env, model)
    spaces = (getattr(holder, "observation_space", None) for holder in holders)
    return next((getattr(space, _NOTE) for space in spaces if hasattr(space, _NOTE)), {})


def is_model(player: object) -> bool:
    """Whether it is a torch module or an SB3 model. If so, its library is imported already."""
    return _is_instance(player, "torch.nn", "Module") or is_sb3(player)


def is_sb3(player: object) -> bool:
    return _is_instance(player, "stable_baselines3.common.base_class", "BaseAlgorithm") or _is_instance(
        player, "stable_baselines3.common.policies", "BasePolicy"
    )


def _is_instance(value: object, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))
