"""The one way to seat policies and move them: in evaluation, the envs, search, the league and play."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from cambio_env.agents.asking import decide, reseed
from cambio_env.agents.copies import Copies, needs_copies
from cambio_env.agents.logged_games import rounds_of
from cambio_env.agents.policy import TEXT, BuiltIn, Policy, state_size_of
from cambio_env.batch import Games
from cambio_env.batch.one_game import OneGame
from cambio_env.engine.state import Array
from cambio_env.game import Game

OUTSIDE = -1  # a seat whose moves come from the caller

Watch: TypeAlias = Callable[[Array, Array], None]  # is given the games that are about to move, and their actions


class Seating:
    """Which of `policies` sits in each seat of each game, and what each remembers there.

    A policy is shown every decision of its seat, in the observation that it reads.
    """

    def __init__(self, num_games: int, num_players: int, policies: Sequence[Policy], seed: int = 0) -> None:
        # The spare last column is what NOBODY indexes, so that a finished game waits for no policy.
        self._lineups = np.full((num_games, num_players + 1), OUTSIDE)
        self._states = np.zeros((num_games, num_players, 0), np.float32)
        self._copies = Copies(seed)
        self._take_on(policies)

    def _take_on(self, policies: Sequence[Policy]) -> None:
        self.policies = list(policies)
        self._state_sizes = [state_size_of(policy) for policy in policies]
        self._copied = [index for index, policy in enumerate(policies) if needs_copies(policy)]
        if (missing := max(self._state_sizes, default=0) - self._states.shape[2]) > 0:
            self._states = np.pad(self._states, [(0, 0), (0, 0), (0, missing)])

    def replace(self, policies: Sequence[Policy]) -> None:
        """Change the policies that `seat` draws on. Those who are seated play on, from the end of the list."""
        policies, lineups = list(policies), self._lineups.copy()
        for index in np.unique(lineups[lineups != OUTSIDE]).tolist():
            seated = self.policies[index]
            place = next((place for place, policy in enumerate(policies) if policy is seated), len(policies))
            policies[place : place + 1] = [seated]
            self._lineups[lineups == index] = place
        self._take_on(policies)

    def seat(self, rows: Array, lineups: Array | Sequence[int] | int) -> None:
        """Fill these games for a new episode: per game and seat, an index into `policies`, or OUTSIDE."""
        self.vacate(rows)
        self._lineups[rows, :-1] = lineups
        if self._states.size:
            self._states[rows] = 0
        for place in self._copied_places(rows):
            self._copies.lend(self.policies[self._lineups[place]], place)

    def vacate(self, rows: Array) -> None:
        """Free these games' `reset` policies to sit elsewhere."""
        for place in self._copied_places(rows):
            self._copies.vacate(place)

    def _copied_places(self, rows: Array) -> list[tuple[int, int]]:
        if not self._copied:
            return []
        found = (self._lineups[rows, :, None] == self._copied).nonzero()
        return list(zip(rows[found[0]].tolist(), found[1].tolist(), strict=True))

    def reseed(self, policies: Sequence[Policy], rng: np.random.Generator) -> None:
        """These policies, and every copy that is seated."""
        for policy in policies:
            reseed(policy, int(rng.integers(2**63)))
        self._copies.reseed(rng.spawn(1)[0])  # so that their number changes nobody else's luck

    def occupants(self, row: int) -> dict[int, Policy]:
        """By seat, for one game."""
        lineup = self._lineups[row].tolist()
        return {seat: self.policies[index] for seat, index in enumerate(lineup) if index != OUTSIDE}

    def advance(self, games: Games | OneGame, rows: Array, watch: Watch | None = None) -> None:
        """Play these games until each is over or waits for an OUTSIDE seat."""
        alone = self.policies[0] if len(self.policies) == 1 and watch is None else None
        if isinstance(alone, BuiltIn) and isinstance(games, Games) and alone.play_on(games, rows, self._lineups == 0):
            return
        while len((moves := self.choose(games, rows))[0]):
            rows, actions = moves
            if watch is not None:
                watch(rows, actions)
            games.step(rows, actions)

    def choose(self, games: Games | OneGame, rows: Array) -> tuple[Array, Array]:
        """Those of these games that wait for a policy, and its action in each. It remembers having been asked."""
        seats = games.seats[rows]
        movers = self._lineups[rows, seats]
        waiting = (movers != OUTSIDE).nonzero()[0]
        if len(waiting) < len(rows):
            rows, seats, movers = rows[waiting], seats[waiting], movers[waiting]
        actions = np.empty(len(rows), np.int64)
        for index in range(len(self.policies) if len(rows) else 0):
            due = (movers == index).nonzero()[0]
            if len(due) == len(rows):
                return rows, self._decide(index, games, rows, seats)
            if len(due):
                actions[due] = self._decide(index, games, rows[due], seats[due])
        return rows, actions

    def _decide(self, index: int, games: Games | OneGame, rows: Array, seats: Array) -> Array:
        policy, size = self.policies[index], self._state_sizes[index]
        if policy.obs_type == TEXT:
            rounds = rounds_of(games, rows)
            return np.array(list(map(Game.action_id, rounds, policy.choose_all(rounds))))  # type: ignore[attr-defined]
        observations, masks = games.observe(rows, seats, policy.obs_type)
        if index in self._copied:
            copies = [self._copies[place] for place in zip(rows.tolist(), seats.tolist(), strict=True)]
            return np.concatenate(list(map(decide, copies, observations[:, None], masks[:, None])))
        if not size:
            return decide(policy, observations, masks)
        states = self._states[rows, seats, :size]
        actions = decide(policy, observations, masks, states)
        self._states[rows, seats, :size] = states
        return actions
