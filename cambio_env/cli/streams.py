"""Standard output and error that cannot cost a command its work."""

import io
import os
import sys
from typing import Any

from cambio_env.errors import CambioError
from cambio_env.files import printable


def say(message: str) -> None:
    """On standard error, which leaves `--json` clean. The names in a message cannot steer the terminal."""
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


def guard_streams() -> None:
    """Let a command finish after its reader has gone, as in `| head -1`, and print any name in any encoding."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None or stream is not getattr(sys, f"__{name}__"):
            continue
        stream.reconfigure(errors="backslashreplace")
        if not stream.isatty():
            buffer = io.BufferedWriter(_Outlet(stream.fileno(), "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=True))


class _Outlet(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.fileno())
            if isinstance(error, BrokenPipeError) or self.fileno() == 2:
                return len(data)
            raise CambioError(f"cannot write to standard output: {error.strerror}") from None
