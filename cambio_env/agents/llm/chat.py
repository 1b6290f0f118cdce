"""What a model is shown, in each style. Training and evaluation both get their messages here, so they cannot differ."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

from cambio_env.agents.llm import short
from cambio_env.agents.masks import remembered_only
from cambio_env.agents.policy import as_batch
from cambio_env.engine.setup import SUMMARY
from cambio_env.errors import CambioError, check_choice, check_flag
from cambio_env.game import Event, Game, Phase
from cambio_env.game.describe import NOTATION, aim, describe, legal_line, move_help, question, sentences, standing
from cambio_env.game.game import situation, trajectory_of
from cambio_env.game.history import is_snap_pass
from cambio_env.game.rulebook import rules_for_a_model
from cambio_env.game.situation import Situation

Messages: TypeAlias = list[dict[str, str]]
Prompt: TypeAlias = str | Messages

STYLES = FULL, CHAT, SHORT = "full", "chat", "short"
_OPENING = "You are playing the card game Cambio. These are its rules."
_REQUEST = 'Choose one of the legal moves, and end your reply with a line that has "Move:" and that move.'
_PLAIN_PHASES = Phase.DRAWN, Phase.TAKEN, Phase.SNAP  # in a chat, the last event and the legal moves say all of these


class Style(NamedTuple):
    name: str
    memory: bool
    skip_snaps: bool

    @classmethod
    def of(cls, style: str = FULL, memory: bool = True, skip_snaps: bool = False) -> "Style":
        """How a model is asked.

        Args:
            style: `"full"` is one message with the rules and the position. `"chat"` only grows: the rules once, and
                then what has happened. `"short"` is one position in few tokens, for a model that is trained on it.
            memory: The full style shows all that the seat knows. If false, it lists what has happened, as a chat does.
            skip_snaps: Ask in a snap window only if the seat knows of a match. That saves prompts, and wrong snaps.
        """
        style = check_choice("style", style, STYLES)
        if not check_flag("memory", memory) and style == SHORT:
            raise CambioError("the short style has no history, so it needs the memory aid: leave out memory=False")
        return cls(style, bool(memory) and style != CHAT, check_flag("skip_snaps", skip_snaps))

    def skips(self, game: Game) -> bool:
        """Whether this is a snap window that is passed for the mover."""
        if not (self.skip_snaps and game.phase == Phase.SNAP):
            return False
        trajectory = trajectory_of(game)
        observed = as_batch(game.observe(trajectory.player))
        return bool(remembered_only(trajectory.setup.with_obs_type(SUMMARY), *observed).sum() == 1)

    def unasked_move(self, game: Game) -> str | None:
        """The move that is made for the model, if it has no choice."""
        return "pass" if self.skips(game) else only_move(game)

    def reply_for(self, move: str) -> str:
        """The shortest reply that does as the prompt asks."""
        return move if self.name == SHORT else f"Move: {move}"


def only_move(game: Game) -> str | None:
    legal = game.legal_moves()
    return legal[0] if len(legal) == 1 else None


class _Question(NamedTuple):
    moves_made: int  # in the game, when it was put
    earlier: Messages
    lines: list[str]  # the last of which has the legal moves

    def messages(self, notes: Sequence[str] = ()) -> Messages:
        *position, legal = self.lines
        return [*self.earlier, message("user", "\n".join([*position, *notes, legal]))]


class Chat:
    """One seat's talk with a model, in one round. A question may be put and answered again, until the game moves."""

    def __init__(self, style: Style, seat: int) -> None:
        self._style, self._seat = style, seat
        self._question: _Question | None = None
        self._answered: tuple[_Question, str] | None = None

    def ask(self, game: Game, notes: Sequence[str] = ()) -> Messages:
        """The messages for the seat's decision, for the caller to keep. `notes` come just before the legal moves."""
        return list(map(dict, self._question_in(game).messages(notes)))

    def answer(self, game: Game, reply: str) -> None:
        """Keep the model's own words for the next question, if the style has a past. Call it before the move."""
        if self._style.name == CHAT:
            self._answered = self._question_in(game), reply

    def _question_in(self, game: Game) -> _Question:
        moves_made = len(trajectory_of(game).steps)
        if self._question is None or self._question.moves_made != moves_made:
            seen = situation(game, self._seat)
            earlier, lines = self._write(seen)
            self._question = _Question(moves_made, earlier, [*lines, legal_line(seen)])
        return self._question

    def _write(self, seen: Situation) -> tuple[Messages, list[str]]:
        """The messages before the question, and its lines."""
        if self._style.name == FULL:
            return [], _in_full(seen, self._style.memory)
        if self._style.name == SHORT:
            return [message("system", short.house(seen))], short.position(seen)
        if self._answered is None:
            return [message("system", _rules_once(seen))], _news(seen, seen.history())
        last, reply = self._answered
        return [*last.messages(), message("assistant", reply)], _news(seen, seen.history(last.moves_made))


class Chats(WeakKeyDictionary[Game, dict[int, Chat]]):
    """Each round's chats by seat, for as long as the round is held. Another process has none of those rounds."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Chats, ()


def message(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": content}


def _in_full(seen: Situation, memory: bool) -> list[str]:
    position = describe(seen, memory=memory).rpartition("\n")[0]
    return [_OPENING, rules_for_a_model(seen.rules, seen.is_match), "", position, _REQUEST]


def _rules_once(seen: Situation) -> str:
    return "\n".join([aim(seen), *standing(seen), rules_for_a_model(seen.rules, seen.is_match), NOTATION, _REQUEST])


def _news(seen: Situation, events: list[Event]) -> list[str]:
    events = [event for event in events if not is_snap_pass(event)]
    asked = [] if seen.view.phase in _PLAIN_PHASES else [question(seen.view, seen.rules, seen.legal)]
    return [*sentences(seen, events), *asked, *move_help(seen)]
