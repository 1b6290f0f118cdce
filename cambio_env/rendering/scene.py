"""What there is to draw, for the text table and the picture alike."""

from dataclasses import dataclass, replace

from cambio_env.engine.state import State
from cambio_env.engine.turns import call_is_due
from cambio_env.game.numbers import is_numbered_deck, printed
from cambio_env.game.view import Phase, View, outcome_of, view_of

_DECISIONS = {
    Phase.TURN: "To play",
    Phase.DRAWN: "To swap or discard",
    Phase.TAKEN: "To swap",
    Phase.PEEK: "To peek",
    Phase.SPY: "To spy",
    Phase.BLIND: "To swap blind",
    Phase.KING: "To look and swap",
}


@dataclass(frozen=True)
class Scene:
    """Seats count clockwise from the viewer, as in `view`, whose cards are given as they are printed."""

    view: View
    names: list[str]
    hand_size: int
    totals: list[int]
    may_call: bool = False  # the viewer is being asked to call after its turn
    scores: list[int] | None = None
    winners: tuple[int, ...] = ()

    @property
    def width(self) -> int:
        """The columns that the dealt cards take."""
        return (self.hand_size + 1) // 2

    def cells(self, seat: int) -> dict[int, tuple[int, int]]:
        """The row and column of each slot worth drawing. The dealt cards form two rows, and forfeits lie beside."""
        hand = self.view.hands[seat]
        dealt = [divmod(slot, self.width) for slot in range(self.hand_size)]
        spare = [(row, column) for column in range(len(hand)) for row in (0, 1) if (row, column) not in dealt]
        return {
            slot: cell
            for slot, (card, cell) in enumerate(zip(hand, dealt + spare, strict=False))
            if slot < self.hand_size or card is not None
        }

    def notes(self, seat: int) -> list[str]:
        notes = ["caller"] if seat == self.view.caller else []
        if self.scores is not None:
            notes.append(f"{'won with' if seat in self.winners else 'score'} {self.scores[seat]}")
        if self.view.rounds_played:
            notes.append(f"total {self.totals[seat]}")
        return notes

    @property
    def status(self) -> str:
        view = self.view
        lead = f"Round {view.rounds_played + 1}. " if view.rounds_played else ""
        if view.phase == Phase.OVER:
            return f"{lead}The round is over"
        if view.phase == Phase.SNAP:
            return f"{lead}To snap or pass: {self.names[0]}"
        if view.phase in (Phase.GIVE, Phase.SHED):
            return f"{lead}The snapper {'gives' if view.phase == Phase.GIVE else 'may shed'} a card"
        if self.may_call:
            return f"{lead}To call or pass: {self.names[0]}"
        if view.turn is None:
            return f"{lead}No turns are left"
        decision = "To finish the exchange" if view.held and view.picked else _DECISIONS[view.phase]
        return f"{lead}{decision}: {self.names[view.turn]}"


def scene_of(state: State, seat: int, *, all_up: bool = False) -> Scene:
    view = view_of(state, seat, all_up=all_up)
    order = [(seat + steps) % len(view.hands) for steps in range(len(view.hands))]
    names, hand_size = [f"player_{other}" for other in order], int(state["rules"]["hand_size"])
    if is_numbered_deck(state["rules"]["values"].tolist(), state["rules"]["counts"].tolist()):
        view = _in_numbers(view)
    may_call = view.phase == Phase.TURN and state["player"] == seat and bool(call_is_due(state))
    scene = Scene(view, names, hand_size, state["new_totals"][order].tolist(), may_call)
    if view.phase != Phase.OVER:
        return scene
    scores, winners, _ = outcome_of(state, seat)
    return replace(scene, scores=scores, winners=tuple(winners))


def _in_numbers(view: View) -> View:
    hands = [[card and printed(card, True) for card in hand] for hand in view.hands]
    pile = [printed(card, True) for card in view.pile]
    return replace(view, hands=hands, pile=pile, held=view.held and printed(view.held, True))
