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
    one_or_all,
    progress_bar,
    say_saved,
    show_results,
)


def eval_command(
    policy: PolicyArgument,
    against: Annotated[
        list[str], typer.Option(metavar="POLICY", help="The policy in all the other seats; or repeat it, for one each.")
    ] = ["counter"],  # noqa: B006
    players: Players = None,
    rules: OwnRuleSet = None,
    deals: Deals = None,
    seed: Seed = 0,
    match: Match = None,
    forget: Forget = None,
    report: Report = None,
    save_games: Annotated[Path | None, typer.Option(help="Keep the ten worst losses in this new folder.")] = None,
    as_json: Json = False,
) -> None:
    """Measure a policy's margin and win rate, with 95% intervals."""
    from cambio_env.agents.policy import PolicyError
    from cambio_env.evaluation.duel import evaluate

    options: dict[str, Any] = {"rules": rules, "episode": episode(match), "forget": one_or_all(forget)}
    try:
        with progress_bar("Playing") as show:
            result = evaluate(
                policy, one_or_all(against), players, deals, seed, save_games=save_games, progress=show, **options
            )
    except PolicyError as error:
        if error.result is not None:
            print(f"Stopped after {error.result.deals:,} deals. These are their figures.", file=sys.stderr)
            show_results(error.result, as_json, None)
        raise
    if save_games is not None:
        say_saved(result.saved, "losses")
    show_results(result, as_json, report, _with_checkpoints)


def _with_checkpoints(result: Any) -> Any:
    from cambio_env.evaluation.tournament.play import with_checkpoints  # slow to import, and only reports need it

    return with_checkpoints(result)
