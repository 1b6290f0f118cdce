"""The subcommands. Each imports its work as it runs, so that `--help` is quick and needs no extra."""

from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from cambio_env import __version__
from cambio_env.cli.compare import compare_command
from cambio_env.cli.compile import compile_command
from cambio_env.cli.eval import eval_command
from cambio_env.cli.exploit import exploit_command
from cambio_env.cli.play import play_command
from cambio_env.cli.review import review_command
from cambio_env.cli.rules import rules_command
from cambio_env.cli.serve import serve_command
from cambio_env.cli.tournament import tournament_command
from cambio_env.cli.train import train_command
from cambio_env.errors import CambioError


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a second value for an option that takes one. The parser would keep the last, and say nothing."""
        given = self.make_parser(ctx).parse_args(args=list(args))[2]
        for option in given:
            if given.count(option) > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise CambioError(f"{option.opts[0]} is given {given.count(option)} times, but takes one value")
        return super().parse_args(ctx, args)


app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for _function in (
    *(train_command, eval_command, review_command, tournament_command, compare_command, exploit_command),
    *(rules_command, play_command, serve_command, compile_command),
):
    app.command(_function.__name__.removesuffix("_command"), cls=_Command)(_function)


@app.callback(invoke_without_command=True)
def _root(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Train, evaluate and play agents for the card game Cambio."""
    if version:
        print(f"cambio-env {__version__}")
        raise typer.Exit
