"""Any result as one self-contained HTML page."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from cambio_env.agents.loading import NAMES
from cambio_env.errors import WrongType, brief
from cambio_env.evaluation.conditions import conditions, nearest_preset
from cambio_env.evaluation.report.rows import Shown
from cambio_env.evaluation.report.text import TEMPLATES, render
from cambio_env.evaluation.runs import snapshot_of
from cambio_env.files import PathLike, write_atomic
from cambio_env.game.rulebook import rulebook

_COLOURS = 8  # in page.css


def write_report(results: Shown, path: PathLike) -> None:
    """Write a result as one self-contained page.

    Args:
        results: What `evaluate`, `tournament`, `review`, `review_game`, `compare`, `exploit` or `memory_benchmark`
            returned.
        path: The HTML file.
    """
    if not isinstance(results, Shown):
        raise WrongType(f"there is no report of {brief(results)}")
    write_atomic(path, render(_PAGES, "html", results))


class Axis:
    """Round ticks that span some values."""

    def __init__(self, values: Iterable[float]) -> None:
        finite = list(filter(math.isfinite, values))
        rough = (max(finite) - min(finite) or 1) / 5
        unit = 10 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        first = math.floor(min(finite) / step)
        self.ticks = [k * step for k in range(first, max(math.ceil(max(finite) / step), first + 1) + 1)]

    def at(self, value: float) -> float:
        """How far along, in per cent. Infinity is at the edge."""
        return round(100 * min(max((value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 0), 1), 2)


def _charted(names: Sequence[str]) -> list[str]:
    """One policy for each colour: the built-in ones, then the others, and last a run's earlier checkpoints."""
    snapshots = {name: found for name in names if (found := snapshot_of(name))}
    last_steps = dict(sorted(snapshots.values()))  # by run
    built_in = [name for name in names if name in NAMES]
    earlier = [name for name, (run, steps) in snapshots.items() if steps < last_steps[run]]
    others = [name for name in names if name not in built_in + earlier]
    chosen: list[str] = []
    for group in (built_in, others, earlier):
        places = np.linspace(0, len(group) - 1, min(len(group), _COLOURS - len(chosen)))
        chosen += [group[round(place)] for place in places]
    return [name for name in names if name in chosen]


_PAGES = TEMPLATES.overlay(autoescape=True)
_PAGES.globals.update(
    Axis=Axis, charted=_charted, conditions=conditions, nearest_preset=nearest_preset, rulebook=rulebook
)
