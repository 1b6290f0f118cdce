"""What the page draws: the cards on the table, and how they move.

A place is `deck`, `held`, `pile`, or `S.K` for slot K of the seat S places clockwise from the viewer.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from cambio_env.engine.rules import Rules
from cambio_env.game import Event, Game, View
from cambio_env.game.history import Position
from cambio_env.game.narrate import card_words
from cambio_env.game.numbers import is_numbered
from cambio_env.game.view import KIND_NAMES, UNKNOWN
from cambio_env.play.scores import ran_out

Message = dict[str, Any]

_MARKS = {"look": "looked", "wrong_snap": "wrong", "shown": "wrong"}
_SHOUTS = {
    "call": "Cambio!",
    "emptied": "Cambio!",
    "snap": "Snap!",
    "wrong_snap": "Snap… oops",
    "wrong_swap": "No match",
}


@dataclass(frozen=True)
class Sight:
    """How a table is looked at."""

    seat: int = 0
    all_up: bool = False
    face_up: Collection[Position] = ()  # the cards that the rules are showing
    recall: bool = False  # also draw, as memories, the other cards that the seat knows


def place(at: Position) -> str:
    return f"{at[0]}.{at[1]}"


def clockwise_from(seat: int, by_seat: Sequence[Any]) -> list[Any]:
    return [*by_seat[seat:], *by_seat[:seat]]


def scene(game: Game, sight: Sight) -> Message:
    """Made from the seat's view alone, and without its phase, which says who is being asked to snap."""
    view, rules = game.view(sight.seat, all_up=sight.all_up), game.rules
    exposed = sight.all_up or game.is_over
    return {
        "hands": [_hand(view, seat, rules, sight, exposed) for seat in range(game.num_players)],
        "held": _card(view.held, rules),
        "pile": _card(view.pile[-1] if view.pile else None, rules),
        "deck_size": view.deck_size,
        "picked": [] if game.is_over else [place(at) for at in view.picked],
        "turn": view.turn,
        "caller": view.caller,
        "ran_out": view.caller is not None and ran_out(game),
        "scores": game.scores and clockwise_from(sight.seat, game.scores),
        "winners": [(winner - sight.seat) % game.num_players for winner in game.winners or []],
    }


def _hand(view: View, seat: int, rules: Rules, sight: Sight, exposed: bool) -> list[Message | None]:
    """The dealt slots, and as many more as are in use."""
    hand = view.hands[seat]
    size = max([rules.hand_size, *(slot + 1 for slot, card in enumerate(hand) if card)])

    def drawn(slot: int, name: str | None) -> Message | None:
        if name in (None, UNKNOWN) or exposed or (seat, slot) in sight.face_up:
            return _card(name, rules)
        return _card(name, rules, recalled=True) if sight.recall else _card(UNKNOWN, rules)

    return [drawn(slot, name) for slot, name in enumerate(hand[:size])]


def _card(name: str | None, rules: Rules, *, recalled: bool = False) -> Message | None:
    if name is None:
        return None
    if name == UNKNOWN:
        return {"face": UNKNOWN}
    points = rules.values[KIND_NAMES[name]]
    numbered = is_numbered(rules)
    words = card_words(name, numbered)
    return {"face": name, "words": words, "points": points, "numbered": numbered, "recalled": recalled}


def motion(events: Sequence[Event], rules: Rules) -> Message:
    """How to act these events out. A flight with no card carries whatever lay at its start."""
    flights = [flight for event in events for flight in _flights(event)]
    return {
        "mover": next((event.seat for event in events if event.phase), None),
        "flights": [{"from": start, "to": end, "card": _card(name, rules)} for start, end, name in flights],
        "marks": {place(event.at[0]): _MARKS[event.kind] for event in events if event.kind in _MARKS},
        "shouts": [{"seat": event.seat, "text": _SHOUTS[event.kind]} for event in events if event.kind in _SHOUTS],
    }


def _flights(event: Event) -> list[tuple[str, str, str | None]]:
    match event.kind, [place(at) for at in event.at]:
        case "draw", _:
            return [("deck", "held", None)]
        case "take", _:
            return [("pile", "held", None)]
        case "discard" | "wrong_swap", _:
            return [("held", "pile", event.card)]
        case "swap", [slot]:
            return [("held", slot, None), (slot, "pile", event.card)]
        case "snap" | "shed" | "exchanged", [slot] if event.card:  # a card named for an exchange stays for now
            return [(slot, "pile", event.card)]
        case "switch", [first, second]:
            return [(first, second, None), (second, first, None)]
        case "give", [giver, gap]:
            return [(giver, gap, None)]
        case "forfeit", slots:
            return [("deck", slot, None) for slot in slots]
        case "reshuffle", _:
            return [("pile", "deck", UNKNOWN)]
    return []
