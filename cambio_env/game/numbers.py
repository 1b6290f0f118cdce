"""Cabo's cards have a number in place of a rank and a suit. People are shown that; programs keep the names."""

from collections.abc import Iterable

from cambio_env.engine.rules import Rules
from cambio_env.game.view import KIND_NAMES

_CABO = Rules.preset("cabo")
_DECK = [value if _CABO.counts[kind] else None for kind, value in _CABO.values.items()]
_NUMBERS = {name: str(_CABO.values[kind]) for name, kind in KIND_NAMES.items()}


def is_numbered_deck(values: Iterable[int], counts: Iterable[int]) -> bool:
    """Whether a deck, given by kind, has just Cabo's kinds at Cabo's values."""
    return [value if count else None for value, count in zip(values, counts, strict=True)] == _DECK


def is_numbered(rules: Rules) -> bool:
    return is_numbered_deck(rules.values.values(), rules.counts.values())


def printed(card: str, numbered: bool) -> str:
    """What is on a card: its number, or else its name. "?" stays as it is."""
    return _NUMBERS.get(card, card) if numbered else card
