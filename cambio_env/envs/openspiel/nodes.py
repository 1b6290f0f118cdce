"""One round as a tree with explicit chance. The engine makes every move; a node only supplies its luck.

Nodes never change, so OpenSpiel's states can share them. Chance picks a card's kind: no rule or observation reads a
suit, and telling suits apart would multiply the tree.
"""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import pyspiel

from cambio_env.encoding.encoders import encoder_for
from cambio_env.engine.cards import KINDS, NUM_KINDS, NUM_SUITS, full_deck
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import NOBODY, STATE_WITH_NEWS, Array, Phase, states_from
from cambio_env.envs.openspiel.recall import Recall
from cambio_env.game.history import move_events, opening_events
from cambio_env.game.kernels import ask_one, askable_seats, cards_taken_one, deal_one, margin_one, play_one
from cambio_env.game.steps import Chance, Transition, card_source, play_with
from cambio_env.game.view import PHASES, seats_in

CHANCE, TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
FIRST_SEAT = NUM_KINDS  # chance's outcomes are the kinds of card, then the seats

ChanceOutcomes = list[tuple[int, float]]


def states_of(records: bytes) -> Array:
    """Games from their bytes. They have their news, so that a policy may read glimpses."""
    return states_from(records, STATE_WITH_NEWS)


def outcome_name(outcome: int) -> str:
    return f"card {KINDS[outcome]}" if outcome < FIRST_SEAT else f"seat {outcome - FIRST_SEAT}"


class Node:
    """A point in the round. `record` is the engine's as bytes, which cannot be edited and pickle as they are.

    `offers` has OpenSpiel's legal actions, each with the outcome or the game's own move that it stands for.
    """

    player = CHANCE

    def __init__(self, setup: Setup, record: bytes, recall: Recall, offers: dict[int, int]) -> None:
        self.setup = setup
        self.record = record
        self.recall = recall
        self.offers = offers

    def chance_outcomes(self) -> ChanceOutcomes:
        """Each of chance's outcomes, with its probability."""
        return []

    def child(self, action: int) -> "Node":
        """The node after an outcome, or one of the game's own moves."""
        raise NotImplementedError

    def information(self, seat: int) -> str:
        """The seat's information state."""
        return self.recall.of(seat)

    def observe(self, seat: int) -> Array:
        """The seat's observation. There is nothing to see until the deal is complete."""
        encoder = encoder_for(self.setup)
        return encoder.one(states_of(self.record), seat)[0] if self.record else np.zeros(encoder.size)

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class _SeatChance(Node):
    """Chance picks one of some seats."""

    def __init__(self, setup: Setup, record: bytes, recall: Recall, seats: Sequence[int]) -> None:
        super().__init__(setup, record, recall, _as_they_are(FIRST_SEAT + seat for seat in seats))
        self.seats = seats

    def chance_outcomes(self) -> ChanceOutcomes:
        return [(outcome, 1 / len(self.seats)) for outcome in self.offers]


class _CardChance(Node):
    """Chance picks the kind of a card from a stock of faces."""

    def __init__(self, before: Node, stock: list[int]) -> None:
        self._stock = sorted(stock)
        self._kinds = [face // NUM_SUITS for face in self._stock]
        super().__init__(before.setup, before.record, before.recall, _as_they_are(self._kinds))

    def chance_outcomes(self) -> ChanceOutcomes:
        return [(kind, self._kinds.count(kind) / len(self._kinds)) for kind in self.offers]

    def _face_of(self, kind: int) -> int:
        return self._stock[self._kinds.index(kind)]


class Lead(_SeatChance):
    """The root: chance picks the first player."""

    def __init__(self, setup: Setup) -> None:
        seats = range(setup.num_players)
        super().__init__(setup, b"", Recall(tuple(f"seat {seat}" for seat in seats)), seats)
        self._deck = full_deck(setup.rules.counts)

    def child(self, action: int) -> Node:
        return Deal(self, action - FIRST_SEAT, (), self._deck)


class Deal(_CardChance):
    """Chance deals the next card of the hands, or the starter."""

    def __init__(self, before: Node, lead: int, dealt: tuple[int, ...], stock: list[int]) -> None:
        super().__init__(before, stock)
        self._lead = lead
        self._dealt = dealt

    def child(self, action: int) -> Node:
        face = self._face_of(action)
        dealt = (*self._dealt, face)
        if len(dealt) <= self.setup.num_players * self.setup.rules.hand_size:
            return Deal(self, self._lead, dealt, _without(self._stock.copy(), [face]))
        states = self.setup.blank_states(1, news=True)
        states["first_player"] = self._lead
        deal_one(states, np.array(dealt, np.int8))
        record = states.tobytes()
        return _node_at(self.setup, states, record, self.recall.then(_opening, record))


class Ask(_SeatChance):
    """Chance picks who answers the snap window next. One pick at a time is the same as a random order for all."""

    def __init__(self, setup: Setup, states: Array, record: bytes, recall: Recall, seats: list[int]) -> None:
        states["player"] = NOBODY  # the engine has made a pick of its own, which nobody must see
        super().__init__(setup, states.tobytes(), recall, seats)
        self._open = record

    def child(self, action: int) -> Node:
        states = states_of(self._open)
        ask_one(states, action - FIRST_SEAT)
        return Choice(self.setup, states, states.tobytes(), self.recall)


class Choice(Node):
    """A seat chooses a move."""

    def __init__(self, setup: Setup, states: Array, record: bytes, recall: Recall) -> None:
        self.player = states["player"].item()
        self.phase = PHASES[states["phase"].item()]
        encoder = encoder_for(setup)
        if encoder.has_slot_actions:
            offers = _as_they_are(states["legal"].nonzero()[1].tolist())
        else:
            _, mask, moves = encoder.one(states, self.player)
            offers = dict(enumerate(moves[mask != 0].tolist()))
        super().__init__(setup, record, recall, offers)

    def information(self, seat: int) -> str:
        """The seat's information state. Only the mover is told whose decision it is: being asked to snap is private."""
        return self.recall.of(seat) + (f"; decide {self.phase}" if seat == self.player else "")

    def child(self, action: int) -> Node:
        return self.play(action, ())

    def play(self, action: int, faces: tuple[int, ...]) -> Node:
        """Make the move, once chance has picked all the cards that it takes from the deck."""
        states = states_of(self.record)
        if len(faces) < cards_taken_one(states, action):
            return Draw(self, states, action, faces)
        if faces:
            play_with(states, action, Chance(faces))
        else:
            play_one(states, action)
        record = states.tobytes()
        recall = self.recall.then(_move, self.setup, self.player, action, self.record, record)
        return _node_at(self.setup, states, record, recall)


class Draw(_CardChance):
    """Chance picks the next card that a move takes from the deck: for a `draw`, or as a forfeit."""

    def __init__(self, choice: Choice, states: Array, action: int, faces: tuple[int, ...]) -> None:
        state = states[0]
        in_deck = int(state["deck_size"])
        from_same_source = faces if len(faces) < in_deck else faces[in_deck:]
        super().__init__(choice, _without(state["faces"][card_source(state, len(faces))].tolist(), from_same_source))
        self._choice = choice
        self._action = action
        self._faces = faces

    def information(self, seat: int) -> str:
        is_mover = seat == self._choice.player
        return self.recall.of(seat) + (f"; chose {self.setup.moves.names[self._action]}" if is_mover else "")

    def child(self, action: int) -> Node:
        return self._choice.play(self._action, (*self._faces, self._face_of(action)))


class End(Node):
    player = TERMINAL

    @functools.cached_property
    def margins(self) -> list[float]:
        """For each seat, the others' mean score less its own, in points."""
        states = states_of(self.record)
        return [margin_one(states, seat) for seat in range(self.setup.num_players)]


def _node_at(setup: Setup, states: Array, record: bytes, recall: Recall) -> Node:
    """The node of a game that has just moved. `record` is its bytes."""
    phase = states["phase"].item()
    if phase == Phase.OVER:
        return End(setup, record, recall, {})
    if phase == Phase.SNAP and len(seats := seats_in(askable_seats(states, states_of(record)))) > 1:
        return Ask(setup, states, record, recall, seats)
    return Choice(setup, states, record, recall)


def _opening(record: bytes) -> Iterable[Any]:
    return opening_events(states_of(record)[0])


def _move(setup: Setup, seat: int, action: int, before: bytes, after: bytes) -> Iterable[Any]:
    return move_events(Transition(seat, action, states_of(before)[0], states_of(after)[0]), setup.moves)


def _as_they_are(actions: Iterable[int]) -> dict[int, int]:
    return {action: action for action in actions}


def _without(faces: list[int], taken: Iterable[int]) -> list[int]:
    for face in taken:
        faces.remove(face)
    return faces
