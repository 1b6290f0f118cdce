"""The Gymnasium environment: one learner against built-in or given opponents."""

from typing import Any

import gymnasium
import numpy as np

from cambio_env.agents.table import Table
from cambio_env.batch import Games
from cambio_env.documented import explained_by
from cambio_env.engine.setup import Setup, check_seed
from cambio_env.engine.state import NOBODY, Array
from cambio_env.envs.illegal import IllegalWatch
from cambio_env.envs.lending import Lendable
from cambio_env.envs.opponents import LEARNER, OpponentsLike, opponents_in, reseed_opponents, seat_opponents
from cambio_env.envs.options import Storable, deal_options, read_options
from cambio_env.envs.sb3_note import watch_training
from cambio_env.envs.showdown import showdown_in_arrays
from cambio_env.envs.spaces import action_space_of, observation_box
from cambio_env.errors import CambioError
from cambio_env.game import Game
from cambio_env.game.trajectory import check_deal
from cambio_env.rendering.renderer import RENDER_METADATA, Renderer

_OWN_GENERATOR = -1  # Gymnasium's `np_random_seed`, once the caller has set `np_random`


class CambioEnv(Storable, Lendable, gymnasium.Env[Array, Any]):
    """What `gymnasium.make("cambio_env:Cambio-v0")` makes."""

    metadata = dict(RENDER_METADATA)  # noqa: RUF012

    @explained_by(Setup.of, Renderer.__init__)
    def __init__(self, *, opponents: OpponentsLike = "counter", **options: Any) -> None:
        """A step is one decision of seat 0, and all the opponents' moves up to its next.

        Args:
            opponents: A policy for all the other seats, a list with one for each, or a dict of policies and weights. A
                vector env also takes `"self"`, which gives each seat a row.
        """
        self.setup, self._renderer = read_options(options, "opponents")
        self.render_mode = self._renderer.mode
        self.observation_space = observation_box(self.setup)
        self.action_space = action_space_of(self.setup)
        self._table = Table(Games(self.setup, 1, logged=True))
        self._lineup = seat_opponents(self._table, opponents)
        self._watch = IllegalWatch(self.setup.illegal)
        self._has_begun = False
        self._is_seeded = False  # by the caller
        self._stalled = False  # an opponent failed, so the move that is due is not the learner's

    @property
    def game(self) -> Game:
        """The current round. Read it or clone it, but move only through `step`."""
        return self._begun().rounds(0)[-1]

    @property
    def cambio_offer(self) -> tuple[Setup, int, bool]:
        return self.setup, 1, False

    def _play_at(self, table: Table) -> None:
        self._table, self._watch = table, IllegalWatch(None)

    def set_opponents(self, opponents: OpponentsLike) -> None:
        """Change the opponents, from the next episode on."""
        self._lineup = seat_opponents(self._table, opponents)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        seed = None if seed is None else check_seed(seed)
        table, games, first_round = self._table, self._table.games, deal_options(options)
        if first_round:
            check_deal(self.setup, **first_round)  # before the episode in play is given up
        super().reset(seed=seed)
        watch_training()
        self._stalled = True
        self._seed(seed)
        self._has_begun = True
        games.clear_outcomes()
        table.deal(games.rows, self._lineup, **first_round)
        table.play_on(games.rows)  # no round can end before the learner has had a decision
        self._stalled = False
        return self._report(illegal=False)

    def _seed(self, seed: int | None) -> None:
        """Until a seed is given, each episode draws its own, or copies of the env would all deal alike."""
        games = self._table.games
        if seed is None and self._is_seeded:
            games.seed(games.rows)
            return
        if seed is None and self._np_random_seed == _OWN_GENERATOR:
            seed = int(self.np_random.integers(2**63))
        games.seed(games.rows, np.array([check_seed(seed)], np.uint64))
        self._is_seeded = seed is not None
        if self._is_seeded or not self._has_begun:
            reseed_opponents(self._table)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        games = self._begun()
        if self._stalled:
            raise CambioError("an opponent failed in this episode: call reset()")
        illegal = games.step_one(action, self._moves)
        if games.seats.item(0) > LEARNER:
            self._stalled = True
            self._table.play_on(games.rows)
            self._stalled = False
        observation, info = self._report(illegal)
        terminated, round_over = games.seats.item(0) == NOBODY, games.round_over.item(0)
        if not (terminated or round_over):
            return observation, 0.0, False, False, info
        if round_over:
            info |= showdown_in_arrays(games)
        (info["opponents"],) = opponents_in(self._table, games.rows)
        if terminated:
            self._watch.count(1, illegal)
        reward = games.rewards.item(0, LEARNER)
        games.clear_outcomes()
        return observation, reward, terminated, False, info

    def _report(self, illegal: bool) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observation, mask, self._moves = self._observe()
        return observation, {"action_mask": mask, "illegal": illegal}

    def _observe(self) -> tuple[Array, Array, Array]:
        """The learner's observation, mask and moves. Once the episode is over, only `pass` is left."""
        games = self._begun()
        observation, mask, moves = games.encoder.one(games.states, LEARNER)
        if games.seats.item(0) == NOBODY:
            mask = games.encoder.only_pass()
        return observation, mask, moves

    def action_masks(self) -> Array:
        """The learner's legal moves, under the name that MaskablePPO reads."""
        return self._observe()[1]

    def render(self) -> Any:
        return self._renderer.render(self._begun().states[0])

    def _begun(self) -> Games:
        if not self._has_begun:
            raise CambioError("no episode has begun: call reset()")
        return self._table.games
