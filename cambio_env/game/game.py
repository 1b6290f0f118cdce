"""One round of Cambio."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from cambio_env.documented import explained_by
from cambio_env.encoding.encoders import Encoder, encoder_for
from cambio_env.engine.moves import Verb
from cambio_env.engine.play import REFUSED
from cambio_env.engine.resample import forgotten, resampled
from cambio_env.engine.rules import MAX_POINTS, MAX_ROUNDS, Rules, RulesLike
from cambio_env.engine.setup import OBS_TYPES, SUMMARY, Setup, check_obs_type, check_seed
from cambio_env.engine.state import NO_CARD, NOBODY, Array, copy_states
from cambio_env.errors import CambioError, IllegalMove, WrongType, brief, check_choice, check_int, is_list
from cambio_env.game.describe import describe
from cambio_env.game.history import Event, has_passed, is_between_turns, known_only_to, seen_from, without_cards
from cambio_env.game.kernels import ask_one, askable_seats, ends_match, play_one, ready_next_round
from cambio_env.game.observed import Episode
from cambio_env.game.observed import Observed as Observed  # pickled observations look for it here
from cambio_env.game.record import RecordedMove, parse_record, record_of
from cambio_env.game.situation import Situation
from cambio_env.game.steps import Chance, check_cards, play_with
from cambio_env.game.trajectory import Trajectory
from cambio_env.game.view import PHASES, Cards, Outcome, Phase, View, outcome_of, seats_in, view_of


class Game:
    """One round, played move by move. Seats are absolute, except in moves, views and histories."""

    @explained_by(Setup.of)
    def __init__(
        self,
        rules: RulesLike = "standard",
        num_players: int = 2,
        seed: int | None = None,
        deck: Sequence[str] | None = None,
        first_player: int | None = None,
        *,
        snap_mask: str | Sequence[str] = "all",
        forget: float | Sequence[float] = 0.0,
        totals: Sequence[int] | None = None,
        rounds_played: int = 0,
    ) -> None:
        """An illegal move raises `IllegalMove`, and changes nothing.

        Args:
            seed: From 0 to 2**64 - 1, or None for a random one.
            deck: The first cards in dealing order, such as `["AS", "10H"]`. The rest are shuffled.
            first_player: A seat, or None to let the seed choose.
            snap_mask: `"all"` allows wrong snaps. `"remembered"` asks a player to snap only cards that they know to
                match. One for all, or one for each seat.
            totals: In a match, the players' totals before this round.
            rounds_played: In a match, the number of earlier rounds.
        """
        if isinstance(snap_mask, str):
            setup = Setup.of(rules, num_players, snap_mask=snap_mask, forget=forget)
        else:
            setup = Setup.of(rules, num_players, forget=forget).with_snap_masks(snap_mask)
        states = setup.blank_states(1, news=True)
        states["seed"] = check_seed(seed)
        states["rounds_played"] = check_int("rounds_played", rounds_played, 0, setup.rules.max_rounds - 1)
        if totals is not None:
            states["totals"][0, : setup.num_players] = _check_totals(totals, setup.num_players)
        self._adopt(Trajectory.deal(setup, states, deck, first_player))

    def _adopt(self, trajectory: Trajectory, episode: Episode | None = None) -> Self:
        self._trajectory, self._episode = trajectory, episode or Episode(trajectory.setup)
        self._setup, self._moves = trajectory.setup, trajectory.setup.moves
        self._states, self._state = trajectory.states, trajectory.state
        self._summary = encoder_for(trajectory.setup, SUMMARY)
        return self

    def _sibling(self, trajectory: Trajectory) -> Self:
        return object.__new__(type(self))._adopt(trajectory, self._episode)

    @property
    def rules(self) -> Rules:
        return self._setup.rules

    @property
    def num_players(self) -> int:
        return self._setup.num_players

    @property
    def current_player(self) -> int | None:
        """The seat that must decide, or None once the round is over."""
        player = self._trajectory.player
        return None if player == NOBODY else player

    @property
    def is_over(self) -> bool:
        """Whether the round has ended."""
        return self._trajectory.player == NOBODY

    @property
    def phase(self) -> Phase:
        """The kind of decision that is due."""
        return PHASES[self._state["phase"]]

    @property
    def hands(self) -> list[list[str | None]]:
        """The truth: per seat, `max_hand` entries of a card name or None."""
        cards = Cards(self._state)
        return [[cards.name_for(card, None) for card in hand] for hand in cards.hands]

    @property
    def held(self) -> str | None:
        """The card that has been picked up, or None."""
        cards = Cards(self._state)
        return cards.name_for(cards.held, None)

    @property
    def scores(self) -> list[int] | None:
        """A score per seat, once the round is over."""
        return self._state["scores"][: self.num_players].tolist() if self.is_over else None

    @property
    def winners(self) -> list[int] | None:
        """The seats that won the round, once it is over."""
        return seats_in(self._state["winners"]) if self.is_over else None

    @property
    def totals(self) -> list[int]:
        """The match totals, which include this round once it is over."""
        return self._state["new_totals"][: self.num_players].tolist()

    @property
    def match_is_over(self) -> bool:
        """Whether this round has ended its match."""
        return self.is_over and bool(ends_match(self._states))

    def action_name(self, action: int, obs_type: str = SUMMARY) -> str:
        """The move that a number stands for. With some observations, that depends on the position."""
        return self._moves.name_of(action, self._moves_by_action(self._encoder(obs_type)))

    def action_id(self, move: str, obs_type: str = SUMMARY) -> int:
        """The number of a move."""
        encoder, number = self._encoder(obs_type), self._moves.number(move)
        moves = self._moves_by_action(encoder)
        if number not in moves:
            raise IllegalMove(f"{self._moves.names[number]!r} is not on offer in {encoder.title} now")
        return moves.index(number)

    def _encoder(self, obs_type: str) -> Encoder:
        if obs_type == SUMMARY:
            return self._summary
        return encoder_for(self._setup, check_choice("obs_type", obs_type, OBS_TYPES))

    def _moves_by_action(self, encoder: Encoder) -> Sequence[int]:
        if encoder.has_slot_actions:
            return range(len(self._moves))
        if self.is_over:
            raise IllegalMove("no move is on offer: the round is over")
        return encoder.one(self._states, self._trajectory.player)[2].tolist()

    def legal_moves(self) -> list[str]:
        """Their names, such as `["pass", "snap 0.2"]`."""
        return [self._moves.names[action] for action in self._state["legal"].nonzero()[0].tolist()]

    def play(self, move: str | int, *, cards: Sequence[str] | None = None) -> None:
        """Make the current player's move. `cards` names those that it takes from the deck, in place of chance."""
        action = self._moves.number(move)
        if cards is not None:
            self._play_with(action, cards, None)
            return
        trajectory, player = self._trajectory, play_one(self._states, action)
        if player == REFUSED:
            raise self._illegal(action)
        trajectory.steps.append((trajectory.player, action, None))
        trajectory.player = player

    def _play_with(self, action: int, cards: Sequence[str] | None, forgot: list[Any] | None) -> None:
        if not self._state["legal"][action]:
            raise self._illegal(action)
        chance = Chance(() if cards is None else check_cards(self._state, self._moves, action, cards), forgot)
        self._trajectory.steps.append((self._trajectory.player, action, chance))
        self._trajectory.player = int(play_with(self._states, action, chance))

    def _illegal(self, action: int) -> IllegalMove:
        if self.is_over:
            return IllegalMove(f"cannot play {self._moves.names[action]!r}: the round is over")
        legal = ", ".join(self.legal_moves())
        return IllegalMove(f"{self._moves.names[action]!r} is not legal in phase {self.phase}. Legal: {legal}")

    def ask(self, seat: int) -> None:
        """Let `seat` answer the open snap window next, in place of the seat that chance chose."""
        if not ask_one(self._states, self._check_seat(seat)):
            raise IllegalMove(f"seat {seat} cannot be asked to snap now")
        self._trajectory.player = int(seat)

    def askable(self) -> list[int]:
        """The seats that `ask` would accept now."""
        return seats_in(askable_seats(self._states, copy_states(self._states)))

    def _check_seat(self, seat: int) -> int:
        return check_int("seat", seat, 0, self._setup.num_players - 1)

    def observe(self, seat: int, obs_type: str = SUMMARY) -> dict[str, Array]:
        """The seat's `observation` and `action_mask`, in a dict."""
        if type(seat) is not int or not 0 <= seat < self._setup.num_players:  # spares the usual case two calls
            seat = self._check_seat(seat)
        encoder = self._summary
        if obs_type != SUMMARY:
            encoder = encoder_for(self._setup, check_obs_type(obs_type, self._setup.snap_masks[seat]))
        observation, mask, _ = encoder.one(self._states, seat)
        return Observed.of(seat, observation, mask, self._episode)

    def view(self, seat: int, *, all_up: bool = False) -> View:
        """What `seat` knows or, with `all_up`, the table from its place with every card in play face up."""
        return view_of(self._state, self._check_seat(seat), all_up=all_up)

    def history(self, seat: int) -> list[Event]:
        """All that `seat` has seen happen, in order, whatever it has since forgotten."""
        return seen_from(self._check_seat(seat), self.num_players, self._trajectory.events())

    def describe(self, seat: int, memory: bool = True) -> str:
        """The seat's situation and legal moves as text. Without `memory`, what has happened, not what it knows."""
        return describe(situation(self, seat), memory=memory)

    def clone(self) -> Self:
        """An exact copy, with the hidden cards and the luck still to come."""
        return self._sibling(self._trajectory.copy())

    def resample(self, seat: int, seed: int | None = None) -> Self:
        """A copy in which all that `seat` cannot know is drawn afresh. If `seat` is to move, it still is."""
        past = known_only_to(self._check_seat(seat), self._trajectory.events())
        states = resampled(self._states, int(seat), check_seed(seed), has_passed(seat, past), is_between_turns(past))
        past = without_cards(forgotten(self._state, int(seat)), past)
        return self._sibling(Trajectory(self._setup, states, past=past))

    def next_round(self, seed: int | None = None) -> Self:
        """The match's next round, once this one is over. Its luck follows from `seed`, or else from this round's."""
        if not self.is_over or self.match_is_over:
            raise CambioError("the match is over" if self.is_over else "the round is not over yet")
        states = copy_states(self._states)
        ready_next_round(states)
        if seed is not None:
            states["seed"] = check_seed(seed)
        return self._sibling(Trajectory.deal(self._setup, states))

    def record(
        self,
        *,
        players: Sequence[str] | None = None,
        fingerprints: Sequence[str | None] | None = None,
        focus_seat: int | None = None,
        focus_move: int | None = None,
    ) -> str:
        """The round so far as JSON, hidden cards and all, for `Game.replay`.

        It can name and identify the players by seat, and say from which seat and at which move a viewer should open it.
        """
        labels = {"players": players, "fingerprints": fingerprints, "focus_seat": focus_seat, "focus_move": focus_move}
        return record_of(self._trajectory, **labels).to_json()

    @classmethod
    def replay(cls, record: str | bytes | Mapping[str, Any], moves: int | None = None) -> Self:
        """The game that a record holds, or that game after its first `moves` moves."""
        stored = parse_record(record)
        if not (stored.seed.isdecimal() and len(stored.seed) <= 20):
            raise CambioError(f"seed must be a whole number in quotes, not {brief(stored.seed)}")
        game = cls(
            *(Rules.from_fields(stored.rules), stored.num_players, int(stored.seed), stored.deck, stored.first_player),
            snap_mask=stored.snap_mask,
            forget=stored.forget,
            totals=stored.totals,
            rounds_played=stored.rounds_played,
        )
        count = len(stored.moves) if moves is None else check_int("moves", moves, 0, len(stored.moves))
        for number, move in enumerate(stored.moves[:count], 1):
            try:
                game._replay_move(move)
            except CambioError as error:
                raise CambioError(f"move {number} of the record: {error}") from None
        game._hand_to(stored.moves[count].seat if count < len(stored.moves) else stored.to_move)
        return game

    def _replay_move(self, move: RecordedMove) -> None:
        self._hand_to(move.seat)
        action = self._moves.number(move.move)
        for seat, holder, slot in move.forgot:
            if not self._setup.forget[self._check_seat(seat)]:
                raise CambioError(f"seat {seat} never forgets")
            place = self._check_seat(holder), check_int("slot", slot, 0, self.rules.max_hand - 1)
            starts_turn = self._state["legal"][Verb.DRAW]
            if not starts_turn or self._state["hands"][place] == NO_CARD:
                raise CambioError(f"no card can be forgotten at {holder}.{slot} on this move")
        self._play_with(action, move.cards, move.forgot)

    def _hand_to(self, seat: int | None) -> None:
        if seat is not None and self.phase == Phase.SNAP:
            self.ask(seat)
        elif seat != self.current_player:
            due = "the round is over" if self.is_over else f"seat {self._trajectory.player} is to move"
            raise CambioError(f"{due}, but the record has {'it over' if seat is None else f'seat {seat} to move'}")

    def __getstate__(self) -> Trajectory:
        return self._trajectory

    def __setstate__(self, trajectory: Trajectory) -> None:
        self._adopt(trajectory)

    def __copy__(self) -> Self:
        return self.clone()

    def __repr__(self) -> str:
        return f"<Game of {self.num_players}: phase {self.phase}, seat {self.current_player} to move>"


def trajectory_of(game: Game) -> Trajectory:
    """The package's door to a game's insides. It is no method, so that users are not offered it."""
    return game._trajectory


def outcome(game: Game, seat: int) -> Outcome:
    """Of a round that is over, with seats counted from `seat`."""
    return outcome_of(game._state, seat)


def situation(game: Game, seat: int) -> Situation:
    return Situation(game._trajectory, game._check_seat(seat))


def game_of(trajectory: Trajectory) -> Game:
    return object.__new__(Game)._adopt(trajectory)


def _check_totals(totals: Sequence[int], num_players: int) -> list[int]:
    if not is_list(totals) or len(totals) != num_players:
        raise WrongType(f"totals must be a list of {num_players} whole numbers, not {brief(totals)}")
    limit = 2 * MAX_POINTS * MAX_ROUNDS
    return [check_int("a total", total, -limit, limit) for total in totals]
