"""What a policy was made for."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, Field

from cambio_env.encoding.layout import reach_field
from cambio_env.engine.rules import MAX_PLAYERS, MIN_PLAYERS, Rules, resolve_rules
from cambio_env.engine.setup import SUMMARY, Setup
from cambio_env.errors import is_list
from cambio_env.settings import Settings

Forget: TypeAlias = float | Sequence[float]

TEXT = "text"  # the `obs_type` of a policy that is given whole games, to put into words
MAX_STATE_SIZE = 2**16
SB3_NOTE, SB3_STATISTICS = "cambio_options", "cambio_statistics"  # on a model's observation space, and on its policy


def _own_then_others(forget: Any) -> Any:
    """Rates of forgetting in one form for any table size, so that equal rates compare equal."""
    rates = list(forget) if is_list(forget) else [forget] * 2
    return rates[:2] if rates[2:] == rates[1:-1] else rates


class Spec(Settings):
    """A policy's table, what it reads and how it plays. Where one of the first four fields is None, it fits any."""

    rules: Annotated[Rules, BeforeValidator(resolve_rules)] | None = None
    num_players: Annotated[int, Field(ge=MIN_PLAYERS, le=MAX_PLAYERS)] | None = None
    episode: Literal["round", "match"] | None = None
    forget: Annotated[list[float], Field(min_length=2), BeforeValidator(_own_then_others)] | None = None
    obs_type: str = SUMMARY
    snap_mask: Literal["all", "remembered"] = "all"
    deterministic: bool = False  # it plays its likeliest move, rather than draw one
    reads_mask: bool = True  # if not, it picks among all the actions, as it may where each is playable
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
