"""Measure runs of the scripts in training/, and write the table in docs/libraries.md."""

import argparse
from pathlib import Path
from typing import Any

import cambio_env
from scripts.doc_blocks import table, write_block

DEALS = 10_000
OPPONENTS = ("greedy", "counter")


def margin(run: Path, against: str) -> str:
    result = cambio_env.evaluate(run, against, deals=DEALS)
    low, high = result.margin_ci
    return f"{result.margin:+.2f} ± {(high - low) / 2:.2f}"


def row(run: Path) -> list[str]:
    policy: Any = cambio_env.load_policy(run)
    training = policy.metadata.training
    budget = [f"{training['recipe']['minutes']:g}", f"{training['steps']:,}"]
    return [training["library"], *budget, *(margin(run, against) for against in OPPONENTS)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, help="the folders of two-player runs under the standard rules")
    heads = ["Algorithm", "Minutes", "Steps", *(f"Against `{against}`" for against in OPPONENTS)]
    try:
        results = table(heads, map(row, parser.parse_args().runs))
    except cambio_env.CambioError as error:
        parser.exit(2, f"error: {error}\n")
    write_block("docs/libraries.md", "results", results)
    print(results)


if __name__ == "__main__":
    main()
