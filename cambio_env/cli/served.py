"""The options for `openai:MODEL`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from cambio_env.errors import CambioError, brief


def _option(*names: str, **more: Any) -> Any:
    return typer.Option(*names, rich_help_panel="For openai:MODEL", **more)


BaseUrl = Annotated[str | None, _option(metavar="URL", help="The server. Any key is read from OPENAI_API_KEY.")]
Style = Annotated[str | None, _option(help="full (the default), chat or short.")]
SkipSnaps = Annotated[bool | None, _option("--skip-snaps", help="Ask about a snap only if it knows of a match.")]
Fallback = Annotated[
    str | None, _option(metavar="POLICY", help="Moves after three unusable replies, or else it stops.")
]
Concurrency = Annotated[int | None, _option(help="Calls made at once.")]
Transcript = Annotated[Path | None, _option(metavar="FILE", help="Keep the replies here, and reuse those that it has.")]
Fields = Annotated[list[str] | None, _option("--set", metavar="FIELD=VALUE", help="For each request: temperature=0.")]


def with_served(policies: Sequence[str | None], fields: Sequence[str] | None, **options: Any) -> list[Any]:
    """The policies, with an object in place of each served model's name."""
    from cambio_env.agents.llm.served import ServedPolicy
    from cambio_env.agents.loading import served_model

    given = {name: value for name, value in options.items() if value is not None}
    models = {policy: model for policy in policies if (model := served_model(policy)) is not None}
    if not models and (given or fields):
        raise CambioError(f"--{next(iter(given), 'set').replace('_', '-')} is only for a model named as openai:MODEL")
    given |= {"request": dict(map(_field, fields or [])), "reuse": "transcript" in given}
    served = {policy: ServedPolicy(model, **given) for policy, model in models.items()}
    return [served.get(policy, policy) for policy in policies]


def _field(text: str) -> tuple[str, Any]:
    """A value is JSON, or else text."""
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise CambioError(f"--set takes FIELD=VALUE, as in temperature=0, not {brief(text)}")
    try:
        return name.strip(), json.loads(value)
    except ValueError:
        return name.strip(), value
