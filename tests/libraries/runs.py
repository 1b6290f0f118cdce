"""Running a training script as a user does, and the checks that every run must pass."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import common
import numpy as np
import pytest
import torch

import cambio_env
from tests.command import cambio

ROOT = Path(__file__).parents[2]
PLAYERS = 3
TINY = {"num_envs": 4, "n_steps": 16, "batch_size": 32, "snapshot_every": 1, "eval_deals": 2, "num_players": PLAYERS}


def tiny_recipe(library, folder):
    text = (ROOT / f"configs/recipes/{library}.toml").read_text()
    for name, value in TINY.items():
        text = re.sub(rf"^{name} = \S+", f"{name} = {value}", text, flags=re.MULTILINE)
    (folder / "recipe.toml").write_text(text)
    return folder / "recipe.toml"


def interrupted_run(library, folder, watch=lambda process: None):
    """A run of an hour, which Ctrl-C ends after its third update. `watch` is called just before."""
    out = folder / "run"
    command = [sys.executable, ROOT / f"training/{library}_ppo.py", tiny_recipe(library, folder), "--minutes", "60"]
    environment = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"}
    with subprocess.Popen([*command, "--out", out], env=environment, start_new_session=True) as process:
        try:
            deadline = time.monotonic() + 600
            while len(progress(out)) < 3:
                assert process.poll() is None, "the script stopped by itself"
                assert time.monotonic() < deadline, "the script makes no progress"
                time.sleep(0.1)
            watch(process)
            os.killpg(process.pid, signal.SIGINT)  # as a terminal does
            assert process.wait(600) == 0
        finally:
            process.kill()
    return out


def progress(out):
    path = out / "progress.csv"
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


def recipe_of(out):
    return common.PoolRecipe.from_file(out.parent / "recipe.toml")


def saved_network(out):
    batch = cambio_env.Batch(1, PLAYERS)
    network = recipe_of(out).network()(batch.observations.shape[1], batch.masks.shape[1])
    network.load_state_dict(torch.load(out / "network.pt"))
    return network


def check_agreement(out, probabilities):
    """`probabilities` is the library's own distribution, given observations and masks."""
    policy = cambio_env.load_policy(out, num_players=PLAYERS, seed=0)
    batch = cambio_env.Batch(64, PLAYERS, seed=0, snap_mask="remembered", illegal="raise")
    for _ in range(20):
        with torch.no_grad():
            expected = probabilities(batch.observations, batch.masks).numpy()
        assert not expected[batch.masks == 0].any()
        assert np.allclose(policy.probabilities(batch.observations, batch.masks), expected, atol=1e-5)
        batch.step(policy.act_batch(batch.observations, batch.masks))


class EveryRun:
    """Each library's module inherits these tests, and supplies the fixture `out` and its `script`."""

    def test_cambio_eval_opens_the_policy_file_and_it_plays_legally(self, out):
        ran = cambio("eval", out, "--players", PLAYERS, "--deals", 50, "--json")  # it raises on an illegal move
        assert ran.code == 0, ran.err
        assert np.isfinite(json.loads(ran.out)["margin"])

    def test_the_policy_file_records_the_snap_mask(self, out):
        assert cambio_env.load_policy(out, num_players=PLAYERS).metadata.snap_mask == "remembered"

    def test_a_second_run_overwrites_nothing(self, out, monkeypatch, capsys):
        before = {path: path.stat().st_mtime_ns for path in out.rglob("*")}
        monkeypatch.setattr(sys, "argv", ["train", "--out", str(out)])
        with pytest.raises(SystemExit, match="2"):
            self.script.main()
        assert "is not empty, and a run overwrites nothing" in capsys.readouterr().err
        assert before == {path: path.stat().st_mtime_ns for path in out.rglob("*")}
