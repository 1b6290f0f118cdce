"""Play the champion against five minutes of the quickstart at each preset's table, and write docs/champions.md.

The runs take 35 minutes, on two idle cores. A run that was finished earlier is read back.
"""

import argparse
from pathlib import Path

import joblib

import cambio_env
from cambio_env.engine.rules import PRESETS, Rules
from cambio_env.selfplay.run.train import Run
from scripts.champion_checks import DEALS, has_room
from scripts.doc_blocks import table, write_block
from scripts.results import margin_of

MINUTES = 5
MORE_DEALS = 4  # a factor on `DEALS`, since margins against a short run are small
TABLES = [(name, players) for name in PRESETS for players in (2, 4) if has_room(Rules.preset(name), players)]


def trained(runs: Path, rules: str, players: int) -> Run:
    out = runs / f"{rules}-{players}"
    return cambio_env.train(
        "quickstart", rules=rules, num_players=players, minutes=MINUTES, out=out, resume=out.exists()
    )


def row(run: Run, rules: str, players: int) -> list[str]:
    result = cambio_env.evaluate("champion", run.policy, players, MORE_DEALS * DEALS[players], rules=rules)
    return [f"`{rules}`", str(players), f"{run.steps / 1e6:.0f}M", margin_of(result)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/short-runs"), help="where to keep the runs")
    folder = parser.parse_args().runs
    runs = [trained(folder, *each) for each in TABLES]
    rows = joblib.Parallel(-1)(joblib.delayed(row)(run, *each) for run, each in zip(runs, TABLES, strict=True))
    write_block("docs/champions.md", "short_runs", table(["Rules", "Players", "Its decisions", "Margin"], rows))


if __name__ == "__main__":
    main()
