"""`cambio train`."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from cambio_env.cli.options import Device, Match, episode
from cambio_env.cli.streams import command_line
from cambio_env.errors import CambioError, brief, require_training
from cambio_env.files import printable
from cambio_env.signals import handled


def train_command(
    recipe: Annotated[str | None, typer.Argument(help="A recipe file, or a shipped recipe's name.")] = None,
    players: Annotated[int | None, typer.Option(help="Players at the table, 2 to 6.")] = None,
    rules: Annotated[str | None, typer.Option(help="A preset, such as stick or cabo, or a TOML file of rules.")] = None,
    minutes: Annotated[float | None, typer.Option(help="The budget, in training time (default 2).")] = None,
    steps: Annotated[int | None, typer.Option(help="The budget in decisions, which makes a run repeatable.")] = None,
    seed: Annotated[int | None, typer.Option(help="Of the network and the deals.")] = None,
    match: Match = None,
    start_from: Annotated[str | None, typer.Option(help="Go on from this policy, such as champion.")] = None,
    out: Annotated[str | None, typer.Option(help="The run's folder (default: a new one in runs/).")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the last checkpoint in --out.")] = False,
    fields: Annotated[
        list[str] | None, typer.Option("--set", metavar="FIELD=VALUE", help="Set any recipe field. May be repeated.")
    ] = None,
    workers: Annotated[int | None, typer.Option(help="Train on this many cores (default 1).")] = None,
    device: Device = "cpu",
) -> None:
    """Train a policy by self-play. Options override the recipe."""
    require_training()
    from cambio_env.selfplay.run.train import train_until_stopped

    options = {"num_players": players, "rules": rules, "minutes": minutes, "steps": steps, "seed": seed}
    options |= {"episode": episode(match), "start_from": start_from, "workers": workers}
    changes = {name: value for name, value in options.items() if value is not None}
    for field in fields or []:
        _set(changes, field)
    with handled() as stop:
        run = train_until_stopped(recipe, changes, stop, out=out, resume=resume, device=device)
        if run.leader and run.finished:
            where = f"The policy is {run.policy}" if isinstance(run.policy, Path) else "It has no policy file."
            print(printable(f"Trained for {run.steps:,} decisions. {where}"))
        elif run.leader:
            command = command_line("cambio", "train", "--resume", "--out", str(run.folder))
            print(printable(f"Stopped and saved. To go on: {command}"))


def _set(changes: dict[str, Any], setting: str) -> None:
    """The value is read as in a recipe file, except that words need no quotes, and a list of them no brackets."""
    name, equals, text = map(str.strip, setting.partition("="))
    name = name.replace("-", "_")
    if not equals:
        raise CambioError(f"--set takes FIELD=VALUE, not {brief(setting)}")
    if name in changes:
        raise CambioError(f"{name} is given twice")
    try:
        changes[name] = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        changes[name] = [word.strip() for word in text.strip("[]").split(",")] if name == "opponents" else text
