"""Small SVG charts for the report. All text is escaped."""

import math
from collections.abc import Callable, Sequence
from html import escape
from typing import NamedTuple

from cambio_env.evaluation.stats import Interval
from cambio_env.files import last_part

WIDTH, HEIGHT = 720, 260
LEFT, RIGHT, TOP, BOTTOM = 56, 24, 24, 44
ROW_HEIGHT = 26
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f7f7f", "#000000")  # Okabe and Ito's
DASHES = ("", "7 4", "2 3")


class Line(NamedTuple):
    label: str
    points: Sequence[tuple[float, float]]
    band: Sequence[Interval] = ()


def _axis(values: Sequence[float], start: float, end: float) -> tuple[list[float], Callable[[float], float]]:
    """Round ticks that span the values, and the map from a value to a pixel. Infinity is at the edge."""
    low, high = min(filter(math.isfinite, values)), max(filter(math.isfinite, values))
    rough = (high - low or 1) / 6
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    first = math.floor(low / step)
    ticks = [k * step for k in range(first, max(math.ceil(high / step), first + 1) + 1)]

    def to_pixel(value: float) -> float:
        share = (value - ticks[0]) / (ticks[-1] - ticks[0])
        return round(start + min(max(share, 0), 1) * (end - start), 1)

    return ticks, to_pixel


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'


def _svg(height: int, title: str, parts: Sequence[str]) -> str:
    return f'<svg viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{escape(title)}">{"".join(parts)}</svg>'


def line_chart(lines: Sequence[Line], x_label: str, y_label: str, *, shaded: bool = False) -> str:
    """A line's band is drawn as whiskers, or else `shaded`."""
    xs = [x for line in lines for x, _ in line.points]
    ys = [y for line in lines for _, y in line.points] + [end for line in lines for ends in line.band for end in ends]
    (x_ticks, to_x), (y_ticks, to_y) = _axis(xs, LEFT, WIDTH - RIGHT), _axis(ys, HEIGHT - BOTTOM, TOP)
    parts = [f'<path class="grid" d="M{LEFT} {to_y(tick)}H{WIDTH - RIGHT}"/>' for tick in y_ticks]
    parts += [_text(LEFT - 8, to_y(tick) + 4, f"{tick:g}", "end") for tick in y_ticks]
    parts += [_text(to_x(tick), HEIGHT - BOTTOM + 18, f"{tick:g}") for tick in x_ticks]
    parts += [_text(WIDTH / 2, HEIGHT - 6, x_label), _text(0, 12, y_label, "start")]
    legend = []
    for index, line in enumerate(lines):
        colour, dash = COLOURS[index % len(COLOURS)], DASHES[index // len(COLOURS) % len(DASHES)]
        pen = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dash}"'
        band = [(to_x(x), to_y(low), to_y(high)) for (x, _), (low, high) in zip(line.points, line.band, strict=False)]
        if shaded and len(band) > 1:
            outline = [f"{x},{low}" for x, low, _ in band] + [f"{x},{high}" for x, _, high in reversed(band)]
            parts.append(f'<polygon points="{" ".join(outline)}" fill="{colour}" fill-opacity="0.18"/>')
        else:
            parts += [f'<path d="M{x} {low}V{high}" stroke="{colour}"/>' for x, low, high in band]
        parts.append(f'<polyline points="{" ".join(f"{to_x(x)},{to_y(y)}" for x, y in line.points)}" {pen}/>')
        parts += [f'<circle cx="{to_x(x)}" cy="{to_y(y)}" r="2.5" fill="{colour}"/>' for x, y in line.points]
        legend.append(f'<li><svg viewBox="0 0 24 8"><path d="M0 4H24" {pen}/></svg>{escape(line.label)}</li>')
    return _svg(HEIGHT, f"{y_label} by {x_label}", parts) + f'<ul class="legend">{"".join(legend)}</ul>'


def interval_chart(rows: Sequence[tuple[str, float, Interval, str]], title: str) -> str:
    """A dot and a whisker for each row, between its label and its figures. An open end is an arrow."""
    labels_end, bottom = 210, len(rows) * ROW_HEIGHT + 6
    figures_start = WIDTH - max(100, *(8 * len(figures) for *_, figures in rows))
    ticks, to_x = _axis([x for _, value, ends, _ in rows for x in (value, *ends)], labels_end + 24, figures_start - 12)
    parts = [f'<path class="grid" d="M{to_x(t)} 0V{bottom}"/>' + _text(to_x(t), bottom + 16, f"{t:g}") for t in ticks]
    for index, (label, value, (low, high), figures) in enumerate(rows):
        y = index * ROW_HEIGHT + 16
        parts.append(_text(labels_end, y + 4, last_part(label, 30), "end"))
        parts.append(f'<path d="M{to_x(low)} {y}H{to_x(high)}" stroke="{COLOURS[0]}" stroke-width="2"/>')
        parts.append(f'<circle cx="{to_x(value)}" cy="{y}" r="3.5" fill="{COLOURS[0]}"/>')
        for end in filter(math.isinf, (low, high)):
            parts.append(f'<path d="M{to_x(end)} {y - 5}v10l{math.copysign(9, end)} -5z" fill="{COLOURS[0]}"/>')
        parts.append(_text(WIDTH - 4, y + 4, figures, "end"))
    return _svg(bottom + 24, title, parts)
