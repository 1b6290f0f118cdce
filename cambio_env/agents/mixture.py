"""Policies with weights, of which one is drawn for each seat and episode."""

import copy
import json
import math
import numbers
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.spec import Spec
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, WrongType, brief


class Mixture(LoadedPolicy):
    """A way to draw a lineup. Only its members sit down, so they may read different observations and have memories."""

    stateful: Any = True  # it remembers which member it drew

    def __init__(self, policies: Sequence[LoadedPolicy], weights: Sequence[float]) -> None:
        shares = _shares(weights)
        super().__init__(as_json([policy.name for policy in policies], weights), Spec())
        self._members = [member for policy in policies for member in policy.members]
        self.shares: Array = np.concatenate(
            [share * policy.shares for share, policy in zip(shares, policies, strict=True)]
        )
        self.deals_at_once = min(filter(None, (member.deals_at_once for member in self._members)), default=None)
        identities = [policy.identity for policy in policies]
        self.identity = as_json(identities, weights) if all(identities) else None

    @property
    def members(self) -> list[LoadedPolicy]:
        return self._members

    def with_members(self, changed: Callable[[LoadedPolicy], LoadedPolicy]) -> LoadedPolicy:
        mixture = copy.copy(self)
        mixture._members = list(map(changed, self._members))
        return mixture

    def for_table(self, table: Setup) -> LoadedPolicy:
        return self.with_members(lambda member: member.for_table(table))

    def take_counts(self) -> dict[str, int]:
        return dict(sum((Counter(member.take_counts()) for member in self._members), Counter()))

    def fingerprint(self, *, by_name: bool = False) -> str:
        fingerprints = [member.fingerprint(by_name=by_name) for member in self._members]
        return repr(list(zip(self.shares.tolist(), fingerprints, strict=True)))

    @property
    def deterministic(self) -> bool:
        return all(member.deterministic for member in self._members)

    @deterministic.setter
    def deterministic(self, deterministic: bool) -> None:
        for member in self._members:
            member.deterministic = deterministic

    @property
    def plays_likeliest(self) -> bool | None:
        ways = {member.plays_likeliest for member in self._members}
        return None if None in ways else all(ways)


def as_json(names: Iterable[object], weights: Iterable[Any]) -> str:
    """A mixture as the JSON that `load` reads, except that two objects may have one name."""
    quoted = (json.dumps(str(name), ensure_ascii=False) for name in names)
    pairs = (f"{name}: {_checked(weight)}" for name, weight in zip(quoted, weights, strict=True))
    return f"{{{', '.join(pairs)}}}"


def _checked(weight: Any) -> Any:
    """A fraction becomes a float, since JSON has none."""
    if isinstance(weight, bool) or not isinstance(weight, numbers.Real):
        raise WrongType(f"a weight in a mixture must be a number, not {brief(weight)}")
    if weight < 0 or not weight < math.inf:
        raise CambioError(f"a weight in a mixture must be finite and 0 or more, not {brief(weight)}")
    try:
        rounded = float(weight)
    except OverflowError:
        raise CambioError(f"a weight in a mixture is too large: {brief(weight)}") from None
    return rounded if isinstance(weight, Fraction) else weight


def _shares(weights: Sequence[float]) -> Array:
    checked = np.array([float(_checked(weight)) for weight in weights])
    if not checked.any():
        raise CambioError("a mixture needs a policy with a weight above 0")
    scaled = checked / checked.max()  # or their sum might overflow
    return scaled / scaled.sum()
