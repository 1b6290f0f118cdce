"""`cambio rules`."""

from typing import Annotated

import typer


def rules_command(
    rules: Annotated[
        str, typer.Argument(metavar="[NAME|FILE]", help="A preset, an example or a TOML file.")
    ] = "standard",
) -> None:
    """Print a rule set in plain words."""
    from cambio_env.engine.rules import resolve_rules
    from cambio_env.game.rulebook import rulebook

    print(rulebook(resolve_rules(rules)))
