"""Write the docs' tables of observations, actions and baselines, the reference, and the README's figures.

Those figures are copied from docs/results.md and docs/speed.md, where the measurements are stored.
"""

import itertools
import json
from typing import Any

from cambio_env.encoding import layout
from cambio_env.encoding.encoders import encoder_for
from cambio_env.engine.rules import MAX_PLAYERS, MIN_PLAYERS
from cambio_env.engine.setup import Setup
from cambio_env.files import write_atomic
from cambio_env.selfplay.memory_benchmark import BASELINES, LEVELS, margin_rows
from cambio_env.selfplay.recipe import Recipe, dependent_defaults
from scripts import reference
from scripts.doc_blocks import ROOT, read_rows, table, write_block

RESULTS, SPEED, OBSERVATION = "docs/results.md", "docs/speed.md", "docs/observation.md"
_COMPACT_PARTS = ("table", "seat", "slot", "action")


def _span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first} to {last}"


def features(row: layout.Row, first: int = 0) -> str:
    columns, listed = row.columns, row.features[first:]
    rows = [(_span(columns[f.name].start, columns[f.name].stop - 1), f"`{f.name}`", f.meaning) for f in listed]
    return table(["Columns", "Name", "Meaning"], rows)


def features_beyond(row: layout.Row, summary: layout.Row) -> str:
    """Of a row that begins with features of the summary's: their names, and a table of the rest."""
    shared = list(itertools.takewhile(summary.features.__contains__, row.features))
    names = ", ".join(f"`{feature.name}`" for feature in shared)
    return f"The table has these as in the summary: {names}. Then come:\n\n{features(row, len(shared))}"


def sizes(obs_type: str) -> str:
    setups = [Setup.of("standard", players, obs_type=obs_type) for players in range(MIN_PLAYERS, MAX_PLAYERS + 1)]
    rows = [
        ["Observation", *map(layout.observation_size, setups)],
        ["Actions", *(encoder_for(s).num_actions for s in setups)],
    ]
    return table(["Players", *(str(setup.num_players) for setup in setups)], rows)


def actions() -> str:
    moves, rows = Setup.of().moves, []
    for _, block in itertools.groupby(range(len(moves)), lambda action: moves.parts[action][0]):
        numbers = list(block)
        names = dict.fromkeys(f"`{moves.names[action]}`" for action in (numbers[0], numbers[-1]))
        rows.append((_span(numbers[0], numbers[-1]), " to ".join(names)))
    return table(["Actions", "Moves"], rows)


def dependent_fields() -> str:
    cases: dict[str, dict[str, Any]] = {
        "`houses` or `table_sizes`": {"houses": {"cabo": 1}},
        "`opponents`, `league_size` or `league_every`": {"opponents": ["counter"]},
        "The `win` reward": {"reward": "win"},
        "A memory, glimpses or your own network": {"memory": "gru"},
        "Glimpses or `recall`, also": {"obs_type": "glimpse"},
        "`start_from`": {"start_from": "champion"},
    }
    rows, earlier = [], dict[str, Any]()
    for case, fields in cases.items():
        found = dependent_defaults(Recipe(**fields))
        own = {name: value for name, value in found.items() if not case.endswith("also") or name not in earlier}
        rows.append((case, ", ".join(f"`{name}={json.dumps(value)}`" for name, value in own.items())))
        earlier = found
    return table(["With", "Defaults"], rows)


def _margin(row: dict[str, str]) -> float:
    return float(row["Margin"].split()[0])


def strength() -> str:
    wanted = {"Policy": "`champion`", "Rules": "standard", "Against": "`counter`"}
    champions = {row["Players"]: row for row in read_rows(RESULTS, "results") if wanted.items() <= row.items()}
    named = {f"`champion`, {players} players": champions[players] for players in ("2", "4")}
    named |= {f"Self-play, {row['Training'].lower()}": row for row in read_rows(RESULTS, "quickstart")}
    lowest = min((row for row in read_rows(RESULTS, "sb3") if "counter" in row["Trained against"]), key=_margin)
    named["SB3 with the per-card network, worst of three seeds"] = lowest
    for row in read_rows("docs/compact.md", "learners"):
        name = f"Stock {row['Learner']} on the compact game, by seed"
        named[name] = {"Margin": row["By seed, from 0"], "Deals": "10,000"}
    return table(["Policy", "Margin", "Deals"], [(name, row["Margin"], row["Deals"]) for name, row in named.items()])


def waiting() -> str:
    rows = [[*row.values()][:3] for row in read_rows(SPEED, "waiting")]
    return table(["Learner", "Ahead of `counter` after", "Speed ratio"], rows)


def speed() -> str:
    rows = [
        (row["Interface"], f"{float(f'{_number(row):.3g}'):,.0f}", row["Peer"], row["Ratio"])
        for row in read_rows(SPEED, "peers")[:3]
    ]
    return table(["Interface", "Decisions/s", "Compared with", "Speed ratio"], rows)


def _number(row: dict[str, str]) -> float:
    return float(row["Decisions/s"].replace(",", ""))


def baselines() -> str:
    def cell(row: dict[str, Any], level: str) -> str:
        return "{:+z.1f} ({:+z.1f} to {:+z.1f})".format(row[level], *row[f"{level}_ci"])

    found = margin_rows(json.loads(BASELINES.read_text(encoding="utf-8")))
    rows = [(row["learner"], f"`{row['obs_type']}`", *(cell(row, level) for level in LEVELS)) for row in found]
    return table(["Learner", "Reads", *map(str.title, LEVELS)], rows)


def startup() -> str:
    steps = [row for row in read_rows(SPEED, "startup") if row["In a new process"].startswith("First step")]
    seconds = [float(row["First-ever use"].removesuffix(" s")) for row in steps]
    return (
        f"Each part of the engine is compiled at its first use, which takes {min(seconds):.0f} to {max(seconds):.0f} "
        "seconds. For an image or a cluster, `cambio compile` does it all at once."
    )


def blocks() -> dict[tuple[str, str], str]:
    """By page and name."""
    summary, glimpse, compact = (layout.LAYOUTS[name] for name in ("summary", "glimpse", "compact"))
    return {
        (OBSERVATION, "compact_sizes"): sizes("compact"),
        **{(OBSERVATION, f"compact_{part}"): features(getattr(compact, part)) for part in _COMPACT_PARTS},
        (OBSERVATION, "sizes"): sizes("summary"),
        (OBSERVATION, "table"): features(summary.table),
        (OBSERVATION, "seat"): features(summary.seat),
        (OBSERVATION, "slot"): features(summary.slot),
        (OBSERVATION, "actions"): actions(),
        (OBSERVATION, "glimpse_table"): features_beyond(glimpse.table, summary.table),
        (OBSERVATION, "glimpse_slot"): features(glimpse.slot),
        ("docs/training.md", "dependent"): dependent_fields(),
        ("docs/memory.md", "baselines"): baselines(),
        ("README.md", "waiting"): waiting(),
        ("README.md", "strength"): strength(),
        ("README.md", "speed"): speed(),
        ("README.md", "startup"): startup(),
    }


def write_blocks() -> None:
    """Fill in the docs' generated tables, such as the README's copies of measured figures."""
    for (page, name), content in blocks().items():
        write_block(page, name, content)


def main() -> None:
    write_blocks()
    for path, text in reference.files().items():
        write_atomic(ROOT / path, text)


if __name__ == "__main__":
    main()
