"""`cambio play`."""

from typing import Annotated

import typer

from cambio_env.cli.options import POLICY_HELP, Match, OwnRuleSet, episode
from cambio_env.errors import CambioError


def play_command(
    more: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="POLICY")] = None,
    against: Annotated[
        list[str] | None,
        typer.Option(metavar="POLICY ...", help=f"One for all other seats, or one each; else counter. {POLICY_HELP}"),
    ] = None,
    players: Annotated[
        int | None, typer.Option(help="2 to 6. Default: you and those named, or the file's own.")
    ] = None,
    rules: OwnRuleSet = None,
    match: Match = None,
    seed: Annotated[int | None, typer.Option(help="The same seed gives the same deal.")] = None,
    memory_aid: Annotated[bool, typer.Option("--memory-aid", help="Keep the cards that you know face up.")] = False,
) -> None:
    """Play a round or a match in the terminal."""
    from cambio_env.play.terminal import play

    # An option takes one value, so in `--against a b` the rest arrive as arguments, with no trace of their order.
    if more and against and len(against) > 1:
        raise CambioError("give --against once with all the opponents after it, or once for each")
    opponents = [*(against or []), *(more or [])] or ["counter"]
    play(opponents, players, rules, episode=episode(match), seed=seed, memory_aid=memory_aid)
