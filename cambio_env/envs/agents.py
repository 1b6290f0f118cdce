"""What the two PettingZoo environments share: the agents, their spaces and the one game."""

import functools
from typing import Any

import numpy as np
from gymnasium import spaces

from cambio_env.batch import Games
from cambio_env.documented import explained_by
from cambio_env.encoding.encoders import for_every_seat
from cambio_env.encoding.full_state import full_states
from cambio_env.engine.rules import RulesLike
from cambio_env.engine.setup import Setup, check_seed
from cambio_env.engine.state import Array
from cambio_env.envs.illegal import IllegalWatch
from cambio_env.envs.options import check_limit, deal_options, read_options
from cambio_env.envs.sb3_note import watch_training
from cambio_env.envs.spaces import Actions, agent_space, state_box
from cambio_env.errors import CambioError, unknown
from cambio_env.game import Game
from cambio_env.game.observed import Episode
from cambio_env.game.trajectory import check_deal
from cambio_env.rendering.renderer import Frame, Renderer


class Agents:
    @explained_by(Setup.of, Renderer.__init__)
    def __init__(
        self, num_players: int = 2, rules: RulesLike = "standard", *, max_cycles: int | None = None, **options: Any
    ) -> None:
        """Agent `player_k` sits in seat `k`.

        Args:
            max_cycles: Truncate an episode after so many steps for each agent. By default, never.
        """
        options |= {"num_players": num_players, "rules": rules}
        self._for_one_seat, self._renderer = read_options(options, "max_cycles")
        self.setup = for_every_seat(self._for_one_seat)
        self.max_cycles = check_limit("max_cycles", max_cycles)
        self.render_mode = self._renderer.mode
        self._seats = {f"player_{seat}": seat for seat in range(self.setup.num_players)}
        self.possible_agents = list(self._seats)
        self.observation_spaces = {agent: agent_space(self.setup) for agent in self._seats}
        self._games = Games(self._played_setup(), 1, logged=True)
        self._games.keep_news()  # as a `Game` does, so that `game` has little more to compile
        self._has_begun = False
        self._seed: int | None = None  # the last that the caller gave
        # Cached by hand: clearing a `cached_property` touches `__dict__`, which slows all attribute access.
        self._np_random: np.random.Generator | None = None
        self.action_spaces = {agent: Actions(self._games.encoder.num_actions) for agent in self._seats}
        self._watch = IllegalWatch(self.setup.illegal)

    def _played_setup(self) -> Setup:
        """What the engine plays."""
        return self.setup

    def observation_space(self, agent: str) -> spaces.Space:
        self._seat_of(agent)
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        self._seat_of(agent)
        return self.action_spaces[agent]

    @functools.cached_property
    def state_space(self) -> spaces.Box:
        return state_box(self.setup)

    @property
    def np_random(self) -> np.random.Generator:
        """For wrappers to draw from, as in Gymnasium. A reset's seed starts it again, and no deal depends on it."""
        if self._np_random is None:
            self._np_random = np.random.default_rng(self._seed)
        return self._np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random = generator

    @property
    def game(self) -> Game:
        """The current round. Read it or clone it, but move only through `step`."""
        return self._begun().rounds(0)[-1]

    def _begin(self, seed: int | None, options: dict[str, Any] | None) -> None:
        """Deal the episode of this seed, or the one that follows from the last, or else a random one."""
        games, first_round = self._games, deal_options(options)
        if first_round:
            check_deal(self.setup, **first_round)  # before the episode in play is given up
        if seed is None and self._seed is not None:
            games.seed(games.rows)
        else:  # until a seed is given, each episode draws its own, or copies of the env would all deal alike
            self._seed = None if seed is None else check_seed(seed)
            games.seed(games.rows, np.array([check_seed(seed)], np.uint64))
            self._np_random = None
        self._deal(first_round)
        self._episode = Episode(self.setup)
        watch_training()
        self._has_begun = True
        self.agents = self.possible_agents.copy()
        self._steps = 0

    def _deal(self, first_round: dict[str, Any]) -> None:
        self._games.deal(self._games.rows, **first_round)

    def _take_rewards(self) -> dict[str, float]:
        """What each agent has been paid since the last call."""
        rewards = dict(zip(self.possible_agents, self._games.rewards[0].tolist(), strict=True))
        self._games.clear_outcomes()
        return rewards

    def state(self) -> Array:
        """The whole game as a vector, hidden cards too, for centralised critics."""
        return full_states(self.setup, self._begun().states)[0]

    def render(self) -> Frame:
        return self._renderer.render(self._begun().states[0])

    def close(self) -> None:
        """Do nothing, since nothing is held open."""

    def _begun(self) -> Games:
        if not self._has_begun:
            raise CambioError("no episode has begun: call reset()")
        return self._games

    def _seat_of(self, agent: str) -> int:
        try:
            return self._seats[agent]
        except (KeyError, TypeError):
            raise unknown("agent", agent, self.possible_agents) from None
