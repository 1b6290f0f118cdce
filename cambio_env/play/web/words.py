"""The names of seats, the log, and the rules, as the page prints them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from cambio_env.engine.rules import Rules
from cambio_env.game import Event
from cambio_env.game.history import is_snap_pass
from cambio_env.game.narrate import YOU, narrate
from cambio_env.game.numbers import is_numbered
from cambio_env.game.rulebook import card_rows, sections
from cambio_env.game.view import UNKNOWN
from cambio_env.play.web.scene import Message

LOG_LINES = 200

_BOT_NAMES = ("Zoe", "Ada", "Ben", "Cleo", "Dev", "Eli")
_SEEN_ALONE = ("dealt", "draw", "look")


def seat_labels(titles: Sequence[str]) -> list[Message]:
    pairs = zip(_BOT_NAMES, titles, strict=False)
    return [{"name": YOU, "title": ""} if title == YOU else {"name": name, "title": title} for name, title in pairs]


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
