"""A player that looks ahead: it guesses the hidden cards many times, and plays each guess out with another policy."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from cambio_env.agents.bots.own_hand import forbid_gambles
from cambio_env.agents.masks import remembered_only
from cambio_env.agents.policy import Agent, Step
from cambio_env.agents.search.determinize import is_consistent
from cambio_env.agents.search.rollouts import check_can_roll_out, guessed_games, play_out
from cambio_env.agents.seating import decide, reseed
from cambio_env.agents.spec import Spec
from cambio_env.batch import Games
from cambio_env.engine.setup import Setup, check_seed
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError

ROLLOUTS = 1000  # for one decision, shared among its moves
DOUBT = 1.0  # standard errors by which a move must beat the base policy's own


class Search(Agent):
    """It is given an observation like any other policy, so the true cards are out of its reach."""

    looks_ahead = True
    _determinized: Setup

    def __init__(self, name: str, base: Agent) -> None:
        check_can_roll_out("search", base)
        table = {field: getattr(base.spec, field) for field in ("rules", "num_players", "episode", "forget")}
        super().__init__(name, Spec(**table, snap_mask="remembered", reads_rules=base.spec.reads_rules))
        self.base, self.rollouts = base, ROLLOUTS

    def at(self, table: Setup, seats: Sequence[int] = (0,), seed: int | None = None) -> Agent:
        """Its fit is its base's."""
        seated: Any = copy.copy(self)
        seated.base, seated.setup = self.base.at(table, seats), table.with_obs_type(self.obs_type)
        seated._determinized = Setup.of(table.rules, table.num_players, snap_mask="remembered", illegal="raise")
        seated.notes = seated.base.notes
        seated.reseed(check_seed(seed))
        return seated

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        reseed(self.base, int(self.rng.integers(2**63)))

    def fingerprint(self, *, by_name: bool = False) -> str:
        return f"search {self.rollouts} {self.base.fingerprint(by_name=by_name)}"

    def step(self, observations: Array, masks: Array, states: Array, with_probabilities: bool = False) -> Step:
        allowed = remembered_only(self.setup, observations, masks)
        if self.setup.rules.exchange == "matching":
            forbid_gambles(self.setup.blank, observations, allowed)
        actions = decide(self.base, observations.copy(), allowed.astype(np.int8)).actions
        for row in np.flatnonzero(allowed.sum(axis=1) > 1):
            moves = np.flatnonzero(allowed[row])
            margins = self._play_out(observations[row], moves)
            gains = margins - margins[moves == actions[row]]
            assured = gains.mean(axis=1) - DOUBT * gains.std(axis=1) / np.sqrt(gains.shape[1])
            if assured.max() > 0:
                actions[row] = moves[assured.argmax()]
        return Step(actions, None, states)

    def _play_out(self, observation: Array, moves: Array) -> Array:
        """The mover's reward by move and guess. All moves meet the same guesses, so that their luck cancels."""
        guesses = max(2, self.rollouts // len(moves))
        games = self.determinize(observation, self.rng.integers(2**63, size=guesses, dtype=np.uint64), len(moves))
        return play_out(games, moves.repeat(guesses), self.base).reshape(len(moves), guesses)

    def determinize(self, observation: Array, seeds: Array, copies: int = 1) -> Games:
        """A game for each seed, so many times over, that agrees with the observation."""
        if not is_consistent(observation, self.setup):
            raise CambioError(f"{self.name} was given an observation whose cards do not add up under its rules")
        return guessed_games(self._determinized, [observation], seeds[None], copies)
