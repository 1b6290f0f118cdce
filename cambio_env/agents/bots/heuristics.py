"""The built-in players that need no training."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cambio_env.agents.bots.counter import choose_counter
from cambio_env.agents.bots.greedy import choose_greedy
from cambio_env.agents.bots.play_on import COUNTER, GREEDY, RANDOM
from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.player import ASKED_IN_PYTHON, Answer, Player, sample
from cambio_env.agents.spec import Spec
from cambio_env.encoding.encoders import Decision
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array


class _Random(Player):
    """A player that is uniform over the legal moves."""

    bot: Any = property(lambda self: ASKED_IN_PYTHON if self.policy.deterministic else RANDOM)

    def decide(self, decision: Decision, states: Array, with_probabilities: bool = False) -> Answer:
        legal = decision.masks != 0
        actions = legal.argmax(axis=1) if self.policy.deterministic else sample(legal, decision.luck)
        probabilities = legal / legal.sum(axis=1, keepdims=True) if with_probabilities else None
        return Answer(actions, probabilities, states)


class _Heuristic(Player):
    """A player whose kernel picks one action for each observation, with no chance in it."""

    choose: Callable[..., None]

    def decide(self, decision: Decision, states: Array, with_probabilities: bool = False) -> Answer:
        count, num_actions = decision.masks.shape
        actions = np.zeros(count, np.int64)
        self.choose(self.setup.blank, decision.observations, decision.masks, actions)
        probabilities = np.eye(num_actions)[actions] if with_probabilities else None
        return Answer(actions, probabilities, states)


class _Greedy(_Heuristic):
    bot = GREEDY
    choose = staticmethod(choose_greedy)


class _Counter(_Heuristic):
    bot = COUNTER
    choose = staticmethod(choose_counter)


BOTS: dict[str, type[Player]] = {"random": _Random, "greedy": _Greedy, "counter": _Counter}


class Bot(LoadedPolicy):
    """One of `BOTS`. It plays at any table."""

    def __init__(self, name: str) -> None:
        super().__init__(name, Spec(snap_mask="all" if name == "random" else "remembered"))
        self.origin = f"{name} "
        self.identity = name
        self._player = BOTS[name]

    def sit(self, table: Setup) -> Player:
        return self._player(self, table)

    @property
    def plays_likeliest(self) -> bool:
        return self.deterministic or self._player is not _Random
