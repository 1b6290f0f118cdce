"""A seed for each of many games."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from cambio_env.engine.chance import derive
from cambio_env.engine.setup import check_seed
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, is_list

Seeds: TypeAlias = int | Sequence[int | None] | Array | None

_FIRST_BRANCH = 2**32  # beyond those that a game derives from its own seed


def spread_seeds(seed: Seeds, count: int) -> Array:
    """From one seed for all the games, or one for each. None draws one from the system.

    The first game takes a single seed itself, so that it is dealt as `Game` and the single envs would deal it.
    """
    if not is_list(seed):
        seeds = np.full(count, check_seed(seed), np.uint64)
        seeds[1:] = derive(seeds[1:], np.arange(1, count) + _FIRST_BRANCH)  # type: ignore[arg-type]
        return seeds
    if len(seed) != count:
        raise CambioError(f"expected one seed or {count}, not {len(seed)}")
    is_checked = isinstance(seed, np.ndarray) and seed.dtype == np.uint64 and seed.ndim == 1
    return np.array(seed if is_checked else list(map(check_seed, seed)), np.uint64)
