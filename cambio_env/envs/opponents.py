"""Who sits in the other seats of a single-agent environment."""

import math
import numbers
import os
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from cambio_env.agents.loading import PolicyLike, policy_for
from cambio_env.agents.policy import Policy, decide_one, reseed
from cambio_env.agents.seating import OUTSIDE, Copies
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, WrongType, brief
from cambio_env.game import Game

OpponentsLike: TypeAlias = PolicyLike | Sequence[PolicyLike] | Mapping[PolicyLike, float]

LEARNER = 0  # the seat. Observations are seat-relative and the lead is random, so no position comes with it


class Opponents:
    """One policy for all the other seats, a list with one for each, or a dict of policies and their weights."""

    def __init__(self, setup: Setup, opponents: OpponentsLike) -> None:
        self._setup = setup
        self._rng = np.random.default_rng()
        self.replace(opponents)

    def replace(self, opponents: OpponentsLike) -> None:
        """Change who is drawn from now on. If it raises, nothing has changed."""
        others, shares = self._setup.num_players - 1, None
        if isinstance(opponents, Mapping):
            entries, shares = list(opponents), _shares(list(opponents.values()))
        elif isinstance(opponents, list | tuple):
            entries = _one_per_seat(opponents, others)
        else:
            entries = [opponents] * others
        self.policies, self._entries = _load(entries, self._setup)
        self._shares = shares
        self._reseed_policies()

    def reseed(self, seed: int | Sequence[int]) -> int:
        """Make all later draws and moves repeat. Returns a seed for the copies of stateful policies."""
        self._rng = np.random.default_rng(seed)
        self._reseed_policies()
        return int(self._rng.integers(2**63))

    def _reseed_policies(self) -> None:
        for policy in self.policies:
            reseed(policy, int(self._rng.integers(2**63)))

    def draw(self, count: int) -> Array:
        """Lineups for so many episodes: by seat, an index into `policies`, or OUTSIDE for the learner."""
        lineups = np.full((count, self._setup.num_players), OUTSIDE)
        others = lineups[:, LEARNER + 1 :]
        others[:] = (
            self._entries if self._shares is None else self._rng.choice(self._entries, others.shape, p=self._shares)
        )
        return lineups


class Rivals:
    """The opponents at one table."""

    def __init__(self, opponents: Opponents) -> None:
        self.opponents = opponents
        self.seated: dict[int, Policy] = {}

    def sit_down(self, seed: int | None) -> None:
        """Draw and reset the players of a new episode. The first call must give a seed."""
        if seed is not None:
            self._copies = Copies(self.opponents.reseed(seed))
        for seat in self.seated:
            self._copies.vacate(seat)
        self.seated = {
            seat: self._copies.lend(self.opponents.policies[index], seat)
            for seat, index in enumerate(self.opponents.draw(1)[0].tolist())
            if index != OUTSIDE
        }

    def choose(self, game: Game) -> int | None:
        """The move of the opponent who must decide, or None if none must."""
        seat = game.current_player
        return None if seat is None or seat == LEARNER else decide_one(self.seated[seat], game.observe(seat))


def _one_per_seat(opponents: Sequence[PolicyLike], others: int) -> list[PolicyLike]:
    if len(opponents) != others:
        raise CambioError(
            f"a list of opponents needs one for each other seat: {others}, not {len(opponents)}. "
            "For a pool, give a dict of opponent to weight"
        )
    return list(opponents)


def _shares(weights: list[float]) -> Array:
    for weight in weights:
        if isinstance(weight, bool) or not isinstance(weight, numbers.Real):
            raise WrongType(f"an opponent's weight must be a number, not {brief(weight)}")
        if not 0 <= weight < math.inf:
            raise CambioError(f"an opponent's weight must be finite and 0 or more, not {brief(weight)}")
    if not any(weights):
        raise CambioError("a pool needs an opponent with a weight above 0")
    scaled = np.array(weights, np.float64) / max(weights)
    return scaled / scaled.sum()


def _load(entries: list[PolicyLike], setup: Setup) -> tuple[list[Policy], Array]:
    """The distinct policies, so that each moves in one batch, and which of them each entry is."""
    keys = [entry if isinstance(entry, str | os.PathLike) else id(entry) for entry in entries]
    distinct = dict(zip(keys, entries, strict=True))
    policies = [policy_for(entry, setup) for entry in distinct.values()]
    return policies, np.array([list(distinct).index(key) for key in keys])
