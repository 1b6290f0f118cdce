"""Worker processes that end with their parent, and leave Ctrl-C to it."""

import contextlib
import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from multiprocessing.connection import Connection
from typing import Any

_POLL_SECONDS = 0.2
# The longest wait for a queue's feeder thread, which never ends if it is writing to a killed worker's full pipe.
_FEEDER_SECONDS = 2


@contextlib.contextmanager
def ctrl_c_ignored() -> Iterator[None]:
    """Workers started meanwhile inherit this, and leave Ctrl-C to their parent rather than each print a traceback."""
    with contextlib.ExitStack() as restore:
        if sys.platform == "win32":  # where they inherit the console's setting, and not the signal's
            ctypes.windll.kernel32.SetConsoleCtrlHandler(None, True)
            restore.callback(ctypes.windll.kernel32.SetConsoleCtrlHandler, None, False)
        elif threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGINT) is not None:
            restore.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield


@contextlib.contextmanager
def feeders_awaited() -> Iterator[None]:
    """On leaving, wait for the threads that fed a pool's queues, which its shutdown does not.

    They free the queues' semaphores as they end. If Python exits in the middle of that, loky warns of a leak.
    """
    earlier = set(threading.enumerate())
    try:
        yield
    finally:
        for thread in set(threading.enumerate()) - earlier:
            if thread.name == "QueueFeederThread":
                thread.join(_FEEDER_SECONDS)


def follow(parent: int) -> None:
    """Run in each worker: it would otherwise live on after its parent was killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # one that replaces another has not inherited this
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()


def _end_with(parent: int) -> None:
    if sys.platform == "win32":  # where an orphan keeps its parent's number
        process: Any = multiprocessing.parent_process()
        process.join()
    else:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
    os._exit(1)


def result_of(future: Future[Any]) -> Any:
    """On Windows, Ctrl-C does not break an endless wait."""
    while not future.done():
        wait([future], _POLL_SECONDS)
    return future.result()


def steady(pipe: Connection) -> Any:
    """The pipe to a worker, such that a Ctrl-C which is only noted loses no message."""
    return _PipeInThread(pipe) if sys.platform == "win32" else pipe


class _PipeInThread:
    """On Windows, Ctrl-C cancels what the main thread is sending or receiving, whatever the signal's handler does."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._thread = pipe, ThreadPoolExecutor(1)

    def send(self, message: Any) -> None:
        result_of(self._thread.submit(self._pipe.send, message))

    def recv(self) -> Any:
        return result_of(self._thread.submit(self._pipe.recv))
