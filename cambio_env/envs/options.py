"""The options that every environment takes."""

import os
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum
from typing import Any

import numpy as np

from cambio_env.agents.loading import is_model, load
from cambio_env.engine.rules import PRESETS
from cambio_env.engine.setup import GLIMPSE, Setup
from cambio_env.errors import check_int, unknown
from cambio_env.rendering.renderer import Renderer

GAME_OPTIONS = ("num_players", "rules", "episode", "reward", "snap_mask", "forget", "illegal", "obs_type")
RENDER_OPTIONS = ("render_mode", "render_seat", "render_all_up")


def read_options(options: Mapping[str, Any], *own: str, every_seat: bool = False) -> tuple[Setup, Renderer]:
    check_names(options, GAME_OPTIONS + RENDER_OPTIONS, *own)
    setup = Setup.of(**{name: options[name] for name in GAME_OPTIONS if name in options})
    if every_seat:
        setup = setup.for_every_seat()
    elif setup.obs_type == GLIMPSE:
        setup.check_none_forget([0])
    return setup, Renderer(setup, **{name: options[name] for name in RENDER_OPTIONS if name in options})


def check_names(options: Mapping[str, Any], valid: tuple[str, ...], *own: str) -> None:
    """`own` names the options that the caller has taken already, so that a misspelling can point to them too."""
    for name in options:
        if name not in valid:
            raise unknown("option", name, valid + own)


def check_limit(name: str, limit: int | None) -> int | None:
    """A limit on an episode's length. Both libraries' `make` take -1 for none."""
    return None if limit is None or (type(limit) is int and limit == -1) else check_int(name, limit, 1, 2**63 - 1)


class Storable:
    """An env whose Gymnasium `spec` can be copied and, unless an opponent is an object, written as JSON."""

    setup: Setup

    @property
    def spec(self) -> Any:
        return vars(self).get("_spec")

    @spec.setter
    def spec(self, spec: Any) -> None:
        if spec is not None:
            options = _storable(spec.kwargs)
            if "rules" in options and options["rules"] not in [*PRESETS]:  # a file may change, or go
                options["rules"] = self.setup.rules.model_dump()
            spec = replace(spec, kwargs=options)
        self._spec = spec


def _storable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_storable(key): _storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_storable, value))
    if isinstance(value, np.ndarray | np.generic | Enum):
        return value.value if isinstance(value, Enum) else value.tolist()
    return os.path.abspath(value) if isinstance(value, os.PathLike) else load(value) if is_model(value) else value
