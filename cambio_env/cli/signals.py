"""Stopping a command without a traceback."""

import _thread
import contextlib
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def stopped_by(number: signal.Signals) -> Iterator[None]:
    """The signal raises KeyboardInterrupt, so that the work cleans up, and then exits with the shell's code for it."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(number) == signal.SIG_IGN:
        yield
        return
    handler = _Interrupter(number)
    previous, sys.unraisablehook = signal.signal(number, handler), handler.retry
    try:
        yield
    except (KeyboardInterrupt, Exception):  # an extension that is loading turns the interrupt into an error of its own
        if not handler.received:
            raise
        sys.exit(128 + number)
    finally:
        handler.close()
        signal.signal(number, previous)


class _Interrupter:
    def __init__(self, number: signal.Signals) -> None:
        self.received = False
        self._number, self._hook = number, sys.unraisablehook
        self._timer: threading.Timer | None = None

    def __call__(self, *_: Any) -> None:
        self.received = True
        raise KeyboardInterrupt

    def retry(self, dropped: Any) -> None:
        """Python drops what is raised in a callback from C, such as LLVM's while it compiles."""
        if not (self.received and dropped.exc_type is KeyboardInterrupt):
            self._hook(dropped)
            return
        self._timer = threading.Timer(0.05, _thread.interrupt_main, [self._number])
        self._timer.start()

    def close(self) -> None:
        sys.unraisablehook = self._hook
        if self._timer is not None:
            self._timer.cancel()
