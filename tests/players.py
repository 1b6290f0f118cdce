"""Users' own policies, as objects and as `tests.players:NAME`."""

import os

import numpy as np

from cambio_env import Policy

DRAW, CALL, DISCARD, PASS = 0, 2, 3, 4


def first_of(mask, *actions):
    return next((action for action in actions if mask[action]), int(np.argmax(mask)))


class Caller:
    """Calls if it can, and otherwise changes nothing."""

    def act(self, observed):
        return first_of(observed["action_mask"], CALL, PASS, DISCARD, DRAW)


class Idler(Policy):
    """Never calls, and changes nothing."""

    def act_batch(self, observations, masks):
        return np.array([first_of(mask, PASS, DISCARD, DRAW) for mask in masks])


class Apart(Idler):
    """It refuses to play in the process that entered it, where threads would share it."""

    def __init__(self):
        self.home = os.getpid()

    def act_batch(self, observations, masks):
        assert os.getpid() != self.home
        return super().act_batch(observations, masks)


class Cheat:
    def act(self, observed):
        return int(np.argmin(observed["action_mask"]))


class Broken:
    def act(self, observed):
        raise KeyError("lost")


caller = Caller()
