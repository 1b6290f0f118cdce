"""A guard for scripts that must call no server but one on this machine."""

import contextlib
import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
_GUARD = """
import sys

def refuse_others(event, arguments):
    if event == "socket.getaddrinfo" or (event == "socket.connect" and isinstance(arguments[1], tuple)):
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        if host not in (None, "127.0.0.1", b"127.0.0.1", "::1", "localhost", b"localhost"):
            with open({log!r}, "a") as file:
                print(host, file=file)
            raise OSError("this test allows no other host")

sys.addaudithook(refuse_others)
"""


@contextlib.contextmanager
def only_this_machine(folder):
    """Variables for a Python process whose calls to other hosts are stopped before they leave, and fail the test."""
    log = folder / "hosts.txt"
    log.write_text("")
    (folder / "sitecustomize.py").write_text(_GUARD.format(log=str(log)))
    quieting = ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_OFFLINE", "DO_NOT_TRACK", "CI")  # which the script must not need
    variables = {name: value for name, value in os.environ.items() if name not in quieting}
    yield variables | {"PYTHONPATH": str(folder)}
    assert log.read_text() == ""
