"""From a name, a file or an object to a policy."""

import hashlib
import json
import os
import pkgutil
import re
import sys
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from cambio_env.agents.adapters import Adapter, has_policy_methods
from cambio_env.agents.bots.heuristics import BOTS, Bot
from cambio_env.agents.file_set import shipped_policy
from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.mixture import Mixture, as_json
from cambio_env.agents.own_table import table_for
from cambio_env.agents.policy import Policy
from cambio_env.agents.policy_file import MAX_POLICY_BYTES, FilePolicy
from cambio_env.agents.search.policy import Search
from cambio_env.agents.seated import as_loaded, as_policy
from cambio_env.agents.side import sit_down
from cambio_env.engine.rules import RulesLike
from cambio_env.engine.setup import check_seed
from cambio_env.errors import CambioError, WrongType, brief, require_extra, unknown
from cambio_env.files import PathLike, parse_json, printable, read_bytes, shipped, working_folder_importable
from cambio_env.stand_ins import newest

PolicyLike: TypeAlias = PathLike | Policy | Any

RUN_POLICY = "policy.onnx"  # in a training run's folder, as are the next two
RUN_SNAPSHOTS = "checkpoints"
RUN_NO_POLICY = "no-policy.txt"
ALIASES = {"champion": "champion-v3", "champion-match": "champion-match-v1", "champion-memory": "champion-memory-v1"}
NAMES = (*BOTS, "search", *ALIASES, "champion-v1", "champion-v2", *ALIASES.values())

_SB3_ZIP = re.compile(r"(?P<path>.+\.zip)(:(?P<options>[\w,]*))?", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"(?P<module>[^\W\d][\w.]*):[^\W\d][\w.]*")
_SERVED = re.compile(r"\s*openai:\s*(?P<model>.*?)\s*", re.IGNORECASE)
_FOR_A_FUNCTION = (
    ". Wrap a function from a prompt to a reply in cambio_env.TextPolicy, or give one of observations to "
    "evaluate(env=...)"
)
_MODELS = {"torch.nn": "Module", "stable_baselines3.common.base_class": "BaseAlgorithm"}


def load_policy(
    policy: PolicyLike,
    rules: RulesLike | None = None,
    num_players: int | None = None,
    seed: int | None = None,
    *,
    deterministic: bool | None = None,
) -> Any:
    """A player, with the methods of `Policy`. A network also has `probabilities`, and may have `values`.

    Args:
        policy: `random`, `greedy`, `counter`, `champion`, `search` or `search:POLICY`; a policy file, a run's folder or
            an SB3 zip; a torch module or an SB3 model; an object with `act` or `act_batch`, or its `module:attribute`;
            `openai:MODEL`; or a dict of policies and weights, from which one is drawn for each episode.
        rules: By default, those that the policy was made for, or else `standard`.
        num_players: By default, the policy's own, or else 2.
        seed: For its random moves.
        deterministic: Whether it plays its likeliest move, rather than draw one. By default, as the policy says.
    """
    found = load_playing(policy, deterministic)
    table = table_for([found], rules, num_players)
    own = found.twin()
    named = {"rules": rules, "num_players": num_players}
    own.loaded_for = found.loaded_for | {field: getattr(table, field) for field in named if named[field] is not None}
    seated = as_policy(sit_down(own, table).warn(), table)
    if seed is not None:
        seated.reseed(check_seed(seed))
    return seated


def load_playing(policy: PolicyLike, deterministic: bool | None) -> LoadedPolicy:
    """As `load`, with a way of playing that changes nothing for others who hold the same policy."""
    if check_deterministic(deterministic) is None:
        return load(policy)
    twin = load(policy).twin()
    twin.deterministic = bool(deterministic)
    return twin


def check_deterministic(deterministic: object) -> bool | None:
    if not isinstance(deterministic, bool | None):
        raise WrongType(f"deterministic must be True, False or None, not {brief(deterministic)}")
    return deterministic


def load(policy: PolicyLike) -> LoadedPolicy:
    """A policy with its spec, which is not yet at any table."""
    if (weights := mixture_in(policy)) is not None:
        return Mixture(load_all([*weights]), [*weights.values()])
    if not isinstance(policy, str | os.PathLike):
        return _from_object(policy)
    text = os.path.expanduser(policy)
    name = text.strip().lower() if isinstance(policy, str) else ""
    if name in NAMES or name.startswith("search:"):
        return _built_in(name, text)
    if (model := served_model(policy)) is not None:
        from cambio_env.agents.llm.served import ServedPolicy  # which builds on this module

        return ServedPolicy(model)
    if (found := _SB3_ZIP.fullmatch(text)) and not os.path.isdir(text):
        require_extra("train", "torch")
        from cambio_env.networks.sb3_zip import zip_policy

        return zip_policy(found["path"], found["options"] or "")
    if (found := _ATTRIBUTE.fullmatch(text)) and not os.path.exists(text):
        return _imported(text, found["module"])
    file = FilePolicy(text, read_bytes(_policy_path(text), MAX_POLICY_BYTES))
    file.may_give_values = not file.metadata.training  # which every trainer of ours fills in
    return file


def served_model(policy: PolicyLike) -> str | None:
    """The model in `openai:MODEL`, or None for any other policy."""
    found = _SERVED.fullmatch(policy) if isinstance(policy, str) else None
    return found["model"] if found else None


def mixture_in(policy: PolicyLike) -> Mapping[Any, Any] | None:
    """The weights by policy, if this is a mixture: a dict or, for the command line and recipes, the same as JSON."""
    if isinstance(policy, str) and policy.startswith("{") and not os.path.exists(policy):
        weights = parse_json(policy)
        if len(json.loads(policy, object_pairs_hook=list)) > len(weights):  # of which JSON would keep the last
            raise CambioError(f"the mixture {brief(policy)} has a policy twice: give each one weight")
        return weights
    return policy if isinstance(policy, Mapping) else None


def files_in(policy: str) -> list[str]:
    """The names in a policy, or in its mixture, that stand for a file, a run, or a champion other than the usual."""
    if (weights := mixture_in(policy)) is not None:
        return [file for member in weights for file in files_in(member)]
    if (name := policy.strip().lower()) in NAMES or name.startswith("search:"):
        return [policy] if name.startswith("champion-") else []
    is_own_code = _ATTRIBUTE.fullmatch(policy) and not (_SB3_ZIP.fullmatch(policy) or os.path.exists(policy))
    return [] if is_own_code or served_model(policy) else [policy]


def load_all(policies: Sequence[PolicyLike]) -> list[LoadedPolicy]:
    """Load each of these policies. One that is named twice is loaded once."""
    keys = [policy if isinstance(policy, str | os.PathLike) else id(policy) for policy in policies]
    loaded = {key: load(policy) for key, policy in dict(zip(keys, policies, strict=True)).items()}
    return [loaded[key] for key in keys]


def versioned(name: Any, aliases: dict[str, str] = ALIASES) -> Any:
    """A policy's name, or a list of them, with each alias replaced by what it stands for."""
    if isinstance(name, list):
        return [versioned(each, aliases) for each in name]
    if '"<' not in name and (weights := mixture_in(name)):  # the user's own objects are only labelled
        return as_json(versioned([*weights], aliases), weights.values())
    search, last = re.fullmatch(r"((?i:search:)?)(.*)", name, re.DOTALL).groups()  # type: ignore[union-attr]
    return search + aliases.get(last.strip().lower(), last)


def _built_in(name: str, text: str) -> LoadedPolicy:
    if os.path.exists(text):
        warnings.warn(f"{name} is taken as the built-in policy. For your own, write ./{text}", stacklevel=1)
    if name in BOTS:
        return Bot(name)
    if name.startswith("search"):
        return Search(text, load(text.partition(":")[2] or "counter"))
    return shipped_policy(text, shipped("policies") / ALIASES.get(name, name))


def _policy_path(text: str) -> Path:
    if not os.path.exists(text) and text.startswith("policies/") and (shipped("policies").parent / text).is_file():
        return shipped("policies").parent / text  # as the shipped recipes name them, from any folder
    if os.path.isfile(why := Path(text, RUN_NO_POLICY)):
        raise CambioError(f"{text}: {printable(why.read_text('utf-8', 'replace')[:1000])}")
    meant = [text + suffix for suffix in (".zip", ".onnx") if os.path.isfile(text + suffix)]
    if meant and not os.path.exists(text):
        raise CambioError(f"unknown policy {brief(text)}. Did you mean {' or '.join(map(brief, meant))}?")
    if os.path.exists(text) or os.path.dirname(text) or text.endswith(".onnx"):
        return newest(Path(text, RUN_POLICY)) if os.path.isdir(text) else Path(text)
    raise unknown("policy", text, NAMES)


def is_model(player: object) -> bool:
    """Whether it is a torch module or an SB3 model. If so, its library is imported already."""
    return any(isinstance(player, getattr(sys.modules.get(module), name, ())) for module, name in _MODELS.items())


def _from_object(player: Any) -> LoadedPolicy:
    if (loaded := as_loaded(player)) is not None:
        return loaded
    # `self.act = nn.ReLU()` does not make a module choose its own moves.
    if is_model(player) and (not has_policy_methods(player) or is_model(getattr(player, "act", None))):
        return model_policy(player)
    if isinstance(player, type) or not (has_policy_methods(player) or hasattr(player, "act_with_state")):
        kinds = "a name, a file, a torch module, an SB3 model, an object with act or act_batch, or a mixture"
        hint = _FOR_A_FUNCTION if callable(player) and not isinstance(player, type) else ""
        raise WrongType(f"a policy is {kinds}, not {brief(player)}{hint}")
    return Adapter(player)


def model_policy(model: Any, **given: Any) -> Any:
    """A torch module or an SB3 model as a policy. `given` are fields of its spec."""
    if any(kind.__module__.startswith("stable_baselines3.") for kind in type(model).__mro__):
        from cambio_env.networks.sb3 import SB3Policy

        return SB3Policy(model, **given)
    from cambio_env.networks.policy import module_policy

    return module_policy(model, **given)


def import_object(name: str) -> Any:
    """What `module:attribute` names. The working folder is searched, after all else."""
    with working_folder_importable():
        return pkgutil.resolve_name(name)


def _imported(name: str, module: str) -> LoadedPolicy:
    """A user's own object, or an instance of their class."""
    try:
        found = import_object(name)
        policy = _from_object(found() if isinstance(found, type) else found)
    except Exception as error:
        raise CambioError(f"cannot load policy {name}: {type(error).__name__}: {error}") from error
    file = Path(getattr(sys.modules[module], "__file__", None) or "")
    digest = hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else ""
    policy.name = name
    policy.origin = f"{name} {digest}"
    policy.identity = f"sha256:{digest}" if digest else None
    return policy
