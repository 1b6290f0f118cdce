"""Stopping a command without a traceback."""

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
    received = False

    def interrupt(*_: Any) -> None:
        nonlocal received
        received = True
        raise KeyboardInterrupt

    previous = signal.signal(number, interrupt)
    try:
        yield
    except (KeyboardInterrupt, Exception):  # an extension that is loading turns the interrupt into an error of its own
        if not received:
            raise
        sys.exit(128 + number)
    finally:
        signal.signal(number, previous)
