"""`cambio eval`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cambio_env.cli import options
from cambio_env.cli.streams import say


def eval_command(
    policy: options.PolicyArgument,
    against: Annotated[
        list[str], typer.Option(metavar="POLICY", help="The policy in all the other seats; or repeat it, for one each.")
    ] = ["counter"],  # noqa: B006
    players: options.Players = None,
    rules: options.OwnRuleSet = None,
    deals: options.Deals = None,
    seed: options.Seed = 0,
    match: options.Match = None,
    forget: options.Forget = None,
    report: options.Report = None,
    save_games: Annotated[Path | None, typer.Option(help="Keep the ten worst losses in this new folder.")] = None,
    as_json: options.Json = False,
) -> None:
    """Measure a policy's margin and win rate, with 95% intervals."""
    from cambio_env.agents.policy import PolicyError
    from cambio_env.evaluation.duel import evaluate

    opponents, table = options.one_or_all(against), options.table(players, rules, match, forget)
    try:
        with options.progress_bar("Playing") as show:
            result = evaluate(policy, opponents, deals=deals, seed=seed, save_games=save_games, progress=show, **table)
    except (PolicyError, KeyboardInterrupt) as error:
        if (finished := getattr(error, "result", None)) is not None:
            say(f"Stopped after {finished.deals:,} deals. These are their figures.")
            options.show_results(finished, as_json, None)
        raise
    if save_games is not None:
        options.say_saved(result.saved, "losses", [policy, *against])
    options.show_results(result, as_json, report, _with_checkpoints)


def _with_checkpoints(result: Any) -> Any:
    from cambio_env.evaluation.tournament.play import with_checkpoints  # slow to import, and only reports need it

    return with_checkpoints(result)
