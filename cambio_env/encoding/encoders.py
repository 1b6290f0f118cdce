"""The encoders, and the `Decision` that each gives. All that differs between the observations is an attribute here."""

import functools
from typing import Any, NamedTuple

import numpy as np

from cambio_env.encoding.kernels import COMPACT_TAG, GLIMPSE_TAG, SUMMARY_TAG, encode_many, encode_one
from cambio_env.encoding.layout import LAYOUTS, count_actions, mask_within, reach_field
from cambio_env.engine.moves import Verb
from cambio_env.engine.setup import COMPACT, GLIMPSE, RECALL, SUMMARY, Setup
from cambio_env.engine.state import Array

_NO_LUCK = np.empty(0)


class Decision(NamedTuple):
    """What some seats must choose from, with a row for each."""

    observations: Any
    masks: Array
    moves: Array  # for each action, the game's own number for its move. It may be shared, so never write to it
    luck: Array = _NO_LUCK  # from 0 up to 1. A player that samples its action does so with this number alone
    places: tuple[Array, ...] = ()  # each row's game and seat, at a table

    def moves_of(self, actions: Array) -> Array:
        """The game's own move for each row's action, as int64."""
        return self.moves[np.arange(len(actions)), actions].astype(np.int64)

    def seeds(self) -> list[int]:
        """Each row's luck as a seed, for a player that needs more than one number."""
        return [int(luck * 2**53) for luck in self.luck.tolist()]

    def part(self, rows: Any) -> "Decision":
        """Some of the rows."""
        luck = self.luck[rows] if len(self.luck) else self.luck
        places = tuple(each[rows] for each in self.places)
        return Decision(self.observations[rows], self.masks[rows], self.moves[rows], luck, places)


class Encoder:
    """How the seats at one size of table see their games, and number their moves. This base class is the summary's."""

    obs_type = SUMMARY
    title = "the summary"
    tags = np.zeros(1, SUMMARY_TAG)
    needs_news = False  # whether it tells what has happened since the seat's last decision
    needs_mask = True  # if not, every action is playable: those beyond the mask count round again
    has_slot_actions = True  # whether each action always stands for the same move, as the per-card network needs
    snap_mask: str | None = None  # the one that its seats have, whatever the table's
    pass_action = Verb.PASS.value  # the one action of a seat that waits

    def __init__(self, num_players: int, reach: int) -> None:
        """`reach` is how many cards of each hand the observation lists."""
        self.num_players = num_players
        self.reach = reach
        self.layout = LAYOUTS[self.obs_type]
        self.size = self.layout.size(num_players, reach)
        self.num_actions = count_actions(self.obs_type, num_players, reach)
        self._fixed_moves = _fixed_moves(self.num_actions, 1)[0]

    def one(self, states: Array, seat: int) -> tuple[Array, Array, Array]:
        """A seat's observation, mask and moves in the first game."""
        observation = np.empty(self.size, np.float32)
        mask = np.empty(self.num_actions, np.int8)
        moves = self._fixed_moves if self.has_slot_actions else np.empty(self.num_actions, np.uint8)
        encode_one(self.tags, states, seat, observation, mask, moves)
        return observation, mask, moves

    def many(self, states: Array, rows: Array, seats: Array, observations: Array | None = None) -> Decision:
        """The decision of a seat in each of these games. `observations` is room to write those in."""
        decision = self.blank(len(rows), observations)
        encode_many(self.tags, states, rows, seats, decision.observations, decision.masks, decision.moves)
        return decision

    def blank(self, count: int, observations: Array | None = None) -> Decision:
        """Room for so many rows."""
        if observations is None:
            observations = np.empty((count, self.size), np.float32)
        shape = count, self.num_actions
        if self.has_slot_actions:
            moves = _fixed_moves(self.num_actions, 1 << count.bit_length())[:count]
        else:
            moves = np.empty(shape, np.uint8)
        return Decision(observations, np.empty(shape, np.int8), moves)

    def __reduce__(self) -> tuple[Any, ...]:
        return _encoder, (self.obs_type, self.num_players, self.reach)

    def only_pass(self) -> Array:
        """The mask of a seat that waits, or whose episode is over. An empty one would break a masked softmax."""
        mask = np.zeros(self.num_actions, np.int8)
        mask[self.pass_action] = 1
        return mask

    @staticmethod
    def mask_in(observation: Array) -> Array | None:
        """The mask that an observation holds within itself, if it does."""
        return None

    @staticmethod
    def distinct(actions: Array, masks: Array) -> Array:
        """For each row's action, the one in the mask that stands for the same move."""
        return actions

    @staticmethod
    def folded(probabilities: Array, masks: Array) -> Array:
        """The probabilities, with each action's added to that of its `distinct` one."""
        return probabilities


@functools.lru_cache(maxsize=32)
def _fixed_moves(num_actions: int, count: int) -> Array:
    """So many rows in which each action is the move with its own number."""
    return np.tile(np.arange(num_actions, dtype=np.uint8), (count, 1))


class _GlimpseEncoder(Encoder):
    obs_type = GLIMPSE
    title = "the glimpse"
    tags = np.zeros(1, GLIMPSE_TAG)
    needs_news = True


class _RecallEncoder(_GlimpseEncoder):
    obs_type = RECALL
    title = "the recall"
    tags = np.ones(1, GLIMPSE_TAG)


class _CompactEncoder(Encoder):
    obs_type = COMPACT
    title = "the compact game"
    tags = np.zeros(1, COMPACT_TAG)
    needs_mask = False
    has_slot_actions = False
    snap_mask = "remembered"
    pass_action = 0

    @staticmethod
    def mask_in(observation: Array) -> Array:
        return mask_within(observation)

    @staticmethod
    def distinct(actions: Array, masks: Array) -> Array:
        in_range = (actions >= 0) & (actions < masks.shape[1])  # any other stays out of range
        return np.where(in_range, actions % np.count_nonzero(masks, axis=1), actions)

    @staticmethod
    def folded(probabilities: Array, masks: Array) -> Array:
        rows = np.arange(len(masks))[:, None]
        distinct = np.arange(masks.shape[1]) % np.count_nonzero(masks, axis=1, keepdims=True)
        sums = np.zeros_like(probabilities)
        np.add.at(sums, (rows, distinct), probabilities)
        return sums


ENCODERS: dict[str, type[Encoder]] = {
    kind.obs_type: kind for kind in (Encoder, _GlimpseEncoder, _RecallEncoder, _CompactEncoder)
}


def encoder_for(setup: Setup, obs_type: str | None = None) -> Encoder:
    """The encoder of this observation at a table, or else of the table's own."""
    obs_type = obs_type or setup.obs_type
    return _encoder(obs_type, setup.num_players, getattr(setup.rules, reach_field(obs_type)))


@functools.cache
def _encoder(obs_type: str, num_players: int, reach: int) -> Encoder:
    return ENCODERS[obs_type](num_players, reach)


def for_seats(setup: Setup, seats: range) -> Setup:
    """The table at which these seats read its observation. Raises if an option would do nothing to them."""
    if setup.obs_type == GLIMPSE:
        setup.check_none_forget(seats)
    own = ENCODERS[setup.obs_type].snap_mask
    if own is None:
        return setup
    return setup.with_snap_masks([own if seat in seats else each for seat, each in enumerate(setup.snap_masks)])


def for_every_seat(setup: Setup) -> Setup:
    return for_seats(setup, range(setup.num_players))
