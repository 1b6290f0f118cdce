"""Policies at many tables: the one loop that moves them, for evaluation, the vector envs and search."""

import copy
from collections.abc import Callable, Sequence

import numpy as np

from cambio_env.agents.policy import Policy, PolicyError, decide, reseed, start_episode
from cambio_env.batch import Games
from cambio_env.engine.state import NOBODY, Array

OUTSIDE = -1  # a seat whose moves come from the caller


class Copies:
    """Keeps a policy with a memory from sitting in two seats at once, where it would know both hands."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._lent: dict[object, tuple[Policy, Policy]] = {}  # by place: the original, and who sits there
        self._idle: list[tuple[Policy, Policy]] = []

    def __getitem__(self, place: object) -> Policy:
        return self._lent[place][1]

    def vacate(self, place: object) -> None:
        if place in self._lent:
            self._idle.append(self._lent.pop(place))

    def lend(self, policy: Policy, place: object) -> Policy:
        """The policy or a copy of it, reset for a new episode."""
        self.vacate(place)
        if not policy.stateful:
            return policy
        pair = next((pair for pair in reversed(self._idle) if pair[0] is policy), None)
        if pair is not None:
            self._idle = [other for other in self._idle if other is not pair]
        elif any(_core(original) is _core(policy) for original, _ in [*self._lent.values(), *self._idle]):
            pair = policy, self._copy(policy)
        else:
            pair = policy, policy
        self._lent[place] = pair
        start_episode(pair[1])
        return pair[1]

    def _copy(self, policy: Policy) -> Policy:
        try:
            twin = copy.deepcopy(policy)
        except Exception as error:
            raise PolicyError(
                f"policy {policy.name} needs a copy for each seat, but deepcopy failed: {error}"
            ) from error
        reseed(twin, int(self._rng.integers(2**63)))
        return twin


def _core(policy: Policy) -> object:
    return getattr(policy, "player", policy)


class Seating:
    """Which of `policies` sits in each seat of each game."""

    def __init__(self, tables: Games, policies: Sequence[Policy], seed: int = 0) -> None:
        self.tables = tables
        self.policies = list(policies)
        self.lineups = np.full(tables.rewards.shape, OUTSIDE)
        self.log: list[tuple[Array, Array]] | None = None  # if a list, it gets each batch of games and their moves
        self._copies = Copies(seed)

    def seat(self, rows: Array, lineups: Array) -> None:
        """Fill these games for a new episode: per game and seat, an index into `policies`, or OUTSIDE."""
        self.vacate(rows)
        self.lineups[rows] = lineups
        for place in self._stateful_places(rows):
            self._copies.lend(self.policies[self.lineups[place]], place)

    def vacate(self, rows: Array) -> None:
        """Free these games' stateful policies to sit elsewhere."""
        for place in self._stateful_places(rows):
            self._copies.vacate(place)

    def _stateful_places(self, rows: Array) -> list[tuple[int, int]]:
        stateful = [index for index, policy in enumerate(self.policies) if policy.stateful]
        found = np.argwhere(np.isin(self.lineups[rows], stateful)).tolist() if stateful else []
        return [(int(rows[index]), seat) for index, seat in found]

    def advance(self, rows: Array, watch: Callable[[int, Array], None] | None = None) -> None:
        """Play these games until each is over or waits for an OUTSIDE seat.

        `watch` is told each policy's index and the games that it is about to move in.
        """
        while len(rows):
            seats = self.tables.seats[rows]
            movers = np.where(seats == NOBODY, OUTSIDE, self.lineups[rows, seats])
            for index, policy in enumerate(self.policies):
                due = rows[movers == index]
                if len(due):
                    if watch is not None:
                        watch(index, due)
                    self._move(policy, due)
            rows = rows[movers != OUTSIDE]

    def _move(self, policy: Policy, rows: Array) -> None:
        if not policy.stateful:
            self._step(policy, rows)
            return
        for row in rows[:, None]:
            self._step(self._copies[int(row[0]), int(self.tables.seats[row[0]])], row)

    def _step(self, policy: Policy, rows: Array) -> None:
        actions = decide(policy, *self.tables.observe(rows))
        self.tables.step(rows, actions)
        if self.log is not None:
            self.log.append((rows, actions))
