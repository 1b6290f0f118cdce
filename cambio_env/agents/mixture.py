"""Policies with weights, of which one is drawn for each seat and episode."""

import copy
import json
import math
import numbers
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from cambio_env.agents.policy import Agent, Step
from cambio_env.agents.spec import Spec
from cambio_env.engine.setup import Setup, check_seed
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, WrongType, brief


class Mixture(Agent):
    """A `Seating` puts a member in its place, so the members may read different observations, and have memories."""

    stateful: Any = True  # it remembers which member it drew

    def __init__(self, policies: Sequence[Agent], weights: Sequence[float]) -> None:
        shares = _shares(weights)
        super().__init__(as_json([policy.name for policy in policies], weights), Spec())
        self._members = [member for policy in policies for member in policy.members]
        self.shares: Array = np.concatenate(
            [share * policy.shares for share, policy in zip(shares, policies, strict=True)]
        )
        self.deals_at_once = min(filter(None, (member.deals_at_once for member in self._members)), default=None)

    @property
    def members(self) -> list[Agent]:
        return self._members

    def with_members(self, changed: Callable[[Agent], Agent]) -> Agent:
        mixture = copy.copy(self)
        mixture._members, mixture._drawn = list(map(changed, self._members)), {}
        return mixture

    def at(self, table: Setup, seats: Sequence[int] = (0,), seed: int | None = None) -> Agent:
        seated = self.with_members(lambda member: member.at(table, seats))
        seated.setup, seated.rng = table, np.random.default_rng()
        seated.notes = [note for member in seated.members for note in member.notes]
        if seed is not None:
            seated.reseed(check_seed(seed))
        return seated

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        for member in self._members:
            member.reseed(int(self.rng.integers(2**63)))

    def draw(self, count: int) -> Array:
        """Places in `members`."""
        return self.rng.choice(len(self.shares), count, p=self.shares)

    def reset(self) -> None:
        self._drawn: dict[int | None, int] = {}
        for member in self._members:
            member.reset()

    def act(self, observed: Any) -> int:
        """With the member that this seat drew after the last `reset`."""
        if len({member.obs_type for member in self._members}) > 1:
            raise CambioError(f"the members of {self.name} read different observations, so act cannot serve them all")
        if (seat := getattr(observed, "seat", None)) not in self._drawn:
            self._drawn[seat] = self.draw(1).item()
        return self._members[self._drawn[seat]].act(observed)

    def _checked(self, observations: Any, masks: Any, states: Any) -> Any:
        return self.step(observations, masks, states)

    def step(self, observations: Array, masks: Array, states: Array, with_probabilities: bool = False) -> Step:
        raise CambioError(
            f"{self.name} draws a member for each episode, which a batch does not tell: use reset and act"
        )

    def take_counts(self) -> dict[str, int]:
        return dict(sum((Counter(member.take_counts()) for member in self._members), Counter()))

    def fingerprint(self, *, by_name: bool = False) -> str:
        return repr(
            [
                (share, member.fingerprint(by_name=by_name))
                for share, member in zip(self.shares.tolist(), self._members, strict=True)
            ]
        )

    @property
    def deterministic(self) -> bool:
        return all(member.deterministic for member in self._members)

    @deterministic.setter
    def deterministic(self, deterministic: bool) -> None:
        for member in self._members:
            member.deterministic = deterministic


def as_json(names: Iterable[object], weights: Iterable[float]) -> str:
    """As `load` reads it, except that two objects may have one name."""
    pairs = (
        f"{json.dumps(str(name), ensure_ascii=False)}: {weight}" for name, weight in zip(names, weights, strict=True)
    )
    return f"{{{', '.join(pairs)}}}"


def _shares(weights: Sequence[float]) -> Array:
    for weight in weights:
        if isinstance(weight, bool) or not isinstance(weight, numbers.Real):
            raise WrongType(f"a weight in a mixture must be a number, not {brief(weight)}")
        if not 0 <= weight < math.inf:
            raise CambioError(f"a weight in a mixture must be finite and 0 or more, not {brief(weight)}")
    if not any(weights):
        raise CambioError("a mixture needs a policy with a weight above 0")
    scaled = np.array(weights, np.float64) / max(weights)
    return scaled / scaled.sum()
