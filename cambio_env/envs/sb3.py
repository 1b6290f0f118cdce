"""All that is offered for Stable-Baselines3. Each name is loaded on first use, as it needs an extra."""

import importlib
from importlib.util import find_spec
from typing import Any

from cambio_env.errors import require_extra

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


def __dir__() -> list[str]:
    return sorted({*globals(), *(name for name, (_, *needs) in _HOMES.items() if all(map(find_spec, needs)))})
