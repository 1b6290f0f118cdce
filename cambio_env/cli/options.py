"""Options and displays that several subcommands share."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress

from cambio_env.errors import CambioError
from cambio_env.files import as_path, check_new_file

POLICY_HELP = "A name (random, greedy, counter, champion, search), a policy file, a run's folder or module:attribute."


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
RuleSet = Annotated[str, typer.Option(help="A preset (standard, stick, cabo, tiny) or a TOML file of rules.")]
Players = Annotated[int | None, typer.Option(help="Players at the table, 2 to 6 (default: the policy file's, or 2).")]
OwnRuleSet = Annotated[
    str | None, typer.Option(help="A preset or a TOML file of rules (default: the policy file's, or standard).")
]
Match = Annotated[bool, typer.Option("--match", help="Whole matches instead of single rounds.")]
Deals = Annotated[int, typer.Option(help="Deals, each played once from every seat.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Device = Annotated[str, typer.Option(help="cpu, cuda or cuda:N.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", callback=_writable, help="Also write a report page.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def episode(match: bool) -> str:
    return "match" if match else "round"


def say_saved(paths: Sequence[Path], what: str) -> None:
    """On standard error, which leaves `--json` clean."""
    if not paths:
        print(f"Saved nothing: there are no {what}.", file=sys.stderr)
        return
    names = paths[0].name if len(paths) == 1 else f"{len(paths)} records, {paths[0].name} to {paths[-1].name}"
    print(f"Saved the {what} in {paths[0].parent}: {names}. To replay one, run `cambio serve`.", file=sys.stderr)


@contextlib.contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float, float], None]]:
    """A bar on a terminal's standard error, and nothing elsewhere. Tell it how much is done, and of what total."""
    console = Console(stderr=True)
    bar = Progress(console=console, transient=True)
    with bar if console.is_terminal else contextlib.nullcontext():  # an older rich prints a line even when disabled
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
