"""`cambio eval`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from cambio_env.cli.options import (
    Deals,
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
)


def eval_command(
    policy: PolicyArgument,
    against: Annotated[str, typer.Option(help="The policy in all the other seats.")] = "counter",
    players: Players = None,
    rules: OwnRuleSet = None,
    deals: Deals = 10_000,
    seed: Seed = 0,
    match: Match = False,
    forget: Annotated[
        list[float] | None,
        typer.Option(
            help="Everybody's rate of forgetting; or, twice, the policy's and its opponents' (default: the run's)."
        ),
    ] = None,
    report: Report = None,
    save_games: Annotated[Path | None, typer.Option(help="Keep the ten worst losses in this new folder.")] = None,
    as_json: Json = False,
) -> None:
    """Measure a policy's margin and win rate, with 95% intervals."""
    from cambio_env.agents.loading import own_options, table_for
    from cambio_env.evaluation.duel import evaluate

    own_rules, players = table_for([policy, against], rules, players, files_too=True)
    rates = forget or [own_options(policy, files_too=True).get("forget", 0.0)]
    with progress_bar("Playing") as show:
        result = evaluate(
            *(policy, against, players, deals, seed),
            rules=own_rules,
            episode=episode(match),
            forget=rates[0] if len(rates) == 1 else rates,
            save_games=save_games,
            progress=show,
        )
    if save_games is not None:
        say_saved(result.saved, "worst losses")
    try:
        print(json.dumps(result.to_dict()) if as_json else result)
    finally:  # output that cannot be written must not cost the report
        if report is not None:
            from cambio_env.evaluation.report import write_report
            from cambio_env.evaluation.tournament import with_checkpoints

            write_report(with_checkpoints(result), report)
