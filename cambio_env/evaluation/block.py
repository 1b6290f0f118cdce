"""The evaluation loop: some deals, each played once with the policy in every seat."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from cambio_env.agents.side import Side
from cambio_env.agents.table import Table, Watch
from cambio_env.batch import Games
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.evaluation.behaviour import LAPS_KEPT, note_turns
from cambio_env.evaluation.result import GROUPS, Score
from cambio_env.evaluation.stats import Sums
from cambio_env.evaluation.worst_games import KEPT, Played, record_fingerprint

DEALS_PER_SEED = 2**32
EVALUATED_DEALS = DEALS_PER_SEED // 2  # each seed's later deals are left for training on
BLOCK = 1000  # deals played together. Users' code is reseeded for each block, so blocks can run in any order


def blocks(deals: int, limits: Iterable[int | None], start: int = 0) -> Iterator[range]:
    """`limits` holds each player's `deals_at_once`."""
    size = min([BLOCK, *filter(None, limits)])
    return (range(first, min(first + size, deals)) for first in range(start, deals, size))


def seating_orders(num_players: int) -> Array:
    """Every way to seat a mixed table, clockwise from the policy, which is 0. Deals take them in turn.

    They come in runs that move the opponents round by one, so that a few deals already give each every place.
    """
    circles = [(1, *rest) for rest in itertools.permutations(range(2, num_players))]
    return np.array([(0, *circle[cut:], *circle[:cut]) for circle in circles for cut in range(num_players - 1)])


def deal_seeds(seed: int, deals: range) -> Array:
    """The seed of each of these deals. Those of different seeds are apart."""
    return np.array(deals, np.uint64) + np.uint64(seed * DEALS_PER_SEED)


class Block:
    """`sides` are the policy and then one opponent for all the other seats, or one for each.

    `games` has a row for each deal and each seat of the policy.
    """

    def __init__(self, setup: Setup, sides: Sequence[Side], seed: int, deals: range) -> None:
        self.setup, self.sides, self.seed, self.deals = setup, sides, seed, deals
        seats = setup.num_players
        self._own_seats = np.tile(np.arange(seats), len(deals))
        places = (np.arange(seats) - self._own_seats[:, None]) % seats  # clockwise from the policy
        orders = seating_orders(seats)[: None if len(sides) > 2 else 1]
        roles = orders[np.repeat(deals, seats)[:, None] % len(orders), places]
        self._lineups = np.minimum(roles, len(sides) - 1).astype(np.int64)
        setups, self._variants = _with_rates_by_role(setup, roles)
        self.games = Games(setups, len(places))
        self.games.seed(self.games.rows, deal_seeds(seed, deals).repeat(seats))
        self.table = Table(self.games, sides, branches=self._own_seats)
        self._score = Score()

    def play(self, watch: Watch | None = None) -> Score:
        turns, hand_totals = np.zeros((2, len(self._score.styles), LAPS_KEPT), np.int64)

        def watch_all(rows: Array, moves: Array) -> None:
            note_turns(self.games.states, rows, self._own_seats, turns, hand_totals)
            if watch is not None:
                watch(rows, moves)

        self._reseed()
        for rows in self.table.batches():
            self.table.deal(rows, self._lineups[rows], self._variants[rows])
            self.table.play_on(rows, watch_all)
            self.table.vacate(rows)
        for style, *counted in zip(self._score.styles, turns, hand_totals, strict=True):
            style.add_turns(*counted)
        self._add_up()
        return self._score

    def play_keeping_losses(self, watch: Watch | None = None) -> Score:
        self.games.keep_log()
        score, leads = self.play(watch), self._leads()
        rows = [row for row in np.argsort(leads, kind="stable")[:KEPT].tolist() if leads[row] < 0]
        score.losses = [(leads.item(row), self.played(row)) for row in rows]
        return score

    def played(self, row: int) -> Played:
        """One of the games, if their log was kept."""
        players = self.table.occupants(row).values()
        names = [player.name for player in players]
        fingerprints = [record_fingerprint(player.policy) for player in players]
        seed, seat = self.games.states["seed"].item(row), self._own_seats.item(row)
        return Played(seed, seat, names, fingerprints, self.games.rounds(row))

    def policy_moves(self, rows: Array) -> Array:
        """Whether the policy is to move, in each of these games."""
        return self.games.seats[rows] == self._own_seats[rows]

    def _reseed(self) -> None:
        seeds = np.random.SeedSequence([self.seed, self.deals.start]).generate_state(len(self.sides)).tolist()
        for side, seed in zip(self.sides, seeds, strict=True):
            side.reseed(seed)
            side.policy.take_counts()  # of games that are not these

    def _leads(self) -> Array:
        """The policy's margin in each game, times its opponents: whole numbers, so that a tie is exactly zero."""
        points = self.games.states["new_totals"][:, : self.setup.num_players]
        return points.sum(axis=1) - self.setup.num_players * points[self._lineups == 0]

    def _add_up(self) -> None:
        score, own = self._score, self._lineups == 0
        winners = self.games.rewards >= 0  # the `win` reward is negative for losers alone
        note_outcomes(score, self.deals, self._leads(), winners[own] / winners.sum(axis=1))
        tally = self.games.take_tally()
        for style, theirs in zip(score.styles, (own, ~own), strict=True):
            style.count({name: int(counts[theirs].sum()) for name, counts in tally.items()})
        for index, side in enumerate(self.sides):
            score.styles[min(index, 1)].count(side.policy.take_counts())


def note_outcomes(score: Score, deals: range, leads: Array, shares: Array) -> None:
    """Fill in a score from the policy's lead and its share of the win, which are by deal and then by its seat."""
    seats = len(leads) // len(deals)
    deal_leads, deal_wins = (values.reshape(-1, seats).mean(axis=1) for values in (leads, shares))
    deal_margins = deal_leads / (seats - 1)
    score.margins, score.wins = Sums.of(deal_margins), Sums.of(deal_wins)
    score.deal_margins = deal_margins.tolist()
    score.wins_by_group = np.bincount(np.array(deals) % GROUPS, deal_wins, GROUPS).tolist()


def _with_rates_by_role(setup: Setup, roles: Array) -> tuple[list[Setup], Array]:
    """A player's rate of forgetting goes with it from seat to seat. Returns the setups, and each game's among them."""
    if len(set(setup.forget)) == 1:
        return [setup], np.zeros(len(roles), np.int64)
    rates, variants = np.unique(np.array(setup.forget)[roles], axis=0, return_inverse=True)
    return [replace(setup, forget=tuple(each)) for each in rates.tolist()], variants.ravel()
