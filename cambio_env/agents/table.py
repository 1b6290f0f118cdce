"""`Table`: games, who sits where, what each seat remembers, and their luck. Nothing else loops over players."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from cambio_env.agents.bots.play_on import play_bots
from cambio_env.agents.copies import Copies, Place
from cambio_env.agents.player import Player, ask
from cambio_env.agents.row_by_row import RowByRow
from cambio_env.agents.side import Side
from cambio_env.agents.spec import TEXT
from cambio_env.agents.table_kernels import MEMBER, SEAT, draw_players, find_waiting
from cambio_env.agents.table_kernels import OUTSIDE as OUTSIDE
from cambio_env.batch import Games
from cambio_env.batch.arrays import own_arrays
from cambio_env.encoding.encoders import Decision
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array, states_from
from cambio_env.game import Game

Watch: TypeAlias = Callable[[Array, Array], None]  # gets the games about to move, and their moves, which it may change


class Table:
    """A *lineup* says who is to fill each seat of a game: a place in `sides`, or OUTSIDE for the caller.

    A player is shown every decision of its seat, in the observation that it reads.
    """

    caller_reads_text = False  # if so, a user's generator is seeded for each move, as it is beside a text policy

    def __init__(
        self, games: Games, sides: Sequence[Side] = (), branches: Array | None = None, usual: Setup | None = None
    ) -> None:
        """Two games with one seed have the same luck, unless `branches` gives them different numbers.

        The caller's seats have the snap masks of `usual`, or else of the games' own setup.
        """
        self._usual_remembered = (usual or games.setup).remembered_snaps
        self.games = games
        self.branches = np.zeros_like(games.rows) if branches is None else branches.astype(np.int64)
        self.players: list[Player] = []
        shape = len(games.rows), games.setup.num_players
        self._seats = np.zeros(shape, SEAT)
        self._seats["player"] = OUTSIDE
        self.states = np.zeros((*shape, 0), np.float32)
        self.set_sides(sides)

    # Who plays

    def set_sides(self, sides: Sequence[Side]) -> None:
        """Change the sides that lineups name. Those who are seated play on to the end of their episodes."""
        self.sides = list(sides)
        newcomers = _with_copies([player for side in sides for player in side.players])
        if self.caller_reads_text or any(player.policy.obs_type == TEXT for player in newcomers):
            newcomers = [RowByRow(player) if player.has_own_generator else player for player in newcomers]
        places = self._seats["player"]
        seated = np.unique(places[places != OUTSIDE])
        self.players = [*newcomers, *(self.players[place] for place in seated)]
        self._seats["player"] = np.where(places == OUTSIDE, OUTSIDE, len(newcomers) + seated.searchsorted(places))
        self._list_members()
        self._make_room()

    def _list_members(self) -> None:
        sizes = [len(side.players) for side in self.sides]
        self._firsts = np.cumsum([0, *sizes])
        self._members = np.zeros(sum(sizes), MEMBER)
        for side, first in zip(self.sides, self._firsts.tolist(), strict=False):
            shares = side.policy.shares.cumsum()
            for place, share in enumerate(shares / shares[-1], first):
                player = self.players[place]
                self._members[place] = share, place, player.bot, player.snap_mask == "remembered"

    def _make_room(self) -> None:
        """Prepare for all that any of the players needs."""
        self._names = np.array([*(player.name for player in self.players), None], object)  # OUTSIDE is the last
        self._has_bots = any(player.bot for player in self.players)
        self.has_only_bots = all(player.bot for player in self.players)
        self._copied = [place for place, player in enumerate(self.players) if isinstance(player, Copies)]
        if any(player.encoder.needs_news for player in self.players):
            self.games.keep_news()
        if any(player.policy.obs_type == TEXT for player in self.players):
            self.games.keep_log()
        widest = max((player.policy.state_size for player in self.players), default=0)
        if widest > self.states.shape[2]:
            self.states = np.pad(self.states, [(0, 0), (0, 0), (0, widest - self.states.shape[2])])

    def reseed(self, rng: np.random.Generator) -> None:
        """Make users' code repeat its moves. All other luck follows from each game's seed."""
        for side in self.sides:
            side.reseed(int(rng.integers(2**63)))

    def names_in(self, rows: Array) -> Array:
        """By game and seat, the name of the player, or None for the caller."""
        return self._names.take(self._seats["player"].take(rows, axis=0))

    def lineups(self) -> Array:
        """By game and seat, the place in `players` of who sits there, or OUTSIDE."""
        return self._seats["player"]

    def occupants(self, row: int) -> dict[int, Player]:
        """The players in one game, by seat."""
        lineup = self._seats["player"][row].tolist()
        return {seat: self.players[place] for seat, place in enumerate(lineup) if place != OUTSIDE}

    def batches(self) -> Iterable[Array]:
        """All the games, in the groups to play together: one by one if a user's object must be copied for each seat."""
        return self.games.rows[:, None] if self._copied else [self.games.rows]

    # Starting episodes

    def deal(self, rows: Array, lineups: Array, variants: Array | None = None, **first_round: Any) -> None:
        """Seat the players, and begin the episodes that `Games.seed` has chosen. The arguments are `Games.deal`'s."""
        self.games.deal(rows, variants, self.seat(rows, lineups), **first_round)

    def seat(self, rows: Array, lineups: Array) -> Array:
        """Fill these games' seats for new episodes, from an int64 array with one lineup for all or one for each.

        Returns, for each game, the set of seats that are to be asked only about matches that they know.
        """
        self.vacate(rows)
        remembered = np.empty(len(rows), np.int64)
        remembered.fill(self._usual_remembered)
        sides = self._firsts, self._members
        draw_players(self.games.states, rows, lineups, self.branches, *sides, self._seats, remembered)
        if self.states.size:
            self.states[rows] = 0
        for copies, place in self._copies_in(rows):
            copies.take_seat(place, int(self._seats["luck"][place]) >> 1)
        return remembered

    def vacate(self, rows: Array) -> None:
        """Free the copies of users' objects in these games, to sit elsewhere."""
        for copies, place in self._copies_in(rows):
            copies.leave_seat(place)

    def _copies_in(self, rows: Array) -> list[tuple[Any, Place]]:
        if not self._copied:
            return []
        lineups = self._seats["player"][rows]
        found = np.argwhere(np.isin(lineups, self._copied)).tolist()
        return [(self.players[lineups[index, seat]], (rows.item(index), seat)) for index, seat in found]

    # Playing

    def play_on(self, rows: Array, watch: Watch | None = None) -> None:
        """Play these games until each is over, or waits for the caller. With a `watch`, all go one move at a time."""
        while True:
            if self._has_bots and watch is None:
                self._play_bots(rows)
            if self.has_only_bots and watch is None:
                return
            rows, moves = self.choose(rows)
            if not len(rows):
                return
            if watch is not None:
                watch(rows, moves)
            self.games.step(rows, moves)

    def play_on_in(self, game: Game) -> None:
        """Play on in a round that the caller holds, with the players of the first game."""
        self.games.take_up(game)
        self.play_on(self.games.rows[:1])

    def move_in(self, game: Game) -> int:
        """The move of the player who is due in a round that the caller holds. It is for the caller to make."""
        self.games.take_up(game)
        return int(self.choose(self.games.rows[:1])[1].item())

    def _play_bots(self, rows: Array) -> None:
        games = self.games
        while True:
            log = games.log.moves
            longest = play_bots(games.states, games.ledger, log, rows, self._seats, games.blanks)
            games.moved(rows, longest)
            if games.log.moves is log:  # or else a game may have stopped for want of room
                return

    def choose(self, rows: Array) -> tuple[Array, Array]:
        """Those of these games that wait for a player, and its move in each. It remembers having been asked."""
        found, luck = np.empty((3, len(rows)), np.int64), np.empty(len(rows))
        count = find_waiting(self.games.states, self.games.ledger, self._seats, rows, found, luck)
        rows, seats, movers, luck = found[0, :count], found[1, :count], found[2, :count], luck[:count]
        places = sorted(set(movers.tolist()))
        if len(places) == 1:
            return rows, self._moves_of(self.players[places[0]], rows, seats, luck)
        moves = np.empty(count, np.int64)
        for place in places:
            own = (movers == place).nonzero()[0]
            moves[own] = self._moves_of(self.players[place], rows[own], seats[own], luck[own])
        return rows, moves

    def _moves_of(self, player: Player, rows: Array, seats: Array, luck: Array) -> Array:
        observations, masks, moves, *_ = player.encoder.many(self.games.states, rows, seats)
        if player.policy.spec.obs_type == TEXT:
            observations = [self.games.rounds(row)[-1] for row in rows.tolist()]
        return self._ask(player, Decision(observations, masks, moves, luck, (rows, seats)))

    def _ask(self, player: Player, decision: Decision) -> Array:
        """A player's moves, from the memory of each of the decision's places, which it then updates."""
        spec = player.policy.spec
        if spec.state_size:
            rows, seats = decision.places
            own = rows, seats, slice(spec.state_size)
            actions, _, self.states[own] = ask(player, decision, self.states[own])
        else:
            actions = ask(player, decision).actions
        return decision.moves_of(actions)

    def __getstate__(self) -> dict[str, Any]:
        """Records travel as bytes, since Numba would not recognise a copy of their dtype."""
        return vars(self) | {"_seats": self._seats.tobytes(), "_members": self._members.tobytes()}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(stored)
        own_arrays(self)
        self._seats = states_from(stored["_seats"], SEAT).reshape(self.states.shape[:2])
        self._members = states_from(stored["_members"], MEMBER)


def one_lineup(*sides: int) -> Array:
    """The same lineup for every game."""
    return np.array([sides], np.int64)


def _with_copies(players: Sequence[Player]) -> list[Player]:
    """The players, with `Copies` in place of any that needs them. Each of a user's objects itself takes one seat."""
    lent: set[int] = set()
    wrapped: list[Player] = []
    for player in players:
        if player.policy.needs_copies:
            owner = id(player.policy.player)  # the same object may have been loaded twice
            wrapped.append(Copies(player, lends_original=owner not in lent))
            lent.add(owner)
        else:
            wrapped.append(player)
    return wrapped
