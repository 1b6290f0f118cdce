"""The learner's opponents other than itself: earlier snapshots, and any fixed policies."""

import copy
from collections import deque
from collections.abc import Sequence

import numpy as np

from cambio_env.agents.heuristics import Counter, Greedy
from cambio_env.agents.policy import Policy, reseed
from cambio_env.agents.policy_file import NetworkPolicy
from cambio_env.engine.setup import Setup
from cambio_env.errors import CambioError
from cambio_env.selfplay.network import LivePolicy, Network


class League:
    def __init__(self, setup: Setup, size: int, fixed: Sequence[Policy]) -> None:
        for policy in fixed:
            if policy.stateful:
                raise CambioError(f"policy {policy.name} keeps state between moves, which a training opponent may not")
        if not size and not fixed:
            raise CambioError("the league is empty: set league_size or opponents")
        self._setup, self._fixed = setup, list(fixed)
        self.snapshots: deque[Network] = deque(maxlen=size)

    def add(self, network: Network) -> None:
        snapshot = copy.deepcopy(network).requires_grad_(False)
        snapshot.zero_grad()
        self.snapshots.append(snapshot)

    def draw(self, rng: np.random.Generator) -> Policy:
        """One opponent for a whole rollout, which keeps its moves in one batch."""
        members = [*self._fixed, *(LivePolicy("snapshot", network, self._setup) for network in self.snapshots)]
        opponent = members[rng.integers(len(members))]
        reseed(opponent, int(rng.integers(2**63)))
        return opponent

    @property
    def may_guess_snaps(self) -> bool:
        """Whether `snap_mask="remembered"` at the table would change how a fixed member plays."""
        return not all(
            isinstance(policy, Counter | Greedy) or (isinstance(policy, NetworkPolicy) and policy.remembered)
            for policy in self._fixed
        )
