"""A run's folder, stopping and resuming, and several processes."""

import csv
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from cambio_env import CambioError, Recipe, load_policy, train
from cambio_env.selfplay.distributed import ProcessGroup
from cambio_env.selfplay.folder import RunFolder
from cambio_env.selfplay.learner import Learner
from cambio_env.selfplay.recipe import load_recipe, recipe_to_resume, stored_recipe
from tests.command import cambio
from tests.helpers import DATA

UPDATE = 16 * 16
RECIPE = f"""
rules = "stick"
episode = "match"
forget = 0.1
steps = {40 * UPDATE}
width = 8
card_width = 4
num_envs = 16
rollout_steps = 16
minibatch = 128
league_every = 3
league_size = 2
league_share = 0.5
opponents = ["random"]
checkpoint_seconds = 0
eval_deals = 2
"""


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    path = tmp_path_factory.mktemp("recipes") / "recipe.toml"
    path.write_text(RECIPE)
    return path


@pytest.fixture(scope="module")
def unbroken(recipe, tmp_path_factory):
    return train(recipe, out=tmp_path_factory.mktemp("unbroken"), quiet=True)


def metrics(folder):
    with open(folder / "metrics.csv", newline="") as file:
        return list(csv.DictReader(file))


def without_times(rows):
    return [{name: value for name, value in row.items() if "second" not in name} for row in rows]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def stopped(recipe, out, stop, updates):
    """Start the command, and send it a signal once it has done so many updates."""
    command = [sys.executable, "-m", "cambio_env", "train", str(recipe), "--out", str(out)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    while process.poll() is None and not ((out / "metrics.csv").exists() and len(metrics(out)) >= updates):
        time.sleep(0.005)
    process.send_signal(stop)
    return process.communicate(timeout=120)[0], process.returncode


def test_the_folder_holds_all_of_the_run(recipe, unbroken):
    folder = unbroken.folder
    names = ["checkpoint.npz", "checkpoints", "curve.png", "metrics.csv", "policy.onnx", "recipe.toml", "tensorboard"]
    assert sorted(path.name for path in folder.glob("[!.]*")) == names
    assert Recipe.from_file(folder / "recipe.toml") == Recipe.from_file(recipe)
    assert [int(row["steps"]) for row in metrics(folder)] == [UPDATE * count for count in range(1, 41)]
    snapshots = sorted((folder / "checkpoints").iterdir())
    assert [path.name for path in snapshots] == [f"step-{4 * UPDATE * tenth:012}.onnx" for tenth in range(1, 11)]
    assert snapshots[0].read_bytes() != snapshots[-1].read_bytes() == unbroken.policy.read_bytes()
    assert load_policy(folder, "stick").metadata.episode == "match"
    assert Image.open(folder / "curve.png").size == (900, 600)
    logged = EventAccumulator(str(folder / "tensorboard")).Reload().Tags()["scalars"]
    wanted = {"decisions_per_second", "margin", "entropy", "turns_per_round", "call_rate", "call_success"}
    assert wanted | {"wrong_snaps", "capped_rounds"} <= set(logged)


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_run_resumes_to_the_same_result(recipe, unbroken, tmp_path, stop, code):
    output, returned = stopped(recipe, tmp_path, stop, updates=8)
    assert returned == code, output
    assert ("Stopped and saved" in output) == (stop == signal.SIGINT)
    assert "Traceback" not in output
    assert len(metrics(tmp_path)) < 40
    (tmp_path / "checkpoints/step-000000009999.onnx").write_bytes(b"from training that was lost")
    (tmp_path / ".checkpoint.npz.1.partial").write_bytes(b"half written")
    assert cambio("train", "--resume", "--out", tmp_path).code == 0
    assert (tmp_path / "policy.onnx").read_bytes() == unbroken.policy.read_bytes()
    assert without_times(metrics(tmp_path)) == without_times(metrics(unbroken.folder))
    assert not list(tmp_path.glob(".*partial"))
    assert sorted(os.listdir(tmp_path / "checkpoints")) == sorted(os.listdir(unbroken.folder / "checkpoints"))


def test_a_checkpoint_from_any_update_carries_on_exactly(recipe):
    learner = Learner(Recipe.from_file(recipe), ProcessGroup("cpu"))
    for _ in range(10):
        twin = Learner(learner.recipe, ProcessGroup("cpu"))
        twin.restore({name: array.copy() for name, array in learner.arrays().items()}, learner.updates, learner.steps)
        assert twin.improve(0.5) == learner.improve(0.5)
        assert all(np.array_equal(twin.arrays()[name], array) for name, array in learner.arrays().items())


def test_a_run_killed_before_its_first_checkpoint_resumes_from_the_start(unbroken, tmp_path):
    shutil.copy(unbroken.folder / "recipe.toml", tmp_path)
    assert train(out=tmp_path, resume=True, quiet=True).policy.read_bytes() == unbroken.policy.read_bytes()


def test_a_version_1_run_can_be_extended(tmp_path):
    shutil.copytree(DATA / "run_v1", tmp_path / "run")
    stored = RunFolder(tmp_path / "run").load()
    run = train(out=tmp_path / "run", resume=True, steps=stored.steps + UPDATE, quiet=True)
    assert [int(row["steps"]) for row in metrics(run.folder)] == [UPDATE, 2 * UPDATE, 3 * UPDATE]
    moved = RunFolder(run.folder).load().arrays["network/head.weight"] - stored.arrays["network/head.weight"]
    assert 0 < np.abs(moved).max() < 0.01


def test_a_run_is_never_overwritten(recipe, unbroken):
    before = contents(unbroken.folder)
    for arguments, message in [([], "is not empty"), (["--resume", "--seed", 1], "cannot resume with another seed")]:
        ran = cambio("train", recipe, "--out", unbroken.folder, *arguments)
        assert (ran.code, message in ran.err) == (2, True)
    assert "give a larger one" in cambio("train", "--resume", "--out", unbroken.folder, "--steps", 5).err
    holder = RunFolder(unbroken.folder)
    holder.claim()
    assert "another process is training" in cambio("train", "--resume", "--out", unbroken.folder).err
    holder.release()
    assert contents(unbroken.folder) == before


def test_runs_without_a_folder_each_get_a_new_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs/run-1").mkdir(parents=True)
    with pytest.raises(CambioError, match="unknown policy"):
        train(opponents=["nobody"])
    assert [str(RunFolder.fresh().path) for _ in range(2)] == ["runs/run-2", "runs/run-3"]


def test_resuming_keeps_the_budget_unless_an_option_changes_it(recipe):
    stored = Recipe.from_file(recipe).replace(steps=None, minutes=60)
    assert recipe_to_resume(stored, recipe, {}) == stored
    assert recipe_to_resume(stored, recipe, {"minutes": 90}) == stored.replace(minutes=90)


def test_a_shipped_recipe_finds_its_start_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    start = load_recipe("champion-standard-4", {}).start_from
    assert load_policy(start).model == load_policy("champion-v1").model


def test_a_damaged_checkpoint_is_named_and_left_alone(unbroken, tmp_path):
    shutil.copy(unbroken.folder / "recipe.toml", tmp_path)
    cut = (unbroken.folder / "checkpoint.npz").read_bytes()[:5000]
    (tmp_path / "checkpoint.npz").write_bytes(cut)
    with pytest.raises(CambioError, match=r"cannot resume from .*checkpoint\.npz"):
        train(out=tmp_path, resume=True)
    assert (tmp_path / "checkpoint.npz").read_bytes() == cut


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--players", 7], "num_players must be from 2 to 6"),
        (["--minutes", 0], "minutes should be greater than 0"),
        (["--minutes", "nan"], "minutes should be a finite number"),
        (["--rules", "stik"], "Did you mean 'stick'"),
        (["champion-standard"], "Did you mean 'champion-standard-"),
        (["--device", "tpu"], "device must be cpu, cuda or cuda:N"),
        (["--device", "cuda:99"], "cuda:99 is not available"),
        (["--start-from", "conter"], "Did you mean 'counter'"),
        (["--set", "entropy"], "--set takes FIELD=VALUE"),
        (["--set", "entropi=1"], "Did you mean 'entropy'"),
        (["--set", "entropy=high"], "entropy should be a valid number, not 'high'"),
        (["--set", "seed=1", "--seed", 2], "seed is given twice"),
        (["--set", "network=absent:Net"], "cannot load the network absent:Net: ModuleNotFoundError"),
        (["--workers", 0], "workers should be greater than or equal to 1"),
        (["--resume"], "nothing to resume"),
    ],
)
def test_bad_options_leave_no_folder(tmp_path, arguments, message):
    ran = cambio("train", "--out", tmp_path / "run", *arguments)
    assert (ran.code, message in ran.err) == (2, True), ran.err
    assert list(tmp_path.iterdir()) == []


def test_two_processes_on_loopback_train_one_network(recipe, tmp_path):
    """With a memory and a teacher, which give the processes the most to disagree on."""
    fields = ["--set=obs_type=glimpse", "--set=memory=cards", "--start-from=counter", "--set=forget=0"]
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    # The command itself, and then each process's weights.
    (tmp_path / "each.py").write_text(
        "import os, torch\n"
        "from cambio_env.cli import main\n"
        "from cambio_env.selfplay import learner\n"
        "improve = learner.Learner.improve\n"
        "def spy(self, progress):\n"
        "    losses = improve(self, progress)\n"
        "    torch.save([self.network.state_dict(), losses], os.environ['RANK'] + '.pt')\n"
        "    return losses\n"
        "learner.Learner.improve = spy\n"
        "main()\n"
    )
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command = [
        *launch,
        f"--master-port={port}",
        "each.py",
        "train",
        str(recipe),
        "--out",
        "run",
        "--steps",
        "2560",
        *fields,
    ]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.count("Trained for 2,560 decisions") == 1
    (weights, losses), (other_weights, other_losses) = (torch.load(tmp_path / f"{rank}.pt") for rank in range(2))
    assert all(torch.equal(weights[name], other_weights[name]) for name in weights)
    assert losses != other_losses
    assert len(metrics(tmp_path / "run")) == 5
    assert load_policy(tmp_path / "run", "stick").metadata.training["processes"] == 2


def test_a_run_whose_checkpoint_is_gone_is_refused_and_left_alone(unbroken, tmp_path):
    shutil.copytree(unbroken.folder, tmp_path / "run")
    for lost in ("checkpoint.npz", "policy.onnx", "metrics.csv"):
        (tmp_path / "run" / lost).unlink()
        before = contents(tmp_path)
        ran = cambio("train", "--resume", "--out", tmp_path / "run")
        assert (ran.code, "checkpoint.npz is missing" in ran.err) == (2, True)
        assert contents(tmp_path) == before


def test_a_changed_byte_in_a_checkpoint_is_named_or_harmless(tmp_path):
    shutil.copytree(DATA / "run_v1", tmp_path / "run")
    folder, rng, refused = RunFolder(tmp_path / "run"), np.random.default_rng(0), 0
    whole, learner = folder.checkpoint.read_bytes(), Learner(Recipe.from_file(folder.recipe), ProcessGroup("cpu"))
    expected = folder.load()
    for place in [*rng.integers(len(whole), size=60), *(len(whole) - 1 - rng.integers(3000, size=60))]:
        folder.checkpoint.write_bytes(whole[:place] + bytes([whole[place] ^ 0x11]) + whole[place + 1 :])
        try:
            loaded = folder.load()
            learner.restore(*loaded[:3])
        except CambioError:
            refused += 1
        else:
            assert all(np.array_equal(loaded.arrays[name], array) for name, array in expected.arrays.items())
    assert refused > 60


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"WORLD_SIZE": "2"}, "WORLD_SIZE is 2, but RANK is not set"),
        ({"WORLD_SIZE": "2", "RANK": "1"}, "MASTER_ADDR is not set"),
        ({"WORLD_SIZE": "two"}, "WORLD_SIZE must be a whole number"),
    ],
)
def test_half_of_torchruns_variables_are_named(variables, message, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert message in cambio("train").err


def test_a_stray_rank_a_tilde_and_logs_that_cannot_be_written_do_not_stop_a_run(unbroken, tmp_path, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    shutil.copytree(unbroken.folder, tmp_path / "home/start")

    def block_the_logs(*_):
        for log in (tmp_path / "home/run/metrics.csv", *(tmp_path / "home/run/tensorboard").iterdir()):
            if log.is_file():
                log.unlink()
                log.mkdir()

    fields = {"start_from": "~/start", "opponents": ("~/start",), "steps": 3 * UPDATE, "rules": "stick"}
    with pytest.warns(UserWarning, match="The run goes on") as caught:
        run = train(tmp_path / "home/start/recipe.toml", out="~/run", callback=block_the_logs, quiet=True, **fields)
    assert (run.finished, run.policy, len(caught)) == (True, tmp_path / "home/run/policy.onnx", 2)
    assert len(RunFolder(run.folder).load().history) == 3
    assert os.listdir(tmp_path) == ["home"]


def test_a_rollout_that_cannot_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=4 * 2**30))
    with pytest.raises(CambioError, match=r"num_envs \(43,690\) and rollout_steps \(24\) need about 9\.\d GiB"):
        Learner(Recipe(num_players=6, num_envs=43_690, rollout_steps=24), ProcessGroup("cpu"))


def test_a_released_run_resumes_with_its_own_settings_whatever_the_defaults_have_become(tmp_path):
    released = (DATA / "run_v1/recipe.toml").read_text()
    stored = stored_recipe(DATA / "run_v1/recipe.toml")
    assert (stored.sure_share, stored.learning_rate, Recipe().learning_rate) == (1, 0.004, 0.005)
    (tmp_path / "mine.toml").write_text(released.replace("learning_rate = 0.004\n", ""))
    assert recipe_to_resume(stored, tmp_path / "mine.toml", {}) == stored
    (tmp_path / "old.toml").write_text('opponents = ["champion"]')
    with pytest.warns(UserWarning, match="champion now means champion-v2"):
        stored_recipe(tmp_path / "old.toml")


def test_a_saved_recipe_takes_new_options(tmp_path):
    (tmp_path / "saved.toml").write_text(Recipe().to_toml())
    assert load_recipe(tmp_path / "saved.toml", {"memory": "gru"}).memory == "gru"
    assert load_recipe(tmp_path / "saved.toml", {"houses": {"cabo": 1}}).reads_rules
