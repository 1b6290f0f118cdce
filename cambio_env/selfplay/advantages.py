"""Following each seat's own decisions through a rollout."""

from typing import NamedTuple

import numpy as np

from cambio_env.engine.state import Array

LAST = -1  # in `following`: the seat has no later decision in this episode and rollout


class Moment(NamedTuple):
    """One step of all the games."""

    games: Array  # those in which the learner made a decision to learn from
    seats: Array
    values: Array
    forecasts: Array
    costs: Array
    rewards: Array  # of every game and seat
    dones: Array


class Outcomes(NamedTuple):
    """A row per decision, in the order of the moments."""

    paid: Array  # to its seat, until that seat's next decision
    following: Array  # the row of that next decision
    usable: Array  # false for a seat's last decision in an unfinished episode, which has no outcome yet


def outcomes_of(moments: list[Moment]) -> Outcomes:
    shape, end = moments[0].rewards.shape, sum(len(moment.games) for moment in moments)
    outcomes = Outcomes(np.zeros(end, np.float32), np.zeros(end, np.int64), np.zeros(end, bool))
    paid, following, has_outcome = np.zeros(shape, np.float32), np.full(shape, LAST), np.zeros(shape, bool)
    for games, seats, *_, rewards, dones in reversed(moments):
        paid[dones], following[dones], has_outcome[dones] = 0, LAST, True
        paid += rewards
        at, rows = (games, seats), np.arange(end - len(games), end)
        outcomes.paid[rows], outcomes.following[rows], outcomes.usable[rows] = paid[at], following[at], has_outcome[at]
        paid[at], following[at], has_outcome[at] = 0, rows, True
        end -= len(games)
    return outcomes


def advantages_of(moments: list[Moment], values: Array, outcomes: Outcomes, gamma: float, gae_lambda: float) -> Array:
    """Generalised advantages. A decision that is not usable has none, but its value is what earlier ones look to."""
    # Each has a zero at the end, which is what LAST indexes.
    values = np.append(values, np.float32(0))
    advantages, end = np.zeros_like(values), len(values) - 1
    for moment in reversed(moments):
        rows = slice(end - len(moment.games), end)
        following = outcomes.following[rows]
        ahead = values[following] + gae_lambda * advantages[following]
        advantages[rows] = (outcomes.paid[rows] + gamma * ahead - values[rows]) * outcomes.usable[rows]
        end = rows.start
    return advantages[:-1]
