"""Timing loops side by side."""

import contextlib
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from cambio_env.engine.state import Array

WINDOWS, WINDOW_SECONDS = 41, 0.1


class Loop(NamedTuple):
    """`run` does a little work, and returns the decisions made and the seconds that count."""

    name: str
    observation_size: int
    run: Callable[[], tuple[int, float]]


def timed(work: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def cpu_timed(work: Callable[..., Any], *arguments: Any) -> float:
    """This process's own seconds, which leave out any wait for a core."""
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def whole(play: Callable[[], int]) -> Callable[[], tuple[int, float]]:
    """For a loop in which everything counts."""

    def run() -> tuple[int, float]:
        start = time.perf_counter()
        return play(), time.perf_counter() - start

    return run


def rates(*loops: Loop, windows: int = WINDOWS) -> list[float]:
    """Decisions per second: the median of short windows, taken in turns so that all loops meet the same noise."""
    found = [[window(loop) for loop in loops] for _ in range(1 + windows)][1:]  # the first warms up
    return [statistics.median(column) for column in zip(*found, strict=True)]


def window(loop: Loop) -> float:
    decisions, seconds, end = 0, 0.0, time.perf_counter() + WINDOW_SECONDS
    while not decisions or time.perf_counter() < end:
        made, took = loop.run()
        decisions, seconds = decisions + made, seconds + took
    return decisions / seconds


def random_legal(masks: Array, rng: np.random.Generator) -> Array:
    return (masks * (1 + rng.random(masks.shape, np.float32))).argmax(axis=1)


@contextlib.contextmanager
def pinned(cores: int) -> Iterator[None]:
    """Keep this thread, and those that it starts, to so many cores."""
    assert sys.platform == "linux", "the benchmark needs Linux"
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
