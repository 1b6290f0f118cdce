"""`cambio eval`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from cambio_env.cli.options import (
    Deals,
    Forget,
    Json,
    Match,
    OwnRuleSet,
    Players,
    PolicyArgument,
    Report,
    Seed,
    episode,
    progress_bar,
    say_saved,
    show_results,
    table_of,
)


def eval_command(
    policy: PolicyArgument,
    against: Annotated[
        list[str], typer.Option(metavar="POLICY", help="The policy in all the other seats; or repeat it, for one each.")
    ] = ["counter"],  # noqa: B006
    players: Players = None,
    rules: OwnRuleSet = None,
    deals: Deals = 10_000,
    seed: Seed = 0,
    match: Match = False,
    forget: Forget = None,
    report: Report = None,
    save_games: Annotated[Path | None, typer.Option(help="Keep the ten worst losses in this new folder.")] = None,
    as_json: Json = False,
) -> None:
    """Measure a policy's margin and win rate, with 95% intervals."""
    from cambio_env.agents.policy import PolicyError
    from cambio_env.evaluation.duel import evaluate

    table = table_of(policy, against, rules, players, forget)
    try:
        with progress_bar("Playing") as show:
            options: dict[str, Any] = {"episode": episode(match), "save_games": save_games, "progress": show}
            result = evaluate(policy, deals=deals, seed=seed, **table | options)
    except PolicyError as error:
        if error.result is not None:
            print(f"Stopped after {error.result.deals:,} of {deals:,} deals. These are their figures.", file=sys.stderr)
            show_results(error.result, as_json, None)
        raise
    if save_games is not None:
        say_saved(result.saved, "losses")
    show_results(result, as_json, report, _with_checkpoints)


def _with_checkpoints(result: Any) -> Any:
    from cambio_env.evaluation.tournament import with_checkpoints  # slow to import, and only reports need it

    return with_checkpoints(result)
