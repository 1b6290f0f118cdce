"""Sharing a batch's step among threads.

Each thread has a share of the games, claims them a few at a time, and then helps with the others' shares. The caller
leads, and never waits for a helper to turn up: one that is late, or was lost in a fork, costs only time.
"""

import functools
import os
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, TypeAlias

import numpy as np

from cambio_env.batch.kernels import step_and_observe
from cambio_env.compiler.jit import compiled, kernel
from cambio_env.compiler.processor import add, pause, read, write
from cambio_env.engine.state import Array

Buffers: TypeAlias = tuple[Array, ...]  # the arguments of `step_and_observe`, from `states` on

MAX_THREADS = 256
_LEADER = 0
_CLAIM = 16  # games

# Waking a thread takes a good part of a step. So while steps come this close together, helpers stay awake between them.
_CLOSE_SECONDS = 0.001
_PATIENCE = 50_000  # pauses: about that long on x86
_SHIFT = 500  # steps, after which a helper leaves, since Python waits for it at exit


class _Board(NamedTuple):
    """The step to take, and how far it has got."""

    actions: Array
    bounds: Array  # of the shares
    unclaimed: Array  # the next game of each share
    unfinished: Array  # one count of games


def usable_threads(wanted: int) -> int:
    """No more than there are cores, since a helper that waits keeps its core busy."""
    if wanted == 1:
        return 1
    import joblib

    return min(wanted, int(joblib.cpu_count()))


class ThreadedStep:
    """Steps the games in `buffers`, on so many threads."""

    def __init__(self, buffers: Buffers, threads: int) -> None:
        self._buffers, self._threads = buffers, threads
        games = len(buffers[0])
        bounds = games * np.arange(threads + 1, dtype=np.int64) // threads
        self._board = _Board(np.zeros(games, np.int64), bounds, bounds[1:].copy(), np.zeros(1, np.int64))
        self._helpers: dict[tuple[int, int], Future[None]] = {}  # by process and member
        self._failures: list[Exception] = []
        self._last_step = 0.0
        if threads > 1:
            # Load the kernel now. A helper that did so could hold Numba's lock through a fork, and hang the child.
            _take_part(buffers, self._board, threads - 1, 0)

    def step(self, actions: Array) -> None:
        if self._threads == 1:
            step_and_observe(0, len(actions), actions, *self._buffers)
            return
        self._board.actions[:] = actions
        self._call_helpers(_PATIENCE if time.perf_counter() - self._last_step < _CLOSE_SECONDS else 0)
        _take_part(self._buffers, self._board, _LEADER, 0)
        self._last_step = time.perf_counter()
        if self._failures:
            raise self._failures.pop()

    def _call_helpers(self, patience: int) -> None:
        process = os.getpid()
        for member in range(1, self._threads):
            job = self._helpers.get((process, member))
            if job is None or job.done():
                self._helpers[process, member] = _pool(process).submit(self._help, member, patience)

    def _help(self, member: int, patience: int) -> None:
        try:
            _take_part(self._buffers, self._board, member, patience)
        except Exception as failure:
            self._failures.append(failure)
            write(self._board.unfinished, 0, 0)  # or the leader would wait for ever


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool per process, because threads do not survive a fork."""
    return ThreadPoolExecutor(MAX_THREADS, "cambio-batch")


@kernel
def _take_part(buffers: Buffers, board: _Board, member: int, patience: int) -> None:
    """One kernel for both roles, so that the step is compiled once."""
    if member == _LEADER:
        _post(board)
    for _ in range(_SHIFT):
        _work(buffers, board, member)
        if not _more_comes(board, member, patience):
            break
    while member == _LEADER and read(board.unfinished, 0) > 0:
        pause()


@compiled
def _post(board: _Board) -> None:
    write(board.unfinished, 0, board.bounds[-1])
    for share in range(len(board.unclaimed)):
        write(board.unclaimed, share, board.bounds[share])


@compiled
def _work(buffers: Buffers, board: _Board, member: int) -> None:
    for offset in range(len(board.unclaimed)):
        share = (member + offset) % len(board.unclaimed)
        end = board.bounds[share + 1]
        first = add(board.unclaimed, share, _CLAIM)
        while first < end:
            beyond = min(first + _CLAIM, end)
            step_and_observe(first, beyond, board.actions, *buffers)
            add(board.unfinished, 0, first - beyond)
            first = add(board.unclaimed, share, _CLAIM)


@compiled
def _more_comes(board: _Board, member: int, patience: int) -> bool:
    for _ in range(patience):
        if read(board.unclaimed, member) < board.bounds[member + 1]:
            return True
        pause()
    return False
