"""Train the memory benchmark's baselines, and write their table and picture in docs/. A stopped run resumes."""

import argparse
import itertools
from pathlib import Path

import joblib
import numpy as np
from matplotlib.figure import Figure

import cambio_env
from scripts import generate_docs
from scripts.doc_blocks import ROOT, table, write_block

LEVELS, SEEDS, DEALS = ("Easy", "Medium", "Hard"), (0, 1, 2), 3000
LEARNERS = {
    "No memory": {"memory": "none"},
    "GRU": {"memory": "gru"},
    "Per-card memory": {"memory": "cards"},
    "Per-card memory on `recall`": {"memory": "cards", "obs_type": "recall"},
}
_COLOURS = ("#8a8a8a", "#d9822b", "#1f6fb2", "#8fbce0")

Margins = dict[tuple[str, str], list[float]]  # by level and learner, one for each seed


def margin(runs: Path, seed: int, level: str, learner: str) -> float:
    rules, fields = f"memory-{level.lower()}", LEARNERS[learner]
    out = runs / "-".join([level.lower(), *fields.values(), str(seed)])
    options = {"rules": rules, "seed": seed, "resume": (out / "recipe.toml").exists(), **fields}
    run = cambio_env.train("memory-baseline", out=out, quiet=True, **options)  # type: ignore[arg-type]
    result = cambio_env.evaluate(run.policy, "counter", deals=DEALS, rules=rules)
    print(f"{out}: {result.margin:+.2f} ({result.margin_ci[0]:+.2f} to {result.margin_ci[1]:+.2f})", flush=True)
    return result.margin


def results_table(margins: Margins) -> str:
    def cell(by_seed: list[float]) -> str:
        return f"{np.mean(by_seed):+.1f} ({min(by_seed):+.1f} to {max(by_seed):+.1f})"

    return table(["Learner", *LEVELS], [[name, *(cell(margins[level, name]) for level in LEVELS)] for name in LEARNERS])


def draw(margins: Margins, path: Path) -> None:
    figure = Figure(figsize=(9, 2.8), layout="constrained")
    for level, axes in zip(LEVELS, figure.subplots(1, len(LEVELS), sharex=True, sharey=True), strict=True):
        for row, (name, colour) in enumerate(zip(LEARNERS, _COLOURS, strict=True)):
            axes.barh(row, np.mean(margins[level, name]), 0.7, color=colour)
            axes.plot(margins[level, name], [row] * len(SEEDS), "k.", markersize=4)
        axes.axvline(0, color="#555555", linewidth=0.8)
        axes.set_title(level, loc="left", fontsize=10)
        axes.set_yticks(range(len(LEARNERS)), [name.replace("`", "") for name in LEARNERS])
        axes.set_ylim(len(LEARNERS) - 0.5, -0.5)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("margin against counter, in points per round: the mean, and a dot for each seed", fontsize=10)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/memory-baselines"), help="where to keep the runs")
    parser.add_argument("--workers", type=int, default=-1, help="runs at once (default: one for each core)")
    arguments = parser.parse_args()
    planned = list(itertools.product(SEEDS, LEVELS, LEARNERS))
    measured = joblib.Parallel(arguments.workers)(joblib.delayed(margin)(arguments.runs, *each) for each in planned)
    margins: Margins = {}
    for (_, level, learner), found in zip(planned, measured, strict=True):
        margins.setdefault((level, learner), []).append(found)
    write_block("docs/memory.md", "baselines", results_table(margins))
    draw(margins, ROOT / "docs/images/memory.png")
    generate_docs.main()


if __name__ == "__main__":
    main()
