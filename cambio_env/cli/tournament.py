"""`cambio tournament`."""

import contextlib
import hashlib
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from cambio_env.cli import options
from cambio_env.cli.streams import say
from cambio_env.errors import CambioError, WriteError
from cambio_env.files import as_path, check_new_file, remove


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
    by_deal: options.ByDeal = False,
) -> None:
    """Play every policy against every other, and rate them. Run it again to resume after an interruption."""
    from cambio_env.evaluation.tournament.play import tournament

    if as_json and as_csv:
        raise CambioError("choose one of --json and --csv")
    options.check_by_deal(by_deal, as_json)
    command = hashlib.sha256(repr((policies, players, rules, deals, seed, match, forget)).encode()).hexdigest()[:8]
    kept = as_path(journal) if journal else _hidden_journal(command)
    given = options.table(players, rules, match, forget)
    given |= {"deals": deals, "seed": seed, "by_deal": by_deal}
    try:
        with options.showing_finished(_pairings, as_json, as_csv), options.progress_bar("Playing") as show:
            standings = tournament(policies, workers=workers, journal=kept, progress=show, **given)
    except KeyboardInterrupt:
        can_resume = kept is not None and os.path.exists(kept)
        resume = f" Finished pairings are in {kept}: the same command goes on from there." if can_resume else ""
        say(f"Stopped.{resume}")
        raise
    options.show_results(standings, as_json, report, as_csv=as_csv)
    if journal is None and kept is not None:
        with contextlib.suppress(CambioError):  # it may be left from a time when the folder could be written
            remove(kept)


def _pairings(standings: Any) -> str:
    return f"{len(standings.played)} of {len(standings.played) + standings.unfinished} pairings"


def _hidden_journal(command: str) -> Path | None:
    """Nobody asked for it, so a folder that cannot hold it must not stop the games."""
    path = Path(f".cambio-tournament-{command}.json")
    try:
        if not os.path.exists(path):
            check_new_file(path)
    except WriteError as error:
        say(f"warning: {error}. The tournament is played, but cannot resume. To change that, give --journal FILE")
        return None
    return path
