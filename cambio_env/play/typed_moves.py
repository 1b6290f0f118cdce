"""Moves as a person types and reads them."""

from collections.abc import Sequence

from cambio_env.errors import IllegalMove, brief
from cambio_env.game.labels import place_in_full


def read_move(typed: str, legal: Sequence[str]) -> str:
    """The one legal move that was meant. A verb may be cut short or left out, and `0.K` may be written `K`."""
    text = "".join(typed.lower().split())
    if not text:
        if "pass" in legal:
            return "pass"
        raise IllegalMove("Type a move.")
    place = text.lstrip("abcdefghijklmnopqrstuvwxyz")
    verb = text.removesuffix(place)
    with_verb = [move for move in legal if move.startswith(verb)]
    meant = [move for move in with_verb if place_in_full(move.partition(" ")[2]) == place_in_full(place)]
    if len(meant) == 1 or (meant and not verb and meant[0].startswith("swap")):  # a bare slot never starts an exchange
        return meant[0]
    if place and meant:
        raise IllegalMove(f"Say which move: {' or '.join(map(repr, meant))}.")
    if with_verb and not place:
        raise IllegalMove(f"Say which card, as in {with_verb[0]!r}.")
    raise IllegalMove(f"{brief(typed.strip())} is not a move that you can make now.")


def list_moves(legal: Sequence[str]) -> str:
    """The moves on one line, such as `discard, swap 0|1|2|3`."""
    places: dict[str, list[str]] = {}
    for move in legal:
        verb, _, place = move.partition(" ")
        places.setdefault("pass (Enter)" if verb == "pass" else verb, []).append(place)
    return ", ".join(f"{verb} {'|'.join(named)}".strip() for verb, named in places.items())
