"""The one way to seat policies and move them. A failure is named, and never covered up with some other move."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from cambio_env.agents.llm.logged_games import rounds_of
from cambio_env.agents.masks import ALL_LEGAL, counted_round, first_illegal
from cambio_env.agents.mixture import Mixture
from cambio_env.agents.policy import Agent, PolicyError, Step, members_of
from cambio_env.agents.spec import TEXT
from cambio_env.batch import Games
from cambio_env.batch.games import as_actions, guessers
from cambio_env.batch.one_game import OneGame
from cambio_env.engine.moves import Verb
from cambio_env.engine.setup import COMPACT
from cambio_env.engine.state import NOBODY, Array
from cambio_env.game import Game

OUTSIDE = -1  # a seat whose moves come from the caller
_NO_STATES = np.zeros((1, 0), np.float32)

Place: TypeAlias = tuple[int, int]  # a game and a seat
Watch: TypeAlias = Callable[[Array, Array], None]  # is given the games that are about to move, and their actions


def decide(
    policy: Agent, observations: Array, masks: Array, states: Array = _NO_STATES, with_probabilities: bool = False
) -> Step:
    """The policy's step, with its actions checked."""
    legal = masks.copy()  # the policy may write on what it is given
    try:
        actions, probabilities, states = policy.step(observations, masks, states, with_probabilities)
        actions = as_actions(actions, len(masks))
    except Exception as error:
        raise failure(policy, "", error) from error
    if policy.spec.obs_type == COMPACT:
        actions = counted_round(actions, legal)
    if (row := first_illegal(actions, legal)) != ALL_LEGAL:
        raise PolicyError(f"policy {policy.name} chose an illegal action: {actions[row]}")
    return Step(actions, probabilities, states)


def failure(policy: Agent, where: str, error: Exception) -> PolicyError:
    return PolicyError(f"policy {policy.name} failed{where}: {type(error).__name__}: {error}")


@contextlib.contextmanager
def _blaming(policy: Agent, where: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise failure(policy, where, error) from error


def reseed(policy: Agent, seed: int) -> None:
    with _blaming(policy, " in reseed"):
        policy.reseed(seed)


def apart(policy: Agent) -> Agent:
    """A policy that shares no memory with this one."""
    with _blaming(policy, " in deepcopy, which gives each seat a memory of its own"):
        return policy.with_members(lambda each: copy.deepcopy(each) if each.needs_copies else each)


class Seating:
    """Which of `policies` sits in each seat of each game, and what each remembers there.

    A policy is shown every decision of its seat, in the observation that it reads.
    """

    def __init__(self, num_games: int, num_players: int, policies: Sequence[Agent], seed: int = 0) -> None:
        # The spare last column is what NOBODY indexes, so that a finished game waits for no policy.
        self._lineups = np.full((num_games, num_players + 1), OUTSIDE)
        self.states = np.zeros((num_games, num_players, 0), np.float32)
        self._copies = _Copies(seed)
        self._take_on(policies)

    def _take_on(self, policies: Sequence[Agent]) -> None:
        """After them come the members of any mixtures."""
        given = set(policies)
        self.policies = policies = [
            *policies,
            *dict.fromkeys(each for each in members_of(policies) if each not in given),
        ]
        self._places = {policy: index for index, policy in enumerate(policies)}
        self._has_mixtures = any(isinstance(policy, Mixture) for policy in policies)
        self._copied = [index for index, policy in enumerate(policies) if policy.needs_copies]
        self._compact = [index for index, policy in enumerate(policies) if policy.spec.obs_type == COMPACT]
        if (missing := max((policy.state_size for policy in policies), default=0) - self.states.shape[2]) > 0:
            self.states = np.pad(self.states, [(0, 0), (0, 0), (0, missing)])

    def replace(self, policies: Sequence[Agent]) -> None:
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
        if self._has_mixtures:
            self._draw_members(rows)
        if self.states.size:
            self.states[rows] = 0
        for place in self._copied_places(rows):
            self._copies.lend(self.policies[self._lineups[place]], place)

    def _draw_members(self, rows: Array) -> None:
        lineups = self._lineups[rows]
        for index in np.unique(lineups[lineups != OUTSIDE]).tolist():
            if isinstance(mixture := self.policies[index], Mixture):
                games, seats = (lineups == index).nonzero()
                members = np.array([self._places[member] for member in mixture.members])
                self._lineups[rows[games], seats] = members[mixture.draw(len(games))]

    def vacate(self, rows: Array) -> None:
        """Free these games' `reset` policies to sit elsewhere."""
        for place in self._copied_places(rows):
            self._copies.vacate(place)

    def _copied_places(self, rows: Array) -> list[Place]:
        if not self._copied:
            return []
        found = (self._lineups[rows, :, None] == self._copied).nonzero()
        return list(zip(rows[found[0]].tolist(), found[1].tolist(), strict=True))

    def reseed(self, policies: Sequence[Agent], rng: np.random.Generator) -> None:
        """These policies, and every copy that is seated."""
        for policy in policies:
            reseed(policy, int(rng.integers(2**63)))
        self._copies.reseed(rng.spawn(1)[0])  # so that their number changes nobody else's luck

    def drawn(self) -> Array | None:
        """The lineups, if chance has had a say in them."""
        return self._lineups[:, :-1] if self._has_mixtures else None

    def occupants(self, row: int) -> dict[int, Agent]:
        """By seat, for one game."""
        lineup = self._lineups[row].tolist()
        return {seat: self.policies[index] for seat, index in enumerate(lineup) if index != OUTSIDE}

    def advance(
        self, games: Games | OneGame, rows: Array, watch: Watch | None = None, passes_for_outside: bool = False
    ) -> None:
        """Play these games until each is over or waits for an OUTSIDE seat.

        With `passes_for_outside`, such a seat is not asked to snap unless it knows of a match.
        """
        is_alone = len(self.policies) == 1 and watch is None
        if is_alone and self.policies[0].play_on(games, rows, self._lineups, passes_for_outside):
            return
        while len((moves := self.choose(games, rows, passes_for_outside))[0]):
            rows, actions = moves
            if watch is not None:
                watch(rows, actions)
            games.step(rows, actions)

    def choose(self, games: Games | OneGame, rows: Array, passes_for_outside: bool = False) -> tuple[Array, Array]:
        """Those of these games that wait for a policy, and its move in each. It remembers having been asked."""
        seats = games.seats[rows]
        movers = self._lineups[rows, seats]
        if passes_for_outside or self._compact:
            unasked = (movers[:, None] == self._compact).any(axis=1) | (
                passes_for_outside & (movers == OUTSIDE) & (seats != NOBODY)
            )
            movers[unasked & guessers(games.states, rows)] = len(self.policies)
        waiting = (movers != OUTSIDE).nonzero()[0]
        if len(waiting) < len(rows):
            rows, seats, movers = rows[waiting], seats[waiting], movers[waiting]
        actions = np.full(len(rows), Verb.PASS.value)
        for index in np.bincount(movers)[: len(self.policies)].nonzero()[0].tolist():
            policy, due = self.policies[index], (movers == index).nonzero()[0]
            if len(due) == len(rows):
                return rows, self._move(policy, games, rows, seats)
            actions[due] = self._move(policy, games, rows[due], seats[due])
        return rows, actions

    def _move(self, policy: Agent, games: Games | OneGame, rows: Array, seats: Array) -> Array:
        """Under the game's own action numbers."""
        actions = self._decide(policy, games, rows, seats)
        return games.offers(rows)[np.arange(len(rows)), actions] if policy.spec.obs_type == COMPACT else actions

    def _decide(self, policy: Agent, games: Games | OneGame, rows: Array, seats: Array) -> Array:
        obs_type, size = policy.spec.obs_type, policy.spec.state_size
        if obs_type == TEXT:
            rounds = rounds_of(games, rows)
            return np.array(list(map(Game.action_id, rounds, policy.choose_all(rounds))))  # type: ignore[attr-defined]
        observations, masks = games.observe(rows, seats, obs_type)
        if policy.needs_copies:
            copies = [self._copies[place] for place in zip(rows.tolist(), seats.tolist(), strict=True)]
            return np.concatenate([step.actions for step in map(decide, copies, observations[:, None], masks[:, None])])
        if not size:
            return decide(policy, observations, masks).actions
        actions, _, self.states[rows, seats, :size] = decide(
            policy, observations, masks, self.states[rows, seats, :size]
        )
        return actions


class _Copies:
    """Keeps a policy that has a memory in itself from sitting in two seats at once, where it would know both hands."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._lent: dict[Place, tuple[Agent, Agent]] = {}  # by place: the original, and who sits there
        self._idle: list[tuple[Agent, Agent]] = []

    def __getitem__(self, place: Place) -> Agent:
        return self._lent[place][1]

    def vacate(self, place: Place) -> None:
        if place in self._lent:
            self._idle.append(self._lent.pop(place))

    def lend(self, policy: Agent, place: Place) -> None:
        """Seat the policy or a copy of it, reset for a new episode."""
        pair = next((pair for pair in reversed(self._idle) if pair[0] is policy), None)
        if pair is not None:
            self._idle = [other for other in self._idle if other is not pair]
        elif any(_owner(original) is _owner(policy) for original, _ in [*self._lent.values(), *self._idle]):
            pair = policy, apart(policy)
        else:
            pair = policy, policy
        self._lent[place] = pair
        reseed(pair[1], int(self._rng.integers(2**63)))  # so that it does not matter which copy has come to sit there
        with _blaming(policy, " in reset"):
            pair[1].reset()

    def reseed(self, rng: np.random.Generator) -> None:
        self._rng = rng
        for place in sorted(self._lent):
            reseed(self[place], int(rng.integers(2**63)))


def _owner(policy: Agent) -> object:
    """The user's object, which holds the memory. It may have been loaded twice."""
    return policy.player  # type: ignore[attr-defined]
