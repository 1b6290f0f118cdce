"""`cambio tournament`."""

import contextlib
import hashlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.console import Console
from rich.table import Column, Table

from cambio_env.cli.options import (
    POLICY_HELP,
    Forget,
    Json,
    Match,
    OwnRuleSet,
    Players,
    Report,
    Seed,
    episode,
    one_or_all,
    progress_bar,
)
from cambio_env.errors import CambioError
from cambio_env.files import as_path, printable

if TYPE_CHECKING:
    from cambio_env.evaluation.tournament.standings import Standings


def tournament_command(
    policies: Annotated[list[str], typer.Argument(metavar="POLICY...", help=POLICY_HELP)],
    players: Players = None,
    rules: OwnRuleSet = None,
    deals: Annotated[int | None, typer.Option(help="Deals for each pairing (default: 2,000; 200 of matches).")] = None,
    seed: Seed = 0,
    match: Match = None,
    forget: Forget = None,
    workers: Annotated[int | None, typer.Option(help="Processes to play in (default: all cores).")] = None,
    journal: Annotated[Path | None, typer.Option(help="Keep finished pairings in this file, for good.")] = None,
    report: Report = None,
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Play every policy against every other, and rate them. Run it again to resume after an interruption."""
    from cambio_env.evaluation.report.write import write_report
    from cambio_env.evaluation.tournament.play import tournament

    if as_json and as_csv:
        raise CambioError("choose one of --json and --csv")
    command = hashlib.sha256(repr((policies, players, rules, deals, seed, match, forget)).encode()).hexdigest()[:8]
    kept = as_path(journal or f".cambio-tournament-{command}.json")
    with _resumable(kept), progress_bar("Playing") as show:
        standings = tournament(
            *(policies, players, deals, seed),
            rules=rules,
            episode=episode(match),
            forget=one_or_all(forget),
            workers=workers,
            journal=kept,
            progress=show,
        )
    try:
        if as_json or as_csv:
            print(json.dumps(standings.to_dict()) if as_json else standings.to_csv().rstrip("\n"))
        else:
            _print_tables(standings)
    finally:  # if one of the two cannot be written, the other still is
        if report is not None:
            write_report(standings, report)
    if journal is None:
        kept.unlink(missing_ok=True)


@contextlib.contextmanager
def _resumable(journal: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        kept = f" Finished pairings are in {journal}: the same command goes on from there." if journal.exists() else ""
        print(f"Stopped.{kept}", file=sys.stderr)
        raise


def _print_tables(standings: "Standings") -> None:
    from cambio_env.evaluation.result import notes_in_words
    from cambio_env.evaluation.tournament.entrants import short_name
    from cambio_env.evaluation.tournament.ratings import in_words

    first, ranked = standings.played[0], standings.ratings
    opponents = [Column(f"v {place}", justify="right") for place in range(1, len(ranked) + 1)]
    table = Table("", "policy", Column("rating", justify="right"), *opponents, box=box.SIMPLE_HEAD)
    for place, rating in enumerate(ranked, 1):
        results = [standings.results.get((rating.policy, other.policy)) for other in ranked]
        margins = [f"{r.margin:+.2f} ±{r.margin_ci[1] - r.margin:.2f}" if r else "" for r in results]
        table.add_row(str(place), printable(short_name(rating.policy)), in_words(rating), *margins)
    Console(markup=False, emoji=False, highlight=False, width=10_000).print(table)  # never cut a figure to fit
    print(
        f"{standings.table()}\nMargins are points per {first.setup.episode}. Each ± or range is a 95% interval.", end=""
    )
    print(notes_in_words(standings.notes))
