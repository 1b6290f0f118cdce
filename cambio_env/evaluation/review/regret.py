"""A move's regret: how much worse the round goes after it than after a reference policy's move.

It is found from the mover's observation and nothing else, so the hidden cards cannot sway it. The reference names
the better move before any game is played out, so no move is called better for having been lucky in them.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.search.lookahead import Lookahead, at_its_likeliest, check_effort
from cambio_env.agents.search.play_outs import GAMES_AT_ONCE, choices_of
from cambio_env.agents.side import sit_down
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.evaluation.review.findings import Verdict

AS_GOOD = 0.5  # a move that the reference plays this often, relative to its favourite, is one of its own
# For one move, at an effort of 1. The fewest are for a move that gets an interval of its own, which needs so many.
FEWEST_SAMPLES, _MOST_SAMPLES = 256, 4000
_PILOTS = 32  # disagreements that are played out once, to learn how long that takes


class Disagreement(NamedTuple):
    """A decision at which the reference would have played another move."""

    verdict: Verdict  # with no value yet
    game: int
    player: int  # whose rate of forgetting the mover has, in the table's list
    observation: Array


class Regret:
    """`effort` multiplies the work that it is allowed."""

    def __init__(self, reference: LoadedPolicy, setup: Setup, seed: int, effort: float) -> None:
        self._effort, self._rng = check_effort(effort), np.random.default_rng(seed)
        self.reference = sit_down(at_its_likeliest("a review", reference, setup), setup).warn()
        self._lookahead = Lookahead(self.reference, setup)
        self._lookahead.reseed(int(self._rng.integers(2**63)))
        self.setup = self._lookahead.setup

    def better_moves(self, states: Array, rows: Array, played: Array) -> Array:
        """In these games, the reference's move, or else the one played, if that is one of its own."""
        (player,) = self.reference.players
        decision = player.encoder.many(states, rows, states["player"][rows])
        better, chances = choices_of(player, decision._replace(luck=np.zeros(len(rows))))
        is_its_own = chances[np.arange(len(played)), played] >= AS_GOOD * chances.max(axis=1)
        return np.where(is_its_own, played, better)

    def sample(
        self,
        disputed: Sequence[Disagreement],
        work: int,
        fewest: int = FEWEST_SAMPLES,
        progress: Callable[[float], None] | None = None,
    ) -> Array:
        """Points lost, by decision and sample, from fresh samples: as many as take about `work` moves to play out.

        `progress` is told the share done.
        """
        samples = max(2, int(self._effort * min(max(self._affordable(disputed, work), fewest), _MOST_SAMPLES)))
        lost, at_once = np.zeros((len(disputed), samples)), max(1, GAMES_AT_ONCE // (2 * samples))
        for first in range(0, len(lost), at_once):
            rows = slice(first, first + at_once)
            lost[rows] = self._compare(disputed[rows], samples)
            if progress is not None:
                progress(min(1, rows.stop / len(lost)))
        return lost

    def _affordable(self, disputed: Sequence[Disagreement], work: int) -> float:
        """Work is counted in moves and not in seconds, so that a seed decides the result."""
        if not disputed:
            return 0
        pilots = [disputed[row] for row in self._rng.permutation(len(disputed))[:_PILOTS]]
        before = self._lookahead.moves_played
        self._compare(pilots, 1)
        return work * len(pilots) / (len(disputed) * (self._lookahead.moves_played - before))

    def _compare(self, disputed: Sequence[Disagreement], samples: int) -> Array:
        verdicts, _, players, observations = zip(*disputed, strict=True)
        moves = [self.setup.moves.number(move) for verdict in verdicts for move in (verdict.better, verdict.played)]
        seeds = self._rng.integers(2**63, size=(len(disputed), samples), dtype=np.uint64)
        positions = np.arange(len(disputed)).repeat(2)
        margins = self._lookahead.margins(np.array(observations), positions, np.array(moves), seeds, np.array(players))
        return np.round(margins[::2] - margins[1::2], 4)
