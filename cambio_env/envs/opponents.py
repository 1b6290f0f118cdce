"""Who sits in the other seats of a single-agent environment."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from cambio_env.agents.loading import PolicyLike, load_all, seat_all
from cambio_env.agents.seating import OUTSIDE, Seating, apart, reseed
from cambio_env.batch import Games
from cambio_env.batch.arrays import own_arrays
from cambio_env.batch.one_game import OneGame
from cambio_env.engine.setup import COMPACT, Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError

OpponentsLike: TypeAlias = PolicyLike | Sequence[PolicyLike]

SELF = "self"
LEARNER = 0  # the seat. Observations are seat-relative and the lead is random, so no position comes with it


class Opponents:
    """One policy for all the other seats, or a list with one for each."""

    def __init__(self, setup: Setup, opponents: OpponentsLike, num_games: int = 1) -> None:
        self._setup, self._num_games = setup, num_games
        self._rng = np.random.default_rng()
        self.seating = Seating(num_games, setup.num_players, [])
        self.replace(opponents)

    def replace(self, opponents: OpponentsLike) -> None:
        """Change who is drawn from now on. If it raises, nothing has changed."""
        if isinstance(opponents, str) and opponents == SELF:
            raise CambioError('opponents="self" is for making a vector env. For one game, use cambio_env.parallel_env')
        seats = range(LEARNER + 1, self._setup.num_players)
        entries = _one_per_seat(opponents if isinstance(opponents, list | tuple) else [opponents] * len(seats), seats)
        seated = seat_all(load_all(entries), self._setup, [[seat] for seat in seats])
        distinct = list(dict.fromkeys(seated))
        self._policies = list(map(apart, distinct))  # another env may be given the same object
        self._lineup = np.array([OUTSIDE, *map(distinct.index, seated)])
        self.seating.replace(self._policies)
        self._reseed_policies()

    def reseed(self, seed: int | Sequence[int]) -> None:
        """Empty every seat, and make all later draws and moves repeat."""
        self._rng = np.random.default_rng(seed)
        self._reseed_policies()
        self.seating = Seating(self._num_games, self._setup.num_players, self._policies, self._draw_seed())

    def _reseed_policies(self) -> None:
        for policy in self._policies:
            reseed(policy, self._draw_seed())

    def _draw_seed(self) -> int:
        return int(self._rng.integers(2**63))

    def sit_down(self, rows: Array) -> None:
        """Draw the players of these games' new episodes."""
        self.seating.seat(rows, self._lineup)

    def play(self, games: Games | OneGame, rows: Array) -> None:
        """Up to the learner's next decision. In the compact game, a window in which it knows of no match is none."""
        self.seating.advance(games, rows, passes_for_outside=self._setup.obs_type == COMPACT)

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(stored)
        own_arrays(self.seating)


def _one_per_seat(opponents: Sequence[PolicyLike], seats: range) -> list[PolicyLike]:
    if len(opponents) != len(seats):
        raise CambioError(
            f"a list of opponents needs one for each other seat: {len(seats)}, not {len(opponents)}. "
            "For a pool, give a dict of opponent to weight"
        )
    return list(opponents)
