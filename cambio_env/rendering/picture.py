"""The table as an image, of one size whatever the game."""

import functools

import numpy as np
from PIL import Image, ImageDraw

from cambio_env.engine.state import Array
from cambio_env.game.view import UNKNOWN
from cambio_env.rendering.card_art import CARD_HEIGHT, CARD_WIDTH, SMOOTHING, card_image, font
from cambio_env.rendering.scene import Scene

WIDTH, HEIGHT = 960, 640  # multiples of 16, as video encoders want

_ROOM, _RIM, _FELT, _PLATE = "#15181d", "#5b3a22", "#1e6b47", "#124430"
_CHALK, _FADED, _GOLD, _INK, _CALLER = "#f2f2ea", "#a9cfba", "#ffd257", "#1c1c22", "#b3261e"
_COLUMN, _ROW = CARD_WIDTH + 14, CARD_HEIGHT + 6
_APART = 12  # between the dealt cards and the forfeits

Place = tuple[int, int]

# The centre of each hand, clockwise from the viewer's.
_MIDDLE, _NEAR, _FAR = (480, 312), (480, 524), (480, 146)
_PLACES: dict[int, list[Place]] = {
    2: [_NEAR, _FAR],
    3: [_NEAR, (200, 200), (760, 200)],
    4: [_NEAR, (170, 334), _FAR, (790, 334)],
    5: [_NEAR, (170, 390), (310, 146), (650, 146), (790, 390)],
    6: [_NEAR, (180, 450), (180, 214), _FAR, (780, 214), (780, 450)],
}


def picture(scene: Scene) -> Array:
    image = _empty_table().copy()
    for seat, place in enumerate(_PLACES[len(scene.names)]):
        _draw_hand(image, scene, seat, place)
        _draw_plate(image, scene, seat, (place[0], place[1] - _ROW - 17))
    _draw_middle(image, scene)
    ImageDraw.Draw(image).text((WIDTH / 2, HEIGHT - 13), scene.status, _CHALK, font(17), "mm")
    return np.array(image)


@functools.cache
def _empty_table() -> Image.Image:
    image = Image.new("RGB", (WIDTH * SMOOTHING, HEIGHT * SMOOTHING), _ROOM)
    edge = [SMOOTHING * at for at in (10, 14, WIDTH - 10, HEIGHT - 26)]
    ImageDraw.Draw(image).rounded_rectangle(edge, 130 * SMOOTHING, _FELT, _RIM, 10 * SMOOTHING)
    return image.reduce(SMOOTHING)


def _draw_hand(image: Image.Image, scene: Scene, seat: int, place: Place) -> None:
    cells = scene.cells(seat)
    across = {column: column * _COLUMN + _APART * (column >= scene.width) for _, column in cells.values()}
    for slot, (row, column) in cells.items():
        x, y = place[0] + across[column] - max(across.values()) // 2, place[1] + (2 * row - 1) * _ROW // 2
        _draw_card(image, scene.view.hands[seat][slot], (x, y), picked=(seat, slot) in scene.view.picked)
        ImageDraw.Draw(image).text((x - CARD_WIDTH / 2 - 3, y - CARD_HEIGHT / 2 + 3), str(slot), _FADED, font(12), "rt")


def _draw_plate(image: Image.Image, scene: Scene, seat: int, place: Place) -> None:
    """Gold for the seat whose turn it is and for winners, red for the caller."""
    text, (x, y) = "  ·  ".join([scene.names[seat], *scene.notes(seat)]), place
    lit = seat == scene.view.turn or seat in scene.winners
    fill = _GOLD if lit else _CALLER if seat == scene.view.caller else _PLATE
    reach, draw = font(14).getlength(text) / 2 + 12, ImageDraw.Draw(image)
    draw.rounded_rectangle((x - reach, y - 12, x + reach, y + 12), 8, fill)
    draw.text(place, text, _INK if lit else _CHALK, font(14), "mm")


def _draw_middle(image: Image.Image, scene: Scene) -> None:
    view, (x, y) = scene.view, _MIDDLE
    stacks = [(-45, f"deck {view.deck_size}", [UNKNOWN] * view.deck_size), (45, f"pile {len(view.pile)}", view.pile)]
    if view.held is not None:
        stacks.append((135, "held", [view.held]))
    for offset, label, cards in stacks:
        _draw_card(image, None, (x + offset, y))
        for height, card in enumerate(cards[-3:]):
            _draw_card(image, card, (x + offset - 2 * height, y - 2 * height), picked=label == "held")
        ImageDraw.Draw(image).text((x + offset, y + CARD_HEIGHT / 2 + 14), label, _FADED, font(14), "mm")


def _draw_card(image: Image.Image, card: str | None, centre: Place, *, picked: bool = False) -> None:
    left, top = centre[0] - CARD_WIDTH // 2, centre[1] - CARD_HEIGHT // 2
    if picked:
        ImageDraw.Draw(image).rounded_rectangle(
            (left - 3, top - 3, left + CARD_WIDTH + 2, top + CARD_HEIGHT + 2), 8, _GOLD
        )
    image.paste(card_image(card), (left, top), card_image(card))
