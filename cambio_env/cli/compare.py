"""`cambio compare`."""

from typing import Annotated

import typer

from cambio_env.cli.options import Deals, Json, Report, progress_bar, show_results


def compare_command(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="The folders of training runs.")],
    deals: Deals = None,
    report: Report = None,
    as_json: Json = False,
) -> None:
    """Compare recipes, with intervals over their seeds. The report draws their learning curves."""
    from cambio_env.evaluation.compare import compare

    with progress_bar("Measuring") as show:
        found = compare(runs, deals, progress=show)
    show_results(found, as_json, report)
