"""Sharing a batch's step among threads."""

import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from cambio_env.engine.state import Array

MAX_THREADS = 256


def usable_threads(wanted: int) -> int:
    """How many threads to use: no more than there are cores."""
    if wanted == 1:
        return 1
    import joblib

    return min(wanted, int(joblib.cpu_count()))


def step_on_threads(threads: int, kernel: Callable[..., None], actions: Array, *buffers: Array) -> None:
    """Run a kernel on equal shares of the games. `buffers` are its arguments after `actions`."""
    if threads == 1:
        kernel(0, len(actions), actions, *buffers)
        return
    own, *others = itertools.pairwise(len(actions) * share // threads for share in range(threads + 1))
    jobs = [_pool(os.getpid()).submit(kernel, *games, actions, *buffers) for games in others]
    try:
        kernel(*own, actions, *buffers)
    finally:
        wait(jobs)  # even after an error, since they write to the caller's arrays
    for job in jobs:
        job.result()


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """The threads of one process. Each has its own, because threads do not survive a fork."""
    return ThreadPoolExecutor(MAX_THREADS, "cambio-batch")
