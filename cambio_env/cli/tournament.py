"""`cambio tournament`."""

import contextlib
import hashlib
import json
import signal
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
    Deals,
    Forget,
    Json,
    Match,
    OwnRuleSet,
    Players,
    Report,
    Seed,
    episode,
    progress_bar,
    rates,
)
from cambio_env.cli.signals import stopped_by
from cambio_env.errors import CambioError
from cambio_env.files import as_path, printable

if TYPE_CHECKING:
    from cambio_env.evaluation.standings import Standings


def tournament_command(
    policies: Annotated[list[str], typer.Argument(metavar="POLICY...", help=POLICY_HELP)],
    players: Players = None,
    rules: OwnRuleSet = None,
    deals: Deals = 2000,
    seed: Seed = 0,
    match: Match = False,
    forget: Forget = None,
    workers: Annotated[int | None, typer.Option(help="Processes to play in (default: all cores).")] = None,
    journal: Annotated[Path | None, typer.Option(help="Keep finished pairings in this file, for good.")] = None,
    report: Report = None,
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Play every policy against every other, and rate them. Run it again to resume after an interruption."""
    from cambio_env.agents.loading import table_for
    from cambio_env.evaluation.report import write_report
    from cambio_env.evaluation.tournament import tournament

    if as_json and as_csv:
        raise CambioError("choose one of --json and --csv")
    own_rules, players = table_for(policies, rules, players, files_too=True)
    command = hashlib.sha256(
        repr((policies, players, own_rules, deals, seed, match, *(forget or []))).encode()
    ).hexdigest()[:8]
    kept = as_path(journal or f".cambio-tournament-{command}.json")
    with stopped_by(signal.SIGTERM), _resumable(kept), progress_bar("Playing") as show:
        standings = tournament(
            *(policies, players, deals, seed),
            rules=own_rules,
            episode=episode(match),
            forget=rates(forget or [0.0]),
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
    from cambio_env.evaluation.entrants import short_name
    from cambio_env.evaluation.ratings import in_words
    from cambio_env.evaluation.result import forgetting
    from cambio_env.evaluation.style import text_notes

    first, ranked = standings.played[0], standings.ratings
    opponents = [Column(f"v {place}", justify="right") for place in range(1, len(ranked) + 1)]
    table = Table("", "policy", Column("rating", justify="right"), *opponents, box=box.SIMPLE_HEAD)
    for place, rating in enumerate(ranked, 1):
        results = [standings.results.get((rating.policy, other.policy)) for other in ranked]
        margins = [f"{r.margin:+.2f} ±{r.margin_ci[1] - r.margin:.2f}" if r else "" for r in results]
        table.add_row(str(place), printable(short_name(rating.policy)), in_words(rating), *margins)
    Console(markup=False, emoji=False, highlight=False, width=10_000).print(table)  # never cut a figure to fit
    print(
        f"Margins are points per {first.setup.episode}, over {first.deals:,} deals. Each ± or range is a 95% interval."
    )
    if any(first.setup.forget):
        print(forgetting(first.setup))
    for note in standings.notes(text_notes):
        print(f"note: {note}")
