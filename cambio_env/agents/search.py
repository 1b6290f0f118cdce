"""A player that looks ahead: it guesses the hidden cards many times, and plays each guess out with another policy."""

import numpy as np

from cambio_env.agents.asking import decide, reseed
from cambio_env.agents.determinize import is_consistent
from cambio_env.agents.masks import remembered_only
from cambio_env.agents.own_hand import forbid_gambles
from cambio_env.agents.policy import BuiltIn, Policy
from cambio_env.agents.rollouts import check_can_roll_out, guessed_games, play_out
from cambio_env.batch import Games
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError

ROLLOUTS = 1000  # for one decision, shared among its moves
DOUBT = 1.0  # standard errors by which a move must beat the base policy's own


class Search(BuiltIn):
    """It is given an observation like any other policy, so the true cards are out of its reach."""

    looks_ahead = True

    def __init__(self, name: str, setup: Setup, seed: int | None, base: Policy) -> None:
        check_can_roll_out("search", base)
        self.base = base
        self.rollouts = ROLLOUTS
        self._determinized = Setup.of(setup.rules, setup.num_players, snap_mask="remembered", illegal="raise")
        super().__init__(name, setup, seed)

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        reseed(self.base, int(self.rng.integers(2**63)))

    def fingerprint(self, *, as_loaded: bool = False) -> str:
        return f"search {self.rollouts} {self.base.fingerprint(as_loaded=as_loaded)}"

    def _choose(self, observations: Array, masks: Array) -> Array:
        allowed = remembered_only(self.setup, observations, masks)
        if self.setup.rules.exchange == "matching":
            forbid_gambles(self.setup.blank, observations, allowed)
        actions = decide(self.base, observations.copy(), allowed.astype(np.int8))
        for row in np.flatnonzero(allowed.sum(axis=1) > 1):
            moves = np.flatnonzero(allowed[row])
            margins = self._play_out(observations[row], moves)
            gains = margins - margins[moves == actions[row]]
            assured = gains.mean(axis=1) - DOUBT * gains.std(axis=1) / np.sqrt(gains.shape[1])
            if assured.max() > 0:
                actions[row] = moves[assured.argmax()]
        return actions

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
