"""What one seat knows, in card names."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple

import numpy as np

from cambio_env.encoding.observe import phase_seen_by, whose_turn
from cambio_env.engine.cards import FACE_NAMES, KINDS, kind_of_face
from cambio_env.engine.match import match_leaders
from cambio_env.engine.rules import MAX_PLAYERS
from cambio_env.engine.state import NO_CARD, NOBODY, State

UNKNOWN = "?"
KIND_NAMES = {name: KINDS[kind_of_face(face)] for face, name in enumerate(FACE_NAMES)}  # by a card's name


class Phase(StrEnum):
    """The kind of decision that is due."""

    TURN = auto()
    DRAWN = auto()
    TAKEN = auto()
    PEEK = auto()
    SPY = auto()
    BLIND = auto()
    KING = auto()
    SNAP = auto()
    GIVE = auto()
    SHED = auto()
    OVER = auto()


PHASES = tuple(Phase)  # by the engine's code


@dataclass(frozen=True)
class View:
    """What one seat knows, with seats counted clockwise from it: 0 is itself.

    Args:
        hands: By seat and slot: a card's name, `"?"` if it is not known, or None if the slot is empty.
        seen_by: By seat and slot, the seats that have been shown the card.
        held: The card that has been picked up, likewise.
        pile: The discard pile, with its top last.
        deck_size: Cards left to draw.
        phase: Another seat's decision to snap shows as `turn`.
        picked: The `(seat, slot)` pairs that a pending power or exchange has named.
        turn: Whose turn it is or, between turns, who is next.
        turns: Turns begun.
        caller: The seat that has called, or None.
        totals: Of the match, before this round.
        rounds_played: Earlier rounds of the match.
    """

    hands: list[list[str | None]]
    seen_by: list[list[set[int]]]
    held: str | None
    pile: list[str]
    deck_size: int
    phase: Phase
    picked: list[tuple[int, int]]
    turn: int | None
    turns: int
    caller: int | None
    totals: list[int]
    rounds_played: int


class Cards:
    """One state's cards as Python values, read once: a field of the record is slow to reach."""

    def __init__(self, state: State) -> None:
        rules = state["rules"]
        self.num_players = int(rules["num_players"])
        self.hands: list[list[int]] = state["hands"][: self.num_players, : rules["max_hand"]].tolist()
        self.held = int(state["held"])
        self.pile: list[int] = state["pile"][: state["pile_size"]].tolist()
        self.deck: list[int] = state["deck"][: state["deck_size"]].tolist()
        self.known_by: list[int] = state["known_by"].tolist()
        self._faces: list[int] = state["faces"].tolist()

    def name(self, card: int) -> str:
        return FACE_NAMES[self._faces[card]]

    def name_for(self, card: int, seat: int | None) -> str | None:
        """A card in play as `seat` knows it, or as it truly is for None."""
        if card == NO_CARD:
            return None
        return self.name(card) if seat is None or self.known_by[card] >> seat & 1 else UNKNOWN


def view_of(state: State, seat: int, *, all_up: bool = False) -> View:
    cards, shown_to = Cards(state), state["shown_to"].tolist()
    order = [(seat + steps) % cards.num_players for steps in range(cards.num_players)]
    knower, phase = None if all_up else seat, PHASES[phase_seen_by(state, seat)]
    picks = zip(state["picked_seats"].tolist(), state["picked_slots"][: state["num_picked"]].tolist(), strict=False)

    def relative(other: int) -> int | None:
        return None if other == NOBODY else order.index(other)

    def seen_by(card: int) -> set[int]:
        return set() if card == NO_CARD else {steps for steps, other in enumerate(order) if shown_to[card] >> other & 1}

    return View(
        hands=[[cards.name_for(card, knower) for card in cards.hands[holder]] for holder in order],
        seen_by=[[seen_by(card) for card in cards.hands[holder]] for holder in order],
        held=cards.name_for(cards.held, knower),
        pile=[cards.name(card) for card in cards.pile],
        deck_size=len(cards.deck),
        phase=phase,
        picked=[] if phase == Phase.GIVE else [(order.index(holder), slot) for holder, slot in picks],
        turn=relative(whose_turn(state)),
        turns=int(state["turns"]),
        caller=relative(state["caller"]),
        totals=state["totals"][order].tolist(),
        rounds_played=int(state["rounds_played"]),
    )


class Outcome(NamedTuple):
    """How a round came out, with seats counted as in a `View`."""

    scores: list[int]
    winners: list[int]
    leaders: list[int]  # those with the lowest match total: the match's winners, once it is over


def outcome_of(state: State, seat: int) -> Outcome:
    num_players = int(state["rules"]["num_players"])
    scores = np.roll(state["scores"][:num_players], -seat).tolist()
    best = (seats_in(state["winners"]), seats_in(match_leaders(state)))
    return Outcome(scores, *(sorted((other - seat) % num_players for other in seats) for seats in best))


def seats_in(seats: int) -> list[int]:
    return [seat for seat in range(MAX_PLAYERS) if seats >> seat & 1]
