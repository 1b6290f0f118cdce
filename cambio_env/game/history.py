"""All that a seat has seen happen."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from cambio_env.engine.exchange import picked_cards_match
from cambio_env.engine.moves import Moves, Verb
from cambio_env.engine.snapping import cards_taken
from cambio_env.engine.state import NO_CARD, State
from cambio_env.game.steps import Transition
from cambio_env.game.view import PHASES, UNKNOWN, Cards, Phase

Position = tuple[int, int]


@dataclass(frozen=True)
class Event:
    """One thing that happened. Seats count clockwise from the seat whose history this is.

    In an exchange a `shed` shows no card. Each named card is then `exchanged` before the `swap`, or else `shown` after
    a `wrong_swap`, whose card is the held one.

    Args:
        kind: A move's verb (a `snap` is a right one), or `dealt` (the opening peek), `starter`, `lead`, `wrong_snap`,
            `forfeit`, `reshuffle`, `emptied` (a hand, which makes its owner the caller) or `reveal`.
        seat: Who acted.
        at: The `(seat, slot)` pairs involved. For `give`, from and to.
        card: The card that it showed, or `"?"` if only another seat saw it.
        phase: Of the decision, for a move.
    """

    kind: str
    seat: int | None = None
    at: tuple[Position, ...] = ()
    card: str | None = None
    phase: Phase | None = None


Witnessed = tuple[Event, int | None]  # with absolute seats, and the only seat that saw its card, if not all did


class Face(str):
    """A card's name, which also tells the card: a deck may have two of one name."""

    card: int

    @classmethod
    def of(cls, cards: Cards, card: int) -> Self:
        face = cls(cards.name(card))
        face.card = card
        return face


def opening_events(state: State) -> Iterator[Witnessed]:
    cards = Cards(state)
    for seat, hand in enumerate(cards.hands):
        for slot, card in enumerate(hand):
            if card != NO_CARD and cards.known_by[card]:
                yield Event("dealt", seat, ((seat, slot),), Face.of(cards, card)), seat
    yield Event("starter", card=Face.of(cards, cards.pile[-1])), None
    yield Event("lead", int(state["first_player"])), None


def move_events(step: Transition, moves: Moves) -> Iterator[Witnessed]:
    before, after = Cards(step.before), Cards(step.after)
    if step.after["reshuffles"] != step.before["reshuffles"]:
        yield Event("reshuffle"), None
    event, witness = _move_event(step, moves, before, after)
    if event.kind == "swap" and step.before["num_picked"]:
        yield from ((part, None) for part in _exchange_events(step, event, before))
    else:
        yield event, witness
    if event.kind == "wrong_snap":
        old, new = before.hands[step.seat], after.hands[step.seat]
        yield Event("forfeit", step.seat, tuple((step.seat, k) for k in range(len(new)) if old[k] != new[k])), None
    if step.after["caller"] != step.before["caller"] and event.kind != "call":
        yield Event("emptied", step.seat), None
    if PHASES[step.after["phase"]] == Phase.OVER:
        for seat, hand in enumerate(after.hands):
            for slot, card in enumerate(hand):
                if card != NO_CARD:
                    yield Event("reveal", seat, ((seat, slot),), Face.of(after, card)), None


def _move_event(step: Transition, moves: Moves, before: Cards, after: Cards) -> Witnessed:
    verb, target = moves.parts[step.action]
    event = Event(verb.name.lower(), step.seat, phase=PHASES[step.before["phase"]])
    if target is None:
        card = {Verb.DRAW: after.held, Verb.TAKE: after.held, Verb.DISCARD: before.held}.get(verb)
        return replace(
            event, card=None if card is None else Face.of(after, card)
        ), step.seat if verb == Verb.DRAW else None
    holder, slot = (step.seat + target[0]) % before.num_players, target[1]
    picked = (int(step.before["picked_seats"][0]), int(step.before["picked_slots"][0]))
    if verb == Verb.GIVE:
        return replace(event, at=((holder, slot), picked)), None
    if verb == Verb.SWITCH:
        return replace(event, at=(picked, (holder, slot)) if step.before["num_picked"] else ((holder, slot),)), None
    if verb == Verb.SHED and event.phase != Phase.SHED:
        return replace(event, at=((holder, slot),)), None
    kind = "wrong_snap" if cards_taken(step.before, step.action) else event.kind
    event = replace(event, kind=kind, at=((holder, slot),), card=Face.of(before, before.hands[holder][slot]))
    return event, step.seat if verb == Verb.LOOK else None


def _exchange_events(step: Transition, swap: Event, before: Cards) -> list[Event]:
    def about(kind: str, slot: int) -> Event:
        return Event(kind, step.seat, ((step.seat, slot),), Face.of(before, before.hands[step.seat][slot]))

    named, last = step.before["picked_slots"][: step.before["num_picked"]].tolist(), swap.at[0][1]
    if picked_cards_match(step.before, last):
        return [*(about("exchanged", slot) for slot in named), swap]
    wrong = replace(swap, kind="wrong_swap", card=Face.of(before, before.held))
    return [wrong, *(about("shown", slot) for slot in [*named, last])]


def is_snap_pass(event: Event) -> bool:
    return event.kind == "pass" and event.phase == Phase.SNAP


def known_only_to(seat: int, witnessed: list[Witnessed]) -> list[Witnessed]:
    """The events without others' private cards, and without their passes in snap windows."""
    return [
        (event if witness in (None, seat) else replace(event, card=UNKNOWN), witness)
        for event, witness in witnessed
        if event.seat == seat or not is_snap_pass(event)
    ]


def without_cards(cards: set[int], witnessed: list[Witnessed]) -> list[Witnessed]:
    """The events, with these cards unnamed."""
    return [
        (replace(event, card=UNKNOWN) if getattr(event.card, "card", None) in cards else event, witness)
        for event, witness in witnessed
    ]


def is_between_turns(witnessed: list[Witnessed]) -> bool:
    """Whether no turn or call has begun since the last snap window opened."""
    return next((event.phase for event, _ in reversed(witnessed) if event.phase), None) != Phase.TURN


def has_passed(seat: int, witnessed: list[Witnessed]) -> bool:
    """Whether `seat` has passed in the latest snap window."""
    for event, _ in reversed(witnessed):
        if event.phase not in (None, Phase.SNAP, Phase.GIVE, Phase.SHED):
            break
        if event.seat == seat and is_snap_pass(event):
            return True
    return False


def seen_from(seat: int, num_players: int, witnessed: list[Witnessed]) -> list[Event]:
    return [
        replace(
            event,
            card=event.card and str(event.card),
            seat=None if event.seat is None else (event.seat - seat) % num_players,
            at=tuple(((holder - seat) % num_players, slot) for holder, slot in event.at),
        )
        for event, _ in known_only_to(seat, witnessed)
    ]
