"""The names of seats and moves, the log, and the rules, as the page prints them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from cambio_env.engine.rules import Rules
from cambio_env.game import Event, Phase
from cambio_env.game.history import Position, is_snap_pass
from cambio_env.game.narrate import YOU, narrate, place_words
from cambio_env.game.numbers import is_numbered
from cambio_env.game.rulebook import card_rows, sections
from cambio_env.game.view import UNKNOWN
from cambio_env.play.web.scene import Message

LOG_LINES = 200

_BOT_NAMES = ("Zoe", "Ada", "Ben", "Cleo", "Dev", "Eli")
_SEEN_ALONE = ("dealt", "draw", "look")
_LABELS = {
    "draw": "Draw",
    "take": "Take",
    "call": "Call Cambio",
    "discard": "Discard",
    "swap": "Swap into {at}",
    "give": "Give {at}",
    "shed": "Shed {at}",
    "name": "Add {at} to an exchange",
    "look": "Look at {at}",
    "switch": "Switch {at}",
    "snap": "Snap {at}",
}
_PASSES = {
    Phase.TURN: "No call",
    Phase.SNAP: "No snap",
    Phase.SHED: "No shed",
    Phase.PEEK: "No peek",
    Phase.SPY: "No spy",
}


def seat_labels(titles: Sequence[str]) -> list[Message]:
    pairs = zip(_BOT_NAMES, titles, strict=False)
    return [{"name": YOU, "title": ""} if title == YOU else {"name": name, "title": title} for name, title in pairs]


def named_slot(move: str, mover: int, num_players: int) -> Position | None:
    """The slot that a move names. Its seat is counted as `mover` is."""
    _, _, target = move.partition(" ")
    if not target:
        return None
    steps, _, slot = target.rpartition(".")
    return (mover + int(steps or 0)) % num_players, int(slot)


def move_label(move: str, phase: Phase, mover: int, names: Sequence[str]) -> str:
    if move == "pass":
        return _PASSES.get(phase, "No switch")
    at = named_slot(move, mover, len(names))
    verb = "name" if move.startswith("shed") and phase != Phase.SHED else move.split()[0]
    return _LABELS[verb].format(at=at and place_words(at, names, mover))


def log_lines(events: Iterable[Event], names: Sequence[str], rules: Rules, *, recall: bool) -> list[str]:
    """Without `recall`, a card seen in private goes unnamed: the log would otherwise be a memory aid."""
    told = [event for event in events if _worth_logging(event, recall)][-LOG_LINES:]
    hidden = () if recall else _SEEN_ALONE
    told = [replace(event, card=UNKNOWN) if event.kind in hidden else event for event in told]
    numbered = is_numbered(rules)
    return [narrate(event, names, numbered) for event in told]


def _worth_logging(event: Event, recall: bool) -> bool:
    if event.kind == "dealt":
        return recall and event.card != UNKNOWN
    return event.kind != "reveal" and not is_snap_pass(event)


def rule_sections(rules: Rules) -> Message:
    paragraphs = [{"title": title, "text": text} for title, text in sections(rules).items()]
    return {"cards": card_rows(rules), "sections": paragraphs}
