"""Players for a user's object that keeps its memory in itself. In two seats at once, it would know both hands."""

from typing import TypeAlias

import numpy as np

from cambio_env.agents.player import Answer, Player, ask, blaming
from cambio_env.agents.side import apart
from cambio_env.encoding.encoders import Decision
from cambio_env.engine.state import Array

Place: TypeAlias = tuple[int, int]  # a game and a seat


class Copies(Player):
    """One player in any number of seats, with a copy of its object in each."""

    def __init__(self, player: Player, lends_original: bool) -> None:
        super().__init__(player.policy, player.setup)
        self._idle = [player] if lends_original else []
        self._seated: dict[Place, Player] = {}

    def take_seat(self, place: Place, seed: int) -> None:
        """Put a copy there, reset for a new episode. The seed makes it not matter which copy that is."""
        player = self._idle.pop() if self._idle else apart(self.policy).sit(self.setup)
        self._seated[place] = player
        with blaming(self.name, " in reseed"):
            player.reseed(seed)
        with blaming(self.name, " in reset"):
            player.policy.reset()

    def leave_seat(self, place: Place) -> None:
        if place in self._seated:  # it may have failed to sit down
            self._idle.append(self._seated.pop(place))

    def decide(self, decision: Decision, states: Array, with_probabilities: bool = False) -> Answer:
        places = zip(*(each.tolist() for each in decision.places), strict=True)
        answers = [ask(self._seated[place], decision.part([row])) for row, place in enumerate(places)]
        return Answer(np.concatenate([answer.actions for answer in answers]), None, states)
