"""Standard output and error that cannot cost a command its work."""

import errno
import io
import os
import re
import shlex
import stat
import sys
from typing import Any

from cambio_env.errors import CambioError
from cambio_env.files import printable


def say(message: str) -> None:
    """On standard error, which leaves `--json` clean. The names in a message cannot steer the terminal."""
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


def command_line(*words: str) -> str:
    """For the user to paste. On Windows only double quotes suit cmd.exe, PowerShell and Git Bash alike."""
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(word if re.fullmatch(r"[\w./:-]+", word) else f'"{word}"' for word in map(_with_slashes, words))


def _with_slashes(path: str) -> str:
    """Windows takes these too, and its shells disagree on what a backslash means."""
    return path.replace("\\", "/")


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
            is_pipe = stat.S_ISFIFO(os.fstat(self.fileno()).st_mode)
            is_closed = isinstance(error, BrokenPipeError) or (is_pipe and error.errno == errno.EINVAL)  # on Windows
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.fileno())
            if is_closed or self.fileno() == 2:
                return len(data)
            raise CambioError(f"cannot write to standard output: {error.strerror}") from None
