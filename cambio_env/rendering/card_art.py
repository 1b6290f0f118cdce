"""Pictures of single cards. Suits are drawn as shapes, because pillow's own font has none."""

import functools
import math

from PIL import Image, ImageDraw, ImageFont

from cambio_env.game.view import UNKNOWN

CARD_WIDTH, CARD_HEIGHT = 50, 70
SMOOTHING = 4  # pillow draws shapes with hard edges, so they are drawn large and then shrunk

_WIDTH, _HEIGHT = CARD_WIDTH * SMOOTHING, CARD_HEIGHT * SMOOTHING
_PAPER, _RED, _BLACK, _PURPLE, _BACK, _WEAVE = "#fbf9f3", "#c62828", "#1c1c22", "#6a3fa0", "#27468c", "#5f7fc4"

Point = tuple[float, float]


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


@functools.cache
def card_image(card: str | None) -> Image.Image:
    """A face, the back for "?", or the outline of an empty place for None."""
    image = Image.new("RGBA", (_WIDTH, _HEIGHT))
    draw, edge = ImageDraw.Draw(image), (0, 0, _WIDTH - 1, _HEIGHT - 1)
    if card is None:
        draw.rounded_rectangle(edge, 22, outline="#ffffff50", width=6)
    else:
        draw.rounded_rectangle(edge, 22, fill=_PAPER, outline="#00000070", width=3)
        _draw_back(draw) if card == UNKNOWN else _draw_face(draw, card)
    return image.resize((CARD_WIDTH, CARD_HEIGHT), Image.Resampling.LANCZOS)


def _draw_back(draw: ImageDraw.ImageDraw) -> None:
    draw.rounded_rectangle((14, 14, _WIDTH - 15, _HEIGHT - 15), 12, fill=_BACK)
    for x in range(46, _WIDTH - 30, 36):
        for y in range(44, _HEIGHT - 30, 48):
            draw.polygon(_placed(_DIAMOND, (x, y), 20), fill=_WEAVE)


def _draw_face(draw: ImageDraw.ImageDraw, card: str) -> None:
    centre = _WIDTH / 2, _HEIGHT * 0.69
    if card.isdecimal():
        draw.text((_WIDTH / 2, _HEIGHT / 2), card, _BLACK, font(140), "mm", stroke_width=2)
        return
    if card == "JK":
        draw.text((_WIDTH / 2, 76), "Joker", _PURPLE, font(64), "mm", stroke_width=1)
        draw.polygon(_placed(_STAR, centre, 64), fill=_PURPLE)
        return
    colour = _RED if card[-1] in "HD" else _BLACK
    draw.text((_WIDTH / 2, 72), card[:-1], colour, font(112), "mm", stroke_width=2)
    for shape in _SUITS[card[-1]]:
        draw.polygon(_placed(shape, centre, 56), fill=colour)


def _placed(shape: list[Point], centre: Point, radius: float) -> list[Point]:
    return [(centre[0] + x * radius, centre[1] + y * radius) for x, y in shape]


def _heart_point(angle: float) -> Point:
    height = 13 * math.cos(angle) - 5 * math.cos(2 * angle) - 2 * math.cos(3 * angle) - math.cos(4 * angle)
    return math.sin(angle) ** 3, -(height + 2.5) / 15


_ANGLES = [math.tau * step / 60 for step in range(60)]
_CIRCLE = [(math.sin(angle), math.cos(angle)) for angle in _ANGLES]
_HEART = [_heart_point(angle) for angle in _ANGLES]
_DIAMOND: list[Point] = [(0, -1.05), (0.78, 0), (0, 1.05), (-0.78, 0)]
_STEM: list[Point] = [(0, -0.3), (0.1, 0.65), (0.36, 1.05), (-0.36, 1.05), (-0.1, 0.65)]
_STAR = [(x * reach, -y * reach) for (x, y), reach in zip(_CIRCLE[::6], [1, 0.42] * 5, strict=True)]
_SUITS = {
    "H": [_HEART],
    "D": [_DIAMOND],
    "S": [[(x * 0.92, -y * 0.88 - 0.2) for x, y in _HEART], _STEM],
    "C": [*(_placed(_CIRCLE, leaf, 0.47) for leaf in [(0, -0.55), (-0.5, 0.2), (0.5, 0.2), (0, 0)]), _STEM],
}
