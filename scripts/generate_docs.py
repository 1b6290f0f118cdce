"""Write the docs' tables of observations, actions and recipe fields from the code."""

import itertools
import json

from cambio_env.encoding import layout
from cambio_env.engine.rules import MAX_PLAYERS, MIN_PLAYERS
from cambio_env.engine.setup import Setup
from cambio_env.selfplay.recipe import Recipe
from scripts.doc_blocks import table, write_block


def _span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first} to {last}"


def features(row: tuple[layout.Feature, ...], columns: dict[str, slice]) -> str:
    rows = [(_span(columns[f.name].start, columns[f.name].stop - 1), f"`{f.name}`", f.meaning) for f in row]
    return table(["Columns", "Name", "Meaning"], rows)


def sizes() -> str:
    setups = [Setup.of("standard", players) for players in range(MIN_PLAYERS, MAX_PLAYERS + 1)]
    rows = [["Observation", *map(layout.observation_size, setups)], ["Actions", *(len(s.moves) for s in setups)]]
    return table(["Players", *(str(setup.num_players) for setup in setups)], rows)


def actions() -> str:
    moves, rows = Setup.of().moves, []
    for _, block in itertools.groupby(range(len(moves)), lambda action: moves.parts[action][0]):
        numbers = list(block)
        names = dict.fromkeys(f"`{moves.names[action]}`" for action in (numbers[0], numbers[-1]))
        rows.append((_span(numbers[0], numbers[-1]), " to ".join(names)))
    return table(["Actions", "Moves"], rows)


def recipe_fields() -> str:
    defaults = Recipe().model_dump() | {"rules": "standard"}
    rows = [
        (f"`{name}`", f"`{json.dumps('none' if defaults[name] is None else defaults[name])}`", field.description)
        for name, field in Recipe.model_fields.items()
    ]
    return table(["Field", "Default", "Meaning"], rows)


def blocks() -> dict[tuple[str, str], str]:
    """By page and name."""
    return {
        ("docs/observation.md", "sizes"): sizes(),
        ("docs/observation.md", "table"): features(layout.TABLE_FEATURES, layout.TABLE_COLUMNS),
        ("docs/observation.md", "seat"): features(layout.SEAT_FEATURES, layout.SEAT_COLUMNS),
        ("docs/observation.md", "slot"): features(layout.SLOT_FEATURES, layout.SLOT_COLUMNS),
        ("docs/observation.md", "actions"): actions(),
        ("docs/training.md", "recipe"): recipe_fields(),
    }


if __name__ == "__main__":
    for (page, name), content in blocks().items():
        write_block(page, name, content)
