"""The trainer's speed, what it buys in strength, and where its time goes."""

import cProfile
import csv
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import cambio_env
from cambio_env.evaluation.stats import plus_minus
from scripts.doc_blocks import ROOT, table

RELEASE = "ae91d7c"  # version 0.1.0
SEEDS = (0, 1, 2)
_UPDATES = 24


def training() -> str:
    _train(0.01)  # so that nothing is compiled on the clock
    ways = {"One process": _train(20), "`--workers 2`": _train(20, "workers = 2")}
    alone = ways["One process"][0]
    rows = [
        (name, f"{rate:,.0f}", f"**{rate / alone:.2f}**", plus_minus(result.margin, result.margin_ci))
        for name, (rate, result) in ways.items()
    ]
    return table(["Training", "Decisions/s", "Ratio", "Margin"], rows)


def equal_time() -> str:
    """Today's default recipe beside the release's, which is taken from git. They take turns, seed by seed."""
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        ways = {"0.1.0, 45 s": (45, Path(release)), "Today, 30 s": (30, ROOT)}
        for _, package in ways.values():
            _train(0.01, package=package)
        runs = [[_train(seconds, f"seed = {seed}", package) for seconds, package in ways.values()] for seed in SEEDS]
    rows = []
    for name, found in zip(ways, zip(*runs, strict=True), strict=True):
        rates, margins = [rate for rate, _ in found], [result.margin for _, result in found]
        each = ", ".join(f"{margin:+.2f}" for margin in margins)
        rows.append((name, f"{statistics.fmean(rates):,.0f}", each, f"**{statistics.fmean(margins):+.2f}**"))
    return table(["Default recipe", "Decisions/s", "Margin by seed", "Mean"], rows)


def _train(seconds: float, recipe: str = "", package: Path = ROOT) -> tuple[float, cambio_env.Result]:
    with tempfile.TemporaryDirectory() as folder:
        run, recipe_file = Path(folder, "run"), Path(folder, "recipe.toml")
        recipe_file.write_text(f'minutes = {seconds / 60}\nprecision = "float32"\n{recipe}')
        command = [sys.executable, "-m", "cambio_env", "train", str(recipe_file), "--out", str(run)]
        environment = os.environ | {"PYTHONPATH": str(package)}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"error: training failed:\n{done.stderr}")
        *_, last = csv.DictReader((run / "metrics.csv").read_text().splitlines())
        return float(last["steps"]) / float(last["seconds"]), cambio_env.evaluate(run, "counter")


def profile() -> str:
    import torch

    from cambio_env.selfplay.env import TableEnv
    from cambio_env.selfplay.ppo import PPO
    from cambio_env.selfplay.run.distributed import ProcessGroup
    from cambio_env.selfplay.run.learner import Learner

    torch.set_num_threads(1)
    learner, profiler = Learner(cambio_env.Recipe(), ProcessGroup("cpu"), {}), cProfile.Profile()
    learner.start()
    for _ in range(_UPDATES):  # past the first play, which is nearly random
        learner.improve(0)
    for _ in range(_UPDATES):
        profiler.runcall(learner.improve, 0)
    spent = {entry.code: entry.totaltime for entry in profiler.getstats()}
    learning, playing, observing, stepping = (
        spent[function.__code__] / spent[Learner.improve.__code__]
        for function in (PPO.learn, PPO.collect, TableEnv.observe, TableEnv.step)
    )
    parts = {"Gradient steps": learning, "The network's moves": playing - observing - stepping}
    parts |= {"Observing the games": observing, "Stepping the games": stepping}
    parts["The rest"] = 1 - sum(parts.values())
    return table(["In one process", "Share of the time"], [(part, f"{share:.0%}") for part, share in parts.items()])
