"""Reading a training run's recipe and learning curve, without the trainer and its torch."""

import csv
import io
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cambio_env.agents.loading import versioned
from cambio_env.engine.rules import resolve_rules
from cambio_env.engine.setup import GLIMPSE, Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, check_int
from cambio_env.evaluation.result import flat_fields
from cambio_env.files import PathLike, as_path, decode, read_bytes, read_toml
from cambio_env.settings import CONFIG_VERSION, check_version

MAX_METRICS_BYTES = 64 * 2**20
UNSET = "none"
POLICY_FIELDS = ("start_from", "teacher", "opponents")
# What a stored recipe meant by leaving out a field that did not yet exist, where that is not UNSET.
_LATER_FIELDS: dict[str, Any] = {"obs_type": "summary", "memory": "none", "imitation_share": 0.3, "decision_cost": 0.0}
_LATER_FIELDS |= {"call_delay": 0, "naming_loss": 0.0, "snap_loss": 0.0, "reads_rules": False, "free_turns": 0}
_LATER_FIELDS |= {"workers": 1, "sure_share": 1.0, "teaching_share": 0.25, "house_rules": {}}
_LATER_FIELDS |= {"value_weight": 0.5, "adds_lead": False}


class Run(NamedTuple):
    folder: Path
    seed: int
    fields: dict[str, str]  # the recipe's others, as text, with the rules spelt out
    setup: Setup  # under which its margins were measured
    steps: Array
    margins: Array
    is_finished: bool


def upgraded(recipe: dict[str, Any]) -> dict[str, Any]:
    """The fields of a run's recipe, of any release, as the run used them."""
    if "house_rules" in recipe:
        return recipe
    champion = "champion-v2" if "sure_share" in recipe else "champion-v1"
    aliases = {"champion": champion, "champion-match": "champion-match-v1", "champion-memory": "champion-memory-v1"}
    recipe = _LATER_FIELDS | recipe | {"precision": "bfloat16" if recipe.get("precision") == "bfloat16" else "float32"}
    recipe |= {name: versioned(recipe[name], aliases) for name in recipe.keys() & POLICY_FIELDS}
    if recipe["memory"] != "none":
        recipe |= {"league_size": 0, "sure_share": 1.0}
    if not recipe.get("league_share") or not (recipe.get("league_size") or recipe.get("opponents")):
        recipe |= {"league_share": 0.0, "opponents": []}
    return recipe


def read_run(given: PathLike) -> Run:
    folder = as_path(given)
    for name in ("recipe.toml", "metrics.csv"):
        if not (folder / name).is_file():
            raise CambioError(
                f"{given} has no {name}: give the folder of a run of `cambio train` that has a checkpoint"
            )
    recipe = read_toml(folder / "recipe.toml")
    try:
        seed, fields, setup = _read_recipe(recipe)
    except CambioError as error:
        raise CambioError(f"{folder / 'recipe.toml'}: {error}") from None
    steps, margins, progress = _read_metrics(folder / "metrics.csv")
    return Run(folder, seed, fields, setup, steps, margins, bool(progress[-1] >= 1))


def _read_recipe(recipe: dict[str, Any]) -> tuple[int, dict[str, str], Setup]:
    check_version("config", recipe.pop("version", CONFIG_VERSION), CONFIG_VERSION)
    seed = check_int("seed", recipe.pop("seed", None), 0, 2**32 - 1)
    rules = resolve_rules(recipe.get("rules", "standard"))
    options = {name: recipe[name] for name in ("num_players", "episode", "forget") if name in recipe}
    if recipe.get("obs_type") == GLIMPSE and isinstance(rate := options.get("forget"), float):  # which it never reached
        options["forget"] = [0.0, *[rate] * (options.get("num_players", 2) - 1)]
    fields = flat_fields(upgraded(recipe) | {"rules": dict(rules)})
    return seed, {name: text for name, text in fields.items() if text != UNSET}, Setup.of(rules, **options)


def _read_metrics(path: Path) -> Array:
    content, columns = read_bytes(path, MAX_METRICS_BYTES), ("steps", "margin", "progress")
    try:
        table = np.array(
            [[float(row[name]) for name in columns] for row in csv.DictReader(io.StringIO(decode(content)))]
        )
    except (KeyError, ValueError, TypeError, csv.Error):
        table = np.zeros((0, len(columns)))
    if not len(table) or not np.isfinite(table).all() or (np.diff(table[:, 0]) <= 0).any():
        raise CambioError(f"{path} must have rows with numbers for {', '.join(columns)}, in order of steps")
    return table.T
