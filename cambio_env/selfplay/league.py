"""The learner's opponents other than itself: any fixed policies, and earlier snapshots."""

from collections import deque
from collections.abc import Collection, Sequence

import numpy as np

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.engine.state import Array
from cambio_env.networks.adapters import private_copy
from cambio_env.networks.base import Network

_LONGEST_WAIT = 8  # rollouts


class League:
    """The learner's opponents. Members are numbered: first the fixed policies, and then the snapshots."""

    def __init__(self, fixed: Sequence[LoadedPolicy], size: int, share: float) -> None:
        self.fixed, self._share = fixed, share
        self.snapshots: dict[int, Network] = {}  # those in the pool, and any older ones that are still in a game
        self.pool: deque[int] = deque(maxlen=size)

    def add(self, network: Network, seated: Collection[int]) -> None:
        """Put a snapshot of the network in the pool. `seated` are the members that are still in a game."""
        self.pool.append(number := max(self.pool, default=-1) + 1)
        self.snapshots[number] = snapshot_of(network)
        kept = {*self.pool, *(member - len(self.fixed) for member in seated)}
        self.snapshots = {number: each for number, each in self.snapshots.items() if number in kept}

    def offer(self, update: int, rng: np.random.Generator) -> tuple[float, Array]:
        """The share of a rollout's new episodes that the league plays, and the members to draw from.

        Small batches are slow. So one snapshot stands for them all, and snapshots alone play their share in spells:
        all the episodes that begin in one rollout of eight, say.
        """
        spell = 1 if self.fixed or not self._share else min(int(1 / self._share), _LONGEST_WAIT)
        share = self._share * spell if (update + 1) % spell == 0 else 0.0
        snapshot = len(self.fixed) + rng.choice(self.pool or [0])
        return share, np.array([*range(len(self.fixed)), *[snapshot] * len(self.pool)])


def snapshot_of(network: Network) -> Network:
    snapshot = private_copy(network).requires_grad_(False).eval()
    snapshot.zero_grad()
    return snapshot
