"""A move's regret: how much worse the round goes after it than after a reference policy's move.

It is found from the mover's observation and nothing else, so the hidden cards cannot sway it. The reference names
the better move before any game is played out, so no move is called better for having been lucky in them.
"""

import numbers
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.player import ask
from cambio_env.agents.search.rollouts import check_can_roll_out, guessed_games, play_out
from cambio_env.agents.side import sit_down
from cambio_env.encoding.encoders import Decision
from cambio_env.engine.rewards import POINTS_PER_REWARD
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, WrongType, brief
from cambio_env.evaluation.review.belief import BeliefModel
from cambio_env.evaluation.review.findings import Verdict

MAX_EFFORT = 100
AS_GOOD = 0.5  # a move that the reference plays this often, relative to its favourite, is one of its own
_MOST_SAMPLES = 1600  # for one move, at an effort of 1
_PILOTS = 32  # disagreements that are played out once, to learn how long that takes
_PRACTICE, _LEAST_PRACTICE, _MOST_PRACTICE = 16_000, 100, 10_000  # no interval covers the luck of practice
_GAMES_AT_ONCE = 2048


class Disagreement(NamedTuple):
    """A decision at which the reference would have played another move."""

    verdict: Verdict  # with no value yet
    game: int
    player: int  # whose rate of forgetting the mover has, in the table's list
    observation: Array


class Regret:
    """`effort` multiplies the work that it is allowed."""

    def __init__(self, reference: LoadedPolicy, setup: Setup, seed: int, effort: float) -> None:
        self._effort = _check_effort(effort)
        check_can_roll_out("a review", reference)
        reference = reference.for_table(setup).twin()
        reference.deterministic = True  # so that two games differ by the one move, and not by its whims
        self.reference = sit_down(reference, setup).warn()
        self._skips_snaps = "remembered" in (setup.snap_mask, reference.spec.snap_mask)
        self.setup = replace(
            setup, episode="round", reward="margin", snap_mask="all", remembered_seats=0, illegal="raise"
        )
        self._moves_played = 0  # in guessed games
        self._rng = np.random.default_rng(seed)
        self.reference.reseed(int(self._rng.integers(2**63)))

    @cached_property
    def _played_out(self) -> list[Setup]:
        """By the mover's seat, the options of a play-out. The mover is seat 0 there, so the rates turn with it."""
        setup = replace(self.setup, snap_mask="remembered" if self._skips_snaps else "all")
        return [replace(setup, forget=setup.forget[seat:] + setup.forget[:seat]) for seat in range(setup.num_players)]

    @cached_property
    def _beliefs(self) -> BeliefModel:
        setup = self._played_out[0]
        # Rounds at a larger table are longer, and show more cards in each decision.
        rounds = int(min(max(_PRACTICE * self._effort, _LEAST_PRACTICE), _MOST_PRACTICE)) // setup.num_players**2
        return BeliefModel(setup, self.reference, rounds, int(self._rng.integers(2**63)))

    def better_moves(self, observations: Array, masks: Array, played: Array) -> Array:
        """The reference's move, or else the one played, if that is one of its own."""
        decision = Decision(observations.copy(), masks.copy(), np.empty(0), np.zeros(len(masks)))
        better, probabilities, _ = ask(self.reference.players[0], decision, with_probabilities=True)
        if probabilities is None:
            return better
        is_its_own = probabilities[np.arange(len(played)), played] >= AS_GOOD * probabilities.max(axis=1)
        return np.where(is_its_own, played, better)

    def sample(
        self, disputed: Sequence[Disagreement], work: int, progress: Callable[[float], None] | None = None
    ) -> Array:
        """Points lost, by decision and sample, from fresh samples: as many as take about `work` moves to play out.

        `progress` is told the share done.
        """
        samples = self._affordable(disputed, work)
        lost, at_once = np.zeros((len(disputed), samples)), max(1, _GAMES_AT_ONCE // (2 * samples))
        for first in range(0, len(lost), at_once):
            rows = slice(first, first + at_once)
            lost[rows] = self._compare(disputed[rows], samples)
            if progress is not None:
                progress(min(1, rows.stop / len(lost)))
        return lost

    def _affordable(self, disputed: Sequence[Disagreement], work: int) -> int:
        """Work is counted in moves and not in seconds, so that a seed decides the result."""
        if not disputed:
            return 2
        pilots, before = [disputed[row] for row in self._rng.permutation(len(disputed))[:_PILOTS]], self._moves_played
        self._compare(pilots, 1)
        cost = (self._moves_played - before + 1) * len(disputed) / len(pilots)
        return max(2, int(self._effort * min(work / cost, _MOST_SAMPLES)))

    def _compare(self, disputed: Sequence[Disagreement], samples: int) -> Array:
        """Both moves meet the same guesses, so that much of their luck cancels."""
        verdicts, _, players, observations = zip(*disputed, strict=True)
        moves = [*(verdict.better for verdict in verdicts), *(verdict.played for verdict in verdicts)]
        seeds = self._rng.integers(2**63, size=(len(disputed), samples), dtype=np.uint64)
        games = guessed_games(self.setup, observations, seeds, 2, self._beliefs.values(np.array(observations)))
        # Only now, since the move played may be a wild snap. It spares the windows that the reference would pass.
        games.set_options(self._played_out, np.tile(players, 2).repeat(samples))
        rewards = play_out(
            games, np.repeat([*map(self.setup.moves.names.index, moves)], samples), self.reference, self._count
        )
        gains = np.subtract(*rewards.reshape(2, -1, samples))
        return np.round(gains.astype(float) * POINTS_PER_REWARD, 4)  # rewards are float32

    def _count(self, rows: Array, actions: Array) -> None:
        self._moves_played += len(rows)


def _check_effort(effort: float) -> float:
    if isinstance(effort, bool) or not isinstance(effort, numbers.Real):
        raise WrongType(f"effort must be a number, not {brief(effort)}")
    if not 0 < effort <= MAX_EFFORT:
        raise CambioError(f"effort must be above 0 and at most {MAX_EFFORT}, not {brief(effort)}")
    return float(effort)
