"""The evaluation loop: some deals, each played once with the policy in every seat."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from cambio_env.agents.llm.logged_games import LoggedGames
from cambio_env.agents.policy import Agent, members_of
from cambio_env.agents.seating import Seating, Watch, reseed
from cambio_env.batch.games import WITHOUT_NEWS
from cambio_env.engine.moves import Verb
from cambio_env.engine.setup import SUMMARY, Setup
from cambio_env.engine.state import Array
from cambio_env.evaluation.result import GROUPS, Score
from cambio_env.evaluation.stats import Sums
from cambio_env.evaluation.worst_games import KEPT, Played, record_fingerprint

DEALS_PER_SEED = 2**32
BLOCK = 1000  # deals played together. Policies are reseeded for each block, so blocks can run in any order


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


class Block:
    """`players` are the policy and then one opponent for all the other seats, or one for each.

    `games` has a row for each deal and each seat of the policy.
    """

    def __init__(self, setup: Setup, players: Sequence[Agent], seed: int, deals: range) -> None:
        self.setup, self.players, self.seed, self.deals = setup, players, seed, deals
        seats = setup.num_players
        self._deal_seeds = (np.array(deals, np.uint64) + np.uint64(seed * DEALS_PER_SEED)).repeat(seats)
        self._own_seats = np.tile(np.arange(seats), len(deals))
        places = (np.arange(seats) - self._own_seats[:, None]) % seats  # clockwise from the policy
        orders = seating_orders(seats)[: None if len(players) > 2 else 1]
        roles = orders[np.repeat(deals, seats)[:, None] % len(orders), places]
        self._lineups, self._rates = np.minimum(roles, len(players) - 1), np.array(setup.forget)[roles]
        # The games are dealt for whichever player reads glimpses, since those can give the rest too.
        obs_types = [member.obs_type for member in members_of(players)]
        obs_type = next((each for each in obs_types if each not in WITHOUT_NEWS), SUMMARY)
        self.games = LoggedGames(setup.with_obs_type(obs_type), len(places), self._deal_seeds)
        self.games.prepare_for(obs_types)
        self.games.states["options"]["forget"][:, :seats] = self._rates
        self._score = Score()
        self._log: list[tuple[Array, Array]] = []

    def play(self, watch: Watch | None = None) -> Score:
        def watch_all(rows: Array, actions: Array) -> None:
            self._watch_styles(rows)
            if watch is not None:
                watch(rows, actions)

        seating = self._seated = self._seating()
        one_by_one = any(each.needs_copies for each in seating.policies)  # which then need a copy only for each seat
        for rows in self.games.rows[:, None] if one_by_one else [self.games.rows]:
            seating.seat(rows, self._lineups[rows])
            seating.advance(self.games, rows, watch_all)
            seating.vacate(rows)
        self._add_up()
        return self._score

    def play_keeping_losses(self) -> Score:
        score, leads = self.play(self.log), self._leads()
        rows = [row for row in np.argsort(leads, kind="stable")[:KEPT] if leads[row] < 0]
        score.losses = list(zip(leads[rows].tolist(), self.played(rows), strict=True))
        return score

    def log(self, rows: Array, actions: Array) -> None:
        """A watch that keeps the moves for `played`."""
        self._log.append((rows, actions))

    def played(self, rows: Sequence[int]) -> Iterator[Played]:
        moved, actions = (np.concatenate(column) for column in zip(*self._log, strict=True))
        for row in rows:
            seated, rates = self._seated.occupants(row).values(), tuple(self._rates[row].tolist())
            names, fingerprints = [each.name for each in seated], [record_fingerprint(each) for each in seated]
            seed, seat = int(self._deal_seeds[row]), int(self._own_seats[row])
            yield Played(seed, seat, names, fingerprints, rates, actions[moved == row].tolist())

    def policy_moves(self, rows: Array) -> Array:
        """Whether the policy is to move, in each of these games."""
        return self.games.seats[rows] == self._own_seats[rows]

    def _seating(self) -> Seating:
        seeds = np.random.SeedSequence([self.seed, self.deals.start]).generate_state(len(self.players) + 1).tolist()
        *policy_seeds, copy_seed = seeds
        for player, policy_seed in zip(self.players, policy_seeds, strict=True):
            reseed(player, policy_seed)
            player.take_counts()  # of games that are not these
        return Seating(len(self._lineups), self.setup.num_players, self.players, copy_seed)

    def _watch_styles(self, rows: Array) -> None:
        rows = rows[self.games.states["legal"][rows, Verb.DRAW] != 0]  # those about to start a turn
        own = self.policy_moves(rows)
        for style, theirs in zip(self._score.styles, (rows[own], rows[~own]), strict=True):
            if len(theirs):
                style.watch(self.games, theirs)

    def _leads(self) -> Array:
        """The policy's margin in each game, times its opponents: whole numbers, so that a tie is exactly zero."""
        points = self.games.states["new_totals"][:, : self.setup.num_players]
        return points.sum(axis=1) - self.setup.num_players * points[self._lineups == 0]

    def _add_up(self) -> None:
        score, seats, own = self._score, self.setup.num_players, self._lineups == 0
        winners = self.games.rewards >= 0  # the `win` reward is negative for losers alone
        shares = winners[own] / winners.sum(axis=1)
        deal_leads, deal_wins = (values.reshape(-1, seats).mean(axis=1) for values in (self._leads(), shares))
        score.margins, score.wins = Sums.of(deal_leads / (seats - 1)), Sums.of(deal_wins)
        score.wins_by_group = np.bincount(np.array(self.deals) % GROUPS, deal_wins, GROUPS).tolist()
        tally = self.games.take_tally()
        for style, theirs in zip(score.styles, (own, ~own), strict=True):
            style.count({name: int(counts[theirs].sum()) for name, counts in tally.items()})
        for index, player in enumerate(self.players):
            score.styles[min(index, 1)].count(player.take_counts())
