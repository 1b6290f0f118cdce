"""The PettingZoo parallel environment: every agent acts at every step."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from cambio_env.agents.table import OUTSIDE, one_lineup
from cambio_env.agents.table_together import TogetherTable
from cambio_env.batch.together import asking_everyone
from cambio_env.documented import explained_by
from cambio_env.engine.rules import MAX_PLAYERS, RulesLike
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import NOBODY, Array
from cambio_env.envs.agents import Agents
from cambio_env.envs.illegal import IllegalWatch
from cambio_env.envs.lending import Lendable
from cambio_env.envs.showdown import declared_at_reset, showdown_in_lists
from cambio_env.errors import CambioError, IllegalMove, WrongType, brief
from cambio_env.game.observed import Observed
from cambio_env.rendering.renderer import RENDER_METADATA

ByAgent = dict[str, Any]

_ALL_OUTSIDE = one_lineup(*[OUTSIDE] * MAX_PLAYERS)


@explained_by(Agents.__init__)
def parallel_env(num_players: int = 2, rules: RulesLike = "standard", **options: Any) -> ParallelEnv:
    """A PettingZoo parallel environment. A waiting agent's action is ignored, and a snap window is one step."""
    return CambioParallelEnv(num_players, rules, **options)


class CambioParallelEnv(Agents, Lendable, ParallelEnv):
    """What `parallel_env` makes."""

    metadata = {"name": "cambio_v0", "is_parallelizable": True, **RENDER_METADATA}  # noqa: RUF012

    def _played_setup(self) -> Setup:
        return asking_everyone(self.setup)

    @functools.cached_property
    def _table(self) -> TogetherTable:
        return TogetherTable(self._games, usual=self.setup)

    def _deal(self, first_round: dict[str, Any]) -> None:
        self._table.deal(self._games.rows, _ALL_OUTSIDE, **first_round)

    @property
    def cambio_offer(self) -> tuple[Setup, int, bool]:
        return self._for_one_seat, 1, True

    def _play_at(self, table: TogetherTable) -> None:
        self._table, self._games, self._watch = table, table.games, IllegalWatch(None)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        self._begin(seed, options)
        observations, infos = self._report(offenders=0)
        for info in infos.values():
            info |= declared_at_reset(self.setup)
        return observations, infos

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        games, agents = self._begun(), self.agents
        if not agents:
            raise CambioError("the episode is over: call reset()")
        self._table.step(games.rows, self._by_seat(actions), self._decision, self._chooses)
        self._steps += 1
        offenders = games.illegal.item(0)
        terminated = games.seats.item(0) == NOBODY
        truncated = not terminated and self.max_cycles is not None and self._steps >= self.max_cycles
        observations, infos = self._report(offenders)
        if round_over := games.round_over.item(0):
            showdown = showdown_in_lists(games)
            for info in infos.values():
                info |= showdown
        rewards = self._take_rewards() if round_over or terminated else dict.fromkeys(agents, 0.0)
        if terminated:
            self._watch.count(1, offenders != 0)
        if terminated or truncated:
            self.agents = []
        return observations, rewards, dict.fromkeys(agents, terminated), dict.fromkeys(agents, truncated), infos

    def _by_seat(self, actions: Mapping[str, Any]) -> Array:
        """The agents' actions as numbers. A waiting agent may send anything, or nothing."""
        if type(actions) is not dict and not isinstance(actions, Mapping):  # the first spares the usual case
            raise WrongType(f"actions must be a dict of agent to action, not {brief(actions)}")
        if not actions.keys() <= self._seats.keys():
            for agent in actions:
                self._seat_of(agent)
        number_of, count = self.setup.moves.number, self._games.encoder.num_actions
        numbers = np.zeros(len(self._seats), np.int64)
        for seat in self._chooses.nonzero()[0].tolist():
            agent = self.possible_agents[seat]
            if agent not in actions:
                raise CambioError(f"{agent} has a choice to make, and no action")
            action = actions[agent]
            numbers[seat] = self._named(seat, action) if isinstance(action, str) else number_of(action, count)
        return numbers

    def _named(self, seat: int, name: str) -> int:
        """The action that stands for a move's name."""
        moves = self.setup.moves
        move, offered = moves.number(name), self._decision.moves[seat].tolist()
        if move not in offered:
            raise IllegalMove(f"{moves.names[move]!r} is not on offer to {self.agents[seat]}")
        return offered.index(move)

    def action_name(self, agent: str, action: int) -> str:
        """The move that an agent's action stands for now."""
        self._begun()
        seat = self._seat_of(agent)
        name = self.setup.moves.name_of(action, self._decision.moves[seat])
        return name if self._chooses[seat] else "pass"

    def _report(self, offenders: int) -> tuple[ByAgent, ByAgent]:
        """Each agent's observation and info. `offenders` is the set of seats whose action was illegal."""
        games = self._games
        self._decision, self._chooses = self._table.decide(games.rows)
        if self.render_mode == "human":
            self.render()
        needs_mask, observations, infos = games.encoder.needs_mask, {}, {}
        seen, masks = self._decision.observations, self._decision.masks.copy()  # its own are checked at the next step
        for seat, chooses in enumerate(self._chooses.tolist()):
            agent = self.possible_agents[seat]
            infos[agent] = info = {"illegal": offenders >> seat & 1 == 1, "waiting": not chooses}
            if needs_mask:
                observations[agent] = Observed.of(seat, seen[seat], masks[seat], self._episode)
            else:
                observations[agent], info["action_mask"] = seen[seat], masks[seat]
        return observations, infos
