"""A player that looks ahead: it guesses the hidden cards many times, and plays each guess out with another policy."""

import copy
from collections.abc import Sequence

import numpy as np

from cambio_env.agents.bots.own_hand import forbid_gambles
from cambio_env.agents.fit import Fit
from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.masks import remembered_only
from cambio_env.agents.player import Answer, Player, ask
from cambio_env.agents.search.determinize import is_consistent
from cambio_env.agents.search.rollouts import check_can_roll_out, guessed_games, play_out
from cambio_env.agents.side import sit_down
from cambio_env.agents.spec import Spec
from cambio_env.batch import Games
from cambio_env.encoding.encoders import Decision
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError

ROLLOUTS = 1000  # for one decision, shared among its moves
DOUBT = 1.0  # standard errors by which a move must beat the base policy's own


class Search(LoadedPolicy):
    """Look-ahead on top of a base policy, whose table is its own."""

    looks_ahead = True

    def __init__(self, name: str, base: LoadedPolicy) -> None:
        check_can_roll_out("search", base)
        table = {field: getattr(base.spec, field) for field in ("rules", "num_players", "episode", "forget")}
        super().__init__(name, Spec(**table, snap_mask="remembered", reads_rules=base.spec.reads_rules))
        self.base = base
        self.rollouts = ROLLOUTS
        self.identity = base.identity and f"search:{base.identity}"

    def for_table(self, table: Setup) -> LoadedPolicy:
        search = copy.copy(self)
        search.base = self.base.for_table(table)
        return search

    def fit(self, table: Setup, seats: Sequence[int]) -> Fit:
        return self.base.fit(table, seats)

    def sit(self, table: Setup) -> Player:
        return SearchPlayer(self, table)

    def fingerprint(self, *, by_name: bool = False) -> str:
        return f"search {self.rollouts} {self.base.fingerprint(by_name=by_name)}"


class SearchPlayer(Player):
    """It is given an observation like any other player, so the true cards are out of its reach."""

    def __init__(self, policy: Search, table: Setup) -> None:
        super().__init__(policy, table)
        self._guessed = Setup.of(table.rules, table.num_players, snap_mask="remembered", illegal="raise")
        self._base = sit_down(policy.base, table)
        self.has_own_generator = self._base.players[0].has_own_generator

    def reseed(self, seed: int) -> None:
        self._base.reseed(seed)

    def decide(self, decision: Decision, states: Array, with_probabilities: bool = False) -> Answer:
        observations = decision.observations
        allowed = remembered_only(self.setup, observations, decision.masks)
        if self.setup.rules.exchange == "matching":
            forbid_gambles(self.setup.blank, observations, allowed)
        narrowed = decision._replace(observations=observations.copy(), masks=allowed.astype(np.int8))
        actions = ask(self._base.players[0], narrowed).actions
        for row in np.flatnonzero(allowed.sum(axis=1) > 1):
            moves = np.flatnonzero(allowed[row])
            margins = self._play_out(observations[row], moves, decision.luck[row])
            gains = margins - margins[moves == actions[row]]
            assured = gains.mean(axis=1) - DOUBT * gains.std(axis=1) / np.sqrt(gains.shape[1])
            if assured.max() > 0:
                actions[row] = moves[assured.argmax()]
        return Answer(actions, None, states)

    def _play_out(self, observation: Array, moves: Array, luck: float) -> Array:
        """The mover's reward by move and guess. All moves meet the same guesses, so that their luck cancels."""
        guesses = max(2, self.policy.rollouts // len(moves))
        seeds = np.random.default_rng(int(luck * 2**53)).integers(2**63, size=guesses, dtype=np.uint64)
        games = self.determinize(observation, seeds, len(moves))
        return play_out(games, moves.repeat(guesses), self._base).reshape(len(moves), guesses)

    def determinize(self, observation: Array, seeds: Array, copies: int = 1) -> Games:
        """A game for each seed, so many times over, that agrees with the observation."""
        if not is_consistent(observation, self.setup):
            raise CambioError(f"{self.name} was given an observation whose cards do not add up under its rules")
        return guessed_games(self._guessed, [observation], seeds[None], copies)
