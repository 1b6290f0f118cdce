"""The `cambio` command. Subcommands import their work as they run, so that `--help` is quick and needs no extra."""

import sys
import warnings
from typing import Annotated, Any

import typer

from cambio_env import __version__
from cambio_env.cli.eval import eval_command
from cambio_env.errors import CambioError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command("eval")(eval_command)


@app.callback(invoke_without_command=True)
def _root(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Train, evaluate and play agents for the card game Cambio."""
    if version:
        print(f"cambio-env {__version__}")
        raise typer.Exit


def main() -> None:
    warnings.showwarning = _show_warning
    try:
        app(prog_name="cambio")
    except CambioError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)
