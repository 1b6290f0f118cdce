"""Many games in which a learner plays: the core of the Gymnasium and SB3 vector envs."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cambio_env.agents.llm.logged_games import LoggedGames
from cambio_env.batch import Games
from cambio_env.batch.arrays import own_arrays
from cambio_env.batch.games import as_actions, in_range
from cambio_env.encoding.full_state import full_states
from cambio_env.engine.setup import COMPACT, Setup
from cambio_env.engine.state import NOBODY, Array
from cambio_env.envs.illegal import IllegalWatch
from cambio_env.envs.opponents import LEARNER, Opponents, OpponentsLike
from cambio_env.errors import CambioError, check_int
from cambio_env.game.episode import deal_options
from cambio_env.game.trajectory import Trajectory

Seeds = int | Sequence[Any] | None


class Outcome(NamedTuple):
    """What one step came to, by row. All the arrays are new."""

    observations: Array
    rewards: Array
    dones: Array  # terminated or truncated
    terminated: Array
    truncated: Array
    illegal: Array
    final_observations: Array  # of the rows that ended and restarted in this step, in order
    final_masks: Array  # likewise


class LearnerGames:
    """The learner has a row for each of the first `width` seats. Between calls, a game waits for it or is over."""

    def __init__(self, setup: Setup, games: Games, width: int, max_steps: int | None) -> None:
        self.setup, self.games, self.width, self.num_rows = setup, games, width, len(games.rows) * width
        self._watch = IllegalWatch(setup.illegal)
        self._max_steps, self._steps = max_steps, np.zeros(len(games.rows), np.int64)
        self._seeded = False
        self._not_ready: str | None = "no episode has begun"

    def set_opponents(self, opponents: OpponentsLike) -> None:
        raise NotImplementedError

    def observe(self, rows: Array) -> tuple[Array, Array]:
        """For the learner's seats in these games. Once an episode is over, only `pass` is left."""
        raise NotImplementedError

    def _play(self, rows: Array, actions: Any) -> Array:
        """Make the learner's moves in these games, given those of all. Returns the rows whose action was illegal."""
        raise NotImplementedError

    def _offered(self, row: int) -> Sequence[str]:
        raise NotImplementedError

    def _reseed(self) -> None:
        """All the games have new seeds."""

    def _let_others_play(self, dealt: Array, moving: Array) -> None:
        """Seat any opponents at the games just dealt, and let them move in `moving`."""

    def by_row(self, by_game: Array) -> Array:
        return by_game.repeat(self.width, axis=0)

    def reset(self, seed: Seeds, options: Sequence[Mapping[str, Any] | None], chosen: Array | None = None) -> Array:
        """Begin a new episode where `chosen` is true, or else in all the games. `options` has an entry for each."""
        rows = self.games.rows if chosen is None else self.games.rows[chosen]
        if len(rows) < len(self.games.rows):
            self.check_ready()
        deals = [deal_options(entry) for entry in options]
        self._not_ready = "the last reset failed"
        self._deal(seed, rows)
        for row in rows.tolist():
            self._stack(row, *deals[row])
        self._begin(rows, rows)
        return self._observe_all()

    def _deal(self, seed: Seeds, rows: Array) -> None:
        """A game that is given no seed goes on to its next episode."""
        unseeded = np.full(len(rows), seed is None)
        if isinstance(seed, list | tuple):
            unseeded = np.isin(rows, [row for row, each in enumerate(seed) if each is None])
        if not self._seeded or np.count_nonzero(~unseeded) == len(self.games.rows):
            self.games.start(seed)
            self._reseed()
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
        """An ended game restarts in this step or else in the next, which then ignores its actions."""
        self.check_ready()
        games, playing = self.games, ~self.ended()
        games.rewards[:] = 0
        illegal, ended = self._play(games.rows[playing], actions), games.rows[~playing]
        if self._max_steps is not None:
            self._steps += 1
        games.restart(ended)
        self._begin(ended, games.rows)
        terminated, rewards = games.seats == NOBODY, games.rewards[:, : self.width].flatten()
        truncated = np.zeros(len(playing), bool) if self._max_steps is None else self._steps >= self._max_steps
        dones = terminated | truncated
        self._watch.count(int(np.count_nonzero(dones)), int(np.count_nonzero(illegal)))
        finals = self._restart(games.rows[dones & restart_at_once])
        dones, terminated, truncated = map(self.by_row, (dones, terminated, truncated))
        return Outcome(self._observe_all(), rewards, dones, terminated, truncated, illegal, *finals)

    def _restart(self, rows: Array) -> tuple[Array, Array]:
        """Returns the last observations and masks of the episodes that are replaced."""
        if not len(rows):
            return np.empty((0, 0), np.float32), self._masks[:0]
        finals = self.observe(rows)
        self.games.restart(rows)
        self._begin(rows, rows)
        return finals

    def _begin(self, dealt: Array, moving: Array) -> None:
        self._not_ready = "an opponent failed"  # and, if one does, the move that is due is not the learner's
        self._steps[dealt] = 0
        self._let_others_play(dealt, moving)
        self._not_ready = None

    def _observe_all(self) -> Array:
        observations, self._masks = self.observe(self.games.rows)
        return observations

    def masks(self) -> Array:
        self.check_ready()
        return self._masks.copy()

    def state(self) -> Array:
        self.check_ready()
        return self.by_row(full_states(self.games.states))

    def frames(self, frames: tuple[Any, ...] | None) -> tuple[Any, ...] | None:
        """Each game's, for each of its rows."""
        return frames and tuple(frame for frame in frames for _ in range(self.width))

    def action_name(self, row: int, action: int) -> str:
        self.check_ready()
        offered = self._offered(check_int("row", row, 0, self.num_rows - 1))
        return offered[self.setup.moves.number(action, len(offered))]

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(stored)
        own_arrays(self)

    def check_ready(self) -> None:
        if self._not_ready is not None:
            raise CambioError(f"{self._not_ready}: call reset()")


class OneSeat(LearnerGames):
    def __init__(self, setup: Setup, num_envs: int, opponents: OpponentsLike, max_steps: int | None) -> None:
        super().__init__(setup, LoggedGames(setup, num_envs), 1, max_steps)
        self._opponents = Opponents(setup, opponents, self.num_rows)
        self._prepare_games()

    def set_opponents(self, opponents: OpponentsLike) -> None:
        self._opponents.replace(opponents)
        self._prepare_games()

    def _prepare_games(self) -> None:
        self.games.prepare_for(policy.obs_type for policy in self._opponents.seating.policies)

    def _reseed(self) -> None:
        self._opponents.reseed(self.games.states["seed"].tolist())

    def _let_others_play(self, dealt: Array, moving: Array) -> None:
        self._opponents.sit_down(dealt)
        self._opponents.play(self.games, moving)

    def _play(self, rows: Array, actions: Any) -> Array:
        games, chosen = self.games, as_actions(actions, self.num_rows)[rows]
        if self.setup.obs_type == COMPACT:
            chosen = games.offers(rows)[np.arange(len(rows)), in_range(chosen, rows, self.setup.num_actions)]
        games.illegal[:] = False
        games.step(rows, chosen)
        return games.illegal.copy()

    def observe(self, rows: Array) -> tuple[Array, Array]:
        observations, masks = self.games.observe(rows, np.full(len(rows), LEARNER, np.int64))
        masks[self.games.seats[rows] == NOBODY] = self.setup.only_pass()
        return observations, masks

    def _offered(self, row: int) -> Sequence[str]:
        return self.games.offered(row)
