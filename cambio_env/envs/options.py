"""The options that every environment takes."""

import difflib
import os
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum
from typing import Any

import numpy as np

from cambio_env.agents.loading import is_model, load
from cambio_env.encoding.encoders import for_seats
from cambio_env.engine.rules import PRESETS
from cambio_env.engine.setup import Setup
from cambio_env.errors import WrongType, brief, check_int, unknown
from cambio_env.rendering.renderer import Renderer

GAME_OPTIONS = ("num_players", "rules", "episode", "reward", "snap_mask", "forget", "illegal", "obs_type")
RENDER_OPTIONS = ("render_mode", "render_seat", "render_all_up")
DEAL_OPTIONS = ("deck", "first_player")


def read_options(options: Mapping[str, Any], *own: str) -> tuple[Setup, Renderer]:
    """The table and the renderer of an env whose agent has seat 0."""
    check_names(options, GAME_OPTIONS + RENDER_OPTIONS, *own)
    setup = Setup.of(**{name: options[name] for name in GAME_OPTIONS if name in options})
    setup = for_seats(setup, range(1))
    return setup, Renderer(setup, **{name: options[name] for name in RENDER_OPTIONS if name in options})


def check_names(options: Mapping[str, Any], valid: tuple[str, ...], *own: str) -> None:
    """Refuse an unknown option. `own` are those that the caller has taken already, for a misspelling to point to.

    It is a TypeError in Python's own words, by which TorchRL learns that an env takes no `frameskip`.
    """
    for name in options:
        if name not in valid:
            raise WrongType(str(unknown("keyword argument", name, valid + own)).replace("unknown", "unexpected", 1))


def deal_options(options: Mapping[str, Any] | None) -> dict[str, Any]:
    """The `deck` and `first_player` among a reset's options. API tests pass other keys, so only typos are refused."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise WrongType(f"options must be a dict, not {brief(options)}")
    for name in options:
        if name not in DEAL_OPTIONS and difflib.get_close_matches(str(name).lower(), DEAL_OPTIONS, cutoff=0.7):
            raise unknown("reset option", name, DEAL_OPTIONS)
    return {name: options[name] for name in DEAL_OPTIONS if options.get(name) is not None}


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
