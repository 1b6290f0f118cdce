"""One round as the engine holds it. `Game` is its face for users; the rest of the package may use it directly."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from cambio_env.engine.cards import full_deck, parse_cards
from cambio_env.engine.deal import UNSTACKED
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import NOBODY, STATE_WITH_NEWS, Array, State, copy_states, states_from
from cambio_env.errors import check_int
from cambio_env.game.history import Witnessed, move_events, opening_events
from cambio_env.game.kernels import deal_one
from cambio_env.game.steps import LoggedMove, Transition, transitions


class Trajectory:
    """The state, as an array of one record, and the steps that led to it from `start`.

    A move only adds to `steps`. Events and records are worked out from those on demand, which keeps play quick.
    """

    def __init__(
        self,
        setup: Setup,
        states: Array,
        start: Array | None = None,
        steps: Sequence[LoggedMove] = (),
        past: list[Witnessed] | None = None,
    ) -> None:
        self.setup = setup
        self.states = states
        self.state: State = states[0]
        self.player = int(self.state["player"])  # a field of the record is slow to reach
        self.start = copy_states(states) if start is None else start
        self.steps = list(steps)
        self.past = past  # what happened before `start`, in a resampled game
        self._events: list[list[Witnessed]] = []
        self._told = self.start  # the state that `_events` lead up to

    @classmethod
    def deal(cls, setup: Setup, states: Array, deck: Any = None, first_player: Any = None) -> Self:
        """Deal a round in place, in `states`, which holds its seed and the match's standing."""
        stacked, lead = check_deal(setup, deck, first_player)
        if lead != NOBODY:
            states["first_player"] = lead
        deal_one(states, stacked)
        return cls(setup, states)

    def copy(self) -> Self:
        return type(self)(self.setup, copy_states(self.states), self.start, self.steps, self.past)

    def transitions(self) -> Iterator[Transition]:
        return transitions(self.start, self.steps)

    def events_by_move(self) -> list[list[Witnessed]]:
        """Every event, secrets and all: first those before any move, then each move's."""
        if not self._events:
            self._events.append(list(opening_events(self.start[0]) if self.past is None else self.past))
        for step in transitions(self._told, self.steps[len(self._events) - 1 :]):
            self._events.append(list(move_events(step, self.setup.moves)))
            self._told = states_from(step.after.tobytes(), self.states.dtype)
        return self._events

    def events(self) -> list[Witnessed]:
        return [event for events in self.events_by_move() for event in events]

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.setup, self.states.tobytes(), self.start.tobytes(), self.steps, self.past)


def check_deal(setup: Setup, deck: Any = None, first_player: Any = None) -> tuple[Array, int]:
    """The faces to deal first, and the seat that leads, which is NOBODY if the seed is to choose."""
    lead = NOBODY if first_player is None else check_int("first_player", first_player, 0, setup.num_players - 1)
    stacked = UNSTACKED if deck is None else np.array(parse_cards(deck, full_deck(setup.rules.counts)), np.int8)
    return stacked, lead


def _unpickled(setup: Setup, states: bytes, start: bytes, steps: list[LoggedMove], past: Any) -> Trajectory:
    return Trajectory(setup, states_from(states, STATE_WITH_NEWS), states_from(start, STATE_WITH_NEWS), steps, past)
