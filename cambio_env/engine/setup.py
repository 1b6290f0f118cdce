"""Everything that is fixed before the deal, checked once and written into a blank game."""

import functools
import math
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cambio_env.engine.cards import full_deck
from cambio_env.engine.moves import Moves, moves_for
from cambio_env.engine.rules import MAX_PLAYERS, MIN_PLAYERS, PRESETS, Rules, RulesLike, resolve_rules
from cambio_env.engine.state import NOBODY, STATE, Array, OnIllegal, Phase, State, states_from, with_news
from cambio_env.errors import CambioError, WrongType, brief, check_choice, check_int, is_list

MAX_SEED = 2**64 - 1
OBS_TYPES = SUMMARY, GLIMPSE, RECALL, COMPACT = "summary", "glimpse", "recall", "compact"
SNAP_MASKS = "all", "remembered"


class _Rates(tuple[float, ...]):
    """Rates of forgetting that are known to be floats."""


_PLAIN_TYPES = frozenset({str, int, float, _Rates})


@dataclass(frozen=True)
class Setup:
    """The rules, the table size and the environments' options. `Setup.of` validates them."""

    rules: Rules
    num_players: int
    episode: str
    reward: str
    snap_mask: str
    forget: tuple[float, ...]
    illegal: str
    moves: Moves = field(compare=False, repr=False)
    obs_type: str = SUMMARY
    remembered_seats: int = 0  # a set of seats whose snap mask is "remembered", where the table's is "all"
    rotation: int = 0  # each seed's deal, with every hand and the lead moved so many seats to the left

    @classmethod
    def of(
        cls,
        rules: RulesLike = "standard",
        num_players: int = 2,
        *,
        episode: str = "round",
        reward: str = "margin",
        snap_mask: str = "all",
        forget: float | Sequence[float] = 0.0,
        illegal: str = "terminate",
        obs_type: str = SUMMARY,
    ) -> "Setup":
        """The options of every environment.

        Args:
            rules: A preset's name, a TOML file, a `Rules` or a dict of its fields.
            num_players: 2 to 6.
            episode: `"round"` for one deal, or `"match"` for a series with running totals.
            reward: `"margin"` pays the others' mean score less your own, over 20, after each round. `"win"` pays the
                winners at the end.
            snap_mask: `"all"` allows wrong snaps. `"remembered"` asks a player, opponents too, to snap only cards that
                they know to match.
            forget: The chance, each turn, that a player forgets each card that they know: one for all, or one for each
                seat. It must be 0 for a seat that reads glimpses.
            illegal: What a masked action does. `"terminate"` ends the episode with the worst reward, `"random"` plays a
                legal move, and `"raise"` raises `IllegalMove`.
            obs_type: `"summary"` remembers seen cards for the agent, and so does `"compact"`, which needs no mask.
                `"glimpse"` shows each card once, and `"recall"` is its twin that remembers.
        """
        # Checking costs as much as several moves, so what cannot change is checked once. A file can change.
        rules = rules if type(rules) is str and rules in PRESETS else resolve_rules(rules)
        plain: tuple[Any, ...] = (num_players, episode, reward, snap_mask, illegal, obs_type, forget)
        if type(forget) is list and set(map(type, forget)) == {float}:  # as a record has it
            plain = (*plain[:-1], _Rates(forget))
        return (cls._check if _PLAIN_TYPES.issuperset(map(type, plain)) else cls._check.__wrapped__)(rules, *plain)

    @staticmethod
    @functools.lru_cache(maxsize=64, typed=True)
    def _check(
        rules: RulesLike,
        num_players: int,
        episode: str,
        reward: str,
        snap_mask: str,
        illegal: str,
        obs_type: str,
        forget: Any,
    ) -> "Setup":
        rules = resolve_rules(rules).replace()  # pydantic's `model_copy` makes rules without checking them
        num_players = check_int("num_players", num_players, MIN_PLAYERS, MAX_PLAYERS)
        rules.check_deck(num_players)
        return Setup(
            rules,
            num_players,
            check_choice("episode", episode, ("round", "match")),
            check_choice("reward", reward, ("margin", "win")),
            check_choice("snap_mask", snap_mask, SNAP_MASKS),
            _check_forget(forget, num_players),
            check_choice("illegal", illegal, ("terminate", "random", "raise")),
            moves_for(num_players, rules.max_hand),
            check_obs_type(obs_type, snap_mask),
        )

    def with_obs_type(self, obs_type: str) -> "Setup":
        """The same games, for a player who reads this observation."""
        return self if obs_type == self.obs_type else replace(self, obs_type=obs_type)

    def with_snap_masks(self, snap_masks: str | Sequence[str]) -> "Setup":
        """The same table with one snap mask for all, or one for each seat."""
        if not is_list(snap_masks):
            snap_masks = [snap_masks] * self.num_players  # type: ignore[list-item]
        if len(snap_masks) != self.num_players:
            raise CambioError(f"snap_mask has {len(snap_masks)} entries, but there are {self.num_players} seats")
        checked = [check_choice("snap_mask", each, SNAP_MASKS) for each in snap_masks]
        if len(set(checked)) == 1:
            return replace(self, snap_mask=checked[0], remembered_seats=0)
        seats = sum(1 << seat for seat, each in enumerate(checked) if each == "remembered")
        return replace(self, snap_mask="all", remembered_seats=seats)

    @property
    def remembered_snaps(self) -> int:
        """The set of seats that are asked to snap only cards that they know to match."""
        return (1 << self.num_players) - 1 if self.snap_mask == "remembered" else self.remembered_seats

    @property
    def snap_masks(self) -> list[str]:
        """Each seat's snap mask."""
        return [SNAP_MASKS[self.remembered_snaps >> seat & 1] for seat in range(self.num_players)]

    def check_none_forget(self, seats: Iterable[int], who: str = "an agent that reads glimpses") -> None:
        """For seats whose player is shown each card once."""
        if any(self.forget[seat] for seat in seats):
            raise CambioError(f"forget would do nothing to {who}, which must remember for itself: give its seat 0")

    def blank_states(self, count: int, *, news: bool = False) -> Array:
        """Games that are ready for a seed and a deal. Only those with `news` can give glimpses."""
        blank = self._blank_with_news if news else self.blank
        return states_from(blank.tobytes() * count, blank.dtype)

    @functools.cached_property
    def _blank_with_news(self) -> Array:
        return with_news(self.blank)

    @functools.cached_property
    def blank(self) -> Array:
        """One undealt game, shared by all who need the rules in compiled code. Never write to it."""
        return _blank_state(self)

    def __getstate__(self) -> dict[str, Any]:
        """Without the blank games, which are made again."""
        return {name: value for name, value in vars(self).items() if not isinstance(value, np.ndarray)}


def check_seed(seed: object) -> int:
    """A seed for a deal. None draws one from the system."""
    return secrets.randbits(63) if seed is None else check_int("seed", seed, 0, MAX_SEED)


def check_obs_type(obs_type: object, snap_mask: str) -> str:
    obs_type = check_choice("obs_type", obs_type, OBS_TYPES)
    if obs_type == GLIMPSE and snap_mask.strip().lower() == "remembered":
        raise CambioError('snap_mask="remembered" would do the remembering that obs_type="glimpse" leaves to the agent')
    return obs_type


def _check_forget(forget: object, num_players: int) -> tuple[float, ...]:
    rates: list[Any] = list(forget) if is_list(forget) else [forget] * num_players
    if len(rates) != num_players:
        raise CambioError(f"forget has {len(rates)} numbers, but there are {num_players} seats")
    for rate in rates:
        if isinstance(rate, bool) or not isinstance(rate, float | int | np.floating | np.integer):
            raise WrongType(f"forget must be a number, or one per seat, not {brief(forget)}")
        if not 0 <= rate <= 1:
            raise CambioError(f"forget must be from 0 to 1, not {brief(rate)}")
    return tuple(map(float, rates))


def _blank_state(setup: Setup) -> Array:
    states = np.zeros(1, STATE)
    state = states[0]
    _write_rules(state.rules, setup.rules, setup.num_players)
    state.options.is_match = setup.episode == "match"
    state.options.pay_wins = setup.reward == "win"
    state.options.remembered_snaps = setup.remembered_snaps
    state.options.forgetful = any(setup.forget)
    state.options.forget[: setup.num_players] = setup.forget
    state.options.on_illegal = OnIllegal[setup.illegal.upper()]
    state.options.rotation = setup.rotation
    state.options.worst_margin = _worst_margin(setup.rules, setup.num_players)
    state.first_player = NOBODY
    return states


def _write_rules(record: State, rules: Rules, num_players: int) -> None:
    for name in Rules.model_fields.keys() & set(record.dtype.names) - {"values", "powers", "counts"}:
        record[name] = getattr(rules, name) or 0
    record.num_players = num_players
    record.num_cards = rules.num_cards
    record.blind_any = rules.blind_switch == "any"
    record.king_any = rules.king_switch == "any"
    record.snap_own = rules.snap != "off"
    record.snap_others = rules.snap == "any"
    record.wrong_snap_closes = rules.window_closes == "first_snap"
    record.right_snap_closes = rules.window_closes != "never"
    record.caller_snaps = rules.after_call == "plays_on"
    record.caller_locked = rules.after_call == "locked"
    record.cards_break_ties = rules.tie_break == "cards"
    record.turns_before_calls = rules.earliest_call * num_players
    record.calls_after_turn = rules.call_when == "after_turn"
    record.exchanges_matching = rules.exchange == "matching"
    record.lowest_scores_zero = rules.scoring == "lowest_zero"
    record.has_kamikaze = rules.kamikaze_points is not None
    record.winner_leads = rules.next_lead == "winner"
    record.values[:] = list(rules.values.values())
    record.powers[:] = [Phase.SNAP if power == "none" else Phase[power.upper()] for power in rules.powers.values()]
    record.counts[:] = list(rules.counts.values())
    record.full_deck[: rules.num_cards] = full_deck(rules.counts)


def _worst_margin(rules: Rules, num_players: int) -> float:
    """A floor under one round's margin: the worst hands and call, or a kamikaze, as the others' totals all fall."""
    others = num_players - 1
    values = sorted(value for kind, value in rules.values.items() for _ in range(rules.counts[kind]))
    own = sum(value for value in values[-rules.max_hand :] if value > 0)
    theirs = sum(value for value in values[: rules.max_hand * others] if value < 0) / others
    call_points = (0, rules.call_won_points, rules.call_lost_points)
    by_hands = theirs - own - max(max(call_points), -min(call_points) / others)
    fall = math.ceil((rules.score_limit or 0) / 2) if rules.reset_at_limit else 0
    return min(by_hands, -abs(rules.kamikaze_points or 0)) - fall
