"""Many games with the learner in one seat of each: the core of the Gymnasium and SB3 vector envs."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cambio_env.agents.llm.logged_games import LoggedGames
from cambio_env.batch.arrays import own_arrays
from cambio_env.batch.games import as_actions, in_range
from cambio_env.engine.setup import COMPACT, Setup
from cambio_env.engine.state import NOBODY, Array
from cambio_env.envs.illegal import IllegalWatch
from cambio_env.envs.opponents import LEARNER, Opponents, OpponentsLike
from cambio_env.envs.spaces import final_mask
from cambio_env.errors import CambioError
from cambio_env.game.episode import deal_options
from cambio_env.game.trajectory import Trajectory

Seeds = int | Sequence[Any] | None


class Outcome(NamedTuple):
    """What one step came to, by game. All the arrays are new."""

    observations: Array
    rewards: Array
    dones: Array  # terminated or truncated
    terminated: Array
    truncated: Array
    illegal: Array
    final_observations: Array  # of the games that ended and restarted in this step, in order
    final_masks: Array  # likewise


class LearnerGames:
    """Between calls, every game waits for the learner or is over."""

    def __init__(self, setup: Setup, num_envs: int, opponents: OpponentsLike, max_steps: int | None = None) -> None:
        self.games = LoggedGames(setup, num_envs)
        self.opponents = Opponents(setup, opponents, len(self.games.rows))
        self._prepare_games()
        self._watch = IllegalWatch(setup.illegal)
        self._max_steps, self._steps = max_steps, np.zeros(len(self.games.rows), np.int64)
        self._final_mask = final_mask(setup)
        self._seeded = False
        self._not_ready: str | None = "no episode has begun"

    def set_opponents(self, opponents: OpponentsLike) -> None:
        self.opponents.replace(opponents)
        self._prepare_games()

    def _prepare_games(self) -> None:
        self.games.prepare_for(policy.obs_type for policy in self.opponents.seating.policies)

    def reset(self, seed: Seeds, options: Sequence[Mapping[str, Any] | None], rows: Array | None = None) -> Array:
        """Begin a new episode in `rows`, or else in all the games. `options` has an entry per game."""
        rows = self.games.rows if rows is None else rows
        if len(rows) < len(self.games.rows):
            self.check_ready()
        deals = [deal_options(entry) for entry in options]
        self._not_ready = "the last reset failed"
        self._deal(seed, rows)
        for row in rows.tolist():
            self._stack(row, *deals[row])
        self._begin(rows)
        return self._observe_all()

    def _deal(self, seed: Seeds, rows: Array) -> None:
        """A game that is given no seed goes on to its next episode."""
        unseeded = np.full(len(rows), seed is None)
        if isinstance(seed, list | tuple):
            unseeded = np.isin(rows, [row for row, each in enumerate(seed) if each is None])
        if not self._seeded or np.count_nonzero(~unseeded) == len(self.games.rows):
            self.games.start(seed)
            self.opponents.reseed(self.games.states["seed"].tolist())
            self._seeded = True
            return
        if seed is not None:  # the opponents' luck is shared with games that go on, so it is left alone
            self.games.start_some(seed, rows[~unseeded])
        self.games.restart(rows[unseeded])

    def _stack(self, row: int, deck: Any, first_player: Any) -> None:
        if deck is not None or first_player is not None:
            in_place = self.games.states[row : row + 1]
            self.games.seats[row] = Trajectory.deal(self.games.setup, in_place, deck, first_player).player

    def ended(self) -> Array:
        """Which games wait to be restarted."""
        over = self.games.seats == NOBODY
        return over if self._max_steps is None else over | (self._steps >= self._max_steps)

    def step(self, actions: Any, *, restart_at_once: bool) -> Outcome:
        """An ended game restarts in this step or else in the next, which then ignores its action."""
        self.check_ready()
        games = self.games
        playing = ~self.ended()
        live, ended = games.rows[playing], games.rows[~playing]
        games.rewards[:] = 0
        chosen = as_actions(actions, len(playing))[live]
        if games.setup.obs_type == COMPACT:
            chosen = games.offers(live)[np.arange(len(live)), in_range(chosen, live, games.setup.num_actions)]
        games.step(live, chosen)
        illegal = games.illegal & playing
        if self._max_steps is not None:
            self._steps += 1
        games.restart(ended)
        self._begin(ended, games.rows)
        terminated, rewards = games.seats == NOBODY, games.rewards[:, LEARNER].copy()
        truncated = np.zeros(len(playing), bool) if self._max_steps is None else self._steps >= self._max_steps
        dones = terminated | truncated
        self._watch.count(int(np.count_nonzero(dones)), int(np.count_nonzero(illegal)))
        finals = self._restart(games.rows[dones & restart_at_once])
        return Outcome(self._observe_all(), rewards, dones, terminated, truncated, illegal, *finals)

    def _restart(self, rows: Array) -> tuple[Array, Array]:
        """Returns the last observations and masks of the episodes that are replaced."""
        observations, masks = self.observe(rows)
        if len(rows):
            masks[self.games.seats[rows] == NOBODY] = self._final_mask
            self.games.restart(rows)
            self._begin(rows)
        return observations, masks

    def _begin(self, dealt: Array, moving: Array | None = None) -> None:
        """Seat opponents at the games just dealt, and let them move there or in `moving`."""
        self._not_ready = "an opponent failed"  # and, if one does, the move that is due is not the learner's
        self._steps[dealt] = 0
        self.opponents.sit_down(dealt)
        self.opponents.play(self.games, dealt if moving is None else moving)
        self._not_ready = None

    def observe(self, rows: Array) -> tuple[Array, Array]:
        return self.games.observe(rows, np.full(len(rows), LEARNER, np.int64))

    def _observe_all(self) -> Array:
        observations, self._masks = self.observe(self.games.rows)
        self._masks[self.games.seats == NOBODY] = self._final_mask
        return observations

    def masks(self) -> Array:
        self.check_ready()
        return self._masks.copy()

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(stored)
        own_arrays(self)

    def check_ready(self) -> None:
        if self._not_ready is not None:
            raise CambioError(f"{self._not_ready}: call reset()")
