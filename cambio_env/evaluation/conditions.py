"""The table that figures were measured at, in words and as data."""

from collections.abc import Mapping
from typing import Any

from cambio_env.engine.rules import PRESETS, Rules, resolve_rules, rules_name
from cambio_env.engine.setup import Setup


def describe_conditions(setup: Setup) -> str:
    return rules_name(setup.rules) + (f", forget {', '.join(map(str, setup.forget))}" if any(setup.forget) else "")


def nearest_preset(rules: Rules) -> tuple[str, list[str]]:
    """Its name, and the settings that differ from it."""
    own, presets = flat_fields(dict(rules)), {name: flat_fields(dict(resolve_rules(name))) for name in PRESETS}
    changes = {name: [f"{key} = {own[key]}" for key in own if own[key] != presets[name][key]] for name in presets}
    return min(changes.items(), key=lambda preset: len(preset[1]))


def conditions(setup: Setup, seed: int) -> dict[str, Any]:
    table = {"num_players": setup.num_players, "episode": setup.episode, "seed": seed}
    return table | {"rules": setup.rules.model_dump(), "forget": list(setup.forget)}


def flat_fields(fields: Mapping[str, Any]) -> dict[str, str]:
    """Each value as a TOML file has it, and those in tables under names such as `values.red_king`."""
    found: dict[str, str] = {}
    for name, value in fields.items():
        if isinstance(value, Mapping):
            found |= {f"{name}.{inner}": text for inner, text in flat_fields(value).items()}
        else:
            found[name] = str(value).lower() if isinstance(value, bool | None) else str(value)
    return found
