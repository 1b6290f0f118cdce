"""The table that an env plays at while it is lent to an evaluation. It deals a fixed list of games, and scores them.

The agent always has seat 0, as wrappers expect. To play a deal from another seat, the deal is rotated instead.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cambio_env.agents.bots.heuristics import Bot
from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.side import Side, apart, sit_down
from cambio_env.agents.table import OUTSIDE, Table
from cambio_env.agents.table_together import TogetherTable
from cambio_env.batch import Games
from cambio_env.batch.together import asking_everyone
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import NOBODY, TALLY, Array
from cambio_env.evaluation.behaviour import LAPS_KEPT, Style, note_turns
from cambio_env.evaluation.block import DEALS_PER_SEED, seating_orders
from cambio_env.evaluation.worst_games import KEPT, Loss, Played, record_fingerprint

AGENT = 0  # its seat
_UNCOUNTED = -1  # in place of a game's number, in a row that only keeps the env going until the others finish


@dataclass(frozen=True)
class Plan:
    """What one env is to play. Game `g` is deal `g // num_players`, from seat `g % num_players`."""

    name: str  # the agent's
    opponents: Sequence[LoadedPolicy]  # one for all the other seats, or one for each
    seed: int
    games: range
    keeps_losses: bool = False

    def table(self, setup: Setup, count: int, together: bool) -> "Trial":
        """The table for an env with these options and so many games at once."""
        played = asking_everyone(setup) if together else setup
        rotations = [replace(played, rotation=-seat % setup.num_players) for seat in range(setup.num_players)]
        games = _WatchedGames(rotations, count, logged=count == 1 or self.keeps_losses)
        return (_TogetherTrial if together else Trial)(games, setup, self)


@dataclass
class Report:
    """What a trial has found so far. The arrays have an entry for each game of its plan."""

    leads: Array  # the agent's margin times its opponents
    shares: Array  # its share of the win
    left: int  # games still to finish
    steps: int = 0  # which rise for as long as the env is played
    illegal: int = 0  # the agent's illegal actions
    cuts: int = 0  # resets in the middle of a game, which then went on
    losses: list[Loss] = field(default_factory=list)
    # The parts of a `Style`: the agent's, and then its opponents'
    counts: tuple[Counter[str], Counter[str]] = field(default_factory=lambda: (Counter(), Counter()))
    turns: Array = field(default_factory=lambda: np.zeros((2, LAPS_KEPT), np.int64))
    hand_totals: Array = field(default_factory=lambda: np.zeros((2, LAPS_KEPT), np.int64))

    def styles(self) -> tuple[Style, Style]:
        own, others = map(Style, map(dict, self.counts), self.turns.tolist(), self.hand_totals.tolist())
        return own, others


class _WatchedGames(Games):
    """An env seeds and moves these as it does its own. But its seeds are ignored, and the trial hears of each move."""

    watch: Callable[[Array], None]

    def seed(self, *_: Any) -> None:
        """Do nothing: the trial seeds each game as it deals it."""

    def moved(self, rows: Array, longest: int) -> None:
        super().moved(rows, longest)
        self.watch(rows)


class Trial(Table):
    """Every game that it begins is played to its end and counted, so that short ones are not favoured."""

    def __init__(self, games: _WatchedGames, setup: Setup, plan: Plan) -> None:
        self._is_fixed = False
        super().__init__(games, usual=setup)
        self._plan, self._dealt = plan, 0
        self._numbers = np.full_like(games.rows, _UNCOUNTED)  # by row, the game's place in the plan
        self._own_seats = np.full_like(games.rows, AGENT)
        self._opponents = [sit_down(apart(policy), setup, [1]) for policy in plan.opponents]
        self.set_sides([*self._opponents, sit_down(Bot("greedy"), setup)])  # the last plays the uncounted games
        self._is_fixed = True
        super().reseed(np.random.default_rng([plan.seed, plan.games.start]))
        self.report = Report(np.zeros(len(plan.games), np.int64), np.zeros(len(plan.games)), len(plan.games))
        self._take_counts()  # of games that are not these
        games.watch = self._watch

    def set_sides(self, sides: Sequence[Side]) -> None:
        """A wrapper that changes the env's opponents does not change the evaluation's."""
        if not self._is_fixed:
            super().set_sides(sides)

    def reseed(self, rng: np.random.Generator) -> None:
        """The plan's seed stands."""

    def deal(self, rows: Array, *_: Any, **__: Any) -> None:
        """Begin the plan's next games in these rows. One that a time limit has cut short goes on instead."""
        is_over = self.games.seats[rows] == NOBODY
        self.report.cuts += int(np.count_nonzero(self._numbers[rows[~is_over]] != _UNCOUNTED))
        rows = rows[is_over]
        numbers = self._dealt + np.arange(len(rows))
        self._dealt += len(rows)
        is_counted = numbers < len(self._plan.games)
        self._numbers[rows] = np.where(is_counted, numbers, _UNCOUNTED)
        num_players = self.games.setup.num_players
        deals, seats = np.divmod(self._plan.games.start + numbers, num_players)
        Games.seed(self.games, rows, deals.astype(np.uint64) + np.uint64(self._plan.seed * DEALS_PER_SEED))
        self.branches[rows] = seats
        self.games.states["options"]["rotation"][rows] = -seats % num_players  # by which the players draw their luck
        self.games.states["tally"][rows] = 0
        if len(rows):
            super().deal(rows, self._lineups(deals, is_counted), seats)
            self._note_turns(rows[is_counted])

    def _lineups(self, deals: Array, is_counted: Array) -> Array:
        count = len(self._opponents)
        orders = seating_orders(self.games.setup.num_players)
        lineups = np.minimum(orders[deals % len(orders)], count).astype(np.int64) - 1
        lineups[~is_counted] = count
        lineups[:, AGENT] = OUTSIDE
        return lineups

    def play_on(self, rows: Array, watch: Any = None) -> None:
        super().play_on(rows, lambda *_: None)  # one move at a time, so that the start of each turn is seen

    def _watch(self, rows: Array) -> None:
        """Called after each move in these games."""
        self.report.steps += 1
        rows = rows[self._numbers[rows] != _UNCOUNTED]
        self.report.illegal += int(np.count_nonzero(self.games.illegal[rows]))
        is_over = self.games.seats[rows] == NOBODY
        self._note_turns(rows[~is_over])
        has_forfeit = self.report.illegal and self.games.setup.illegal == "terminate"  # which ends the evaluation
        if is_over.any() and not has_forfeit:
            self._score(rows[is_over])

    def _note_turns(self, rows: Array) -> None:
        note_turns(self.games.states, rows, self._own_seats, self.report.turns, self.report.hand_totals)

    def _score(self, rows: Array) -> None:
        report, setup, states = self.report, self.games.setup, self.games.states
        points, numbers = states["new_totals"][rows, : setup.num_players], self._numbers[rows]
        if setup.episode == "match":
            winners = points == points.min(axis=1, keepdims=True)
        else:
            winners = states["winners"][rows, None] >> np.arange(setup.num_players) & 1
        report.leads[numbers] = points.sum(axis=1) - setup.num_players * points[:, AGENT]
        report.shares[numbers] = winners[:, AGENT] / winners.sum(axis=1)
        tally = states["tally"][rows]
        for counts, seats in zip(report.counts, (slice(1), slice(1, None)), strict=True):
            counts.update({name: int(tally[name][:, seats].sum()) for name in TALLY.names or ()})
        if self._plan.keeps_losses:
            self._keep_losses(rows)
        self._numbers[rows] = _UNCOUNTED
        report.left -= len(rows)
        if not report.left:
            report.counts[1].update(self._take_counts())

    def _keep_losses(self, rows: Array) -> None:
        losses = self.report.losses
        for row, lead in zip(rows.tolist(), self.report.leads[self._numbers[rows]].tolist(), strict=True):
            if lead < (losses[-1][0] if len(losses) == KEPT else 0):
                losses[:] = sorted([*losses, (lead, self._played(row))], key=lambda loss: loss[0])[:KEPT]

    def _played(self, row: int) -> Played:
        others = self.occupants(row).values()
        names = [self._plan.name, *(player.name for player in others)]
        fingerprints = [None, *(record_fingerprint(player.policy) for player in others)]
        number = self._plan.games[self._numbers.item(row)]  # which, unlike the deal's seed, no other game has
        return Played(number, AGENT, names, fingerprints, self.games.rounds(row))

    def _take_counts(self) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for side in self._opponents:
            counts.update(side.policy.take_counts())
        return counts


class _TogetherTrial(Trial, TogetherTable):
    """The same, where every seat acts at every step."""
