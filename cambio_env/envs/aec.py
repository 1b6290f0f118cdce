"""The PettingZoo environment: every seat is an agent."""

from operator import attrgetter
from typing import Any

import numpy as np
from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from cambio_env.documented import explained_by
from cambio_env.engine.rules import RulesLike
from cambio_env.engine.state import NOBODY, Array
from cambio_env.envs.agents import Agents
from cambio_env.envs.showdown import declared_at_reset, showdown_in_lists
from cambio_env.errors import CambioError
from cambio_env.game.observed import Observed
from cambio_env.rendering.renderer import RENDER_METADATA


@explained_by(Agents.__init__)
def env(num_players: int = 2, rules: RulesLike = "standard", **options: Any) -> AECEnv:
    """A PettingZoo AEC environment, in which you move for every player, one at a time."""
    return OrderEnforcing(raw_env(num_players, rules, **options))


class raw_env(Agents, AECEnv):  # PettingZoo's name for the unwrapped class
    """The environment of `env`, without the wrapper that checks the order of calls."""

    metadata = {"name": "cambio_v0", "is_parallelizable": False, **RENDER_METADATA}  # noqa: RUF012
    _unread: tuple[Array, Array] | None = None  # the mover's observation and mask, until they are handed out

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._begin(seed, options)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._skip_agent_selection = None  # PettingZoo's, left over if the last episode's agents did not all leave
        # An agent's info lasts until it moves again, since only then is it sure to have read it.
        self._infos: dict[str, dict[str, Any]] = {agent: {"illegal": False} for agent in self.agents}
        self._hand_on(self._games.seats.item(0))
        for info in self.infos.values():
            info |= declared_at_reset(self.setup)

    def step(self, action: Any) -> None:
        games, agent = self._begun(), self.agent_selection
        if self._mover == NOBODY or self.terminations.get(agent, True) or self.truncations[agent]:
            self._retire(action)  # a wrapper may have set those
            return
        illegal = games.step_one(action, self._moves)
        self._infos[agent] = {"illegal": illegal}  # only the offender is told: being asked to snap can be private
        self._cumulative_rewards[agent] = 0.0
        mover = games.seats.item(0)
        if mover == NOBODY or games.round_over.item(0):
            self._settle_up()
        else:
            self.rewards = dict.fromkeys(self.agents, 0.0)
        if mover == NOBODY:
            self._watch.count(1, illegal)
        elif self.max_cycles is not None:
            self._count_step(self.max_cycles * len(self.agents))
        self._hand_on(mover)

    def _settle_up(self) -> None:
        """Pay for a round that has ended, or for an illegal action that has ended the episode."""
        if self._games.round_over.item(0):
            showdown = showdown_in_lists(self._games)
            for info in self._infos.values():
                info |= showdown
        self.rewards = self._take_rewards()
        self._accumulate_rewards()

    def _count_step(self, limit: int) -> None:
        self._steps += 1
        if self._steps >= limit:
            self.truncations = dict.fromkeys(self.agents, True)

    def _hand_on(self, mover: int) -> None:
        """Make it the mover's go, with its decision ready."""
        encoder = self._games.encoder
        self._mover = mover
        self.infos = {agent: info.copy() for agent, info in self._infos.items()}
        if not encoder.needs_mask:
            for info in self.infos.values():
                info["action_mask"] = np.zeros(encoder.num_actions, np.int8)
        if mover == NOBODY:
            self.terminations = dict.fromkeys(self.agents, True)
            self._unread = None
        else:
            self.agent_selection = self.possible_agents[mover]
            observation, mask, self._moves = encoder.one(self._games.states, mover)
            self._unread = observation, mask
            if not encoder.needs_mask:
                self.infos[self.agent_selection]["action_mask"] = mask
        if self.render_mode == "human":
            self.render()

    def _retire(self, action: Any) -> None:
        if not self.agents:
            raise CambioError("the episode is over: call reset()")
        if action is not None:
            raise CambioError(f"the episode is over, so the only action left to {self.agent_selection} is None")
        for agent in self.agents:  # the game cannot go on without one of its players
            if not self.terminations[agent]:
                self.truncations[agent] = True
        self._was_dead_step(None)

    def observe(self, agent: str) -> Any:
        games = self._games
        if self._unread is not None and agent == self.possible_agents[self._mover]:
            seat = self._mover
            observation, mask = self._unread
            self._unread = None  # every call gives new arrays
        else:
            seat = self._seat_of(agent)
            observation, mask, _ = games.encoder.one(self._begun().states, seat)
            if self._mover == NOBODY:
                mask[:] = 0
        return Observed.of(seat, observation, mask, self._episode) if games.encoder.needs_mask else observation


def _forwarded(name: str) -> Any:
    """A wrapper's property for its env's attribute. Before `reset`, Python falls back on the stock message."""
    return property(attrgetter(f"env.{name}"), lambda wrapper, value: setattr(wrapper.env, name, value))


class OrderEnforcing(OrderEnforcingWrapper):
    """PettingZoo's wrapper, less the chains of calls that would take longer than the game itself."""

    agents = _forwarded("agents")
    agent_selection = _forwarded("agent_selection")
    rewards = _forwarded("rewards")
    terminations = _forwarded("terminations")
    truncations = _forwarded("truncations")
    infos = _forwarded("infos")
    _cumulative_rewards = _forwarded("_cumulative_rewards")

    def step(self, action: Any) -> None:
        if self._has_reset and self.env.agents:
            self._has_updated = True
            self.env.step(action)
        else:
            super().step(action)

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self.env.last(observe) if self._has_reset else super().last(observe)

    def __str__(self) -> str:
        return str(self.env)
