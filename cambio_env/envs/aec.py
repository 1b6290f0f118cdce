"""The PettingZoo environment: every seat is an agent."""

from operator import attrgetter
from typing import Any

from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from cambio_env.documented import explained_by
from cambio_env.engine.rules import RulesLike
from cambio_env.engine.setup import COMPACT
from cambio_env.envs.agents import Agents
from cambio_env.errors import CambioError
from cambio_env.game.episode import Episode
from cambio_env.rendering.renderer import RENDER_METADATA


@explained_by(Agents.__init__)
def env(num_players: int = 2, rules: RulesLike = "standard", **options: Any) -> AECEnv:
    """A PettingZoo AEC environment, in which you move for every player, one at a time."""
    return OrderEnforcing(raw_env(num_players, rules, **options))


class raw_env(Agents, AECEnv):  # PettingZoo's name for the unwrapped class
    """The environment of `env`, without the wrapper that checks the order of calls."""

    metadata = {"name": "cambio_v0", "is_parallelizable": False, **RENDER_METADATA}  # noqa: RUF012

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        episode = self._begin(self.setup, seed, options)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._illegal = dict.fromkeys(self.agents, False)  # each agent's last action
        self._skip_agent_selection = None  # PettingZoo's, left over if the last episode's agents did not all leave
        self._hand_on(episode)

    def step(self, action: Any) -> None:
        episode = self._begun()
        agent = self.agent_selection
        if episode.done or self.terminations.get(agent, True) or self.truncations[agent]:  # a wrapper may set these
            self._retire(action)
            return
        self._illegal[agent] = episode.act(action)
        if episode.done:
            self._watch.count(1, self._illegal[agent])
        elif self.max_cycles is not None:
            self._count_step(self.max_cycles * len(self.agents))
        self._cumulative_rewards[agent] = 0.0
        if episode.is_paid:
            self.rewards = dict(zip(self.agents, episode.take_rewards(), strict=True))
            self._accumulate_rewards()
        else:
            self.rewards = dict.fromkeys(self.agents, 0.0)
        self._hand_on(episode)

    def _count_step(self, limit: int) -> None:
        self._steps += 1
        if self._steps >= limit:
            self.truncations = dict.fromkeys(self.agents, True)

    def _hand_on(self, episode: Episode) -> None:
        # Only the offender is told: that a seat was asked to snap at all can be private.
        self.infos: dict[str, dict[str, Any]] = {
            agent: {"illegal": illegal} for agent, illegal in self._illegal.items()
        }
        seat = episode.current_player
        if seat is None:
            self.terminations = dict.fromkeys(self.agents, True)
        else:
            self.agent_selection = self.possible_agents[seat]
        if self.setup.obs_type == COMPACT:
            for agent, place in self._seats.items():
                self.infos[agent]["action_mask"] = episode.observe(place)["action_mask"]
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
        observed = self._begun().observe(self._seat_of(agent))
        return observed["observation"] if self.setup.obs_type == COMPACT else observed


def _forwarded(name: str) -> Any:
    """Before `reset` the attribute is missing, and Python falls back on the stock `__getattr__` and its message."""
    return property(attrgetter(f"env.{name}"), lambda wrapper, value: setattr(wrapper.env, name, value))


class OrderEnforcing(OrderEnforcingWrapper):
    """PettingZoo's wrapper, less the chain of `__getattr__` calls that would take longer than the game itself."""

    agents = _forwarded("agents")
    agent_selection = _forwarded("agent_selection")
    rewards = _forwarded("rewards")
    terminations = _forwarded("terminations")
    truncations = _forwarded("truncations")
    infos = _forwarded("infos")
    _cumulative_rewards = _forwarded("_cumulative_rewards")

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self.env.last(observe) if self._has_reset else super().last(observe)

    def __str__(self) -> str:
        return str(self.env)
