"""`CambioVecEnv`, the Stable-Baselines3 vector environment. It is loaded on first use, as it needs an extra."""

from typing import TYPE_CHECKING, Any

from cambio_env.errors import require_extra

if TYPE_CHECKING:
    from cambio_env.envs.sb3_vec_env import CambioVecEnv as CambioVecEnv


def __getattr__(name: str) -> Any:
    if name != "CambioVecEnv":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_extra("train", "stable_baselines3")
    from cambio_env.envs.sb3_vec_env import CambioVecEnv

    return CambioVecEnv
