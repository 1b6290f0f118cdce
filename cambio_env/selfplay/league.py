"""The learner's opponents other than itself: earlier snapshots, and any fixed policies."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from cambio_env.agents.policy import Agent
from cambio_env.agents.seating import OUTSIDE, Seating
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError
from cambio_env.networks.adapters import private_copy
from cambio_env.selfplay.network import Trainable
from cambio_env.selfplay.recipe import Recipe

_LONGEST_WAIT = 8  # rollouts


class League:
    """Fills all seats but the learner's, seat 0, in the first `league_share` of the games.

    A member with a memory must see whole episodes, so it has its share of those games for good. For the others, one
    member is drawn for each rollout, which keeps its moves in one batch. A learner with a memory leaves no snapshots,
    since one could not take over another's state in the middle of an episode.

    Snapshots alone play their share in spells: all the games of one rollout in eight, say. Small batches are slow.
    """

    def __init__(self, recipe: Recipe, fixed: Sequence[Agent], learner_has_memory: bool) -> None:
        size = 0 if learner_has_memory or recipe.has_many_tables else recipe.league_size
        if not size and not fixed and not learner_has_memory and recipe.league_share:
            raise CambioError("the league is empty: set league_size or opponents")
        self._setup = recipe.setup()
        self.snapshots: deque[Trainable] = deque(maxlen=size)
        self._residents = [policy for policy in fixed if policy.stateful]
        self._visitors = [policy for policy in fixed if not policy.stateful]
        # The narrower mask saves many steps. A memory must also be shown the windows that it would skip.
        self.needs_all_snaps = any(policy.spec.snap_mask == "all" or policy.stateful for policy in fixed)
        share = recipe.league_share if size or fixed else 0
        self._spell = 1 if fixed or not share else min(int(1 / share), _LONGEST_WAIT)
        self.rows = np.arange(round(share * self._spell * recipe.num_envs))
        members = np.minimum(self.rows % max(len(fixed) + size, 1), len(self._residents))
        self._lineups = np.where(np.arange(recipe.num_players) == 0, OUTSIDE, members[:, None])
        self._is_visited = members == len(self._residents)
        self.seating = Seating(recipe.num_envs, recipe.num_players, self._residents, recipe.seed)

    def add(self, network: Trainable) -> None:
        snapshot = private_copy(network).requires_grad_(False)
        snapshot.zero_grad()
        self.snapshots.append(snapshot)

    def draw(self, rollout: int, rng: np.random.Generator) -> None:
        """Get ready for the rollout of this number."""
        if (rollout + 1) % self._spell or not len(self.rows):
            self.seating.seat(self.rows, OUTSIDE)
            return
        visitors = [*self._visitors, *(network.playing("snapshot", self._setup) for network in self.snapshots)]
        members = [*self._residents, visitors[rng.integers(len(visitors))]] if visitors else self._residents
        self.seating.reseed(members, rng)
        self.seating.replace(members)
        self.seating.seat(self.rows[self._is_visited], self._lineups[self._is_visited])

    def begin_episodes(self, dealt: Array) -> None:
        """`dealt` is true for each game that has just been dealt."""
        rows = self.rows[dealt[self.rows] & ~self._is_visited]
        self.seating.seat(rows, self._lineups[rows])
