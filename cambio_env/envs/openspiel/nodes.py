"""One round as a tree with explicit chance. The engine makes every move; a node only supplies its luck.

Nodes never change, so OpenSpiel's states can share them. Chance picks a card's kind: no rule or observation reads a
suit, and telling suits apart would multiply the tree.
"""

import functools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import pyspiel

from cambio_env.batch.games import observe_states, offers_in
from cambio_env.batch.one_game import ONLY
from cambio_env.encoding.layout import observation_size
from cambio_env.engine.cards import KINDS, NUM_KINDS, NUM_SUITS, full_deck
from cambio_env.engine.setup import COMPACT, Setup
from cambio_env.engine.state import NOBODY, STATE_WITH_NEWS, Array, Phase, states_from
from cambio_env.envs.openspiel.recall import Recall, recall_after
from cambio_env.game.history import move_events, opening_events
from cambio_env.game.kernels import ask_one, deal_one, margin_one
from cambio_env.game.steps import Chance, Transition, card_source, cards_needed, play_with
from cambio_env.game.view import PHASES

CHANCE, TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
FIRST_SEAT = NUM_KINDS  # chance's outcomes are the kinds of card, then the seats

Odds = list[tuple[int, float]]


def states_of(tables: bytes) -> Array:
    """With their news, so that a policy may read glimpses."""
    return states_from(tables, STATE_WITH_NEWS)


def outcome_name(outcome: int) -> str:
    return f"card {KINDS[outcome]}" if outcome < FIRST_SEAT else f"seat {outcome - FIRST_SEAT}"


class Node:
    """A point in the round. `table` is the engine's record as bytes, which cannot be edited and pickle as they are."""

    player = CHANCE

    def __init__(self, setup: Setup, table: bytes, recall: Recall) -> None:
        self.setup, self.table, self.recall = setup, table, recall

    def actions(self) -> list[int]:
        return [outcome for outcome, _ in self.odds()]

    @functools.cached_property
    def offers(self) -> dict[int, int]:
        """OpenSpiel's legal actions, each with the one of `actions` that it stands for."""
        if self.setup.obs_type != COMPACT or self.player < 0:
            return {action: action for action in self.actions()}
        return dict(enumerate(dict.fromkeys(offers_in(self.setup, states_of(self.table), ONLY)[0].tolist())))

    def odds(self) -> Odds:
        return []

    def child(self, action: int) -> "Node":
        raise NotImplementedError

    def information(self, seat: int) -> str:
        return self.recall[seat]

    def observe(self, seat: int) -> Array:
        """There is nothing to see until the deal is complete."""
        if not self.table:
            return np.zeros(observation_size(self.setup))
        return observe_states(self.setup, states_of(self.table), ONLY, np.array([seat]), self.setup.obs_type)[0][0]

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class Lead(Node):
    """The root: chance picks the first player."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, b"", tuple(f"seat {seat}" for seat in range(setup.num_players)))

    def odds(self) -> Odds:
        return _seat_odds(range(self.setup.num_players))

    def child(self, action: int) -> Node:
        return Deal(self, action - FIRST_SEAT, ())


class Deal(Node):
    """Chance deals the next card of the hands, or the starter."""

    def __init__(self, before: Node, lead: int, dealt: tuple[int, ...]) -> None:
        super().__init__(before.setup, before.table, before.recall)
        self._lead, self._dealt = lead, dealt
        self._stock = _without(full_deck(self.setup.rules.counts), dealt)

    def odds(self) -> Odds:
        return _card_odds(self._stock)

    def child(self, action: int) -> Node:
        dealt = (*self._dealt, _face_of(action, self._stock))
        if len(dealt) <= self.setup.num_players * self.setup.rules.hand_size:
            return Deal(self, self._lead, dealt)
        states = self.setup.blank_states(1, news=True)
        states["first_player"] = self._lead
        deal_one(states, np.array(dealt, np.int8))
        return _node_at(self.setup, states, recall_after(self.recall, opening_events(states[0])))


class Ask(Node):
    """Chance picks who answers the snap window next. One pick at a time is the same as a random order for all."""

    def __init__(self, setup: Setup, table: bytes, recall: Recall, seats: list[int]) -> None:
        unasked = states_of(table)
        unasked["player"] = NOBODY  # the engine has made a pick of its own, which nobody must see
        super().__init__(setup, unasked.tobytes(), recall)
        self._open, self.seats = table, seats

    def odds(self) -> Odds:
        return _seat_odds(self.seats)

    def child(self, action: int) -> Node:
        states = states_of(self._open)
        ask_one(states, action - FIRST_SEAT)
        return Decision(self.setup, states, self.recall)


class Decision(Node):
    """A seat chooses a move."""

    def __init__(self, setup: Setup, states: Array, recall: Recall) -> None:
        super().__init__(setup, states.tobytes(), recall)
        state = states[0]
        self.player, self.phase = int(state["player"]), PHASES[state["phase"]]
        self._legal: list[int] = state["legal"].nonzero()[0].tolist()

    def actions(self) -> list[int]:
        return self._legal

    def information(self, seat: int) -> str:
        """Only the mover is told whose decision it is: being asked to snap is private."""
        return self.recall[seat] + (f"; decide {self.phase}" if seat == self.player else "")

    def child(self, action: int) -> Node:
        return self.play(action, ())

    def play(self, action: int, faces: tuple[int, ...]) -> Node:
        """Make the move, once chance has picked all the cards that it takes from the deck."""
        before = states_of(self.table)[0]
        if len(faces) < cards_needed(before, self.setup.moves, action):
            return Draw(self, action, faces)
        states = states_of(self.table)
        play_with(states, action, Chance(faces))
        events = move_events(Transition(self.player, action, before, states[0]), self.setup.moves)
        return _node_at(self.setup, states, recall_after(self.recall, events))


class Draw(Node):
    """Chance picks the next card that a move takes from the deck: for a `draw`, or as a forfeit."""

    def __init__(self, decision: Decision, action: int, faces: tuple[int, ...]) -> None:
        super().__init__(decision.setup, decision.table, decision.recall)
        self._decision, self._action, self._faces = decision, action, faces
        state = states_of(self.table)[0]
        in_deck = int(state["deck_size"])
        from_same_source = faces if len(faces) < in_deck else faces[in_deck:]
        self._stock = _without(state["faces"][card_source(state, len(faces))].tolist(), from_same_source)

    def odds(self) -> Odds:
        return _card_odds(self._stock)

    def information(self, seat: int) -> str:
        is_mover = seat == self._decision.player
        return self.recall[seat] + (f"; chose {self.setup.moves.names[self._action]}" if is_mover else "")

    def child(self, action: int) -> Node:
        return self._decision.play(self._action, (*self._faces, _face_of(action, self._stock)))


class End(Node):
    player = TERMINAL

    @functools.cached_property
    def margins(self) -> list[float]:
        """For each seat, the others' mean score less its own, in points."""
        states = states_of(self.table)
        return [margin_one(states, seat) for seat in range(self.setup.num_players)]


def _node_at(setup: Setup, states: Array, recall: Recall) -> Node:
    phase = states[0]["phase"]
    if phase == Phase.OVER.value:
        return End(setup, states.tobytes(), recall)
    if phase == Phase.SNAP.value:
        table = states.tobytes()
        seats = [seat for seat in range(setup.num_players) if ask_one(states_of(table), seat)]
        if len(seats) > 1:
            return Ask(setup, table, recall, seats)
    return Decision(setup, states, recall)


def _seat_odds(seats: Sequence[int]) -> Odds:
    return [(FIRST_SEAT + seat, 1 / len(seats)) for seat in seats]


def _card_odds(stock: list[int]) -> Odds:
    return [(kind, count / len(stock)) for kind, count in sorted(Counter(face // NUM_SUITS for face in stock).items())]


def _face_of(kind: int, stock: list[int]) -> int:
    return min(face for face in stock if face // NUM_SUITS == kind)


def _without(faces: list[int], taken: Iterable[int]) -> list[int]:
    for face in taken:
        faces.remove(face)
    return faces
