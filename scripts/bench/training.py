"""The trainer's speed, what it buys in strength, and where its time goes."""

import cProfile
import csv
import inspect
import subprocess
import sys
import tempfile
from pathlib import Path

import cambio_env
from cambio_env.agents.seating import Seating
from scripts.doc_blocks import table

MINUTES = 1 / 3
_UPDATES = 24


def training() -> str:
    _train("steps = 1")  # so that nothing is compiled on the clock
    ways = {
        "One process": _train(""),
        "One process in float32": _train('precision = "float32"'),
        "`--workers 2`": _train("workers = 2"),
    }
    alone = ways["One process"][0]
    rows = [(name, f"{rate:,.0f}", f"**{rate / alone:.2f}**", margin) for name, (rate, margin) in ways.items()]
    return table(["Training", "Decisions/s", "Ratio", "Margin"], rows)


def _train(recipe: str) -> tuple[float, str]:
    with tempfile.TemporaryDirectory() as folder:
        run, recipe_file = Path(folder, "run"), Path(folder, "recipe.toml")
        recipe_file.write_text(f"minutes = {MINUTES}\n{recipe}")
        command = [sys.executable, "-m", "cambio_env", "train", str(recipe_file), "--out", str(run)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"error: training failed:\n{done.stderr}")
        *_, last = csv.DictReader((run / "metrics.csv").read_text().splitlines())
        result = cambio_env.evaluate(run, "counter")
    margin = f"{result.margin:+.2f} ± {result.margin_ci[1] - result.margin:.2f}"
    return float(last["steps"]) / float(last["seconds"]), margin


def profile() -> str:
    import torch

    from cambio_env.selfplay.distributed import ProcessGroup
    from cambio_env.selfplay.learner import Learner
    from cambio_env.selfplay.recipe import Recipe
    from cambio_env.selfplay.rollout import Collector
    from cambio_env.selfplay.training_games import TrainingGames
    from cambio_env.selfplay.update import Updater

    torch.set_num_threads(1)
    learner, profiler = Learner(Recipe(), ProcessGroup("cpu")), cProfile.Profile()
    for _ in range(_UPDATES):  # past the first play, which is nearly random
        learner.improve(0)
    for _ in range(_UPDATES):
        profiler.runcall(learner.improve, 0)
    spent = {entry.code: entry.totaltime for entry in profiler.getstats()}
    functions = {
        "Gradient steps": Updater.learn,
        "The network's moves": inspect.unwrap(Collector._choose),
        "The league's moves": Seating.choose,
        "Stepping the games": TrainingGames.step_all,
    }
    parts = {part: spent[function.__code__] / spent[Learner.improve.__code__] for part, function in functions.items()}
    parts["The rest"] = 1 - sum(parts.values())
    return table(["In one process", "Share of the time"], [(part, f"{share:.0%}") for part, share in parts.items()])
