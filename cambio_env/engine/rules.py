"""House rules: their fields, limits and presets."""

import functools
import itertools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn, Self, TypeAlias, get_args

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from cambio_env.engine.cards import KINDS, MAX_COPIES
from cambio_env.errors import CambioError, WrongType, brief, check_choice, unknown
from cambio_env.files import PathLike, shipped
from cambio_env.settings import Settings

MIN_PLAYERS, MAX_PLAYERS = 2, 6
MAX_HAND = 8
MAX_FORFEIT = 2
MAX_TURNS = 200
MAX_ROUNDS = 1000
MAX_POINTS = 1_000_000
MIN_VALUE, MAX_VALUE = -25, 50

Power = Literal["none", "peek", "spy", "blind", "king"]
Points = Annotated[int, Field(ge=-MAX_POINTS, le=MAX_POINTS)]

_BY_KIND: dict[str, dict[str, Any]] = {
    "values": dict(zip(KINDS, [*range(1, 11), 10, 10, -1, 10, 0], strict=True)),
    "powers": dict.fromkeys(KINDS, "none")
    | {"7": "peek", "8": "peek", "9": "spy", "10": "spy", "J": "blind", "Q": "blind", "black_king": "king"},
    "counts": dict.fromkeys(KINDS, 4) | {"red_king": 2, "black_king": 2, "joker": 2},
}

PRESETS: dict[str, dict[str, Any]] = {
    "standard": {},
    "stick": {
        "take_discard": False,
        "blind_switch": "own_other",
        "king_switch": "own_other",
        "snap": "own",
        "snap_sheds": True,
        "after_call": "stops",
        "call_won_points": 0,
        "call_lost_points": 0,
        "tie_break": "cards",
        "score_limit": None,
        "max_rounds": 5,
    },
    "cabo": {
        "blind_switch": "own_other",
        "snap": "off",
        "after_call": "stops",
        "call_won_points": 0,
        "call_lost_points": 5,
        "values": {"J": 11, "Q": 12, "black_king": 13},
        "powers": {"black_king": "none"},
        "counts": {"red_king": 0},
        "exchange": "matching",
        "scoring": "lowest_zero",
        "kamikaze_points": 50,
        "reset_at_limit": True,
        "next_lead": "winner",
    },
    # Small enough to solve exactly.
    "tiny": {
        "take_discard": False,
        "snap": "off",
        "max_turns": 2,
        "hand_size": 2,
        "opening_peek": 1,
        "max_hand": 2,
        "counts": dict.fromkeys(KINDS, 0) | {"A": 2, "4": 2, "7": 2},
    },
}


class _Table(dict[str, Any]):
    """A dict that cannot be changed, because games share their rules."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise WrongType("rules cannot be edited in place: make new ones with rules.replace(...)")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return _Table, (dict(self),)


class Rules(Settings):
    """One house's rules. The defaults are the `standard` preset.

    The deck needs `num_players * max_hand + 2` cards. Points are from -1,000,000 to 1,000,000.

    Args:
        take_discard: A turn may start with `take`.
        blind_switch: Which cards a blind swap exchanges: `any` two, or `own_other`.
        king_switch: Which cards the King's power sees and exchanges, likewise.
        power_on_swap_out: You may use the power of a card that you throw with `swap`, even after `take`.
        snap: Whose cards you may snap: `any`, `own`, or `off` for no snapping.
        snap_sheds: Snapping your own card lets you shed another.
        window_closes: What ends a snap window early: `first_snap`, `first_match` or `never`.
        forfeit_cards: Penalty cards for a wrong snap, 1 or 2. With snapping, they and `hand_size` must fit in
            `max_hand`.
        after_call: The caller's part in the last turns: `plays_on`, `stops` snapping, or is `locked` from others' moves
            too.
        call_won_points: Added to a caller who is strictly lowest.
        call_lost_points: Added to any other caller.
        tie_break: A tied round is `shared`, or settled by comparing `cards`.
        score_limit: The total that ends a match, or None.
        max_rounds: The most rounds in a match, up to 1,000.
        max_turns: Turns for each player before a round with no caller is scored, up to 200.
        hand_size: Cards dealt to each player.
        opening_peek: How many of them, from the last, the player sees.
        max_hand: Slots in a hand, up to 8.
        values: The points for each kind of card, from -25 to 50. A kind that is left out keeps its default.
        powers: The power of each kind, likewise: `none`, `peek`, `spy`, `blind` or `king`.
        counts: How many of each kind the deck has, likewise, up to 8. They take the suits S, H, D and C in a cycle.
        earliest_call: Turns for each player before anybody may call.
        call_when: `before_turn`, in place of a turn, or `after_turn`.
        exchange: The held card replaces `one` card, or any number of `matching` ones.
        scoring: Every hand scores its sum (`totals`), or the lowest scores nothing (`lowest_zero`).
        kamikaze_points: What the others score against two Queens and two Kings, or None.
        reset_at_limit: A total of exactly `score_limit` is halved.
        next_lead: Who plays first in a match's next round: the next seat `clockwise`, or the `winner`.
    """

    take_discard: bool = True
    blind_switch: Literal["any", "own_other"] = "any"
    king_switch: Literal["any", "own_other"] = "any"
    power_on_swap_out: bool = False
    snap: Literal["any", "own", "off"] = "any"
    snap_sheds: bool = False
    window_closes: Literal["first_snap", "first_match", "never"] = "first_snap"
    forfeit_cards: int = Field(default=1, ge=1, le=MAX_FORFEIT)
    after_call: Literal["plays_on", "stops", "locked"] = "plays_on"
    call_won_points: Points = -10
    call_lost_points: Points = 10
    tie_break: Literal["shared", "cards"] = "shared"
    score_limit: int | None = Field(default=100, ge=1, le=MAX_POINTS)
    max_rounds: int = Field(default=100, ge=1, le=MAX_ROUNDS)
    max_turns: int = Field(default=40, ge=1, le=MAX_TURNS)
    hand_size: int = Field(default=4, ge=1, le=MAX_HAND)
    opening_peek: int = Field(default=2, ge=0, le=MAX_HAND)
    max_hand: int = Field(default=8, ge=1, le=MAX_HAND)
    values: dict[str, Annotated[int, Field(ge=MIN_VALUE, le=MAX_VALUE)]] = Field(default={})
    powers: dict[str, Power] = Field(default={})
    counts: dict[str, Annotated[int, Field(ge=0, le=MAX_COPIES)]] = Field(default={})
    # The oldest stored data lacks all from here on: see `LATER_DEFAULTS`.
    earliest_call: int = Field(default=0, ge=0, le=MAX_TURNS)
    call_when: Literal["before_turn", "after_turn"] = "before_turn"
    exchange: Literal["one", "matching"] = "one"
    scoring: Literal["totals", "lowest_zero"] = "totals"
    kamikaze_points: Points | None = None
    reset_at_limit: bool = False
    next_lead: Literal["clockwise", "winner"] = "clockwise"

    @classmethod
    def preset(cls, name: str, /, **changes: Any) -> Self:
        """`standard`, `stick`, `cabo` or `tiny`, with any fields changed."""
        return cls(**PRESETS[check_choice("preset", name, PRESETS)] | changes)

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        changes = dict(fields)
        return cls.preset(changes.pop("preset", "standard"), **changes)

    @field_validator("values", "powers", "counts", mode="before")
    @classmethod
    def _merge_with_defaults(cls, given: Any, info: ValidationInfo) -> dict[str, Any]:
        merged = _BY_KIND[str(info.field_name)] | _by_kind(given)
        if info.field_name == "powers":
            return {kind: check_choice("power", power, get_args(Power)) for kind, power in merged.items()}
        return merged

    @field_validator("values", "powers", "counts")
    @classmethod
    def _freeze(cls, table: dict[str, Any]) -> dict[str, Any]:
        return _Table(table)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.hand_size > self.max_hand:
            raise CambioError(f"hand_size ({self.hand_size}) is above max_hand ({self.max_hand})")
        if self.opening_peek > self.hand_size:
            raise CambioError(f"opening_peek ({self.opening_peek}) is above hand_size ({self.hand_size})")
        if self.snap != "off" and self.hand_size + self.forfeit_cards > self.max_hand:
            raise CambioError(
                f"max_hand ({self.max_hand}) leaves no room for forfeit_cards ({self.forfeit_cards}) "
                f"beside hand_size ({self.hand_size}): raise it, or set snap to off"
            )
        if self.earliest_call > self.max_turns:
            raise CambioError(f"earliest_call ({self.earliest_call}) is above max_turns ({self.max_turns})")
        if self.reset_at_limit and self.score_limit is None:
            raise CambioError("reset_at_limit needs a score_limit: set one, or set reset_at_limit to false")
        self.check_deck(MIN_PLAYERS)
        return self

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """Saved SB3 models hold pickled rules, which may be older than some fields."""
        fields = state["__dict__"]
        super().__setstate__(state | {"__dict__": fields | LATER_DEFAULTS | fields})

    @property
    def num_cards(self) -> int:
        return sum(self.counts.values())

    def cards_needed(self, num_players: int) -> int:
        """For a deck that cannot run dry: every hand full, one card held and one on the pile."""
        return num_players * self.max_hand + 2

    def check_deck(self, num_players: int) -> None:
        needed = self.cards_needed(num_players)
        if self.num_cards < needed:
            raise CambioError(
                f"counts give a deck of {self.num_cards} cards, which could run dry: "
                f"{num_players} players with max_hand {self.max_hand} need {needed}"
            )

    def __hash__(self) -> int:
        """Of a few fields, because every new game looks its rules up. Equality tells the rest apart."""
        return hash((self.snap, self.max_hand, self.hand_size, self.max_turns, self.call_lost_points))


RulesLike: TypeAlias = Rules | dict[str, Any] | PathLike
_preset = functools.cache(Rules.preset)

LATER_DEFAULTS = {
    name: field.default
    for name, field in itertools.dropwhile(lambda named: named[0] != "earliest_call", Rules.model_fields.items())
}


def differences(rules: Rules, other: Rules) -> list[str]:
    return [name for name, value in rules if value != getattr(other, name)]


def rules_name(rules: Rules) -> str:
    """Their own name, or else the nearest preset's and the fields that differ."""
    changes = {name: differences(resolve_rules(name), rules) for name in [*PRESETS, *shipped_rule_files()]}
    nearest = min((name for name in changes if name in PRESETS or not changes[name]), key=lambda n: len(changes[n]))
    return f"{nearest} rules" + (f" with other {', '.join(changes[nearest])}" if changes[nearest] else "")


def _by_kind(given: object) -> dict[str, Any]:
    """A table keyed by kinds as `KINDS` spells them."""
    if not isinstance(given, Mapping):
        raise WrongType(f"values, powers and counts are tables keyed by kind of card, not {brief(given)}")
    spelling = {kind.lower(): kind for kind in KINDS}
    table = {}
    for key, value in given.items():
        kind = spelling.get(str(key).strip().lower())
        if kind is None:
            raise unknown("kind of card", key, KINDS)
        if kind in table:
            raise CambioError(f"kind {kind} is given twice")
        table[kind] = value.item() if isinstance(value, np.generic) else value
    return table


def shipped_rule_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted((shipped("configs") / "rules").glob("*.toml"))}


def resolve_rules(rules: RulesLike) -> Rules:
    """The rules meant by a `Rules`, a dict of its fields, a preset's or rule file's name, or a TOML file's path."""
    if isinstance(rules, Rules):
        return rules
    if isinstance(rules, dict) and all(isinstance(name, str) for name in rules):
        return Rules.from_fields(rules)
    if not isinstance(rules, str | os.PathLike):
        raise WrongType(f"rules must be a Rules, a preset name or a TOML file, not {brief(rules)}")
    name = str(rules).strip().lower()
    if name in PRESETS:
        return _preset(name)
    files = shipped_rule_files()
    if name in files:
        return Rules.from_file(files[name])
    if os.path.isfile(rules) or name.endswith(".toml") or os.path.dirname(name):
        return Rules.from_file(rules)
    raise unknown("preset", rules, [*PRESETS, *files])
