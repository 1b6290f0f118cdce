"""Reading a training run's recipe, learning curve and checkpoints' names, without the trainer and its torch."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from cambio_env.agents.loading import NAMES, RUN_NO_POLICY, RUN_POLICY, RUN_SNAPSHOTS, versioned
from cambio_env.engine.rules import resolve_rules
from cambio_env.engine.setup import GLIMPSE, Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, check_int
from cambio_env.evaluation.conditions import flat_fields
from cambio_env.evaluation.metrics import read_metrics
from cambio_env.evaluation.provenance import read_provenance
from cambio_env.files import PathLike, as_path, read_toml
from cambio_env.settings import CONFIG_VERSION, check_version
from cambio_env.stand_ins import newest

UNSET = "none"
POLICY_FIELDS = ("start_from", "teacher", "opponents")
CODE_FIELDS = ("network", "memory", "shaping")
_NAMELESS = ("<partial>", "<lambda>")  # labels that any code may have
_SNAPSHOT = re.compile(rf"(?P<run>.*?)[/\\]?({RUN_SNAPSHOTS}[/\\])?step-(?P<steps>\d+)\.onnx")
_NOT_OF_LEARNING = ("threads", "checkpoint_seconds", "checkpoint_steps", "eval_deals")
# What a stored recipe meant by leaving out a field that did not yet exist, where that is not UNSET.
_LATER_FIELDS: dict[str, Any] = {"obs_type": "summary", "memory": "none", "imitation_share": 0.3, "decision_cost": 0.0}
_LATER_FIELDS |= {"call_delay": 0, "naming_loss": 0.0, "snap_loss": 0.0, "reads_rules": False, "free_turns": 0}
_LATER_FIELDS |= {"workers": 1, "sure_share": 1.0, "teaching_share": 0.25, "house_rules": {}}
_LATER_FIELDS |= {"value_weight": 0.5, "adds_lead": False}
OFF_IF_ABSENT: dict[str, Any] = {"per_card": False, "compares_top": False, "magnet": 0.0}  # in any stored recipe


class Run(NamedTuple):
    folder: Path
    policy: Any
    seed: int
    fields: dict[str, str]  # those that bear on what it learns, as text, with the rules spelt out
    contents: dict[str, str | None]  # for each field that names code or a file: its hash, if the run recorded one
    setup: Setup  # under which its margins were measured
    steps: Array
    margins: Array
    is_finished: bool


def upgraded(recipe: dict[str, Any]) -> dict[str, Any]:
    """The fields of a run's recipe, of any release, as the run used them."""
    recipe = OFF_IF_ABSENT | recipe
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


def read_run(run: PathLike | Any) -> Run:
    """Its folder, or what `train` returned, which holds the model if that has no file."""
    given = getattr(run, "folder", run)
    folder = as_path(given)
    for name in ("recipe.toml", "metrics.csv", RUN_NO_POLICY if (folder / RUN_NO_POLICY).is_file() else RUN_POLICY):
        if not (folder / name).is_file():
            raise CambioError(
                f"{given} has no {name}: give the folder of a run of `cambio train` that has a checkpoint"
            )
    recipe = read_toml(folder / "recipe.toml")
    try:
        seed, fields, setup = _read_recipe(recipe)
    except CambioError as error:
        raise CambioError(f"{folder / 'recipe.toml'}: {error}") from None
    rows = read_metrics(newest(folder / "metrics.csv"))
    steps, margins, progress = (np.array([row[name] for row in rows]) for name in ("steps", "margin", "progress"))
    policy, contents = getattr(run, "policy", folder), _contents(folder, fields)
    return Run(folder, policy, seed, fields, contents, setup, steps, margins, bool(progress[-1] >= 1))


def _contents(folder: Path, fields: dict[str, str]) -> dict[str, str | None]:
    """Code that has neither a hash nor a name is like no other run's."""
    labels = {name: fields.get(name, "") for name in CODE_FIELDS}
    own = {name: label for name, label in labels.items() if label.startswith("<") or ":" in label}
    unrecorded = {name: str(folder) if label in _NAMELESS else None for name, label in own.items()}
    provenance = read_provenance(folder)
    return unrecorded | provenance.code | provenance.policies


def _read_recipe(recipe: dict[str, Any]) -> tuple[int, dict[str, str], Setup]:
    check_version("config", recipe.pop("version", CONFIG_VERSION), CONFIG_VERSION)
    seed = check_int("seed", recipe.pop("seed", None), 0, 2**32 - 1)
    rules = resolve_rules(recipe.get("rules", "standard"))
    options = {name: recipe[name] for name in ("num_players", "episode", "forget") if name in recipe}
    if recipe.get("obs_type") == GLIMPSE and isinstance(rate := options.get("forget"), float):  # which it never reached
        options["forget"] = [0.0, *[rate] * (options.get("num_players", 2) - 1)]
    fields = flat_fields(upgraded(recipe) | {"rules": dict(rules)})
    idle = [*_NOT_OF_LEARNING, *["minutes"] * (fields.get("steps", UNSET) != UNSET)]
    fields = {name: text for name, text in fields.items() if text != UNSET and name not in idle}
    return seed, fields, Setup.of(rules, **options)


def is_folder(policy: object) -> TypeGuard[PathLike]:
    """Whether a policy is given as a folder. A built-in name is not, even beside a folder of that name."""
    if not isinstance(policy, str | os.PathLike) or policy in ("", *NAMES):  # an empty Path is the working folder
        return False
    return os.path.isdir(as_path(policy))


def snapshot_of(name: str) -> tuple[str, int] | None:
    """The run that a checkpoint's file belongs to, and the decisions that it had been trained for."""
    found = _SNAPSHOT.fullmatch(name)
    return (found["run"], int(found["steps"])) if found else None


def short_name(name: str) -> str:
    """For display: a checkpoint as its run and its training, any other policy as it is."""
    snapshot = snapshot_of(name)
    return f"{snapshot[0]} at {snapshot[1] / 1e6:.3g}M" if snapshot else name
