"""`cambio tournament`."""

import hashlib
from pathlib import Path
from typing import Annotated

import typer

from cambio_env.cli import options
from cambio_env.cli.streams import say
from cambio_env.errors import CambioError
from cambio_env.files import as_path


def tournament_command(
    policies: Annotated[list[str], typer.Argument(metavar="POLICY...", help=options.POLICY_HELP)],
    players: options.Players = None,
    rules: options.OwnRuleSet = None,
    deals: Annotated[
        int | None, typer.Option(help="Deals for each pairing (default: 2,000; 100 for text; a tenth for matches).")
    ] = None,
    seed: options.Seed = 0,
    match: options.Match = None,
    forget: options.Forget = None,
    workers: Annotated[int | None, typer.Option(help="Processes to play in (default: all cores).")] = None,
    journal: Annotated[Path | None, typer.Option(help="Keep finished pairings in this file, for good.")] = None,
    report: options.Report = None,
    as_json: options.Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Play every policy against every other, and rate them. Run it again to resume after an interruption."""
    from cambio_env.evaluation.tournament.play import tournament

    if as_json and as_csv:
        raise CambioError("choose one of --json and --csv")
    command = hashlib.sha256(repr((policies, players, rules, deals, seed, match, forget)).encode()).hexdigest()[:8]
    kept = as_path(journal or f".cambio-tournament-{command}.json")
    try:
        with options.progress_bar("Playing") as show:
            table = options.table(players, rules, match, forget)
            standings = tournament(
                policies, deals=deals, seed=seed, workers=workers, journal=kept, progress=show, **table
            )
    except KeyboardInterrupt:
        resume = f" Finished pairings are in {kept}: the same command goes on from there." if kept.exists() else ""
        say(f"Stopped.{resume}")
        raise
    options.show_results(standings, as_json, report, as_csv=as_csv)
    if journal is None:
        kept.unlink(missing_ok=True)
