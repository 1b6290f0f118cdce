"""A policy that has been loaded, and is at no table yet."""

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from cambio_env.agents.fit import Fit, check_fit
from cambio_env.agents.player import Player
from cambio_env.agents.spec import TEXT, Spec
from cambio_env.engine.setup import GLIMPSE, Setup


class LoadedPolicy:
    """What `load` gives: a name, a spec, and a way to sit down. It makes no move itself."""

    origin = ""  # what identifies the name or file that it was loaded from
    identity: str | None = None  # what results cite: its versioned name, or its file's hash. An object has neither
    looks_ahead = False  # True if it plays games out to choose a move, which is too slow to do within such games
    needs_copies = False  # True if it keeps a memory in itself, so that one object can fill only one seat
    deals_at_once: int | None = None  # set by a slow policy, so that a failure costs an evaluation few deals
    may_give_values = False  # True for a network that does not say whether its outputs are logits or Q-values
    shares = np.ones(1)  # the chance of drawing each of its `members`

    def __init__(self, name: str, spec: Spec) -> None:
        self.name = name
        self.spec = spec
        self.loaded_for: dict[str, Any] = {}  # the fields of its table that `load_policy` was given

    def sit(self, table: Setup) -> Player:
        """A player at this table, which shares the policy's weights or the user's object. `sit_down` checks the fit."""
        raise NotImplementedError

    def for_table(self, table: Setup) -> "LoadedPolicy":
        """The policy that plays in its name at this table: itself, unless it has a file for each of several."""
        return self

    def start_for(self, table: Setup, *, among_many: bool) -> "LoadedPolicy":
        """The policy that a run at this table starts from: among many tables, its general network if it has one."""
        return self.for_table(table)

    def fit(self, table: Setup, seats: Sequence[int]) -> Fit:
        """How these seats differ from those that it was trained in. Raises if it cannot play there."""
        name = f"policy {self.name}"
        if not self.can_forget:
            table.check_none_forget(seats, name)
        return check_fit(self.spec, table, seats, name)

    @property
    def members(self) -> list["LoadedPolicy"]:
        """The policies that may play in its name: more than itself, if it is a mixture."""
        return [self]

    def with_members(self, changed: Callable[["LoadedPolicy"], "LoadedPolicy"]) -> "LoadedPolicy":
        """The same policy, with each of its `members` passed through a function."""
        return changed(self)

    def twin(self) -> "LoadedPolicy":
        """A copy with options of its own, such as `deterministic`, that shares the weights or the user's object."""
        return self.with_members(copy.copy)

    def take_counts(self) -> dict[str, int]:
        """What it has counted of its own play since the last call, for a result to report."""
        return {}

    def fingerprint(self, *, by_name: bool = False) -> str:
        """Text that changes when the policy does, so that a resumed tournament reuses no stale result."""
        return self.origin

    @property
    def obs_type(self) -> str:
        return self.spec.obs_type

    @property
    def state_size(self) -> int:
        return self.spec.state_size

    @property
    def stateful(self) -> bool:
        """Whether its moves depend on its seat's earlier decisions."""
        return self.state_size > 0 or self.needs_copies

    @property
    def can_forget(self) -> bool:
        """Whether the game remembers the cards for it, so that `forget` has something to take away."""
        return self.obs_type != GLIMPSE

    @property
    def deterministic(self) -> bool:
        return self.spec.deterministic

    @deterministic.setter
    def deterministic(self, deterministic: bool) -> None:
        self.spec = self.spec.replace(deterministic=deterministic)
        self.may_give_values = False

    @property
    def plays_likeliest(self) -> bool | None:
        """True if it always plays its likeliest move, False if it samples, and None if it chooses in its own way."""
        return None if self.looks_ahead or self.obs_type == TEXT else self.deterministic

    def __repr__(self) -> str:
        return f"<Policy {self.name}>"


def members_of(policies: Iterable[LoadedPolicy | None]) -> list[LoadedPolicy]:
    return [member for policy in filter(None, policies) for member in policy.members]
