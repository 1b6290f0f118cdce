"""The PettingZoo parallel environment: every agent acts at every step."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from cambio_env.batch.all_seats import AllSeats, asking_everyone
from cambio_env.batch.one_game import ONLY
from cambio_env.documented import explained_by
from cambio_env.engine.rules import RulesLike
from cambio_env.engine.setup import COMPACT
from cambio_env.envs.agents import Agents
from cambio_env.errors import CambioError, IllegalMove, WrongType, brief
from cambio_env.game.game import Observed
from cambio_env.rendering.renderer import RENDER_METADATA

ByAgent = dict[str, Any]


@explained_by(Agents.__init__)
def parallel_env(num_players: int = 2, rules: RulesLike = "standard", **options: Any) -> ParallelEnv:
    """A PettingZoo parallel environment. A waiting agent's action is ignored, and a snap window is one step."""
    return CambioParallelEnv(num_players, rules, **options)


class CambioParallelEnv(Agents, ParallelEnv):
    """What `parallel_env` makes."""

    metadata = {"name": "cambio_v0", "is_parallelizable": True, **RENDER_METADATA}  # noqa: RUF012

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        self._begin(asking_everyone(self.setup), seed, options)
        return self._report([False] * len(self.agents))

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        episode, seats, agents = self._begun(), self._all_seats, self.agents
        if not agents:
            raise CambioError("the episode is over: call reset()")
        (moves,) = seats.moves(self._numbers(actions))
        illegal = episode.play_together(seats.remembered, seats.chooses[0], moves)
        self._steps += 1
        if episode.done:
            self._watch.count(1, any(illegal))
        is_cut_off = self.max_cycles is not None and self._steps >= self.max_cycles
        if episode.done or is_cut_off:
            self.agents = []
        observations, infos = self._report(illegal)
        rewards = dict(zip(agents, episode.take_rewards(), strict=True))
        endings = (dict.fromkeys(agents, ended) for ended in (episode.done, is_cut_off and not episode.done))
        return observations, rewards, next(endings), next(endings), infos

    def _numbers(self, actions: Mapping[str, Any]) -> list[int]:
        """By seat. A waiting agent may send anything, or nothing."""
        if not isinstance(actions, Mapping):
            raise WrongType(f"actions must be a dict of agent to action, not {brief(actions)}")
        numbers, given = [0] * len(self.agents), {self._seat_of(agent): action for agent, action in actions.items()}
        for seat in self._all_seats.chooses[0].nonzero()[0].tolist():
            if seat not in given:
                raise CambioError(f"{self.agents[seat]} has a choice to make, and no action")
            numbers[seat] = self._number(seat, given[seat])
        return numbers

    def _number(self, seat: int, action: Any) -> int:
        moves = self.setup.moves
        if not (isinstance(action, str) and self.setup.obs_type == COMPACT):
            return moves.number(action, self.setup.num_actions)
        if (name := moves.names[moves.number(action)]) not in (offered := self._all_seats.offered(seat)):
            raise IllegalMove(f"{name!r} is not on offer to {self.agents[seat]}")
        return offered.index(name)

    def action_name(self, agent: str, action: int) -> str:
        """The move that an agent's action stands for now."""
        self._begun()
        return self._all_seats.offered(self._seat_of(agent))[self.setup.moves.number(action, self.setup.num_actions)]

    def _report(self, illegal: list[bool]) -> tuple[ByAgent, ByAgent]:
        episode = self._begun()
        self._all_seats = seats = AllSeats(self.setup, episode.trajectory.states, ONLY, np.array([not episode.done]))
        if self.render_mode == "human":
            self.render()
        observations, infos = {}, {}
        for agent, seat in self._seats.items():
            observation, mask = seats.observations[seat].copy(), seats.masks[seat].copy()
            if self.setup.obs_type == COMPACT:
                observations[agent], infos[agent] = observation, {"illegal": illegal[seat], "action_mask": mask}
            else:
                observations[agent], infos[agent] = Observed.of(seat, observation, mask), {"illegal": illegal[seat]}
        return observations, infos
