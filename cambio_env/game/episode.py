"""A round or a match with rewards: what the single-game environments step."""

import difflib
import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cambio_env.engine.rewards import NO_ACTION
from cambio_env.engine.setup import COMPACT, Setup, check_seed
from cambio_env.engine.state import NOBODY, Array, copy_states
from cambio_env.errors import CambioError, WrongType, brief, unknown
from cambio_env.game.game import game_of, trajectory_of
from cambio_env.game.kernels import ready_next_episode, step_one, step_seats
from cambio_env.game.trajectory import Trajectory

DEAL_OPTIONS = ("deck", "first_player")
_LONGEST_WAIT = 2048  # moves of the other seats, with no wrong snap. A lap of the largest table cannot have so many


def deal_options(options: Mapping[str, Any] | None) -> tuple[Any, Any]:
    """The `deck` and `first_player` of a reset's first round. API tests pass other keys, so only typos are refused."""
    if options is None:
        return None, None
    if not isinstance(options, Mapping):
        raise WrongType(f"options must be a dict, not {brief(options)}")
    for name in options:
        if name not in DEAL_OPTIONS and difflib.get_close_matches(str(name).lower(), DEAL_OPTIONS, cutoff=0.7):
            raise unknown("reset option", name, DEAL_OPTIONS)
    return options.get("deck"), options.get("first_player")


class Episode:
    """The rounds of one episode, as `Game`s. It steps with the engine's `step`, as each game of a `Batch` does."""

    def __init__(self, setup: Setup, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        self.setup = setup
        self._rewards = np.zeros(setup.num_players, np.float32)
        states = setup.blank_states(1, news=True)
        states["seed"] = check_seed(seed)
        self._begin(states, options)

    def _begin(self, states: Array, options: Mapping[str, Any] | None) -> None:
        self.trajectory = Trajectory.deal(self.setup, states, *deal_options(options))
        self.game = game_of(self.trajectory)
        self.done = False
        self._offers: Array | None = None  # the mover's in the compact game, once it has looked
        self._rewards.fill(0)
        self.is_paid = False  # whether there are rewards to take

    def restart(self, options: Mapping[str, Any] | None = None) -> None:
        """Begin the episode that follows from this one's seed."""
        states = copy_states(self.trajectory.states)
        ready_next_episode(states)
        self._begin(states, options)

    @property
    def current_player(self) -> int | None:
        return None if self.done else self.trajectory.player

    def act(self, action: Any) -> bool:
        """Play an action of the episode's `obs_type`, or a move by its name."""
        if self.setup.obs_type == COMPACT and not (self.done or isinstance(action, str)):
            offers = self.trajectory.compact(self.trajectory.player)[2] if self._offers is None else self._offers
            action = offers[self.setup.moves.number(action, len(offers))]
        return self.play(action)

    def play(self, move: str | int) -> bool:
        """Play one of the game's own moves. Returns whether it was illegal."""
        if self.done:
            raise CambioError("the episode is over: call reset()")
        action, trajectory = self.setup.moves.number(move), self.trajectory
        if self.setup.illegal == "raise" and not trajectory.state["legal"][action]:
            self.game.play(action)  # which raises, and says why
        self._offers = None
        played, self.done, player = step_one(trajectory.states, action, self._rewards)
        if played != NO_ACTION:
            trajectory.steps.append((trajectory.player, played, None))
            trajectory.player = player
        if self.done or player == NOBODY:
            self._end_round()
        return played != action

    def play_compiled(self, kernel: Callable[..., int], *arguments: Any) -> bool:
        """As for `Games`, with a log of seats and actions. False in a match, where the kernel would deal unseen."""
        if self.setup.episode == "match":
            return False
        seats, rewards, illegal, log = self._for_kernels
        seats[0] = self.trajectory.player
        if count := kernel(self.trajectory.states, seats, rewards, illegal, log, *arguments):
            self._catch_up(count, seats.item() == NOBODY, seats.item())
        return True

    def play_together(self, remembered: bool, chooses: Array, moves: Array) -> list[bool]:
        """One step of the simultaneous form. Returns whose move was illegal, by seat."""
        illegal, log = np.empty(len(moves), bool), self._for_kernels[-1]
        self._catch_up(*step_seats(self.trajectory.states, remembered, chooses, moves, self._rewards, illegal, log))
        return illegal.tolist()

    def _catch_up(self, count: int, done: bool, player: int) -> None:
        """With the moves that a kernel has logged."""
        self.trajectory.steps += zip(*self._for_kernels[-1][:, :count].tolist(), itertools.repeat(None))
        self.trajectory.player, self.done, self._offers = player, done, None
        if done or player == NOBODY:
            self._end_round()

    @functools.cached_property
    def _for_kernels(self) -> tuple[Array, ...]:
        return np.zeros(1, np.int64), self._rewards[None], np.zeros(1, bool), np.zeros((2, _LONGEST_WAIT), np.int64)

    def _end_round(self) -> None:
        self.is_paid = True
        if not self.done:
            self.game = self.game.next_round()
            self.trajectory = trajectory_of(self.game)

    def take_rewards(self) -> list[float]:
        """What each seat has been paid since the last call."""
        rewards = self._rewards.tolist()
        self._rewards.fill(0)
        self.is_paid = False
        return rewards

    def observe(self, seat: int) -> dict[str, Array]:
        """Once the episode is over, no seat has a legal move."""
        if self.setup.obs_type == COMPACT:
            observation, mask, offers = self.trajectory.compact(seat)
            observed = {"observation": observation, "action_mask": mask}
            self._offers = offers if seat == self.trajectory.player else self._offers
        else:
            observed = self.game.observe(seat, self.setup.obs_type)
        if self.done:
            observed["action_mask"][:] = 0
        return observed

    def __setstate__(self, stored: dict[str, Any]) -> None:
        """joblib and Ray hand a worker read-only arrays, and compiled code writes to the rewards."""
        vars(self).update(stored, _rewards=np.array(stored["_rewards"]))
        vars(self).pop("_for_kernels", None)
