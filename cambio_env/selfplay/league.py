"""The learner's opponents other than itself: earlier snapshots, and any fixed policies."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from cambio_env.agents.modules import ModulePolicy, private_copy
from cambio_env.agents.policy import Policy
from cambio_env.agents.seating import OUTSIDE, Seating
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError
from cambio_env.selfplay.network import Trainable
from cambio_env.selfplay.recipe import Recipe


class League:
    """Fills all seats but the learner's, seat 0, in the first `league_share` of the games.

    A member with a memory must see whole episodes, so it has its share of those games for good. For the others, one
    member is drawn for each rollout, which keeps its moves in one batch. A learner with a memory leaves no snapshots,
    since one could not take over another's state in the middle of an episode.
    """

    def __init__(self, recipe: Recipe, fixed: Sequence[Policy], learner_has_memory: bool) -> None:
        size = 0 if learner_has_memory else recipe.league_size
        if not size and not fixed and not learner_has_memory:
            raise CambioError("the league is empty: set league_size or opponents")
        self._setup = recipe.setup()
        self.snapshots: deque[Trainable] = deque(maxlen=size)
        self._residents = [policy for policy in fixed if policy.stateful]
        self._visitors = [policy for policy in fixed if not policy.stateful]
        # The narrower mask saves many steps. A memory must also be shown the windows that it would skip.
        self.needs_all_snaps = any(policy.guesses_snaps or policy.stateful for policy in fixed)
        self.rows = np.arange(round(recipe.league_share * recipe.num_envs) if size or fixed else 0)
        members = np.minimum(self.rows % max(len(fixed) + size, 1), len(self._residents))
        self._lineups = np.where(np.arange(recipe.num_players) == 0, OUTSIDE, members[:, None])
        self._is_visited = members == len(self._residents)
        self.seating = Seating(recipe.num_envs, recipe.num_players, self._residents, recipe.seed)

    def add(self, network: Trainable) -> None:
        snapshot = private_copy(network).requires_grad_(False)
        snapshot.zero_grad()
        self.snapshots.append(snapshot)

    def draw(self, rng: np.random.Generator) -> None:
        """Get ready for a rollout."""
        visitors = [*self._visitors, *(ModulePolicy("snapshot", network, self._setup) for network in self.snapshots)]
        members = [*self._residents, visitors[rng.integers(len(visitors))]] if visitors else self._residents
        self.seating.reseed(members, rng)
        self.seating.replace(members)
        self.seating.seat(self.rows[self._is_visited], self._lineups[self._is_visited])

    def begin_episodes(self, dealt: Array) -> None:
        """`dealt` is true for each game that has just been dealt."""
        rows = self.rows[dealt[self.rows] & ~self._is_visited]
        self.seating.seat(rows, self._lineups[rows])
