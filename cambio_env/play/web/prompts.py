"""What the person is asked: one line, the moves on offer, and what happens if they do nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cambio_env.engine.rules import Rules
from cambio_env.game import Game, Phase
from cambio_env.game.describe import by_seat, question, who_won
from cambio_env.game.game import outcome
from cambio_env.play.scores import reasons
from cambio_env.play.web.forms import Comforts
from cambio_env.play.web.odds import offer
from cambio_env.play.web.round import PERSON, READY, THEN, WAIT, Round
from cambio_env.play.web.scene import Message

NEXT_ROUND = "next round"
LOOK_MS = 2500
LAST_CHANCE_MS = 1200  # how long a window stays open once the bots have reacted

_KEYS = {"draw": "d", "discard": "d", "take": "t", "call": "c", "pass": " "}
# What must be read is dismissed by a key that no move before it has, so a key that is struck twice leaves it up.
_READY = {"move": READY, "label": "Ready", "place": None, "key": " "}
_GOT_IT = {"move": READY, "label": "Got it", "place": None, "key": "g"}
_NEXT_ROUND = {"move": NEXT_ROUND, "label": "Next round", "place": None, "key": "n"}


@dataclass(frozen=True)
class Prompt:
    kind: str
    text: str
    offers: list[Message] = field(default_factory=list)  # those with a key also get a button
    timer: Message | None = None
    notes: list[str] = field(default_factory=list)  # shown under the text
    lesson: str | None = None  # for a person who has not met it: the page shows it first, and holds the timer
    is_final: bool = False  # whether the game ends with it

    def allows(self, move: str) -> bool:
        """Offers with a `gather` can be chosen together: the page sends that for each but the last."""
        *gathered, move = move.split(THEN)
        others = {entry.get("gather") for entry in self.offers if entry["move"] != move}
        if gathered and not (move.startswith("swap") and len(others.intersection(gathered)) == len(gathered)):
            return False
        return any(move == entry["move"] for entry in [*self.offers, self.timer] if entry)


def prompt(now: Round, comforts: Comforts, names: Sequence[str]) -> Prompt:
    """For a round in play."""
    if not now.begun:
        text = "Remember your cards: they turn back when you are ready." if now.face_up() else "The cards are dealt."
        return Prompt("opening", text, [_READY])
    if now.is_looking:
        timer = None if comforts.relaxed else _timer(READY, 0, LOOK_MS, LOOK_MS)
        text = "Remember this card." if len(now.face_up()) == 1 else "Remember these cards."
        return Prompt("looking", text, [_GOT_IT], timer)
    game = now.game
    legal = game.legal_moves()
    offers = [offer(move, game.phase, PERSON, names) | {"key": _KEYS.get(move)} for move in legal]
    text = question(game.view(PERSON), game.rules, legal)
    if game.phase != Phase.SHED and any(move.startswith("shed") for move in legal):
        return Prompt(game.phase, f"{text} Choose one card, or several that match.", _gathered(offers))
    if game.phase == Phase.SNAP:
        timer = None if comforts.relaxed else _race(now, comforts.bot_delay_ms)
        return Prompt(game.phase, text, offers, timer, lesson=_snap_lesson(game.rules))
    return Prompt("call" if legal == ["call", "pass"] else game.phase, text, offers)


def _snap_lesson(rules: Rules) -> str:
    giving = " For another player's, you give them one of yours." if rules.snap == "any" else ""
    forfeit = "an extra card" if rules.forfeit_cards == 1 else f"{rules.forfeit_cards} extra cards"
    snapping = "Snapping gets rid of a card: click one that matches the pile."
    return f"{snapping}{giving} A wrong snap costs a forfeit: {forfeit}."


def _gathered(offers: list[Message]) -> list[Message]:
    """Each card's `shed` folded into the offer of its `swap`."""
    sheds = {entry["place"]: entry["move"] for entry in offers if entry["move"].startswith("shed")}
    return [entry | {"gather": sheds.get(entry["place"])} for entry in offers if entry["move"] not in sheds.values()]


def closing(game: Game, names: Sequence[str], *, match: bool) -> Prompt:
    """For a round that is over."""
    (_, winners, leaders), notes = outcome(game, PERSON), reasons(game, PERSON, names)
    text = f"The round is over. {who_won(winners, names)}."
    if not match:
        return Prompt("end", text, notes=notes, is_final=True)
    totals = f"Totals: {by_seat(game.totals, names)}."  # on a phone, the sheet is a scroll away
    if not game.match_is_over:
        return Prompt("over", text, [_NEXT_ROUND], notes=[totals, *notes])
    notes = [f"{totals} {who_won(winners, names)} in the last round.", *notes]
    return Prompt("end", f"The match is over. {who_won(leaders, names)}.", notes=notes, is_final=True)


def _race(now: Round, delay_ms: int) -> Message:
    """The same in every window, whatever the bots know."""
    closes_ms = delay_ms + LAST_CHANCE_MS
    return _timer("pass", delay_ms, closes_ms, closes_ms) if now.bots_reacted else _timer(WAIT, 0, delay_ms, closes_ms)


def _timer(move: str, from_ms: int, to_ms: int, total_ms: int) -> Message:
    """The page runs this stretch of a countdown, and then sends `move`."""
    return {"move": move, "from_ms": from_ms, "to_ms": to_ms, "total_ms": total_ms}
