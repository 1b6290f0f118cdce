"""All that one seat knows at one moment. Words are made from this alone, which has no hidden card in reach."""

from functools import cached_property

from cambio_env.encoding.encoders import encoder_for
from cambio_env.encoding.features import CARDS, POINTS
from cambio_env.encoding.layout import named_observation
from cambio_env.engine.cards import KINDS
from cambio_env.engine.setup import SUMMARY
from cambio_env.engine.state import NOBODY, Array
from cambio_env.game.history import Event, Position, is_snap_pass, seen_from
from cambio_env.game.narrate import seat_names
from cambio_env.game.trajectory import Trajectory
from cambio_env.game.view import Phase, outcome_of, view_of


class Situation:
    """Seats are counted clockwise from this one. Read it before the game moves on, since the slow parts are lazy."""

    def __init__(self, trajectory: Trajectory, seat: int) -> None:
        self._trajectory, self._seat = trajectory, seat
        setup, state = trajectory.setup, trajectory.state
        self.rules = setup.rules
        self.names = seat_names(setup.num_players)
        self.view = view_of(state, seat)
        self.is_match = setup.episode == "match" or self.view.rounds_played > 0 or any(self.view.totals)
        self.outcome = outcome_of(state, seat) if trajectory.player == NOBODY else None
        legal = state["legal"].nonzero()[0].tolist() if trajectory.player == seat else []
        self.legal = [setup.moves.names[move] for move in legal]

    def history(self, after: int | None = None) -> list[Event]:
        """What the seat has seen happen: all of it, or only once the game had had so many moves."""
        by_move = self._trajectory.events_by_move()[0 if after is None else after + 1 :]
        return seen_from(self._seat, len(self.names), [event for events in by_move for event in events])

    def since_own_move(self) -> list[Event]:
        """A pass in a snap window does not count as one."""
        events = self._trajectory.events()
        own = (place for place in reversed(range(len(events))) if self._is_own_move(events[place][0]))
        return seen_from(self._seat, len(self.names), events[next(own, -1) + 1 :])

    def _is_own_move(self, event: Event) -> bool:
        return event.seat == self._seat and event.phase is not None and not is_snap_pass(event)

    @cached_property
    def summary(self) -> dict[str, Array]:
        """The observation's features, by name."""
        observation = encoder_for(self._trajectory.setup, SUMMARY).one(self._trajectory.states, self._seat)[0]
        return named_observation(observation, len(self.names))

    @property
    def gap(self) -> Position | None:
        """The slot that the seat must fill with a `give`."""
        if not self.legal or self.view.phase != Phase.GIVE:
            return None
        ((seat, slot),) = zip(*self.summary["slots.picked"].nonzero(), strict=True)
        return int(seat), int(slot)

    def hand(self, seat: int) -> dict[int, str]:
        """By slot, each card's name or `"?"`."""
        return {slot: card for slot, card in enumerate(self.view.hands[seat]) if card is not None}

    def points(self, feature: str, *at: int) -> float:
        """One of the summary's values, to a tenth of a point."""
        return round(float(self.summary[feature][at]) * POINTS, 1) + 0.0  # which turns -0.0 into 0.0

    def hand_estimate(self, seat: int) -> int:
        return round(self.points("seats.hand_estimate", seat))

    def unseen(self) -> dict[str, int]:
        """By kind, the cards that are neither on the pile nor known."""
        return {kind: round(count * CARDS) for kind, count in zip(KINDS, self.summary["unseen"].tolist(), strict=True)}
