"""A command in a terminal of its own, on any system."""

import contextlib
import ctypes
import multiprocessing
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

IS_WINDOWS = sys.platform == "win32"
IS_WINE = IS_WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")
CAN_FORK = "fork" in multiprocessing.get_all_start_methods()
QUICKEST_START = "fork" if CAN_FORK else "spawn"
KILLED = signal.SIGTERM if IS_WINDOWS else -9  # the exit code after psutil's `kill`

needs_fork = pytest.mark.skipif(not CAN_FORK, reason="Windows cannot fork")
needs_sigterm = pytest.mark.skipif(IS_WINDOWS, reason="on Windows, one process cannot send another SIGTERM")

_PRESS_CTRL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1]))
kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


def _hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it


@contextlib.contextmanager
def started(command, **options):
    """Whatever is left of it is killed at the end."""
    if IS_WINDOWS:
        options["creationflags"] = subprocess.CREATE_NO_WINDOW
    else:
        options |= {"start_new_session": True, "preexec_fn": _hear_ctrl_c}
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill() if IS_WINDOWS else os.killpg(process.pid, signal.SIGKILL)


def press_ctrl_c(pid):
    """Every process in the terminal of a process that `started` gave gets it."""
    if IS_WINDOWS:
        subprocess.run([sys.executable, "-c", _PRESS_CTRL_C, str(pid)], check=True, capture_output=True)
    else:
        os.killpg(os.getpgid(pid), signal.SIGINT)


def terminate(pid):
    psutil.Process(pid).terminate()


def kill(pid):
    psutil.Process(pid).kill()


def still_running(pids):
    """Those that do not end within a while."""
    deadline, left = time.monotonic() + 30, list(pids)
    while (left := list(filter(_is_running, left))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return left


def _is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
