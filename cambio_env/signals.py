"""The package's one handler of Ctrl-C and SIGTERM."""

import _thread
import contextlib
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def handled(*, deferring: bool = False) -> Iterator["Stop"]:
    """Either signal interrupts the work, so that it cleans up. Ctrl-C then leaves as KeyboardInterrupt, and SIGTERM
    as SystemExit(143), so that the caller stops too."""
    stop, is_main = Stop(deferring), threading.current_thread() is threading.main_thread()
    numbers = [
        number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) not in (signal.SIG_IGN, None)
    ]
    with contextlib.ExitStack() as restore:
        if is_main:
            for number in numbers:
                restore.callback(signal.signal, number, signal.signal(number, stop))
            sys.unraisablehook = stop.retry
            restore.callback(stop.close)
        try:
            yield stop
        except BaseException:  # an extension that is loading turns the interrupt into an error of its own
            if not stop.has_raised:
                raise
    if stop.number:
        raise KeyboardInterrupt if stop.number == signal.SIGINT else SystemExit(128 + stop.number)


class Stop:
    """While it is `deferring`, a first signal is only noted in `number`, for the work to stop where it can save."""

    def __init__(self, deferring: bool) -> None:
        self.deferring, self.number, self.has_raised = deferring, 0, False
        self._hook = sys.unraisablehook
        self._timer: threading.Timer | None = None

    def __call__(self, number: int, _: Any) -> None:
        self.has_raised, self.number = bool(self.number) or not self.deferring, number
        if self.has_raised:
            raise KeyboardInterrupt

    def retry(self, dropped: Any) -> None:
        """Python drops what is raised in a callback from C, such as LLVM's while it compiles."""
        if not (self.has_raised and dropped.exc_type is KeyboardInterrupt):
            self._hook(dropped)
            return
        self._timer = threading.Timer(0.05, _thread.interrupt_main, [self.number])
        self._timer.start()

    def close(self) -> None:
        sys.unraisablehook = self._hook
        if self._timer is not None:
            self._timer.cancel()
