"""A learner's rows at a table of many games: what the Gymnasium and SB3 vector envs share."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cambio_env.agents.table import OUTSIDE, Table, one_lineup
from cambio_env.agents.table_together import TogetherTable
from cambio_env.batch import Games
from cambio_env.batch.actions import as_actions
from cambio_env.batch.arrays import own_arrays
from cambio_env.batch.games import MAX_GAMES
from cambio_env.batch.seeds import Seeds, spread_seeds
from cambio_env.batch.together import asking_everyone
from cambio_env.encoding.encoders import Decision, for_every_seat
from cambio_env.encoding.full_state import full_states
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import NOBODY, Array
from cambio_env.envs.illegal import IllegalWatch
from cambio_env.envs.lending import Lendable
from cambio_env.envs.opponents import LEARNER, OpponentsLike, is_self, opponents_in, reseed_opponents, seat_opponents
from cambio_env.envs.options import deal_options
from cambio_env.envs.sb3_note import watch_training
from cambio_env.envs.showdown import showdowns_of
from cambio_env.errors import CambioError, check_int, is_list

Column = tuple[Array, Array]  # an entry that only some rows' infos have: whether each has it, and each row's value


class Seen(NamedTuple):
    """What some rows are shown."""

    observations: Array
    masks: Array
    waiting: Array | None  # only where the learner has every seat


class Stepped(NamedTuple):
    """What one step came to, by row. All the arrays are new."""

    seen: Seen
    rewards: Array
    terminated: Array
    truncated: Array
    illegal: Array
    endings: dict[str, Column]  # what is told of the rounds and episodes that have ended
    final: Seen | None  # of the rows that ended and restarted in this step, in order


class Rows:
    """The learner has seat 0 of each game or, with `opponents="self"`, every seat, and a row for each.

    Between calls, a game waits for the learner or is over.
    """

    def __init__(self, setup: Setup, num_envs: int, opponents: OpponentsLike, max_steps: int | None = None) -> None:
        self.count = check_int("num_envs", num_envs, 1, MAX_GAMES)
        self.together = is_self(opponents)
        self.setup = for_every_seat(setup) if self.together else setup
        self.width = setup.num_players if self.together else 1  # rows for each game
        if self.count % self.width:
            raise CambioError(
                f'with opponents="self" each seat has a row, so num_envs must be a multiple of {self.width}, '
                f"not {num_envs}"
            )
        self.games = Games(asking_everyone(self.setup) if self.together else setup, self.count // self.width)
        self.table: Any = TogetherTable(self.games, usual=self.setup) if self.together else Table(self.games)
        self.offer = setup, len(self.games.rows), self.together
        self._lineup = one_lineup(*[OUTSIDE] * self.width) if self.together else seat_opponents(self.table, opponents)
        self._watch = IllegalWatch(setup.illegal)
        self._max_steps = max_steps
        self._steps = np.zeros(len(self.games.rows), np.int64)
        self._own_seats = np.full_like(self.games.rows, LEARNER)
        self._only_pass = self.games.encoder.only_pass()
        self._has_seed = np.zeros(len(self.games.rows), bool)  # whether the caller ever gave the game one
        self._not_ready: str | None = "no episode has begun"

    def set_opponents(self, opponents: OpponentsLike) -> None:
        if self.together:
            raise CambioError(
                'an env with opponents="self" has a row for every seat, and none to give: make another env'
            )
        self._lineup = seat_opponents(self.table, opponents)

    def at(self, table: Table) -> "Rows":
        """The same rows at another table, which deals its own games."""
        rows = copy.copy(self)
        rows.table, rows.games, rows._watch = table, table.games, IllegalWatch(None)
        rows._steps, rows._not_ready = np.zeros_like(self._steps), "no episode has begun"
        return rows

    def by_row(self, by_game: Array) -> Array:
        return by_game.repeat(self.width, axis=0) if self.together else by_game

    # Resetting

    def reset(self, seed: Seeds, options: Sequence[Mapping[str, Any] | None], chosen: Array | None = None) -> Seen:
        """Begin a new episode in the rows where `chosen` is true, or else in all. `options` has an entry for each.

        Of what is given for each row, a game takes its first row's.
        """
        if is_list(seed) and len(seed) != self.count:
            raise CambioError(f"expected one seed or {self.count}, not {len(seed)}")
        watch_training()
        games = self._chosen_games(chosen)
        first_rounds = {game: deal_options(options[game * self.width]) for game in games.tolist()}
        self._not_ready = "the last reset failed"
        self._seed(seed[:: self.width] if is_list(seed) else seed, games)
        is_set_up = np.array([bool(each) for each in first_rounds.values()], bool)
        self._deal(games[~is_set_up])
        for game in games[is_set_up].tolist():
            self._deal(np.array([game], np.int64), **first_rounds[game])
        self._let_opponents_play(games)
        return self._decide()

    def _chosen_games(self, chosen: Array | None) -> Array:
        if chosen is None:
            return self.games.rows
        by_game = chosen[:: self.width]
        if (chosen != self.by_row(by_game)).any():
            raise CambioError("reset_mask must be the same for all the rows of a game")
        if not by_game.all():
            self.check_ready()
        return self.games.rows[by_game]

    def _seed(self, seed: Seeds, games: Array) -> None:
        """A game that is given no seed goes on to its next episode.

        If it never had one, it takes a random one each time, or copies of the env would all deal alike.
        """
        count = len(self.games.rows)
        is_given = np.array([each is not None for each in seed]) if is_list(seed) else np.full(count, seed is not None)
        is_seeded = is_given[games] | ~self._has_seed[games]
        seeded = games[is_seeded]
        if len(seeded):
            self.games.seed(seeded, spread_seeds(seed, count)[seeded])
        self.games.seed(games[~is_seeded])
        if len(seeded) == count:  # or else users' code shares its generator with games that go on
            reseed_opponents(self.table)
        self._has_seed = self._has_seed | (is_given & np.isin(self.games.rows, games))

    def _deal(self, games: Array, **first_round: Any) -> None:
        self._not_ready = "the last reset failed"
        if self._max_steps is not None:
            self._steps[games] = 0
        self.table.deal(games, self._lineup, **first_round)

    def _let_opponents_play(self, games: Array) -> None:
        self._not_ready = "an opponent failed"  # and, if one does, the move that is due is not the learner's
        self.table.play_on(games)
        self._not_ready = None

    # Stepping

    def ended(self) -> Array:
        """Which games wait to be restarted."""
        over = self.games.seats == NOBODY
        return over if self._max_steps is None else over | (self._steps >= self._max_steps)

    def step(self, actions: Any, *, restart_at_once: bool) -> Stepped:
        """An ended game restarts in this step or else in the next, which then ignores its actions."""
        self.check_ready()
        games, has_ended = self.games, self.ended()
        games.clear_outcomes()
        illegal = self._play(~has_ended, as_actions(actions, self.count))
        if self._max_steps is not None:
            self._steps += 1
        self._restart(has_ended.nonzero()[0])
        self._let_opponents_play(games.rows)

        terminated = games.seats == NOBODY
        truncated = np.zeros(len(terminated), bool) if self._max_steps is None else self._steps >= self._max_steps
        ending = (terminated | truncated).nonzero()[0]
        if self._watch.is_watching:
            self._watch.count(len(ending), int(np.count_nonzero(illegal)))
        rewards = games.rewards[:, : self.width].flatten()
        endings = self._endings(terminated)
        final = self._restart_at_once(ending) if restart_at_once and len(ending) else None
        terminated, truncated = self.by_row(terminated), self.by_row(truncated)
        return Stepped(self._decide(), rewards, terminated, truncated, illegal, endings, final)

    def _play(self, is_playing: Array, actions: Array) -> Array:
        """Make the learner's moves in the games that are playing. Returns whose action was illegal, by row."""
        games, playing = self.games, is_playing.nonzero()[0]
        if self._chooses is None:
            games.step(playing, games.look_up(playing, actions.take(playing), self._decision.moves))
            return (games.illegal != 0) & is_playing
        chooses = self._chooses & self.by_row(is_playing)  # a truncated game's seats may still seem to choose
        self.table.step(playing, actions, self._decision, chooses)
        offenders = np.where(is_playing, games.illegal, 0)
        return (offenders[:, None] >> np.arange(self.width) & 1 == 1).ravel()

    def _restart(self, games: Array) -> None:
        if len(games):
            self.games.seed(games)
            self._deal(games)

    def _restart_at_once(self, games: Array) -> Seen:
        """Restart games that have just ended. Returns what their rows were last shown."""
        decision, chooses = self._decision_in(games)
        self._restart(games)
        self._let_opponents_play(games)
        return Seen(decision.observations, decision.masks, None if chooses is None else ~chooses)

    def _endings(self, terminated: Array) -> dict[str, Column]:
        """The showdown of each round that has ended, and the opponents of those and of any episode that has."""
        games, endings = self.games, {}
        if np.count_nonzero(games.round_over):
            round_over = self.by_row(games.round_over)
            endings = {name: (round_over.copy(), self.by_row(each)) for name, each in showdowns_of(games).items()}
        has_ended = games.round_over | terminated
        if not self.together and len(rows := has_ended.nonzero()[0]):
            names = np.empty(self.count, object)
            for row, opponents in zip(rows.tolist(), opponents_in(self.table, rows), strict=True):
                names[row] = opponents
            endings["opponents"] = has_ended, names
        return endings

    # Observing

    def _decide(self) -> Seen:
        """Every row's next decision, which is kept for the step that answers it."""
        decision, chooses = self._decision_in(self.games.rows)
        self._decision = Decision(None, decision.masks, decision.moves)  # so that the observations' memory is reused
        self._chooses = chooses
        return Seen(decision.observations, decision.masks.copy(), None if chooses is None else ~chooses)

    def _decision_in(self, games: Array) -> tuple[Decision, Array | None]:
        """That of these games' rows and, if they act together, which choose. One that is over has only `pass`."""
        if self.together:
            return self.table.decide(games)
        decision = self.games.encoder.many(self.games.states, games, self._own_seats[: len(games)])
        if len(over := (self.games.seats.take(games) == NOBODY).nonzero()[0]):
            decision.masks[over] = self._only_pass
        return decision, None

    def masks(self) -> Array:
        self.check_ready()
        return self._decision.masks.copy()

    def state(self) -> Array:
        self.check_ready()
        return self.by_row(full_states(self.setup, self.games.states))

    def frames(self, frames: tuple[Any, ...] | None) -> tuple[Any, ...] | None:
        """Each game's frame, for each of its rows."""
        return frames and tuple(frame for frame in frames for _ in range(self.width))

    def action_name(self, row: int, action: int) -> str:
        self.check_ready()
        row = check_int("row", row, 0, self.count - 1)
        name = self.setup.moves.name_of(action, self._decision.moves[row])
        return name if self._chooses is None or self._chooses[row] else "pass"

    def check_ready(self) -> None:
        if self._not_ready is not None:
            raise CambioError(f"{self._not_ready}: call reset()")

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(stored)
        own_arrays(self)


class HasRows(Lendable):
    """A vector env, as `evaluate` borrows it."""

    _rows: Rows

    @property
    def cambio_offer(self) -> tuple[Setup, int, bool]:
        return self._rows.offer

    def _play_at(self, table: Table) -> None:
        self._rows = self._rows.at(table)
