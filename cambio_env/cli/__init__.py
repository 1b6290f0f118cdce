"""The `cambio` command. This file imports little, so that Ctrl-C is handled from early on."""

import signal
import sys
import warnings
from typing import Any

from cambio_env.cli.signals import stopped_by
from cambio_env.cli.streams import guard_streams
from cambio_env.errors import CambioError


def main() -> None:
    warnings.showwarning = _show_warning
    guard_streams()
    try:
        with stopped_by(signal.SIGINT):
            from cambio_env.cli.commands import app

            app(prog_name="cambio")
    except CambioError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)
