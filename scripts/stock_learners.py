"""Train SB3's learners on the compact game with their default settings, and write the table and picture in docs/."""

import argparse
import itertools
import json
from pathlib import Path

import joblib
import numpy as np
import torch
from matplotlib.figure import Figure
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO

import cambio_env
from cambio_env.envs.sb3 import MarginCallback
from cambio_env.files import write_atomic
from scripts import generate_docs
from scripts.doc_blocks import ROOT, table, write_block

LEARNERS: dict[type, int] = {MaskablePPO: 500_000, PPO: 1_000_000, DQN: 1_000_000}  # and their steps
SEEDS, EVERY = (0, 1, 2), 50_000
_COLOURS = ("#1f6fb2", "#d9822b", "#3a9a5c")

Run = dict[str, list]  # `curve` has pairs of steps and margin, and `result` the last margin and its interval


def trained(runs: Path, learner: type, seed: int) -> Run:
    """A run that was finished earlier is read back."""
    path = runs / f"{learner.__name__}-{seed}.json"
    if not path.exists():
        torch.set_num_threads(1)
        watch = MarginCallback(every=EVERY, verbose=0)
        model = learner("MlpPolicy", "cambio_env:CambioCompact-v0", seed=seed).learn(LEARNERS[learner], watch)
        result = cambio_env.evaluate(model)
        curve = [(steps, each.margin) for steps, each in watch.results]
        write_atomic(path, json.dumps({"curve": curve, "result": [result.margin, *result.margin_ci]}))
        print(f"{path.stem}: {result.margin:+.2f}", flush=True)
    return json.loads(path.read_text())


def results_table(found: dict[type, list[Run]]) -> str:
    rows = []
    for learner, runs in found.items():
        margins, lows, _ = np.array([run["result"] for run in runs]).T
        each = ", ".join(f"{margin:+.2f}" for margin in margins) + f" (each ± {max(margins - lows):.2f})"
        rows.append((f"`{learner.__name__}`", f"{LEARNERS[learner]:,}", f"{margins.mean():+.2f}", each))
    return table(["Learner", "Steps", "Mean margin", "By seed, from 0"], rows)


def draw(found: dict[type, list[Run]], path: Path) -> None:
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    for (learner, runs), colour in zip(found.items(), _COLOURS, strict=True):
        curves = np.array([run["curve"] for run in runs])
        steps, margins = curves[0, :, 0] / 1e6, curves[:, :, 1]
        axes.plot(steps, margins.mean(axis=0), color=colour, label=learner.__name__)
        axes.fill_between(steps, margins.min(axis=0), margins.max(axis=0), color=colour, alpha=0.15, linewidth=0)
    axes.axhline(0, color="#555555", linewidth=0.8)
    axes.set(xlabel="millions of steps", ylabel="margin against counter, in points", xlim=(0, 1.01), ylim=(-6, 4.5))
    axes.legend(loc="lower right", frameon=False, title="mean and range over seeds")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/stock-learners"), help="where to keep the figures")
    parser.add_argument("--workers", type=int, default=-1, help="runs at once (default: one for each core)")
    arguments = parser.parse_args()
    arguments.runs.mkdir(parents=True, exist_ok=True)
    planned = itertools.product(LEARNERS, SEEDS)
    runs = iter(joblib.Parallel(arguments.workers)(joblib.delayed(trained)(arguments.runs, *each) for each in planned))
    found: dict[type, list[Run]] = {learner: [next(runs) for _ in SEEDS] for learner in LEARNERS}
    write_block("docs/compact.md", "learners", results_table(found))
    draw(found, ROOT / "docs/images/compact.png")
    generate_docs.write_blocks()


if __name__ == "__main__":
    main()
