"""The user's own objects in a run. A recipe holds only their names, so a run's folder needs no pickle."""

import inspect
import os
import re
from collections.abc import Callable, Mapping
from typing import Any

from cambio_env.agents.adapters import has_policy_methods
from cambio_env.agents.loaded import LoadedPolicy, members_of
from cambio_env.agents.loading import import_object, is_model, load_all
from cambio_env.agents.mixture import as_json
from cambio_env.agents.spec import TEXT
from cambio_env.errors import CambioError, brief


def label(given: Any) -> Any:
    """`module:attribute` for what can be imported again, and a name in angle brackets for any other object."""
    if isinstance(given, Mapping):
        return as_json(map(label, given), given.values())
    if inspect.isclass(given) or inspect.isfunction(given):
        importable = given.__module__ != "__main__" and "<" not in given.__qualname__
        return f"{given.__module__}:{given.__qualname__}" if importable else f"<{given.__name__.strip('<>')}>"
    if callable(given) or is_model(given) or has_policy_methods(given) or isinstance(given, LoadedPolicy):
        return f"<{getattr(given, 'name', type(given).__name__)}>"
    return given


def _supplied(field: str, labelled: str, given: Mapping[str, Any]) -> Any:
    """The caller's own object for a field, or else the recipe's text, which must then be more than a label."""
    if not isinstance(given.get(field, ""), str | os.PathLike):
        return given[field]
    if labelled.startswith("<") or '"<' in labelled:
        raise CambioError(f"the recipe can only name its {field}, {labelled}: in Python, pass it to train as {field}=")
    return labelled


def last_name(labelled: str) -> str:
    """A label's last name, without its module or its brackets."""
    return re.split("[:.]", labelled.strip("<>"))[-1]


def same_code(one: str | None, other: str | None) -> bool:
    """Whether two labels end in the same name, as a script's function does once it is imported."""
    return bool(one and other and last_name(one) == last_name(other))


def supplied_function(field: str, labelled: str | None, given: Mapping[str, Any]) -> Callable[..., Any] | None:
    if labelled is None:
        return None
    found = _supplied(field, labelled, given)
    try:
        found = import_object(found) if isinstance(found, str) else found
    except Exception as error:
        raise CambioError(f"cannot load the {field} {labelled}: {type(error).__name__}: {error}") from error
    if not callable(found):
        raise CambioError(f"the {field} {labelled} must be a class or a function, not {brief(found)}")
    return found


def supplied_policies(field: str, labelled: str | list[str] | None, given: Mapping[str, Any]) -> list[LoadedPolicy]:
    names = labelled if isinstance(labelled, list) else [labelled] if labelled else []
    objects = given.get(field, names) if isinstance(labelled, list) else [given.get(field, "")] * len(names)
    objects = [objects] if isinstance(objects, Mapping) else objects
    policies = load_all([_supplied(field, name, {field: each}) for name, each in zip(names, objects, strict=True)])
    for policy in members_of(policies):
        if policy.obs_type == TEXT:
            raise CambioError(
                f"{field} cannot hold {policy.name}, which reads text: the trainer's games keep no history"
            )
    return policies
