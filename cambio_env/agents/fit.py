"""How a policy fits a table that is not its own: what is refused, and what a user should be told."""

from collections.abc import Sequence
from typing import NamedTuple

from cambio_env.agents.any_table import TrainingRange
from cambio_env.agents.spec import Spec
from cambio_env.encoding.layout import reach_field
from cambio_env.engine.rules import differences
from cambio_env.engine.setup import GLIMPSE, Setup
from cambio_env.errors import CambioError

_UNKNOWN_MOVES = {
    ("exchange", "matching"): "It does not know exchanges, and will make none",
    ("call_when", "after_turn"): "It does not know how to call after a turn, and will choose badly when to",
}


class Fit(NamedTuple):
    """Where a table differs from a policy's training."""

    cautions: list[str]  # under these rules it may play badly, which is worth a warning
    remarks: list[str]  # the rest, which only a result's notes carry


def check_fit(spec: Spec, table: Setup, seats: Sequence[int], name: str) -> Fit:
    """Raises if the policy with this spec and name cannot play in these seats."""
    if spec.obs_type == GLIMPSE and table.snap_mask == "remembered":
        raise CambioError(f'{name} reads glimpses, and snap_mask="remembered" would remember for it: use "all"')
    if not spec.reads_rules:
        _check_spaces(spec, table, name)
    if spec.reads_rules or spec.training_range:
        cautions = _range_cautions(spec, table, name)
    else:
        cautions = _rule_cautions(spec, table, name)
    return Fit(cautions, _remarks(spec, table, seats, name))


def _remarks(spec: Spec, table: Setup, seats: Sequence[int], name: str) -> list[str]:
    remarks = []
    if spec.episode not in (None, table.episode):
        remarks.append(f"{name} was trained on one {spec.episode} at a time, and plays a {table.episode} here")
    if spec.forget and any(table.forget[seat] != spec.forget[0] for seat in seats):
        remarks.append(f"{name} was trained with forget {spec.forget[0]}, and has another rate here")
    return [*remarks, *(f"{name} {note}" for note in spec.notes)]


def _range_cautions(spec: Spec, table: Setup, name: str) -> list[str]:
    outside = spec.training_range and TrainingRange(**spec.training_range).outside(table)
    return [f"{name} is outside its training range: {', '.join(outside)}"] if outside else []


def _check_spaces(spec: Spec, table: Setup, name: str) -> None:
    if spec.num_players not in (None, table.num_players):
        raise CambioError(f"{name}: it is for {spec.num_players} players, not {table.num_players}")
    if not spec.fits(table):
        field = reach_field(spec.obs_type)
        raise CambioError(f"{name}: it is for {field} {getattr(spec.rules, field)}, not {getattr(table.rules, field)}")


def _rule_cautions(spec: Spec, table: Setup, name: str) -> list[str]:
    own, rules = spec.rules or table.rules, table.rules
    differing = differences(own, rules)
    gaps = [gap for (rule, value), gap in _UNKNOWN_MOVES.items() if rule in differing and getattr(rules, rule) == value]
    return [". ".join([f"{name} was trained under other rules: {', '.join(differing)}", *gaps])] if differing else []
