"""How long a learner runs."""

import contextlib
import signal
import threading
import time
from collections.abc import Generator, Iterator
from typing import Any

import torch

from cambio_env.selfplay.distributed import ProcessGroup
from cambio_env.selfplay.learner import Learner


class Budget:
    """Runs a learner until its budget is spent, or until it is stopped. Only time spent learning counts."""

    def __init__(self, learner: Learner, group: ProcessGroup, seconds: float = 0.0) -> None:
        self.learner, self.group, self.seconds = learner, group, seconds
        self.stopped = False  # set it, in any one process, to end the run after the update just yielded
        self.signal = 0  # the one that stopped it, if any

    @property
    def progress(self) -> float:
        return self.learner.recipe.share_spent(self.learner.steps, self.seconds)

    def spend(self) -> Generator[dict[str, float], None, None]:
        """Yields each update's losses."""
        with _noting_signals(self), _torch_threads(self.learner.recipe.threads):
            while self.progress < 1:
                start = time.perf_counter()
                losses = self.learner.improve(self.progress)
                self.seconds += self.group.highest(time.perf_counter() - start)[0]
                yield losses
                stopped, received = self.group.highest(self.stopped, self.signal)
                if stopped or received:
                    self.signal = int(received) or self.signal
                    return


def raise_for(number: int) -> None:
    """Pass on the signal that stopped a run, once all is saved, so that its caller stops too."""
    if number:
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


@contextlib.contextmanager
def _noting_signals(budget: Budget) -> Iterator[None]:
    """Turns Ctrl-C, or a scheduler's SIGTERM, into a request to stop once the update under way is done."""
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()

    def request_stop(number: int, _: object) -> None:
        budget.signal = number
        signal.signal(number, handlers[number])  # so that a second one cuts short an update that hangs

    handlers: dict[Any, Any] = {number: signal.getsignal(number) for number in signals}
    for number in signals:
        signal.signal(number, request_stop)
    try:
        yield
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
