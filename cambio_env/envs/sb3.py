"""All that is offered for Stable-Baselines3. Each name is loaded on first use, as it needs an extra."""

import importlib
from typing import TYPE_CHECKING, Any

from cambio_env.errors import require_extra

if TYPE_CHECKING:
    from cambio_env.envs.sb3_callback import MarginCallback as MarginCallback
    from cambio_env.envs.sb3_policy import PPO_SETTINGS as PPO_SETTINGS
    from cambio_env.envs.sb3_policy import CardPolicy as CardPolicy
    from cambio_env.envs.sb3_vec_env import CambioVecEnv as CambioVecEnv

# Each name's module, and the libraries that it needs.
_HOMES = {
    "CambioVecEnv": ("sb3_vec_env", "stable_baselines3"),
    "CardPolicy": ("sb3_policy", "sb3_contrib"),
    "PPO_SETTINGS": ("sb3_policy", "sb3_contrib"),
    "MarginCallback": ("sb3_callback", "stable_baselines3", "onnx", "onnxscript"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, *libraries = _HOMES[name]
    require_extra("train", *libraries)
    return getattr(importlib.import_module(f"{__package__}.{module}"), name)
