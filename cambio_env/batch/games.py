"""Many games, any of which can be moved or observed: the base of `Batch`, the vector envs and evaluation."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from cambio_env.batch.arrays import own_arrays
from cambio_env.batch.kernels import (
    ALL_FINE,
    compact_games,
    deal_games,
    find_guessers,
    first_refused,
    glimpse_games,
    observe_games,
    ready_games,
    ready_next_episodes,
    spread_seed,
    step_games,
)
from cambio_env.encoding.layout import observation_size
from cambio_env.engine.setup import COMPACT, RECALL, SUMMARY, Setup, check_seed
from cambio_env.engine.state import NOBODY, STATE, STATE_WITH_NEWS, TALLY, Array, states_from, with_news
from cambio_env.errors import CambioError, IllegalMove, WrongType, brief, check_int, is_list

MAX_GAMES = 1_000_000
WITHOUT_NEWS = {SUMMARY, COMPACT}  # the observations that any game can give
_NO_LOG = np.empty((2, 0), np.int64)


class Games:
    """Games that wait, once their episode is over, until they are restarted.

    Internal: `rows` must be an int64 array of distinct games, and is not checked. Actions are.
    """

    def __init__(self, setup: Setup, count: int, seed: int | Sequence[int] | Array | None = None) -> None:
        count = check_int("num_envs", count, 1, MAX_GAMES)
        self.setup = setup
        self.states = setup.blank_states(count, news=setup.obs_type not in WITHOUT_NEWS)
        self.rows = np.arange(count, dtype=np.int64)
        self.seats = np.zeros(count, np.int64)  # who decides next; NOBODY once the episode is over
        self.rewards = np.zeros((count, setup.num_players), np.float32)  # adds up until the caller clears it
        self.illegal = np.zeros(count, bool)  # whether each game's last action was
        self.start(seed)

    def start(self, seed: int | Sequence[int] | Array | None) -> None:
        """Deal every game anew, from one seed for all or from one each."""
        ready_games(self.states, self._seeds(seed))
        self._deal(self.rows)
        self.rewards[:] = 0
        self.illegal[:] = False

    def start_some(self, seed: int | Sequence[int] | Array | None, rows: Array) -> None:
        """Deal these games as `start` would."""
        seeds = self._seeds(seed)
        for row in rows.tolist():
            ready_games(self.states[row : row + 1], seeds[row : row + 1])
        self._deal(rows)

    def _deal(self, rows: Array) -> None:
        deal_games(self.states, rows, self.seats)

    def _seeds(self, seed: int | Sequence[int] | Array | None) -> Array:
        seeds = np.empty(len(self.states), np.uint64)
        if not is_list(seed):
            spread_seed(np.uint64(check_seed(seed)), seeds)
        elif len(seed) != len(seeds):
            raise CambioError(f"expected one seed or {len(seeds)}, not {len(seed)}")
        else:
            checked = isinstance(seed, np.ndarray) and seed.dtype == np.uint64 and seed.ndim == 1
            seeds[:] = seed if checked else list(map(check_seed, seed))
        return seeds

    def prepare_for(self, obs_types: Iterable[str]) -> None:
        """Be able to give these observations too, from each game's next deal on."""
        if self.states.dtype != STATE_WITH_NEWS and set(obs_types) - WITHOUT_NEWS:
            self.states = with_news(self.states)

    def restart(self, rows: Array) -> None:
        """Begin the next episode of these games."""
        ready_next_episodes(self.states, rows)
        self._deal(rows)

    def observe(self, rows: Array, seats: Array | None = None, obs_type: str | None = None) -> tuple[Array, Array]:
        """New arrays of observations and masks: of the given seats, or else of the seats to move."""
        seats = self.seats[rows] if seats is None else seats
        return observe_states(self.setup, self.states, rows, seats, obs_type or self.setup.obs_type)

    def offers(self, rows: Array) -> Array:
        return offers_in(self.setup, self.states, rows)

    def offered(self, row: int) -> Sequence[str]:
        """The move that each of the mover's actions stands for."""
        names = self.setup.moves.names
        if self.setup.obs_type != COMPACT:
            return names
        if self.seats[row] == NOBODY:
            return ["pass"] * self.setup.num_actions
        return [names[offer] for offer in self.offers(self.rows[[row]])[0]]

    def play_compiled(self, kernel: Callable[..., int], *arguments: Any) -> bool:
        """Let a kernel play on. It is given the games' arrays, and no room for a log of its moves."""
        kernel(self.states, self.seats, self.rewards, self.illegal, _NO_LOG, *arguments)
        return True

    def step(self, rows: Array, actions: Any) -> None:
        step_games(self.states, rows, self.check_actions(rows, actions), self.seats, self.rewards, self.illegal)

    def check_actions(self, rows: Array, actions: Any) -> Array:
        """The actions as the kernels take them. Raises before any game has moved."""
        checked = as_actions(actions, len(rows))
        refused = first_refused(self.states, rows, checked, len(self.setup.moves))
        if refused != ALL_FINE:
            action, moves = int(checked[refused]), self.setup.moves
            what = repr(moves.names[action]) + " is not legal" if 0 <= action < len(moves) else "out of range"
            raise IllegalMove(f"action {action} in game {rows[refused]}: {what} (actions are 0 to {len(moves) - 1})")
        return checked

    def take_tally(self) -> dict[str, Array]:
        """The counters since the last call, each by game and seat."""
        tally = self.states["tally"]
        counts = {name: tally[name][:, : self.setup.num_players].copy() for name in TALLY.names or ()}
        tally[...] = 0
        return counts

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"states": (self.states.tobytes(), self.states.dtype == STATE_WITH_NEWS)}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(stored)
        own_arrays(self)
        data, has_news = stored["states"]
        self.states = states_from(data, STATE_WITH_NEWS if has_news else STATE)


def observe_states(setup: Setup, states: Array, rows: Array, seats: Array, obs_type: str) -> tuple[Array, Array]:
    observations, masks = _room(setup.with_obs_type(obs_type), len(rows))
    encode(states, rows, seats, obs_type, observations, masks)
    return observations, masks


def _room(setup: Setup, count: int) -> tuple[Array, Array]:
    return np.empty((count, observation_size(setup)), np.float32), np.empty((count, setup.num_actions), np.int8)


def offers_in(setup: Setup, states: Array, rows: Array) -> Array:
    """By game, the game's own number for each of the mover's actions in the compact game."""
    observations, masks = _room(setup.with_obs_type(COMPACT), len(rows))
    offers = np.empty(masks.shape, np.int64)
    compact_games(states, rows, states["player"][rows], observations, masks, offers)
    return offers


def in_range(actions: Any, rows: Array, num_actions: int) -> Array:
    checked = as_actions(actions, len(rows))
    if (outside := checked.view(np.uint64) >= num_actions).any():  # which a negative number is too, as unsigned
        at = outside.argmax()
        raise IllegalMove(f"action {checked[at]} in game {rows[at]}: out of range (actions are 0 to {num_actions - 1})")
    return checked


def guessers(states: Array, rows: Array) -> Array:
    """Whether each mover is asked to snap and knows of no match: a window that the compact game passes unasked."""
    found = np.empty(len(rows), bool)
    find_guessers(states, rows, found)
    return found


def encode(states: Array, rows: Array, seats: Array, obs_type: str, observations: Array, masks: Array) -> None:
    if obs_type == SUMMARY:
        observe_games(states, rows, seats, observations, masks)
    elif obs_type == COMPACT:
        compact_games(states, rows, seats, observations, masks, np.empty(masks.shape, np.int64))
    else:
        assert states.itemsize == STATE_WITH_NEWS.itemsize, "call prepare_for before the deal"
        glimpse_games(states, rows, seats, obs_type == RECALL, observations, masks)


def as_actions(actions: Any, count: int) -> Array:
    """`count` whole numbers as an int64 array."""
    try:
        array = _as_array(actions)
    except (ValueError, TypeError, RuntimeError):
        raise WrongType(f"actions must be an array of {count} whole numbers, not {brief(actions)}") from None
    if array.shape != (count,):
        raise CambioError(f"actions must have shape ({count},), not {array.shape}")
    if count and array.dtype.kind not in "iu":
        raise WrongType(f"actions must be whole numbers, not of type {array.dtype}")
    return array.astype(np.int64)  # always a copy: one array type for the kernels, and no change after the check


def _as_array(values: Any) -> Array:
    try:
        return np.asarray(values)
    except (TypeError, RuntimeError):  # NumPy cannot read a tensor that is on a GPU, or has a gradient
        if not hasattr(values, "tolist"):
            raise
        return np.asarray(values.tolist())
