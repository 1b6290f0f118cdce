"""Small games and simple players for the OpenSpiel tests."""

import numpy as np

from cambio_env import Policy, Rules
from tests.helpers import only

TINY_DEAL = "seat 0, card 7, card A, card 4, card 4, card 7"
MICRO = Rules.preset("tiny", hand_size=1, max_hand=1, opening_peek=0, max_turns=1, counts=only({"A": 2, "7": 3}))
SNAPPY = Rules(hand_size=1, opening_peek=1, max_hand=3, forfeit_cards=2, counts=only({"A": 2, "2": 3, "3": 3}))


def after(game, script):
    state = game.new_initial_state()
    for name in script.split(", "):
        state.apply_action(state.string_to_action(name))
    return state


def odds(state):
    return {state.action_to_string(outcome): chance for outcome, chance in state.chance_outcomes()}


class Leaning:
    """It is no `Policy`."""

    def act(self, observed):
        return int(observed["action_mask"].argmax())

    def probabilities(self, observations, masks):
        weights = masks * np.arange(1, masks.shape[1] + 1)
        return weights / weights.sum(axis=1, keepdims=True)


class Fickle(Policy):
    asked = 0

    def act(self, observed):
        self.asked += 1
        return np.flatnonzero(observed["action_mask"])[self.asked % 2]


class Remembering(Fickle):
    def reset(self):
        self.asked = 0
