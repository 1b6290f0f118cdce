"""Deals and opponents whose every move is known."""

import zlib

import numpy as np

from cambio_env import Policy
from cambio_env.game.view import KIND_NAMES

DRAW, TAKE, CALL, DISCARD, PASS = range(5)

# Seat 0 holds 10 points and seat 1 holds 26. Nobody remembers a match for the starter or for the first draws.
DEAL = {"deck": ["AS", "2S", "3S", "4S", "5H", "6H", "7H", "8H", "9C", "2D", "AD"], "first_player": 0}
TABLES = [(rules, players) for rules in ("standard", "stick") for players in range(2, 7)]


def hashed_move(observation, mask):
    """A legal move that hangs on every bit of the observation, so that two games that differ at all soon part."""
    legal = np.flatnonzero(mask)
    return int(legal[zlib.crc32(observation.tobytes()) % len(legal)])


def hashed_moves(observations, masks):
    return np.array([hashed_move(*pair) for pair in zip(observations, masks, strict=True)])


def idle_move(mask):
    return next(action for action in (PASS, DISCARD, DRAW) if mask[action])


class Hashed(Policy):
    def act_batch(self, observations, masks):
        return hashed_moves(observations, masks)


class Idle(Policy):
    """Draws, discards and passes."""

    def __init__(self):
        self.decisions = 0

    def act(self, observed):
        self.decisions += 1
        return idle_move(observed["action_mask"])


def showdown_of(game):
    """What an info should tell of a finished round."""
    kinds = list(game.rules.values)
    hands = [[-1 if card is None else kinds.index(KIND_NAMES[card]) for card in hand] for hand in game.hands]
    caller = game.view(0).caller
    return {"round_over": True, "hands": hands, "scores": game.scores, "caller": -1 if caller is None else caller}
