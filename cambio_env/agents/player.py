"""`Player`: a policy that has sat down at a table. A failure is named, and never covered up with some other move."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cambio_env.agents.masks import ALL_LEGAL, first_illegal
from cambio_env.agents.policy import PolicyError
from cambio_env.agents.spec import TEXT
from cambio_env.batch.actions import as_actions
from cambio_env.encoding.encoders import Decision, encoder_for
from cambio_env.engine.setup import SUMMARY, Setup
from cambio_env.engine.state import Array

NO_STATES = np.zeros((1, 0), np.float32)  # those of a player with no memory
ASKED_IN_PYTHON = 0  # the `bot` of a player that compiled code cannot stand in for


class Answer(NamedTuple):
    """A player's answer to a decision, with a row for each of its rows."""

    actions: Array
    probabilities: Array | None  # there if they were asked for, and the player can tell them
    states: Array


class Player:
    """Subclasses write `decide`. `policy` is the loaded policy that sat down, whose options it plays by."""

    bot = ASKED_IN_PYTHON  # or else which of the compiled bots it is
    has_own_generator = False  # whether it draws more than its decisions' `luck`, as `reseed` tells of a user's code
    takes_any_table = False  # whether a user may show it observations of another size than its table's

    def __init__(self, policy: Any, table: Setup) -> None:
        self.policy = policy
        # A player that reads text is given its game in place of the summary, and chooses among the same actions.
        self.setup = table.with_obs_type(SUMMARY if policy.obs_type == TEXT else policy.obs_type)
        self.encoder = encoder_for(self.setup)

    def decide(self, decision: Decision, states: Array, with_probabilities: bool = False) -> Answer:
        """An action and a new state for each row. The input is not checked."""
        raise NotImplementedError

    def reseed(self, seed: int) -> None:
        """Seed any generator in a user's code. Other players draw nothing but the decision's `luck`."""

    @property
    def name(self) -> str:
        return str(self.policy.name)

    @property
    def snap_mask(self) -> str:
        """The option that its seat has."""
        return self.encoder.snap_mask or self.setup.snap_mask


def ask(player: Player, decision: Decision, states: Array = NO_STATES, with_probabilities: bool = False) -> Answer:
    """The player's answer, with its actions checked."""
    legal = decision.masks.copy()  # a user's code may write on what it is given
    try:
        actions, probabilities, states = player.decide(decision, states, with_probabilities)
        actions = player.encoder.distinct(as_actions(actions, len(legal)), legal)
    except PolicyError:
        raise
    except Exception as error:
        raise failure(player.name, "", error) from error
    if (row := first_illegal(actions, legal)) != ALL_LEGAL:
        raise PolicyError(f"policy {player.name} chose an illegal action: {actions[row]}")
    return Answer(actions, probabilities, states)


def failure(name: str, where: str, error: Exception) -> PolicyError:
    return PolicyError(f"policy {name} failed{where}: {type(error).__name__}: {error}")


@contextlib.contextmanager
def blaming(name: str, where: str) -> Iterator[None]:
    """Turn an error in a user's code into one that names their policy."""
    try:
        yield
    except Exception as error:
        raise failure(name, where, error) from error


def sample(weights: Array, luck: Array) -> Array:
    """A column for each row, drawn in proportion to its weight by that row's number from 0 up to 1."""
    running = np.cumsum(weights, axis=1, dtype=np.float64)
    return (running > luck[:, None] * running[:, -1:]).argmax(axis=1)
