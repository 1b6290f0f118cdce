"""One round with a person in it: who moves next, the snap race, and which cards are being shown.

The race has no clock here. Each window that the person may answer stops for them before any bot is consulted, so the
stop tells nothing. Their page then sends a snap or a pass, which goes first, or WAIT when the bots' delay is up.
"""

import random
from collections.abc import Iterator, Sequence

from cambio_env.agents.table import Table
from cambio_env.game import Event, Game, Phase
from cambio_env.game.game import trajectory_of
from cambio_env.game.history import Position, is_snap_pass, seen_from

PERSON = 0  # so that absolute seats are also those of the person's view and moves
READY = "ready"  # has finished looking
WAIT = "wait"  # lets the bots answer the window first
THEN = ", "  # joins the moves of an exchange, which the page sends as one

_IN_WINDOW = (Phase.SNAP, Phase.GIVE, Phase.SHED)


def exposed(events: Sequence[Event]) -> list[Position]:
    """The cards that a mistake showed to everybody."""
    return [event.at[0] for event in events if event.kind in ("wrong_snap", "shown")]


class Round:
    def __init__(self, game: Game, bots: Table, rng: random.Random) -> None:
        self.game = game
        self.events = game.history(PERSON)
        self.begun = False
        self.bots_reacted = False  # in the latest window
        self._looked_at = [event.at[0] for event in self.events if (event.kind, event.seat) == ("dealt", PERSON)]
        self._bots = bots
        self._rng = rng

    @property
    def is_looking(self) -> bool:
        """Whether play waits while the person takes in their opening cards, or others that are being shown."""
        return not self.begun or bool(self._looked_at)

    def face_up(self) -> list[Position]:
        """The cards that the rules are showing the person. A King's stay up until the choice is made."""
        if self.game.phase == Phase.KING and self.game.current_player == PERSON:
            return [*self.game.view(PERSON).picked, *self._looked_at]
        return self._looked_at

    def play(self, move: str, relaxed: bool) -> Iterator[list[Event]]:
        """Make the person's move, then the bots' until the person is needed. Pauses after each that could be seen.

        If `relaxed`, play also waits while a wrong snap or exchange shows its cards.
        """
        if move == READY:
            self.begun, self._looked_at = True, []
        elif move == WAIT:
            self.bots_reacted = True
        else:
            for part in move.split(THEN):
                yield from self._make(part, relaxed)
        while not (self.game.is_over or self.is_looking) and self._call_on_next() != PERSON:
            yield from self._make(self._bots.move_in(self.game), relaxed)

    def _call_on_next(self) -> int:
        """The seat to decide. In a window, the order of the race replaces the engine's own."""
        if self.game.phase == Phase.SNAP:
            waiting = self.game.askable()
            bots = [seat for seat in waiting if seat != PERSON]
            persons_go = PERSON in waiting and not (self.bots_reacted and bots)
            self.game.ask(PERSON if persons_go else self._rng.choice(bots))
        assert self.game.current_player is not None
        return self.game.current_player

    def _make(self, move: str | int, relaxed: bool) -> Iterator[list[Event]]:
        if self.game.phase not in _IN_WINDOW:
            self.bots_reacted = False
        self.game.play(move)
        seen = seen_from(PERSON, self.game.num_players, trajectory_of(self.game).events_by_move()[-1])
        events = [event for event in seen if not is_snap_pass(event)]
        self.events += events
        if not self.game.is_over:
            looks = [event.at[0] for event in events if (event.kind, event.seat) == ("look", PERSON)]
            self._looked_at = [] if self.game.phase == Phase.KING else looks
            if relaxed:
                self._looked_at += exposed(events)
        if events:
            yield events
