"""Sitting a policy down. A mixture becomes several players, of which a table draws one for each seat and episode."""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.player import Player, blaming
from cambio_env.engine.setup import Setup


@dataclass(frozen=True, eq=False)
class Side:
    """All who play in one policy's name at a table: a player for each of its members."""

    policy: LoadedPolicy
    players: list[Player]
    cautions: list[str]  # of rules under which it may play badly
    notes: list[str]  # on all that differs from its training, the cautions too

    @property
    def name(self) -> str:
        return self.policy.name

    @property
    def is_mixture(self) -> bool:
        return self.policy.members != [self.policy]

    def warn(self) -> "Side":
        """Give its cautions as warnings, for a caller such as an env, which has no result to carry them."""
        for caution in self.cautions:
            warnings.warn(caution, stacklevel=3)
        return self

    def reseed(self, seed: int) -> None:
        """Make a user's code repeat its moves. One that needs copies is instead reseeded as each takes its seat."""
        rng = np.random.default_rng(seed) if self.is_mixture else None
        for player in self.players:
            own_seed = seed if rng is None else int(rng.integers(2**63))
            if not player.policy.needs_copies:
                with blaming(player.name, " in reseed"):
                    player.reseed(own_seed)


def sit_down(policy: LoadedPolicy, table: Setup, seats: Sequence[int] = (0,)) -> Side:
    """Raises if the policy cannot play in these seats."""
    policy = policy.for_table(table)
    fits = [member.fit(table, seats) for member in policy.members]
    players = [member.sit(table) for member in policy.members]
    cautions = [caution for fit in fits for caution in fit.cautions]
    notes = [note for fit in fits for note in (*fit.cautions, *fit.remarks)]
    return Side(policy, players, cautions, notes)


def sit_all(
    policies: Sequence[LoadedPolicy], table: Setup, seats: Sequence[Sequence[int]], *, quiet: bool = False
) -> list[Side]:
    """A side for each policy and its seats, with a warning for each caution unless `quiet`.

    A policy that comes twice is one side, so that it moves in one batch.
    """
    taken: dict[LoadedPolicy, list[int]] = {}
    for policy, its_seats in zip(policies, seats, strict=True):
        taken.setdefault(policy, []).extend(its_seats)
    sides = {policy: sit_down(policy, table, its_seats) for policy, its_seats in taken.items()}
    if not quiet:
        for side in sides.values():
            side.warn()
    return [sides[policy] for policy in policies]


def apart(policy: LoadedPolicy) -> LoadedPolicy:
    """The same policy, sharing no memory with this one."""
    with blaming(policy.name, " in deepcopy, which gives each seat a memory of its own"):
        return policy.with_members(lambda member: copy.deepcopy(member) if member.needs_copies else member)
