"""The options that every environment takes."""

from collections.abc import Mapping
from typing import Any

from cambio_env.engine.setup import Setup
from cambio_env.errors import check_int, unknown
from cambio_env.rendering.renderer import Renderer

GAME_OPTIONS = ("num_players", "rules", "episode", "reward", "snap_mask", "forget", "illegal", "obs_type")
RENDER_OPTIONS = ("render_mode", "render_seat", "render_all_up")


def read_options(options: Mapping[str, Any], *own: str) -> tuple[Setup, Renderer]:
    """`own` names the options that the caller has taken already, so that a misspelling can point to them too."""
    for name in options:
        if name not in GAME_OPTIONS + RENDER_OPTIONS:
            raise unknown("option", name, GAME_OPTIONS + own + RENDER_OPTIONS)
    setup = Setup.of(**{name: options[name] for name in GAME_OPTIONS if name in options})
    return setup, Renderer(setup, **{name: options[name] for name in RENDER_OPTIONS if name in options})


def check_limit(name: str, limit: int | None) -> int | None:
    """A limit on an episode's length. Both libraries' `make` take -1 for none."""
    return None if limit is None or (type(limit) is int and limit == -1) else check_int(name, limit, 1, 2**63 - 1)
