"""The Gymnasium environment: one learner against built-in or given opponents."""

from typing import Any

import gymnasium
from gymnasium import spaces

from cambio_env.batch.one_game import ONLY, OneGame
from cambio_env.documented import explained_by
from cambio_env.engine.setup import COMPACT, Setup, check_seed
from cambio_env.engine.state import Array
from cambio_env.envs.illegal import IllegalWatch
from cambio_env.envs.opponents import LEARNER, Opponents, OpponentsLike
from cambio_env.envs.options import Storable, read_options
from cambio_env.envs.sb3_note import watch_training
from cambio_env.envs.spaces import observation_box
from cambio_env.errors import CambioError
from cambio_env.game import Game
from cambio_env.game.episode import Episode
from cambio_env.rendering.renderer import RENDER_METADATA, Renderer


class CambioEnv(Storable, gymnasium.Env[Array, Any]):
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
        self.action_space = spaces.Discrete(self.setup.num_actions)
        self._opponents = Opponents(self.setup, opponents)
        self._episode: Episode | None = None
        self._watch = IllegalWatch(self.setup.illegal)
        self._stalled = False  # an opponent failed, so the move that is due is not the learner's

    @property
    def game(self) -> Game:
        """The current round. Read it or clone it, but move only through `step`."""
        return self._begun().game

    @property
    def cambio_observations(self) -> Array:
        """As they were last given, before any wrapper."""
        return self._begun().observe(LEARNER)["observation"][None]

    def set_opponents(self, opponents: OpponentsLike) -> None:
        """Change the opponents, from the next episode on."""
        self._opponents.replace(opponents)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        seed = None if seed is None else check_seed(seed)
        super().reset(seed=seed)
        watch_training()  # SB3 may have been imported after this env was made
        if seed is None and self._episode is not None:
            self._episode.restart(options)
        else:
            seed = int(self.np_random.integers(2**63)) if seed is None else seed
            self._episode = Episode(self.setup, seed, options)
        self._stalled = True
        if seed is not None:
            self._opponents.reseed(seed)
        self._opponents.sit_down(ONLY)
        self._move_opponents(self._episode)  # no round can end before the learner has had a decision
        return self._report(self._episode, False)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        episode = self._begun()
        if self._stalled:
            raise CambioError("an opponent failed in this episode: call reset()")
        illegal = episode.act(action)
        self._move_opponents(episode)
        if episode.done:
            self._watch.count(1, illegal)
        observation, info = self._report(episode, illegal)
        return observation, episode.take_rewards()[LEARNER], episode.done, False, info

    def _move_opponents(self, episode: Episode) -> None:
        self._stalled = True
        if not episode.done and (episode.current_player != LEARNER or self.setup.obs_type == COMPACT):
            self._opponents.play(OneGame(episode), ONLY)
        self._stalled = False

    def _report(self, episode: Episode, illegal: bool) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observed = episode.observe(LEARNER)
        mask = self.setup.only_pass() if episode.done else observed["action_mask"]
        return observed["observation"], {"action_mask": mask, "illegal": illegal}

    def action_masks(self) -> Array:
        """The learner's legal moves, under the name that MaskablePPO reads."""
        episode = self._begun()
        return self.setup.only_pass() if episode.done else episode.observe(LEARNER)["action_mask"]

    def render(self) -> Any:
        return self._renderer.render(self._begun().trajectory.state)

    def _begun(self) -> Episode:
        if self._episode is None:
            raise CambioError("no episode has begun: call reset()")
        return self._episode
