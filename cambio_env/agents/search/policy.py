"""A player that looks ahead: it guesses the hidden cards many times, and plays each guess out with another policy."""

import copy
from collections.abc import Sequence

import numpy as np

from cambio_env.agents.bots.own_hand import forbid_gambles
from cambio_env.agents.fit import Fit
from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.masks import remembered_only
from cambio_env.agents.player import Answer, Player
from cambio_env.agents.search.determinize import is_consistent
from cambio_env.agents.search.lookahead import Lookahead
from cambio_env.agents.search.play_outs import check_can_take_over, choices_of
from cambio_env.agents.side import sit_down
from cambio_env.agents.spec import Spec
from cambio_env.encoding.encoders import Decision
from cambio_env.engine.setup import SUMMARY, Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError

METHOD, FIRST_METHOD = "search-v2", "search"  # in fingerprints. Raise it when a change makes search play otherwise
ROLLOUTS = 1000  # for a decision with four moves that stay in contention
_STAGES = (1 / 32, 2 / 32, 5 / 32)  # of the rollouts, for each move that is still in contention
_STEP = 5.0  # in log-probability for each point, if values were exact
_PRIOR_GUESSES = 128  # with so many, the step is half of that
_LEAST_PROBABILITY = 0.003  # so that no move is out of reach, even with a base that is always sure
_DOUBT = 1.5  # standard errors that a move is allowed, before it is dropped


class Search(LoadedPolicy):
    """Look-ahead on top of a base policy, whose table is its own."""

    looks_ahead = True

    def __init__(self, name: str, base: LoadedPolicy) -> None:
        check_can_take_over("search", base)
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
        return f"{METHOD} {self.rollouts} {self.base.fingerprint(by_name=by_name)}"


class SearchPlayer(Player):
    """It plays the move with the highest log-probability under its base, plus a step times its value.

    That is the likeliest move after one update of mirror descent. It is given an observation like any other player, so
    the true cards are out of its reach.
    """

    def __init__(self, policy: Search, table: Setup) -> None:
        super().__init__(policy, table)
        base = sit_down(policy.base, table)
        self.lookahead = Lookahead(base, Setup.of(table.rules, table.num_players, snap_mask=table.snap_mask))
        self.has_own_generator = base.players[0].has_own_generator

    def reseed(self, seed: int) -> None:
        self.lookahead.reseed(seed)

    def decide(self, decision: Decision, states: Array, with_probabilities: bool = False) -> Answer:
        allowed = remembered_only(self.setup, decision.observations, decision.masks)
        if self.setup.rules.exchange == "matching":
            forbid_gambles(self.setup.blank, decision.observations, allowed)
        actions, rows = allowed.argmax(axis=1), np.flatnonzero(allowed.sum(axis=1) > 1)
        if not all(is_consistent(decision.observations[row], self.setup) for row in rows):
            raise CambioError(f"{self.name} was given an observation whose cards do not add up under its rules")
        if len(rows):
            actions[rows] = self._search(decision.observations[rows], allowed[rows], decision.luck[rows])
        return Answer(actions, None, states)

    def _search(self, observations: Array, allowed: Array, luck: Array) -> Array:
        """In stages, so that the most guesses go to the moves that may yet be the best."""
        ends = np.cumsum([max(2, int(share * self.policy.rollouts)) for share in _STAGES])
        generators = [np.random.default_rng(int(each * 2**53)) for each in luck]
        seeds = np.array([rng.integers(2**63, size=ends[-1], dtype=np.uint64) for rng in generators])
        priors = np.log(np.maximum(self._base_chances(observations, allowed, seeds[:, 0]), _LEAST_PROBABILITY))
        step = _STEP * ends[-1] / (ends[-1] + _PRIOR_GUESSES)
        best, seats = np.empty(len(allowed), np.int64), np.zeros(len(allowed), np.int64)
        positions, moves = allowed.nonzero()
        margins = np.empty((len(moves), 0))
        for stage in np.split(seeds, ends[:-1], axis=1):
            margins = np.hstack([margins, self.lookahead.margins(observations, positions, moves, stage, seats)])
            leaders, is_close = _race(positions, priors[positions, moves][:, None] + step * margins)
            best[positions] = moves[leaders]
            goes_on = is_close & (np.bincount(positions, is_close)[positions] > 1)
            positions, moves, margins = positions[goes_on], moves[goes_on], margins[goes_on]
            if not len(moves):
                break
        return best

    def _base_chances(self, observations: Array, allowed: Array, seeds: Array) -> Array:
        """A base that reads another observation is shown that of a guess, which has all that the summary tells."""
        (base,), rows = self.lookahead.reference.players, np.arange(len(seeds))
        decision = self.lookahead.guess(observations, rows, seeds).decision(rows, base.encoder)
        if base.policy.obs_type == SUMMARY:
            decision = decision._replace(observations=observations.copy(), masks=allowed.astype(np.int8))
        return choices_of(base, decision._replace(luck=np.zeros(len(rows))))[1]


def _race(positions: Array, scores: Array) -> tuple[Array, Array]:
    """For each trial, the one that leads in its position, and whether it may yet beat that or is that.

    `positions` is sorted, and `scores` is by trial and guess.
    """
    ranked = np.lexsort((-scores.mean(axis=1), positions))
    leaders = ranked[positions.searchsorted(positions)]
    gaps = scores - scores[leaders]
    reach = gaps.mean(axis=1) + _DOUBT * gaps.std(axis=1) / np.sqrt(gaps.shape[1])
    return leaders, (reach > 0) | (leaders == np.arange(len(leaders)))
