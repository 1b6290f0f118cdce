"""The table that some policies were made for: the rules, the number of players, the kind of episode and `forget`."""

import itertools
from collections.abc import Sequence
from typing import Any, TypeAlias

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.spec import Forget
from cambio_env.engine.rules import MAX_PLAYERS, MIN_PLAYERS, Rules, RulesLike, rules_name
from cambio_env.engine.setup import Setup
from cambio_env.errors import CambioError, check_int, is_list

Seated: TypeAlias = Sequence[LoadedPolicy | None]  # clockwise. None is a person or a learner; the last fills the table

_DEFAULTS = {"rules": Rules(), "num_players": 2, "episode": "round", "forget": [0.0, 0.0]}
_OPTIONS = {"rules": "--rules", "num_players": "--players", "episode": "--round or --match", "forget": "--forget"}


def table_for(
    policies: Seated,
    rules: RulesLike | None = None,
    num_players: int | None = None,
    episode: str | None = None,
    forget: Forget | None = None,
    others: Seated = (),
) -> Setup:
    """The table as named, and for the rest as the policies, and `others` that have no seat, were made.

    Two rates of forgetting are the first seat's and the others'.
    """
    everyone = [*policies, *others]
    named = {"rules": rules, "num_players": num_players, "episode": episode}
    table: Any = {field: agreed(everyone, field) if value is None else value for field, value in named.items()}
    size = check_int("num_players", table["num_players"], MIN_PLAYERS, MAX_PLAYERS)
    if forget is None:
        forget = rates_of(policies, size, agreed(everyone, "forget"))
    elif is_list(forget) and len(forget) == 2:
        forget = [forget[0], *[forget[1]] * (size - 1)]
    return Setup.of(**table, forget=forget, illegal="raise")


def agreed(policies: Seated, field: str) -> Any:
    """One field of the table that these policies were loaded, or else made, for. Raises if they disagree."""
    claims: list[tuple[str, Any]] = []
    defaults: list[tuple[str, Any]] = []
    for policy in filter(None, policies):
        for member in policy.members:
            loaded_for = member.loaded_for | policy.loaded_for
            if (value := loaded_for.get(field, getattr(member.spec, field))) is not None:
                is_default = member.spec.reads_rules and field not in loaded_for
                (defaults if is_default else claims).append((member.name, value))
    if any(value != claims[0][1] for _, value in claims):
        each = "; ".join(dict.fromkeys(f"{name} for {_in_words(field, value)}" for name, value in claims))
        raise CambioError(
            f"these policies were made for different tables: {each}. Name the {field} ({_OPTIONS[field]})"
        )
    return next((value for _, value in claims or defaults if value != _DEFAULTS[field]), _DEFAULTS[field])


def rates_of(policies: Seated, size: int, trained: list[float]) -> list[float]:
    """Each seat's rate of forgetting: the learner's for a policy that trained with these, and else its opponents'."""
    others = itertools.cycle(trained[1:])
    seated = [*policies, *[policies[-1]] * size][:size]
    as_learner = [policy and any(member.spec.forget == trained for member in policy.members) for policy in seated]
    return [trained[0] if is_learner else next(others) for is_learner in as_learner]


def _in_words(field: str, value: Any) -> str:
    if field == "rules":
        return rules_name(value)
    return {"num_players": f"{value} players", "episode": f"one {value}", "forget": f"forget {value}"}[field]
