"""What a move costs: how much worse the round goes after it than after a reference policy's move.

A judge is given the mover's observation and nothing else, so the hidden cards cannot sway it. The reference names
the better move before any game is played out, so no move is called better for having been lucky in them.
"""

import numbers
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cambio_env.agents.policy import Agent
from cambio_env.agents.search.rollouts import check_can_roll_out, guessed_games, play_out
from cambio_env.agents.seating import decide, reseed
from cambio_env.encoding.layout import named_observation
from cambio_env.engine.rewards import POINTS_PER_REWARD
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array, Phase
from cambio_env.errors import CambioError, WrongType, brief
from cambio_env.evaluation.review.belief import Hunches

MAX_EFFORT = 100
AS_GOOD = 0.5  # a move that the reference plays this often, relative to its favourite, is one of its own
_MOST_SAMPLES = 400  # for one move, at an effort of 1
_PILOTS = 32  # disputes that are played out once, to learn how long that takes
_LEAST_PRACTICE, _MOST_PRACTICE = 100, 10_000
_GAMES_AT_ONCE = 2048

KINDS = {
    "turn": "draw, take or call",
    "drawn": "the drawn or taken card",
    "peek": "peek",
    "spy": "spy",
    "blind": "blind swap",
    "king": "look and swap",
    "snap": "snaps",
}
_JOINS = {Phase.TAKEN: Phase.DRAWN, Phase.GIVE: Phase.SNAP, Phase.SHED: Phase.SNAP}
_KIND_OF_PHASE = np.array([[*KINDS].index(_JOINS.get(p, p).name.lower()) for p in Phase if p != Phase.OVER])


class Disputes(NamedTuple):
    """Decisions at which the reference would have played another move."""

    observations: Array
    played: Array
    better: Array

    @classmethod
    def joined(cls, parts: Iterable["Disputes"]) -> "Disputes":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Array | slice) -> "Disputes":
        return Disputes(*(column[rows] for column in self))


class Judge:
    """It judges seat 0 until told otherwise. `effort` multiplies the work that it is allowed, `practice` included."""

    def __init__(self, reference: Agent, setup: Setup, seed: int, effort: float, practice: int) -> None:
        self._effort = _check_effort(effort)
        check_can_roll_out("a review", reference)
        self.reference = reference.at(setup)
        self.reference.deterministic = True  # so that two games differ by the move in dispute, and not by its whims
        self._skips_snaps = "remembered" in (setup.snap_mask, reference.spec.snap_mask)
        self.setup = replace(setup, episode="round", reward="margin", snap_mask="all", illegal="raise")
        self._moves_played = 0  # in guessed games
        self._rng = np.random.default_rng(seed)
        reseed(self.reference, int(self._rng.integers(2**63)))
        self._rates = setup.forget
        # Rounds at a larger table are longer, and show more cards in each decision.
        self._practice = int(min(max(practice * self._effort, _LEAST_PRACTICE), _MOST_PRACTICE)) // setup.num_players**2

    @cached_property
    def _hunches(self) -> Hunches:
        setup = replace(self.setup, snap_mask="remembered" if self._skips_snaps else "all")
        return Hunches(setup, self.reference, self._practice, int(self._rng.integers(2**63)))

    def turn_to(self, seat: int) -> None:
        """In its guessed games the mover is seat 0, so the rates of forgetting must turn with it."""
        self.setup = replace(self.setup, forget=self._rates[seat:] + self._rates[:seat])

    def kinds(self, observations: Array) -> Array:
        """Each decision's place in KINDS."""
        return _KIND_OF_PHASE[named_observation(observations, self.setup.num_players)["phase"].argmax(axis=1)]

    def disputes(self, observations: Array, masks: Array, played: Array) -> tuple[Array, Disputes]:
        """Which of these decisions it disputes, and how."""
        if not len(played):
            return np.zeros(0, np.int64), Disputes(observations, played, played)
        better, odds, _ = decide(self.reference, observations.copy(), masks.copy(), with_probabilities=True)
        rows = np.flatnonzero(better != played)
        if odds is not None:
            rows = rows[odds[rows, played[rows]] < AS_GOOD * odds[rows].max(axis=1)]
        return rows, Disputes(observations, played, better).take(rows)

    def points_lost(self, disputes: Disputes, work: int, progress: Callable[[float], None] | None = None) -> Array:
        """By dispute and sample, from fresh samples: as many as take about `work` moves to play out.

        `progress` is told the share done.
        """
        samples = self._affordable(disputes, work)
        lost, at_once = np.zeros((len(disputes.played), samples)), max(1, _GAMES_AT_ONCE // (2 * samples))
        for first in range(0, len(lost), at_once):
            rows = slice(first, first + at_once)
            lost[rows] = self._compare(disputes.take(rows), samples)
            if progress is not None:
                progress(min(1, rows.stop / len(lost)))
        return lost

    def _affordable(self, disputes: Disputes, work: int) -> int:
        """Work is counted in moves and not in seconds, so that a seed decides the result."""
        count, before = len(disputes.played), self._moves_played
        if not count:
            return 2
        pilots = disputes.take(self._rng.permutation(count)[:_PILOTS])
        self._compare(pilots, 1)
        cost = (self._moves_played - before + 1) * count / len(pilots.played)
        return max(2, int(self._effort * min(work / cost, _MOST_SAMPLES)))

    def _compare(self, disputes: Disputes, samples: int) -> Array:
        """Both moves meet the same guesses, so that much of their luck cancels."""
        seeds = self._rng.integers(2**63, size=(len(disputes.played), samples), dtype=np.uint64)
        games = guessed_games(self.setup, disputes.observations, seeds, 2, self._hunches.worths(disputes.observations))
        # Only now, since the move in dispute may be a wild snap. It spares the windows that the reference would pass.
        games.states["options"]["remembered_snaps"] = self._skips_snaps
        moves = np.concatenate([disputes.better, disputes.played]).repeat(samples)
        better, played = play_out(games, moves, self.reference, self._count).reshape(2, -1, samples)
        return np.round((better - played).astype(float) * POINTS_PER_REWARD, 4)  # rewards are float32

    def _count(self, rows: Array, actions: Array) -> None:
        self._moves_played += len(rows)


def _check_effort(effort: float) -> float:
    if isinstance(effort, bool) or not isinstance(effort, numbers.Real):
        raise WrongType(f"effort must be a number, not {brief(effort)}")
    if not 0 < effort <= MAX_EFFORT:
        raise CambioError(f"effort must be above 0 and at most {MAX_EFFORT}, not {brief(effort)}")
    return float(effort)
