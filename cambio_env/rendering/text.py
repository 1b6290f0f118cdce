"""The table as plain ASCII, at most 80 columns wide."""

from itertools import zip_longest

from cambio_env.game.view import UNKNOWN
from cambio_env.rendering.scene import Scene

HANDS_PER_ROW = 2
CELL_WIDTH = 8
HAND_WIDTH = 40


def as_text(scene: Scene, *, status: bool = True) -> str:
    """The others' hands, then the deck and the pile, then the viewer's hand."""
    others = [_hand(scene, seat) for seat in range(1, len(scene.names))]
    rows = [_side_by_side(others[first : first + HANDS_PER_ROW]) for first in range(0, len(others), HANDS_PER_ROW)]
    blocks = [*rows, [_middle(scene)], _hand(scene, 0), *[[scene.status]] * status]
    return "\n\n".join("\n".join(line.rstrip() for line in block) for block in blocks)


def _hand(scene: Scene, seat: int) -> list[str]:
    cells, notes = scene.cells(seat), ", ".join(scene.notes(seat))
    grid = [[" " * CELL_WIDTH] * (1 + max(column for _, column in cells.values())) for _ in range(2)]
    for slot, (row, column) in cells.items():
        card = _card(scene.view.hands[seat][slot], picked=(seat, slot) in scene.view.picked)
        grid[row][column] = f"{slot}{card}".ljust(CELL_WIDTH)
    title = f"{'>' if seat == scene.view.turn else ' '} {scene.names[seat]} {notes and f'({notes})'}"
    return [title, *("  " + "".join(row) for row in grid)]


def _middle(scene: Scene) -> str:
    view = scene.view
    held = "" if view.held is None else f"   held {_card(view.held)}"
    deck, pile = _card(UNKNOWN if view.deck_size else None), _card(view.pile[-1] if view.pile else None)
    return f"  deck {deck} {view.deck_size}   pile {pile}{held}"


def _card(card: str | None, *, picked: bool = False) -> str:
    face = "" if card is None else "###" if card == UNKNOWN else card
    return f"<{face:>3}>" if picked else f"[{face:>3}]"


def _side_by_side(hands: list[list[str]]) -> list[str]:
    return ["".join(part.ljust(HAND_WIDTH) for part in line) for line in zip_longest(*hands, fillvalue="")]
