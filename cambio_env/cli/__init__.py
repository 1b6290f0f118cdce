"""The `cambio` command. This file imports little, so that Ctrl-C is handled from early on."""

import sys
import warnings
from typing import Any

from cambio_env.cli.streams import guard_streams, say
from cambio_env.errors import CambioError
from cambio_env.files import working_folder_importable
from cambio_env.signals import handled


def main() -> None:
    warnings.showwarning = _show_warning
    guard_streams()
    try:
        with handled(), working_folder_importable():  # as under `python -m`, for a user's `module:attribute`
            from cambio_env.cli.commands import app

            app(prog_name="cambio")
    except KeyboardInterrupt:
        sys.exit(130)
    except CambioError as error:
        say(f"error: {error}")
        sys.exit(2)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    say(f"warning: {message}")
