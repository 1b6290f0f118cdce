"""The learning-curve picture of a run."""

import io

import numpy as np
from matplotlib.figure import Figure

from cambio_env.selfplay.monitor import SHOWN, Metrics

_INK, _LINE = "#555555", "#1f6fb2"
_SMALL_PANELS = ("entropy", "turns_per_round", "call_success", "decisions_per_second")


def learning_curve(history: list[Metrics]) -> bytes:
    """A PNG of the margin against `counter`, with its interval, over a few signs of how play is changing."""
    series = {name: np.array([row.get(name) for row in history], float) for name in history[0]}
    minutes = series["seconds"] / 60
    figure = Figure(figsize=(9, 6), layout="constrained")
    panels = figure.subplot_mosaic([["margin"] * len(_SMALL_PANELS), list(_SMALL_PANELS)], height_ratios=[2, 1])
    for name, axes in panels.items():
        axes.plot(minutes, series[name], color=_LINE, marker=".")
        axes.set_title(SHOWN[name][0], loc="left", fontsize=10)
        axes.set_xlabel("minutes of training", color=_INK)
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_xlim(left=0)
    panels["margin"].fill_between(minutes, series["margin_low"], series["margin_high"], color=_LINE, alpha=0.2, lw=0)
    panels["margin"].axhline(0, color=_INK, linewidth=0.8)
    panels["margin"].set_ylabel("points, with the 95% interval", color=_INK)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()
