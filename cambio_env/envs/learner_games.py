"""Many games with the learner in one seat of each: the core of the Gymnasium and SB3 vector envs."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cambio_env.batch import Games
from cambio_env.batch.games import as_actions
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import NOBODY, Array
from cambio_env.envs.illegal import IllegalWatch
from cambio_env.envs.opponents import LEARNER, Opponents, OpponentsLike
from cambio_env.envs.spaces import final_mask
from cambio_env.errors import CambioError
from cambio_env.game.episode import deal_options
from cambio_env.game.trajectory import Trajectory

Seeds = int | Sequence[int] | None


class Outcome(NamedTuple):
    """What one step came to, by game. All the arrays are new."""

    observations: Array
    rewards: Array
    dones: Array
    illegal: Array
    final_observations: Array  # of the games that ended and restarted in this step, in order


class LearnerGames:
    """Between calls, every game waits for the learner or is over."""

    def __init__(self, setup: Setup, num_envs: int, opponents: OpponentsLike) -> None:
        self.games = Games(setup, num_envs)
        self.opponents = Opponents(setup, opponents, len(self.games.rows))
        self._watch = IllegalWatch(setup.illegal)
        self._seeded = False
        self._not_ready: str | None = "no episode has begun"

    def reset(self, seed: Seeds, options: Sequence[Mapping[str, Any] | None], rows: Array | None = None) -> Array:
        """Deal all the games anew, or move only `rows` on to their next episodes. `options` has an entry per game."""
        if rows is not None:
            self.check_ready()
        deals = [deal_options(entry) for entry in options]
        self._not_ready = "the last reset failed"
        rows = self.games.rows if rows is None else rows
        if seed is None and self._seeded:
            self.games.restart(rows)
        else:
            self._start(seed)
        for row in rows.tolist():
            self._stack(row, *deals[row])
        self._begin(rows)
        return self._observe_all()

    def _start(self, seed: Seeds) -> None:
        self.games.start(seed)
        self.opponents.reseed(self.games.states["seed"].tolist())
        self._seeded = True

    def _stack(self, row: int, deck: Any, first_player: Any) -> None:
        if deck is not None or first_player is not None:
            in_place = self.games.states[row : row + 1]
            self.games.seats[row] = Trajectory.deal(self.games.setup, in_place, deck, first_player).player

    def step(self, actions: Any, *, restart_at_once: bool) -> Outcome:
        """An ended game restarts in this step or else in the next, which then ignores its action."""
        self.check_ready()
        games = self.games
        playing = games.seats != NOBODY
        live, ended = games.rows[playing], games.rows[~playing]
        games.rewards[:] = 0
        games.step(live, as_actions(actions, len(playing))[live])
        illegal = games.illegal & playing
        games.restart(ended)
        self._begin(ended, games.rows)
        dones, rewards = games.seats == NOBODY, games.rewards[:, LEARNER].copy()
        self._watch.count(int(np.count_nonzero(dones)), int(np.count_nonzero(illegal)))
        ended = games.rows[dones & restart_at_once]
        final_observations = self._observe(ended)[0]
        if len(ended):
            games.restart(ended)
            self._begin(ended)
        return Outcome(self._observe_all(), rewards, dones, illegal, final_observations)

    def _begin(self, dealt: Array, moving: Array | None = None) -> None:
        """Seat opponents at the games just dealt, and let them move there or in `moving`."""
        self._not_ready = "an opponent failed"  # and, if one does, the move that is due is not the learner's
        self.opponents.sit_down(dealt)
        self.opponents.seating.advance(self.games, dealt if moving is None else moving)
        self._not_ready = None

    def _observe(self, rows: Array) -> tuple[Array, Array]:
        return self.games.observe(rows, np.full(len(rows), LEARNER, np.int64))

    def _observe_all(self) -> Array:
        observations, self._masks = self._observe(self.games.rows)
        self._masks[self.games.seats == NOBODY] = final_mask(self.games.setup)
        return observations

    def masks(self) -> Array:
        self.check_ready()
        return self._masks.copy()

    def check_ready(self) -> None:
        if self._not_ready is not None:
            raise CambioError(f"{self._not_ready}: call reset()")
