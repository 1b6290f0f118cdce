"""A move in the words that a person would use, such as "Snap your slot 2"."""

from collections.abc import Sequence

from cambio_env.game.history import Position
from cambio_env.game.narrate import place_words
from cambio_env.game.view import Phase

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


def named_slot(move: str, mover: int, num_players: int) -> Position | None:
    """The slot that a move names. Its seat is counted as `mover` is."""
    _, _, target = move.partition(" ")
    if not target:
        return None
    steps, _, slot = target.rpartition(".")
    return (mover + int(steps or 0)) % num_players, int(slot)


def place_in_full(place: str) -> str:
    """A move's slot with its seat: a bare number is one of the mover's own."""
    return f"0.{place}" if place.isdecimal() else place


def move_label(move: str, phase: Phase, mover: int, names: Sequence[str]) -> str:
    if move == "pass":
        return _PASSES.get(phase, "No switch")
    at = named_slot(move, mover, len(names))
    verb = "name" if move.startswith("shed") and phase != Phase.SHED else move.split()[0]
    return _LABELS[verb].format(at=at and place_words(at, names, mover))
