"""Whether a recipe fits in this machine's memory."""

import os
from pathlib import Path

import psutil

from cambio_env.encoding.layout import observation_size
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import STATE_WITH_NEWS
from cambio_env.errors import CambioError
from cambio_env.selfplay.recipe import Recipe

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")  # psutil tells of the host alone
_WORKING_COPIES = 6  # of one step's observations, in the collector and the network's layers


def check_memory(recipe: Recipe) -> None:
    """Refuse now what the system would kill in the middle of the first rollout."""
    setup = Setup.of(num_players=recipe.most_players) if recipe.has_many_tables else recipe.setup()
    per_decision = 4 * observation_size(setup) + len(setup.moves)
    decisions = recipe.rollout_steps * (3 if recipe.shaping else 1) + _WORKING_COPIES
    needed = recipe.num_envs * (decisions * per_decision + STATE_WITH_NEWS.itemsize)
    share = _free_memory() / int(os.environ.get("LOCAL_WORLD_SIZE", recipe.workers))
    if needed > share:
        raise CambioError(
            f"num_envs ({recipe.num_envs:,}) and rollout_steps ({recipe.rollout_steps}) need about "
            f"{needed / 2**30:.1f} GiB with {setup.num_players} players, and there is {share / 2**30:.1f}: lower them"
        )


def _free_memory() -> int:
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.is_file() else "max"
    available = int(psutil.virtual_memory().available)
    return min(available, int(limit)) if limit.isdecimal() else available
