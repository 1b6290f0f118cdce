"""What a policy was made for, the table that follows from that, and how it fits another."""

import itertools
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, Field

from cambio_env.agents.any_table import TrainingRange
from cambio_env.engine.rules import MAX_PLAYERS, MIN_PLAYERS, Rules, RulesLike, differences, resolve_rules, rules_name
from cambio_env.engine.setup import GLIMPSE, SUMMARY, Setup, reach_field
from cambio_env.errors import CambioError, check_int, is_list
from cambio_env.settings import Settings

if TYPE_CHECKING:
    from cambio_env.agents.policy import Agent

Forget: TypeAlias = float | Sequence[float]
Seated: TypeAlias = Sequence["Agent | None"]  # clockwise. None is a person or a learner, and the last fills the table

TEXT = "text"  # the `obs_type` of a policy that is given whole games, to put into words
MAX_STATE_SIZE = 2**16
SB3_NOTE, SB3_STATISTICS = "cambio_options", "cambio_statistics"  # on a model's observation space, and on its policy
_DEFAULTS = {"rules": Rules(), "num_players": 2, "episode": "round", "forget": [0.0, 0.0]}
_OPTIONS = {"rules": "--rules", "num_players": "--players", "episode": "--round or --match", "forget": "--forget"}
_UNKNOWN_MOVES = {
    ("exchange", "matching"): "It does not know exchanges, and will make none",
    ("call_when", "after_turn"): "It does not know how to call after a turn, and will choose badly when to",
}


def _own_then_others(forget: Any) -> Any:
    """In one form for any table size, so that equal rates compare equal."""
    rates = list(forget) if is_list(forget) else [forget] * 2
    return rates[:2] if rates[2:] == rates[1:-1] else rates


class Spec(Settings):
    """The first four fields are its table. Where one is None, the policy fits any."""

    rules: Annotated[Rules, BeforeValidator(resolve_rules)] | None = None
    num_players: Annotated[int, Field(ge=MIN_PLAYERS, le=MAX_PLAYERS)] | None = None
    episode: Literal["round", "match"] | None = None
    forget: Annotated[list[float], Field(min_length=2), BeforeValidator(_own_then_others)] | None = None
    obs_type: str = SUMMARY
    snap_mask: Literal["all", "remembered"] = "all"
    deterministic: bool = False  # it plays its likeliest move, rather than draw one
    reads_mask: bool = True  # if not, which only the compact game allows, its larger numbers count round
    state_size: int = Field(default=0, ge=0, le=MAX_STATE_SIZE)
    skips_windows: bool = False  # its memory was never shown a snap window in which it knew of no match
    gives_value: bool = False
    reads_rules: bool = False  # it plays at any table, and its own is only a default
    training_range: dict[str, Any] | None = None  # if it reads the rules, or met several houses
    notes: list[str] = Field(default=[])  # what had to be assumed

    def fits(self, table: Setup) -> bool:
        """Whether the table's observations and actions have the sizes that it takes."""
        field = reach_field(self.obs_type)
        sizes = (self.num_players or table.num_players), getattr(self.rules or table.rules, field)
        return self.reads_rules or sizes == (table.num_players, getattr(table.rules, field))


def options_of(setup: Setup) -> dict[str, Any]:
    """The spec of what trains in this env, as JSON."""
    options = {name: getattr(setup, name) for name in ("num_players", "episode", "obs_type", "snap_mask")}
    return options | {"rules": setup.rules.model_dump(), "forget": list(setup.forget)}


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
    """One field of the table that they were made, or else loaded, for."""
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
    """By seat. Whoever trained with these rates forgets as the learner did, and the rest as its opponents did."""
    others = itertools.cycle(trained[1:])
    seated = [*policies, *[policies[-1]] * size][:size]
    as_learner = [policy and any(member.spec.forget == trained for member in policy.members) for policy in seated]
    return [trained[0] if is_learner else next(others) for is_learner in as_learner]


def _in_words(field: str, value: Any) -> str:
    if field == "rules":
        return rules_name(value)
    return {"num_players": f"{value} players", "episode": f"one {value}", "forget": f"forget {value}"}[field]


def check_fit(policy: "Agent", table: Setup, seats: Sequence[int]) -> list[str]:
    """Refuse what cannot be played in these seats. Returns notes on all else that differs from its training."""
    spec, name = policy.spec, f"policy {policy.name}"
    if spec.obs_type == GLIMPSE and table.snap_mask == "remembered":
        raise CambioError(f'{name} reads glimpses, and snap_mask="remembered" would remember for it: use "all"')
    if not policy.can_forget:
        table.check_none_forget(seats, name)
    if not spec.reads_rules:
        _check_spaces(spec, table, name)
    notes = (_range_notes if spec.reads_rules or spec.training_range else _rule_notes)(spec, table, name)
    for note in notes:  # an env has no result to carry them
        warnings.warn(note, stacklevel=2)
    if spec.episode not in (None, table.episode):
        notes.append(f"{name} was trained on one {spec.episode} at a time, and plays a {table.episode} here")
    if spec.forget and any(table.forget[seat] != spec.forget[0] for seat in seats):
        notes.append(f"{name} was trained with forget {spec.forget[0]}, and has another rate here")
    return [*notes, *(f"{name} {note}" for note in spec.notes)]


def _range_notes(spec: Spec, table: Setup, name: str) -> list[str]:
    outside = spec.training_range and TrainingRange(**spec.training_range).outside(table)
    return [f"{name} is outside its training range: {', '.join(outside)}"] if outside else []


def _check_spaces(spec: Spec, table: Setup, name: str) -> None:
    if spec.num_players not in (None, table.num_players):
        raise CambioError(f"{name}: it is for {spec.num_players} players, not {table.num_players}")
    if not spec.fits(table):
        field = reach_field(spec.obs_type)
        raise CambioError(f"{name}: it is for {field} {getattr(spec.rules, field)}, not {getattr(table.rules, field)}")


def _rule_notes(spec: Spec, table: Setup, name: str) -> list[str]:
    own, rules = spec.rules or table.rules, table.rules
    differing = differences(own, rules)
    gaps = [gap for (rule, value), gap in _UNKNOWN_MOVES.items() if rule in differing and getattr(rules, rule) == value]
    return [". ".join([f"{name} was trained under other rules: {', '.join(differing)}", *gaps])] if differing else []
