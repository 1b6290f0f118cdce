"""What a model is shown, in each style. Training and evaluation both get their messages here, so they cannot differ."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

from cambio_env.agents.llm import short
from cambio_env.agents.masks import remembered_only
from cambio_env.agents.policy import as_batch
from cambio_env.engine.setup import SUMMARY
from cambio_env.errors import CambioError, check_choice, check_flag
from cambio_env.game import Game, Phase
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


class _Exchange(NamedTuple):
    moves_made: int  # in the game, when the model was asked
    events_told: int
    messages: Messages  # all so far, ending with the reply


class Chat:
    """One seat's talk with a model, in one round. Asking changes nothing, so a question may be put again."""

    def __init__(self, style: Style, seat: int) -> None:
        self._style, self._seat = style, seat
        self._exchanges: list[_Exchange] = []

    def ask(self, game: Game, notes: Sequence[str] = ()) -> Messages:
        """The messages for the seat's decision. `notes` come just before the legal moves."""
        seen = situation(game, self._seat)
        if self._style.name == FULL:
            earlier, lines = [], _in_full(seen, self._style.memory)
        elif self._style.name == SHORT:
            earlier, lines = [message("system", short.house(seen))], short.position(seen)
        else:
            last = self._last_before(game) or _Exchange(0, 0, [message("system", _rules_once(seen))])
            earlier, lines = last.messages, _news(seen, last.events_told)
        return [*map(dict, earlier), message("user", "\n".join([*lines, *notes, legal_line(seen)]))]

    def answer(self, game: Game, reply: str) -> None:
        """Keep the model's own words for the next question, if the style has a past. Call it before the move."""
        if self._style.name == CHAT:
            messages = [*self.ask(game), message("assistant", reply)]
            self._exchanges.append(_Exchange(_moves_made(game), len(game.history(self._seat)), messages))

    def _last_before(self, game: Game) -> _Exchange | None:
        return next((each for each in reversed(self._exchanges) if each.moves_made < _moves_made(game)), None)


class Chats(WeakKeyDictionary[Game, dict[int, Chat]]):
    """Each round's chats by seat, for as long as the round is held. Another process has none of those rounds."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Chats, ()


def _moves_made(game: Game) -> int:
    return len(trajectory_of(game).steps)


def message(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": content}


def _in_full(seen: Situation, memory: bool) -> list[str]:
    position = describe(seen, memory=memory).rpartition("\n")[0]
    return [_OPENING, rules_for_a_model(seen.rules, seen.is_match), "", position, _REQUEST]


def _rules_once(seen: Situation) -> str:
    return "\n".join([aim(seen), *standing(seen), rules_for_a_model(seen.rules, seen.is_match), NOTATION, _REQUEST])


def _news(seen: Situation, told: int) -> list[str]:
    events = [event for event in seen.history[told:] if not is_snap_pass(event)]
    asked = [] if seen.view.phase in _PLAIN_PHASES else [question(seen.view, seen.rules, seen.legal)]
    return [*sentences(seen, events), *asked, *move_help(seen)]
