"""Train the memory benchmark's baselines, and store them with their table and picture. A stopped run resumes."""

import argparse
import json
from pathlib import Path
from typing import Any

import joblib
import torch
from matplotlib.figure import Figure
from torch import Tensor

from cambio_env.files import write_atomic
from cambio_env.selfplay.memory_benchmark import BASELINES, LEVELS, Margins, memory_benchmark
from scripts import generate_docs
from scripts.doc_blocks import ROOT


class FlatGRU(torch.nn.Module):
    """A whole network that knows nothing of cards."""

    state_size = 128

    def __init__(self, observation_size: int, num_actions: int) -> None:
        super().__init__()
        width = self.state_size
        self.read, self.cell = torch.nn.Linear(observation_size, width), torch.nn.GRUCell(width, width)
        self.logits, self.value = torch.nn.Linear(width, num_actions), torch.nn.Linear(width, 1)

    def forward(self, observations: Tensor, masks: Tensor, states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        states = self.cell(self.read(observations).relu(), states)
        return self.logits(states), self.value(states), states


LEARNERS: dict[str, dict[str, Any]] = {
    "none": {"memory": "none"},
    "gru": {"memory": "gru"},
    "cards": {"memory": "cards"},
    "flat GRU": {"network": "scripts.memory_baselines:FlatGRU"},
}
_COLOURS = {"glimpse": "#1f6fb2", "recall": "#b9d3ea"}


def measured(runs: Path, name: str) -> Margins:
    found = memory_benchmark(out=runs / name.replace(" ", "-"), resume=True, quiet=True, **LEARNERS[name])
    print(found, flush=True)
    return found.margins


def draw(learners: dict[str, Margins], path: Path) -> None:
    figure = Figure(figsize=(9, 3), layout="constrained")
    for level, axes in zip(LEVELS, figure.subplots(1, len(LEVELS), sharex=True, sharey=True), strict=True):
        for (obs_type, colour), shift in zip(_COLOURS.items(), (-0.2, 0.2), strict=True):
            places = [row + shift for row in range(len(learners))]
            by_seed = [each[obs_type][level] for each in learners.values()]
            axes.barh(places, [sum(each) / len(each) for each in by_seed], 0.4, color=colour, label=obs_type)
            axes.plot(by_seed, places, "k.", markersize=3)
        axes.axvline(0, color="#555555", linewidth=0.8)
        axes.set_title(level.title(), loc="left", fontsize=10)
        axes.set(yticks=range(len(learners)), yticklabels=learners, ylim=(len(learners) - 0.5, -0.5))
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.supxlabel("margin against counter, in points per round: the mean, and a dot for each seed", fontsize=10)
    figure.savefig(path, dpi=100)


def publish(learners: dict[str, Margins]) -> None:
    rounded = json.loads(json.dumps(learners), parse_float=lambda text: round(float(text), 2))
    write_atomic(BASELINES, json.dumps(rounded, indent=1) + "\n")
    draw(learners, ROOT / "docs/images/memory.png")
    generate_docs.write_blocks()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/memory-baselines"), help="where to keep the runs")
    parser.add_argument("--workers", type=int, default=-1, help="learners at once (default: one for each core)")
    arguments = parser.parse_args()
    found = joblib.Parallel(arguments.workers)(joblib.delayed(measured)(arguments.runs, name) for name in LEARNERS)
    publish(dict(zip(LEARNERS, found, strict=True)))


if __name__ == "__main__":
    main()
