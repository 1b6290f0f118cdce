"""From a name, a file or an object to a Policy."""

import hashlib
import os
import pkgutil
import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from cambio_env.agents.heuristics import HEURISTICS
from cambio_env.agents.policy import BuiltIn, Policy, as_policy, has_policy_methods, state_size_of
from cambio_env.agents.policy_file import (
    MAX_POLICY_BYTES,
    MAX_STATE_SIZE,
    FilePolicy,
    differences,
    trained_setup,
    warn_of_other_rules,
)
from cambio_env.agents.search import Search
from cambio_env.agents.trained_on import forget_of, is_model, is_sb3, name_of, trained_on
from cambio_env.engine.rules import PRESETS, Rules, RulesLike
from cambio_env.engine.setup import GLIMPSE, Setup
from cambio_env.errors import CambioError, check_int, require_extra, unknown
from cambio_env.files import PathLike, read_bytes, shipped

if TYPE_CHECKING:
    from cambio_env.agents.modules import ModulePolicy

PolicyLike: TypeAlias = PathLike | Policy | Any

RUN_POLICY, RUN_SNAPSHOTS = "policy.onnx", "checkpoints"  # in a training run's folder
ALIASES = {"champion": "champion-v2", "champion-match": "champion-match-v1", "champion-memory": "champion-memory-v1"}
NAMES = (*HEURISTICS, "search", *ALIASES, "champion-v1", *ALIASES.values())

_SB3_ZIP = re.compile(r"(?P<path>.+\.zip)(:(?P<options>[\w,]*))?", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"(?P<module>[^\W\d][\w.]*):(?P<attribute>[^\W\d][\w.]*)")


def load_policy(
    policy: PolicyLike, rules: RulesLike | None = None, num_players: int | None = None, seed: int | None = None
) -> Policy:
    """A player for these rules and this table size. See docs/policies.md for all that `policy` may be."""
    return policy_for(policy, Setup.of(*table_for([policy], rules, num_players)), seed)


def table_for(
    policies: Sequence[PolicyLike], rules: RulesLike | None, num_players: int | None, *, files_too: bool = False
) -> tuple[RulesLike, int]:
    """The rules and table size as given, else those of the first model in memory, else `standard` for two."""
    own: dict[str, Any] = {"rules": "standard", "num_players": 2}
    for policy in reversed(policies if rules is None or num_players is None else []):
        own |= own_options(policy, files_too=files_too)
    return own["rules"] if rules is None else rules, own["num_players"] if num_players is None else num_players


def own_options(policy: PolicyLike, *, files_too: bool = False) -> dict[str, Any]:
    """What a model, or a file that a command's argument names, says of its training. Search asks its base."""
    if not (files_too and isinstance(policy, str)):
        return trained_on(policy) | {"forget": forget_of(policy)} if is_model(policy) else {}
    text = os.path.expanduser(policy.partition(":")[2] if policy.lower().startswith("search:") else policy)
    path = os.path.join(text, RUN_POLICY) if os.path.isdir(text) else text
    if not os.path.isfile(path) or text.strip().lower() in NAMES or not names_a_file(text):
        return {}
    file = any_table_policy(text, Setup.of())
    recipe = file.metadata.training.get("recipe")
    forget = recipe.get("forget", 0.0) if isinstance(recipe, dict) else 0.0
    return {"rules": file.setup.rules, "num_players": file.setup.num_players, "forget": forget}


def policy_for(policy: PolicyLike, setup: Setup, seed: int | None = None) -> Policy:
    if not isinstance(policy, str | os.PathLike):
        return _check_fit(_from_object(policy, setup, seed), setup)
    text = os.path.expanduser(policy)
    name = text.strip().lower() if isinstance(policy, str) else ""
    _warn_if_hidden(name, text)
    if name in HEURISTICS:
        return HEURISTICS[name](name, setup, seed)
    if name.partition(":")[0] == "search":
        return Search(text, setup, seed, policy_for(text.partition(":")[2] or "counter", setup, seed))
    if found := _SB3_ZIP.fullmatch(text):
        require_extra("train", "torch", "stable_baselines3")
        from cambio_env.agents.sb3_zip import ZipPolicy

        return ZipPolicy(found["path"], (found["options"] or "").split(","), setup, seed)
    if (found := _ATTRIBUTE.fullmatch(text)) and not os.path.exists(text):
        return _check_fit(_imported(found["module"], found["attribute"], setup, seed), setup)
    return FilePolicy(text, read_bytes(_policy_path(text, name, setup), MAX_POLICY_BYTES), setup, seed)


def any_table_policy(policy: str, setup: Setup) -> FilePolicy:
    """A policy file under the rules that it was made for. `setup` only chooses among a shipped policy's files."""
    _warn_if_hidden(policy.lower(), policy)
    model = read_bytes(_policy_path(os.path.expanduser(policy), policy.lower(), setup), MAX_POLICY_BYTES)
    return FilePolicy(policy, model, trained_setup(policy, model), 0)


def _warn_if_hidden(name: str, text: str) -> None:
    if name in NAMES and os.path.exists(text):
        warnings.warn(f"{name} is taken as the built-in policy. For your own, write ./{text}", stacklevel=1)


def names_a_file(text: str) -> bool:
    """Whether `policy_for` would take this for a policy file, a run's folder or a shipped policy."""
    name = text.strip().lower()
    is_object = _ATTRIBUTE.fullmatch(text) and not os.path.exists(text)
    return not (name in HEURISTICS or name.partition(":")[0] == "search" or _SB3_ZIP.fullmatch(text) or is_object)


def _policy_path(text: str, name: str, setup: Setup) -> Path:
    if name in (*HEURISTICS, "search"):
        raise CambioError(f"{name} is not a policy file")
    if name in NAMES:
        return _shipped_file(ALIASES.get(name, name), setup)
    if not os.path.exists(text) and text.startswith("policies/") and (shipped("policies").parent / text).is_file():
        return shipped("policies").parent / text  # as the shipped recipes name them, from any folder
    if os.path.exists(text) or os.sep in text or text.endswith(".onnx"):
        return Path(text, RUN_POLICY) if os.path.isdir(text) else Path(text)
    raise unknown("policy", text, NAMES)


def _shipped_file(name: str, setup: Setup) -> Path:
    """Its one file, or else that for this table size whose rules are nearest. If they differ, loading it warns."""
    if (for_all := shipped("policies") / name / "any-table.onnx").is_file():
        return for_all
    files = {preset: shipped("policies") / name / f"{preset}-{setup.num_players}.onnx" for preset in PRESETS}
    presets = [preset for preset, path in files.items() if path.is_file()]
    if not presets:
        raise CambioError(f"there is no policy file of {name} for {setup.num_players} players")
    return files[min(presets, key=lambda preset: len(differences(Rules.preset(preset), setup.rules)))]


def import_object(name: str) -> Any:
    """What `module:attribute` names. The working folder is searched, after all else."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    return pkgutil.resolve_name(name)


def _from_object(player: Any, setup: Setup, seed: int | None) -> Policy:
    if not is_model(player) or (has_policy_methods(player) and not _act_is_a_layer(player)):
        return as_policy(player)
    table: dict[str, Any] = {"rules": setup.rules, "num_players": setup.num_players, "episode": setup.episode}
    return model_policy(player, Setup.of(**table | trained_on(player)), seed)


def _act_is_a_layer(module: Any) -> bool:
    """As in `self.act = nn.ReLU()`, which does not make a module choose its own moves."""
    return is_model(getattr(module, "act", None))


def model_policy(model: Any, setup: Setup, seed: int | None = 0, state_size: int | None = None) -> "ModulePolicy":
    """A torch module or an SB3 model, which was trained on `setup`."""
    if is_sb3(model):
        from cambio_env.agents.sb3_model import SB3Policy

        return SB3Policy(model, setup, seed)
    from cambio_env.agents.modules import ModulePolicy, own_state_size

    state_size = own_state_size(model) if state_size is None else check_int("state_size", state_size, 0, MAX_STATE_SIZE)
    return ModulePolicy(name_of(model), model, setup, seed, state_size)


def _imported(module: str, attribute: str, setup: Setup, seed: int | None) -> Policy:
    """A user's own object, or an instance of their class."""
    name = f"{module}:{attribute}"
    try:
        found = import_object(name)
        policy = _from_object(found() if isinstance(found, type) else found, setup, seed)
    except Exception as error:
        raise CambioError(f"cannot load policy {name}: {type(error).__name__}: {error}") from error
    file = Path(getattr(sys.modules[module], "__file__", None) or "")
    vars(policy)["_origin"] = f"{name} {hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else ''}"
    policy.name = name
    return policy


def _check_fit(policy: Policy, setup: Setup) -> Policy:
    check_int(f"the state_size of policy {policy.name}", state_size_of(policy), 0, MAX_STATE_SIZE)
    if isinstance(policy, BuiltIn) and policy.setup.moves.names != setup.moves.names:
        raise CambioError(
            f"policy {policy.name} was loaded for {policy.setup.num_players} players with max_hand "
            f"{policy.setup.rules.max_hand}, not {setup.num_players} with max_hand {setup.rules.max_hand}"
        )
    if isinstance(policy, BuiltIn):
        warn_of_other_rules(f"policy {policy.name} was loaded for", policy.setup.rules, setup.rules)
    return policy


def check_seat(policy: Policy, table: Setup) -> None:
    """A table's `snap_mask` holds for every seat."""
    if policy.obs_type == GLIMPSE and table.snap_mask == "remembered":
        raise CambioError(f'{policy.name} reads glimpses, and snap_mask="remembered" would remember for it: use "all"')
