"""The recipe that a run uses: from a file, the user's changes, and the policies that it names; or a stored run's."""

import os
import re
from typing import Any

from cambio_env.agents.loading import versioned
from cambio_env.agents.own_table import table_for
from cambio_env.agents.policy_file import FilePolicy
from cambio_env.encoding.encoders import ENCODERS, Encoder
from cambio_env.engine.random_rules import DRAWN
from cambio_env.engine.rules import PRESETS, resolve_rules
from cambio_env.engine.setup import GLIMPSE, SUMMARY, Setup
from cambio_env.errors import CambioError, brief, unknown
from cambio_env.evaluation.runs import OFF_IF_ABSENT, POLICY_FIELDS, upgraded
from cambio_env.files import PathLike, shipped
from cambio_env.selfplay.own_code import label, same_code, supplied_policies
from cambio_env.selfplay.recipe import MEMORIES, OF_THE_DEFAULT_NETWORK, Recipe, idle_fields

_TABLE = ("rules", "num_players", "episode", "forget")
_OF_THE_MACHINE = ("workers", "threads", "precision")  # a run may be resumed on another
_KIND = ("memory", "obs_type")
_BUDGET = ("minutes", "steps")


def load_recipe(recipe: Recipe | PathLike | None, changes: dict[str, Any]) -> Recipe:
    """The recipe from a `Recipe`, a file, a shipped name or the defaults, with changes. It names no alias."""
    fields = _fields(recipe, changes)
    found = Recipe.from_fields(_from_policies(fields, changes) | fields)
    if found.obs_type == GLIMPSE:
        found.setup().check_none_forget(
            range(1 if found.league_share == 1 and not found.league_size else found.num_players)
        )
    named = {name: versioned(getattr(found, name)) for name in POLICY_FIELDS if getattr(found, name)}
    return _with_house_rules(found.replace(**named))


def _with_house_rules(recipe: Recipe) -> Recipe:
    files = [house for house in recipe.houses if house not in {DRAWN, *PRESETS}]
    return recipe.replace(house_rules={house: recipe.rules_of(house) for house in files} | recipe.house_rules)


def _fields(recipe: Recipe | PathLike | None, changes: dict[str, Any]) -> dict[str, Any]:
    """The fields that the recipe and the changes set. A changed budget, network or list of houses replaces the old."""
    if all(changes.get(name) for name in _BUDGET):
        raise CambioError("minutes cannot go with steps: a run has one budget")
    if recipe is None:
        recipe = Recipe()
    elif not isinstance(recipe, Recipe):
        files = {path.stem: path for path in sorted((shipped("configs") / "selfplay").glob("*.toml"))}
        name = str(recipe)
        if name not in files and not (os.path.isfile(name) or name.endswith(".toml") or os.path.dirname(name)):
            raise unknown("recipe", name, files)
        recipe = Recipe.from_file(files.get(name, name))
    replaces = {"network": OF_THE_DEFAULT_NETWORK, "houses": ("reads_rules", "house_rules"), "minutes": ("steps",)}
    replaces |= {"table_sizes": ("reads_rules",)}
    replaced = {name for change, names in replaces.items() if changes.get(change) for name in names}
    return {name: value for name, value in recipe.set_fields().items() if name not in replaced} | changes


def _from_policies(fields: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """The defaults that a recipe's policies bring: their table, and the network of a file to start from."""
    named = Recipe.from_fields({name: fields[name] for name in fields.keys() & POLICY_FIELDS})
    start, teacher, opponents = (supplied_policies(name, getattr(named, name), given) for name in POLICY_FIELDS)
    seated = [next(iter(policies), None) for policies in (start, opponents)]
    table = table_for(seated, others=[*teacher, *opponents], **{name: fields[name] for name in fields.keys() & _TABLE})
    found = {name: getattr(table, name) for name in _TABLE}
    found["forget"] = table.forget[0] if len(set(table.forget)) == 1 else list(table.forget)
    return found | (_from_the_start(start[0], table, fields) if start else {})


def _from_the_start(start: Any, table: Setup, fields: dict[str, Any]) -> dict[str, Any]:
    file = start.start_for(table, among_many=Recipe.model_construct(**fields).has_many_tables)
    made = file.metadata.training.get("recipe") if isinstance(file, FilePolicy) and not fields.get("network") else None
    found = {"memory": "none", "obs_type": file.obs_type if _needs_an_mlp(file.obs_type) else SUMMARY}
    if isinstance(made, dict):
        made = OFF_IF_ABSENT | made
        found |= {name: made[name] for name in made.keys() & {*OF_THE_DEFAULT_NETWORK, "obs_type"}}
    if found["memory"] not in MEMORIES and "memory" not in fields:  # a file must not choose what is imported
        raise CambioError(f"{file.name} has a memory of its maker's own, {brief(found['memory'])}: give a memory too")
    is_same_kind = all(_is_same(name, label(fields.get(name, found[name])), found[name]) for name in _KIND)
    if (found["memory"] == "cards" or found.get("per_card")) and fields.get("obs_type") == SUMMARY:
        found["memory"] = "none"  # it could not follow the cards there
    if not is_same_kind:  # its weights cannot fit, so the recipe's own defaults decide
        found = {name: value for name, value in found.items() if name not in ("per_card", "compares_top")}
    if not (is_same_kind and found.get("reads_rules")):
        found.pop("reads_rules", None)
    if _needs_an_mlp(fields.get("obs_type")):  # which has none of the per-card network's parts
        found = {"obs_type": fields["obs_type"]} | {name: found[name] for name in found.keys() & {"width", "depth"}}
    if file.spec.rules and file.obs_type == fields.get("obs_type", found["obs_type"]):
        found["snap_mask"] = file.spec.snap_mask
    return found


def _needs_an_mlp(obs_type: Any) -> bool:
    return not ENCODERS.get(str(obs_type), Encoder).has_slot_actions


class _Stored(Recipe):
    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Any:
        """The recipe of a stored run. Fields that had no effect, which earlier releases took, get their defaults."""
        fields = upgraded(fields)
        tidied = {name: cls._tidy(name, value) for name, value in fields.items()}
        tidied["rules"] = resolve_rules(fields.get("rules", "standard"))
        roughly = Recipe.model_construct(**tidied)
        idle = idle_fields(roughly).keys() - {name for name in fields if not fields[name]}
        return Recipe(**{name: value for name, value in fields.items() if name not in idle})


def stored_recipe(path: PathLike) -> Recipe:
    """A run's own recipe, which spells out every field that there was when it began."""
    return _Stored.from_file(path)


def recipe_to_resume(stored: Recipe, recipe: Recipe | PathLike | None, changes: dict[str, Any]) -> Recipe:
    """The recipe to resume a run with. Its command may be repeated, but only an option can change its budget."""
    fields = _fields(recipe, changes)
    wanted = Recipe.from_fields(dict(stored) | ({"house_rules": {}} if "houses" in fields else {}) | fields)
    for name in fields.keys() - {*_BUDGET, *_OF_THE_MACHINE}:
        if not _is_same(name, getattr(wanted, name), getattr(stored, name)):
            raise CambioError(f"cannot resume with another {name}: only the budget of a run can be changed")
    budget = {"steps": None} | {name: changes[name] for name in changes.keys() & _BUDGET}
    machine = {name: getattr(wanted, name) for name in _OF_THE_MACHINE}
    return _with_house_rules(stored.replace(**machine, **budget if changes.keys() & _BUDGET else {}))


def check_same(wanted: Recipe, stored: Recipe, folder: PathLike) -> None:
    """Refuse a recipe that differs from a stored run's in any field, the budget and the defaults too."""
    for name, value in wanted:
        if name not in _OF_THE_MACHINE and not _is_same(name, value, getattr(stored, name)):
            raise CambioError(f"{folder} holds a run with another {name}: choose another folder")


def _is_same(name: str, wanted: Any, stored: Any) -> bool:
    if name in POLICY_FIELDS:  # an alias stands for any of its versions
        return wanted == stored or str(wanted) == re.sub(r"(champion[a-z-]*)-v\d+", r"\1", str(stored))
    return wanted == stored or (name in ("network", "memory", "shaping") and same_code(wanted, stored))
