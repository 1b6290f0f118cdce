"""Options and displays that several subcommands share."""

import contextlib
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import Progress

from cambio_env.cli.streams import command_line, say
from cambio_env.errors import CambioError, WriteError
from cambio_env.files import as_path, check_new_file

POLICY_HELP = (
    "A name (random, greedy, counter, champion, search), a policy file, a run's folder, module:attribute or "
    "openai:MODEL."
)


def _writable(path: Path | None) -> Path | None:
    """Fail before the games rather than after them."""
    if path is not None:
        path = as_path(path)
        if path.is_dir():
            raise CambioError(f"cannot write {path}: it is a folder")
        if not (path.exists() and path.suffix.lower() in (".html", ".htm")):  # only a page may be replaced
            check_new_file(path)
    return path


PolicyArgument = Annotated[str, typer.Argument(metavar="POLICY", help=POLICY_HELP)]
Players = Annotated[int | None, typer.Option(help="Players at the table, 2 to 6 (default: the policy's own, or 2).")]
OwnRuleSet = Annotated[
    str | None, typer.Option(help="A preset or a TOML file of rules (default: the policy's own, or standard).")
]
Match = Annotated[
    bool | None,
    typer.Option("--match/--round", help="Whole matches or single rounds (default: the policy's own, or rounds)."),
]
Forget = Annotated[
    list[float] | None,
    typer.Option(
        help="Everybody's rate of forgetting; or, twice, the policy's and its opponents' (default: as trained)."
    ),
]
Deals = Annotated[
    int | None,
    typer.Option(help="Deals, each played from every seat (default: 10,000; 100 for text; a tenth for matches)."),
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Device = Annotated[str, typer.Option(help="cpu, cuda or cuda:N.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", callback=_writable, help="Also write a report page.")]
ByDeal = Annotated[bool, typer.Option("--by-deal", help="Add each deal's margin to the JSON.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def episode(match: bool | None) -> str | None:
    return None if match is None else "match" if match else "round"


def one_or_all(values: Sequence[Any] | None) -> Any:
    """Of an option that may be repeated."""
    return values[0] if values and len(values) == 1 else values or None


def table(players: int | None, rules: str | None, match: bool | None, forget: list[float] | None) -> dict[str, Any]:
    """As the functions take it."""
    return {"num_players": players, "rules": rules, "episode": episode(match), "forget": one_or_all(forget)}


def show_results(
    found: Any, as_json: bool, report: Path | None, page: Callable[[Any], Any] | None = None, as_csv: bool = False
) -> None:
    """Print what was found, and write the report of it, or of what `page` makes of it."""
    try:
        print(json.dumps(found.to_dict()) if as_json else found.to_csv().rstrip("\n") if as_csv else found)
    finally:  # output that cannot be written must not cost the report
        if report is not None:
            from cambio_env.evaluation.report.write import write_report

            write_report(found if page is None else page(found), report)


@contextlib.contextmanager
def showing_unsaved(as_json: bool, report: Path | None = None) -> Iterator[None]:
    """If the work is done but its files cannot be written, the result comes before the error."""
    try:
        yield
    except WriteError as error:
        if error.result is not None:
            try:
                show_results(error.result, as_json, report)
            except WriteError as another:
                say(f"error: {another}")
        raise


@contextlib.contextmanager
def showing_finished(told: Callable[[Any], str], as_json: bool, as_csv: bool = False) -> Iterator[None]:
    """If the games are stopped, print what they had come to. `told` says how far they got."""
    try:
        yield
    except WriteError:
        raise
    except (CambioError, KeyboardInterrupt) as error:
        if (finished := getattr(error, "result", None)) is not None:
            say(f"Stopped after {told(finished)}. These are their figures.")
            show_results(finished, as_json, None, as_csv=as_csv)
        raise


def check_by_deal(by_deal: bool, as_json: bool) -> None:
    if by_deal and not as_json:
        raise CambioError("--by-deal adds to the JSON: give --json too")


def say_saved(paths: Sequence[Path], what: str, policies: Sequence[str]) -> None:
    """With the command that replays them, which must be given the files of the `policies` that played."""
    from cambio_env.agents.loading import files_in

    if not paths:
        say(f"There are no {what} to save.")
        return
    names = paths[0].name if len(paths) == 1 else f"{len(paths)} records, {paths[0].name} to {paths[-1].name}"
    files = dict.fromkeys(file for policy in policies for file in files_in(policy))
    command = command_line("cambio", "serve", *(word for file in files for word in ("--policy", file)))
    say(f"Saved the worst {what} in {paths[0].parent}: {names}. To replay one, run `{command}` and open it there.")


@contextlib.contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float, float], None]]:
    """A bar on a terminal's standard error, and nothing elsewhere. Tell it how much is done, and of what total."""
    console = Console(stderr=True)
    bar = Progress(console=console, transient=True)
    with bar if console.is_terminal else contextlib.nullcontext():  # an older rich prints a line even when disabled
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
