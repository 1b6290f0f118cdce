"""`cambio eval`."""

import json
from typing import Annotated

import typer

from cambio_env.cli.options import Deals, Json, Match, Players, PolicyArgument, RuleSet, Seed, episode, progress_bar


def eval_command(
    policy: PolicyArgument,
    against: Annotated[str, typer.Option(help="The policy in all the other seats.")] = "counter",
    players: Players = 2,
    rules: RuleSet = "standard",
    deals: Deals = 10_000,
    seed: Seed = 0,
    match: Match = False,
    as_json: Json = False,
) -> None:
    """Measure a policy's margin and win rate, with 95% intervals."""
    from cambio_env.evaluation.duel import evaluate

    with progress_bar("Playing", deals) as advance:
        result = evaluate(policy, against, players, deals, seed, rules=rules, episode=episode(match), progress=advance)
    print(json.dumps(result.to_dict()) if as_json else result)
