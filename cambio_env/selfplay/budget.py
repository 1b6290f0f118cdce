"""How long a learner runs."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any

import torch

from cambio_env.selfplay.distributed import ProcessGroup
from cambio_env.selfplay.learner import Learner


class Budget:
    """Runs a learner until its budget is spent, or until Ctrl-C. Only time spent learning counts."""

    def __init__(self, learner: Learner, group: ProcessGroup, seconds: float = 0.0) -> None:
        self.learner, self.group, self.seconds = learner, group, seconds

    @property
    def progress(self) -> float:
        return self.learner.recipe.share_spent(self.learner.steps, self.seconds)

    def spend(self) -> Iterator[dict[str, float]]:
        """Yields each update's losses."""
        stopped = 0.0
        with _stop_request() as stop, _torch_threads(self.learner.recipe.threads):
            while self.progress < 1 and not stopped:
                start = time.perf_counter()
                losses = self.learner.improve(self.progress)
                # The least of the group's times is the true one: the others' include waiting for a checkpoint.
                least, stopped = self.group.highest(start - time.perf_counter(), stop.is_set())
                self.seconds -= least
                yield losses


@contextlib.contextmanager
def _stop_request() -> Iterator[threading.Event]:
    """Turns Ctrl-C, or a scheduler's SIGTERM, into a request to stop once the update under way is done."""
    stop = threading.Event()
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()

    def request_stop(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, handlers[number])  # so that a second one cuts short an update that hangs

    handlers: dict[Any, Any] = {number: signal.getsignal(number) for number in signals}
    for number in signals:
        signal.signal(number, request_stop)
    try:
        yield stop
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
