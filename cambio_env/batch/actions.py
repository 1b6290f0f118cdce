"""Actions that come from outside, as the kernels take them."""

from typing import Any

import numpy as np

from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, IllegalMove, WrongType, brief


def as_actions(actions: Any, count: int) -> Array:
    """`count` whole numbers as a new int64 array."""
    try:
        array = _as_array(actions)
    except (ValueError, TypeError, RuntimeError):
        raise WrongType(f"actions must be an array of {count} whole numbers, not {brief(actions)}") from None
    if array.shape != (count,):
        raise CambioError(f"actions must have shape ({count},), not {array.shape}")
    if count and array.dtype.kind not in "iu":
        raise WrongType(f"actions must be whole numbers, not of type {array.dtype}")
    return array.astype(np.int64)  # always a copy: one array type for the kernels, and no change after the check


def _as_array(values: Any) -> Array:
    try:
        return np.asarray(values)
    except (TypeError, RuntimeError):  # NumPy cannot read a tensor that is on a GPU, or has a gradient
        if not hasattr(values, "tolist"):
            raise
        return np.asarray(values.tolist())


def refusal(action: int, game: int, what: str, num_actions: int) -> IllegalMove:
    return IllegalMove(f"action {action} in game {game}: {what} (actions are 0 to {num_actions - 1})")
