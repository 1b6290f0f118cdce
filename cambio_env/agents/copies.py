"""The adapter for policies that keep their memory in themselves, and have a `reset`."""

import copy

import numpy as np

from cambio_env.agents.asking import reseed, start_episode
from cambio_env.agents.policy import Policy, PolicyError, core_of, state_size_of

Place = tuple[int, int]  # a game and a seat


def needs_copies(policy: Policy) -> bool:
    return policy.stateful and not state_size_of(policy)


def fresh_copy(policy: Policy) -> Policy:
    try:
        return copy.deepcopy(policy)
    except Exception as error:
        raise PolicyError(f"policy {policy.name} needs a copy for each seat, but deepcopy failed: {error}") from error


class Copies:
    """Keeps a policy with a memory from sitting in two seats at once, where it would know both hands."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._lent: dict[Place, tuple[Policy, Policy]] = {}  # by place: the original, and who sits there
        self._idle: list[tuple[Policy, Policy]] = []

    def __getitem__(self, place: Place) -> Policy:
        return self._lent[place][1]

    def vacate(self, place: Place) -> None:
        if place in self._lent:
            self._idle.append(self._lent.pop(place))

    def lend(self, policy: Policy, place: Place) -> None:
        """Seat the policy or a copy of it, reset for a new episode."""
        pair = next((pair for pair in reversed(self._idle) if pair[0] is policy), None)
        if pair is not None:
            self._idle = [other for other in self._idle if other is not pair]
        elif any(core_of(original) is core_of(policy) for original, _ in [*self._lent.values(), *self._idle]):
            pair = policy, self._copy(policy)
        else:
            pair = policy, policy
        self._lent[place] = pair
        start_episode(pair[1])

    def reseed(self, rng: np.random.Generator) -> None:
        """Each by its place, so that it does not matter which copy has come to sit there."""
        for place in sorted(self._lent):
            reseed(self[place], int(rng.integers(2**63)))

    def _copy(self, policy: Policy) -> Policy:
        twin = fresh_copy(policy)
        reseed(twin, int(self._rng.integers(2**63)))
        return twin
