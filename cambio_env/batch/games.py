"""`Games`: one game or many. Every env, evaluation, search and the trainer plays in these."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from cambio_env.batch.actions import refusal
from cambio_env.batch.arrays import own_arrays
from cambio_env.batch.kernels import ALL_FINE, deal_games, look_up_moves, seed_games, step_games
from cambio_env.batch.ledger import LEDGER, clear_outcomes
from cambio_env.batch.log import MoveLog
from cambio_env.batch.seeds import Seeds, spread_seeds
from cambio_env.encoding.encoders import Decision, Encoder, encoder_for
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import NOBODY, OPTIONS, STATE, STATE_WITH_NEWS, TALLY, Array, states_from, with_news
from cambio_env.errors import CambioError, check_int
from cambio_env.game import Game
from cambio_env.game.game import game_of, trajectory_of
from cambio_env.game.trajectory import Trajectory, check_deal

MAX_GAMES = 1_000_000
_NO_SEEDS = np.empty(0, np.uint64)
_VIEWS = ("seats", "variants", "illegal", "round_over", "rewards", "showdown")


class Games:
    """Games that go on through the rounds of a match, and wait at the end of an episode until they are dealt again.

    `variants` are the setups that a game may be dealt under. They have one number of players and one `max_hand`, and
    the first is the table's own. `rows` must always be an int64 array of distinct games, and is not checked.
    """

    def __init__(self, variants: Setup | Sequence[Setup], count: int, *, logged: bool = False) -> None:
        count = check_int("num_envs", count, 1, MAX_GAMES)
        self.setups = [variants] if isinstance(variants, Setup) else list(variants)
        self.setup = self.setups[0]
        self.encoder = encoder_for(self.setup)
        self.rows = np.arange(count, dtype=np.int64)
        self.states = self.setup.blank_states(count, news=self.encoder.needs_news)
        self.ledger = np.zeros(count, LEDGER)
        self.log = MoveLog(count)
        self._remembered = np.full(count, self.setup.remembered_snaps, np.int64)
        self._only_move = np.zeros(1, np.int64)
        self._make_views()
        self.seats[:] = NOBODY
        if logged:
            self.keep_log()

    @classmethod
    def of(cls, setup: Setup, records: bytes, dtype: np.dtype[Any] = STATE) -> Self:
        """Games that go on from positions, given as the engine's records."""
        states = states_from(records, dtype)
        games = cls(setup, len(states))
        games.states = states
        games.seats[:] = states["player"]
        return games

    def set_options(self, variants: Sequence[Setup], chosen: Array) -> None:
        """From here on, play each game under the options of the setup that is chosen for it."""
        options = np.concatenate([setup.blank["options"] for setup in variants], dtype=OPTIONS)
        self.states["options"] = options[chosen]

    def _make_views(self) -> None:
        """Name the ledger's columns, and lay out the blank game of each variant."""
        ledger, seats = self.ledger, self.setup.num_players
        self.seats = ledger["seat"]
        self.variants = ledger["variant"]
        self.illegal = ledger["illegal"]
        self.rewards = ledger["rewards"][:, :seats]
        self.round_over = ledger["round_over"]
        hands = ledger["hands"][:, :seats, : self.setup.rules.max_hand]
        self.showdown = {"hands": hands, "scores": ledger["scores"][:, :seats], "caller": ledger["caller"]}
        self.blanks = states_from(b"".join(setup.blank.tobytes() for setup in self.setups))

    def keep_log(self) -> None:
        """Be able to give `rounds`, from each game's next episode on."""
        self.log.make_room(0)

    def keep_news(self) -> None:
        """Be able to give glimpses, from each game's next deal on."""
        if self.states.dtype != STATE_WITH_NEWS:
            self.states = with_news(self.states)

    # Starting episodes

    def reset(self, seed: Seeds) -> None:
        """Deal every game anew: from one seed for all, one for each, or a random one."""
        self.seed(self.rows, spread_seeds(seed, len(self.rows)))
        self.deal(self.rows)
        self.clear_outcomes()

    def seed(self, rows: Array, seeds: Array = _NO_SEEDS) -> None:
        """Choose these games' next episodes: by a uint64 for each, or else as those that follow from their last."""
        seed_games(self.states, rows, seeds)

    def deal(
        self,
        rows: Array,
        variants: Array | None = None,
        remembered: Array | None = None,
        deck: Any = None,
        first_player: Any = None,
    ) -> None:
        """Begin the episodes that `seed` has chosen. A game keeps any option that it is not given.

        `variants` has, for each of `rows`, a place in `setups`. `remembered` has the set of seats that are asked to
        snap only cards that they know to match. `deck` and `first_player` set up the first round of them all.
        """
        stacked, lead = check_deal(self.setup, deck, first_player)
        if variants is not None:
            self.variants[rows] = variants
        if remembered is not None:
            self._remembered[rows] = remembered
        deal_games(self.states, self.ledger, rows, self.blanks, self._remembered, stacked, lead)
        if self.log.rounds or self.log.deals:
            self.log.forget(rows.tolist())
        if self.log.is_kept and (len(stacked) or lead != NOBODY):
            self.log.deals |= dict.fromkeys(rows.tolist(), (None if deck is None else list(deck), first_player))

    def take_up(self, game: Game) -> None:
        """Go on with a round in the first row. Each move that is made there is made in `game` too."""
        trajectory = trajectory_of(game)
        self.keep_news()
        self.states[0] = trajectory.state
        self.seats[0] = trajectory.player
        self.log.make_room(int(trajectory.state["moves_made"]))
        self.log.follow(0, game)

    # Playing

    def decision(self, rows: Array, encoder: Encoder | None = None) -> Decision:
        """That of the seat to move in each of these games, by the table's own encoder unless another is given."""
        return (encoder or self.encoder).many(self.states, rows, self.seats[rows])

    def look_up(self, rows: Array, actions: Array, moves: Array) -> Array:
        """Turn int64 actions into the game's own moves, in place, by a decision's `moves` for all the games.

        Raises for an action that is out of range, or illegal where that raises, before any game has moved.
        """
        refused = look_up_moves(self.states, rows, actions, moves)
        if refused == ALL_FINE:
            return actions
        action, row, count = int(actions[refused]), int(rows[refused]), moves.shape[1]
        if not 0 <= action < count:
            raise refusal(action, row, "out of range", count)
        raise refusal(action, row, f"{self.setup.moves.names[moves[row, action]]!r} is not legal", count)

    def step(self, rows: Array, moves: Array) -> None:
        """Make one of the game's own moves in each of these games. They must be int64, and in range."""
        self.moved(rows, step_games(self.states, self.ledger, self.log.moves, rows, moves))

    def step_one(self, action: Any, moves: Array) -> bool:
        """Play an action or a move's name, where there is just one game. Returns whether it was illegal.

        `moves` are those of the mover's decision.
        """
        if self.seats.item(0) == NOBODY:
            raise CambioError("the episode is over: call reset()")
        if isinstance(action, str):
            move = self.setup.moves.number(action)
        else:
            move = moves.item(self.setup.moves.number(action, len(moves)))
        self._only_move[0] = move
        if self.setup.illegal == "raise" and not self.states[0]["legal"][move]:
            self.rounds(0)[-1].play(move)  # which raises, and says why
        self.moved(self.rows, step_games(self.states, self.ledger, self.log.moves, self.rows, self._only_move))
        return self.illegal.item(0) != 0

    def moved(self, rows: Array, longest: int) -> None:
        """To be called after a kernel has moved these games, with what it returned."""
        log = self.log
        if longest >= log.full_at:
            log.make_room(longest)
        if log.rounds:
            for row in log.rounds.keys() & rows.tolist():
                log.catch_up(row, self.states["moves_made"].item(row))

    def clear_outcomes(self) -> None:
        """Zero `rewards`, `round_over` and `showdown`. Until then, rewards add up and a showdown stays."""
        clear_outcomes(self.ledger)

    # Reading

    def rounds(self, row: int) -> list[Game]:
        """Each round of a game's episode so far. The last one stays up to date for as long as it is played."""
        if row not in self.log.rounds:
            if not self.log.is_kept:
                raise CambioError("these games keep no history")
            self.log.follow(row, self._first_round(row))
            self.log.catch_up(row, self.states["moves_made"].item(row))
        return self.log.rounds[row]

    def _first_round(self, row: int) -> Game:
        setup, remembered = self.setups[self.variants[row]], self._remembered.item(row)
        if remembered != setup.remembered_snaps:
            setup = setup.with_snap_masks(replace(setup, snap_mask="all", remembered_seats=remembered).snap_masks)
        states = setup.blank_states(1, news=True)
        states["seed"] = self.states["seed"][row]
        return game_of(Trajectory.deal(setup, states, *self.log.deals.get(row, ())))

    def take_tally(self) -> dict[str, Array]:
        """The counters since the last call, each by game and seat."""
        tally = self.states["tally"]
        counts = {name: tally[name][:, : self.setup.num_players].copy() for name in TALLY.names or ()}
        tally[...] = 0
        return counts

    def __getstate__(self) -> dict[str, Any]:
        """Records travel as bytes, since Numba would not recognise a copy of their dtype."""
        kept = {name: value for name, value in vars(self).items() if name not in (*_VIEWS, "blanks")}
        has_news = self.states.dtype == STATE_WITH_NEWS
        return kept | {"states": (self.states.tobytes(), has_news), "ledger": self.ledger.tobytes()}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(stored)
        own_arrays(self, self.log)
        data, has_news = stored["states"]
        self.states = states_from(data, STATE_WITH_NEWS if has_news else STATE)
        self.ledger = states_from(stored["ledger"], LEDGER)
        self._make_views()
