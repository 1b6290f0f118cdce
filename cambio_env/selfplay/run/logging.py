"""Showing a run as it goes: the live display, TensorBoard, the learning curve, and warnings that play has collapsed."""

import contextlib
import io
import os
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from cambio_env.errors import CambioError
from cambio_env.evaluation.behaviour import FIRST_TURN
from cambio_env.files import printable

Metrics = dict[str, float | None]

# name: label, format
SHOWN = {
    "decisions_per_second": ("decisions/s", "{:,.0f}"),
    "margin": ("margin against counter", "{:+.2f}"),
    "entropy": ("entropy", "{:.2f}"),
    "approx_kl": ("KL", "{:.4f}"),
    "clip_fraction": ("clipped", "{:.0%}"),
    "explained_variance": ("explained variance", "{:.2f}"),
    "turns_per_round": ("turns per round", "{:.1f}"),
    "call_rate": ("call rate", "{:.0%}"),
    "call_success": ("call success", "{:.0%}"),
    "wrong_snaps": ("wrong snaps", "{:.3f}"),
    "capped_rounds": ("rounds at the turn cap", "{:.1%}"),
}

ADVICE = "Try more `entropy` or a heuristic in `opponents`; against waiting, a `decision_cost`."
GRACE = 0.25  # of the budget: an untrained network calls at once, and that is no collapse
_INK, _LINE = "#555555", "#1f6fb2"
_SMALL_PANELS = ("entropy", "turns_per_round", "call_success", "decisions_per_second")


def collapse(metrics: Metrics) -> str | None:
    """What has gone wrong with the calling, if anything."""
    call_turn, capped = metrics["call_turn"], metrics["capped_rounds"]
    if (metrics["progress"] or 0) < GRACE:
        return None
    if capped is None or capped > 0.5:
        return "play has collapsed into never calling: most rounds run to the turn cap"
    if call_turn is not None and call_turn < FIRST_TURN:
        return "play has collapsed into calling at once: the call comes on a player's first turn"
    return None


class Monitor:
    """On a terminal, a live table; elsewhere, a line per checkpoint."""

    def __init__(self, folder: Path, first_step: int, quiet: bool) -> None:
        self._console = Console(stderr=True, quiet=quiet, highlight=False, markup=False, soft_wrap=True)
        self._live = Live(console=self._console, auto_refresh=False)
        self._events = EventFile(folder, first_step)
        self._unwritable: set[Path] = set()
        self.say(f"Training in {folder.parent}. Ctrl-C saves the run.")
        self._latest: Metrics = {}
        self._collapse: str | None = None

    @contextlib.contextmanager
    def showing(self) -> Iterator[None]:
        with self._live if self._console.is_terminal else contextlib.nullcontext():
            yield

    def say(self, text: str) -> None:
        self._console.print(printable(text))

    @contextlib.contextmanager
    def if_possible(self, log: Path) -> Iterator[None]:
        """A log that cannot be written costs one warning, and not the training. It is tried again next time."""
        try:
            yield
        except (CambioError, OSError) as error:
            if log not in self._unwritable:
                reason = error if isinstance(error, CambioError) else f"cannot write {log}: {error.strerror}"
                warnings.warn(f"{reason}. The run goes on, and its checkpoints keep the metrics", stacklevel=2)
            self._unwritable.add(log)

    def show(self, metrics: Metrics) -> None:
        self._latest |= metrics
        if self._console.is_terminal:
            table = Table.grid(padding=(0, 2))
            table.add_column()
            table.add_column(justify="right")
            (_, done), *rows = self._rows()
            table.add_row(ProgressBar(1, self._latest["progress"] or 0, width=24), done)
            for row in rows:
                table.add_row(*row)
            self._live.update(table, refresh=True)

    def log(self, metrics: Metrics) -> None:
        self.show(metrics)
        with self.if_possible(self._events.path):
            scalars = {name: value for name, value in metrics.items() if value is not None}
            self._events.add(int(scalars.pop("steps")), scalars)
        if not self._console.is_terminal:
            self._console.print(", ".join(f"{label} {value}" for label, value in self._rows()))
        previous, self._collapse = self._collapse, collapse(metrics)
        if self._collapse not in (None, previous):
            self._console.print(f"warning: {self._collapse}. {ADVICE}")

    def _rows(self) -> list[tuple[str, str]]:
        latest = self._latest
        rows = [
            (label, "-" if latest.get(name) is None else form.format(latest[name]))
            for name, (label, form) in SHOWN.items()
        ]
        return [("done", f"{latest['progress']:.0%}"), *rows]


class EventFile:
    """TensorBoard's log. Torch's own writer has a thread, which a full disk kills with a traceback."""

    def __init__(self, folder: Path, first_step: int) -> None:
        self.path = folder / f"events.out.tfevents.{int(time.time())}.{os.getpid()}"
        restart = Event(step=first_step + 1, session_log=SessionLog(status=SessionLog.START))
        self._pending = [Event(file_version="brain.Event:2"), restart]  # which hides what a killed run logged last

    def add(self, step: int, scalars: dict[str, float]) -> None:
        values = [Summary.Value(tag=name, simple_value=value) for name, value in scalars.items()]
        self._pending.append(Event(wall_time=time.time(), step=step, summary=Summary(value=values)))
        self.path.parent.mkdir(exist_ok=True)
        with self.path.open("ab") as file:
            for event in self._pending:
                RecordWriter(file).write(event.SerializeToString())
        self._pending.clear()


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
