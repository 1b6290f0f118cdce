"""A player whose own generator is seeded from each decision's luck."""

import numpy as np

from cambio_env.agents.player import Answer, Player, ask, blaming
from cambio_env.encoding.encoders import Decision
from cambio_env.engine.state import Array


class RowByRow(Player):
    """A user's generator serves a whole batch, so its moves in one game would depend on the other games.

    This is slow, so it is only for a table with a text policy, whose paid replies must be of use in any batch.
    """

    def __init__(self, player: Player) -> None:
        super().__init__(player.policy, player.setup)
        self._player = player

    def decide(self, decision: Decision, states: Array, with_probabilities: bool = False) -> Answer:
        answers = []
        for row, seed in enumerate(decision.seeds()):
            with blaming(self.name, " in reseed"):
                self._player.reseed(seed)
            answers.append(ask(self._player, decision.part([row]), states[row : row + 1]))
        actions = np.concatenate([answer.actions for answer in answers])
        return Answer(actions, None, np.concatenate([answer.states for answer in answers]))
