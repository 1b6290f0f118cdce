"""The subcommands. Each imports its work as it runs, so that `--help` is quick and needs no extra."""

from typing import Annotated

import typer

from cambio_env import __version__
from cambio_env.cli.eval import eval_command
from cambio_env.cli.exploit import exploit_command
from cambio_env.cli.play import play_command
from cambio_env.cli.rules import rules_command
from cambio_env.cli.serve import serve_command
from cambio_env.cli.tournament import tournament_command
from cambio_env.cli.train import train_command

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command("train")(train_command)
app.command("eval")(eval_command)
app.command("tournament")(tournament_command)
app.command("exploit")(exploit_command)
app.command("rules")(rules_command)
app.command("play")(play_command)
app.command("serve")(serve_command)


@app.callback(invoke_without_command=True)
def _root(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Train, evaluate and play agents for the card game Cambio."""
    if version:
        print(f"cambio-env {__version__}")
        raise typer.Exit
