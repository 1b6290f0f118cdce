"""`cambio train`."""

import shlex
from typing import Annotated

import typer

from cambio_env.cli.options import Device
from cambio_env.errors import require_training


def train_command(
    recipe: Annotated[str | None, typer.Argument(help="A recipe file, or a shipped recipe's name.")] = None,
    players: Annotated[int | None, typer.Option(help="Players at the table, 2 to 6.")] = None,
    rules: Annotated[str | None, typer.Option(help="A preset (standard, stick, tiny) or a TOML file of rules.")] = None,
    minutes: Annotated[float | None, typer.Option(help="The budget, in training time (default 2).")] = None,
    steps: Annotated[int | None, typer.Option(help="The budget in decisions, which makes a run repeatable.")] = None,
    seed: Annotated[int | None, typer.Option(help="Of the network and the deals.")] = None,
    match: Annotated[bool, typer.Option("--match", help="Train on whole matches.")] = False,
    start_from: Annotated[str | None, typer.Option(help="Go on from this policy, such as champion.")] = None,
    out: Annotated[str | None, typer.Option(help="The run's folder (default: a new one in runs/).")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the last checkpoint in --out.")] = False,
    device: Device = "cpu",
) -> None:
    """Train a policy by self-play. Options override the recipe."""
    require_training()
    from cambio_env.selfplay.run import train

    options = {"num_players": players, "rules": rules, "minutes": minutes, "steps": steps, "seed": seed}
    options |= {"episode": "match" if match else None, "start_from": start_from}
    changes = {name: value for name, value in options.items() if value is not None}
    run = train(recipe, out=out, resume=resume, device=device, quiet=False, **changes)
    if run.leader and run.finished:
        print(f"Trained for {run.steps:,} decisions. The policy is {run.policy}")
    elif run.leader:
        print(f"Stopped and saved. To go on: cambio train --resume --out {shlex.quote(str(run.folder))}")
    raise typer.Exit(0 if run.finished else 130)
