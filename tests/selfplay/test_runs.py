"""A run's folder, stopping and resuming, and several processes."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from cambio_env import CambioError, Recipe, load_policy, train
from cambio_env.agents.loading import ALIASES
from cambio_env.files import shipped
from cambio_env.selfplay.run import checkpoint
from cambio_env.selfplay.run.folder import RunFolder
from tests.command import cambio
from tests.helpers import DATA
from tests.processes import IS_WINDOWS, IS_WINE, KILLED, kill, needs_sigterm, press_ctrl_c, started, terminate
from tests.selfplay.helpers import TINY, metrics, weights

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


def without_times(rows):
    return [{name: value for name, value in row.items() if "second" not in name} for row in rows]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def stopped(recipe, out, stop, updates, *options):
    """Start the command, and stop it once it has done so many updates."""
    command = [sys.executable, "-m", "cambio_env", "train", str(recipe), "--out", str(out), *options]
    with started(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        said = ""
        while said.count("\ndone ") < updates and (line := process.stdout.readline()):
            said += line
        stop(process.pid)
        return said + process.communicate(timeout=120)[0], process.returncode


@pytest.mark.slow
def test_the_folder_holds_all_of_the_run(recipe, unbroken):
    folder = unbroken.folder
    names = ["checkpoint.npz", "checkpoints", "curve.png", "metrics.csv", "policy.onnx", "provenance.json"]
    names += ["recipe.toml", "tensorboard"]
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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stop", "code"), [(kill, KILLED), (press_ctrl_c, 130), pytest.param(terminate, 143, marks=needs_sigterm)]
)
def test_a_stopped_run_resumes_to_the_same_result(recipe, unbroken, tmp_path, stop, code):
    output, returned = stopped(recipe, tmp_path, stop, updates=8)
    assert returned == code, output
    assert ("Stopped and saved" in output) == (stop != kill)
    assert "Traceback" not in output
    assert len(metrics(tmp_path)) < 40
    (tmp_path / "checkpoints/step-000000009999.onnx").write_bytes(b"from training that was lost")
    (tmp_path / ".checkpoint.npz.1.partial").write_bytes(b"half written")
    assert cambio("train", "--resume", "--out", tmp_path).code == 0
    assert (tmp_path / "policy.onnx").read_bytes() == unbroken.policy.read_bytes()
    assert without_times(metrics(tmp_path)) == without_times(metrics(unbroken.folder))
    assert not list(tmp_path.glob(".*partial"))
    assert sorted(os.listdir(tmp_path / "checkpoints")) == sorted(os.listdir(unbroken.folder / "checkpoints"))


@pytest.mark.slow
def test_ctrl_c_saves_a_run_with_workers_and_prints_how_to_go_on(recipe):
    output, returned = stopped(recipe, "my run", press_ctrl_c, 2, "--workers", "2", "--steps", "1000000")
    quoted = '"my run"' if IS_WINDOWS else "'my run'"
    assert (returned, "Traceback" in output) == (130, False), output
    assert output.endswith(f"Stopped and saved. To go on: cambio train --resume --out {quoted}\n")


@pytest.mark.slow
def test_a_run_killed_before_its_first_checkpoint_resumes_from_the_start(unbroken, tmp_path):
    shutil.copy(unbroken.folder / "recipe.toml", tmp_path)
    assert train(out=tmp_path, resume=True, quiet=True).policy.read_bytes() == unbroken.policy.read_bytes()


@pytest.mark.slow
def test_a_version_1_run_can_be_extended_with_its_own_settings_whatever_the_defaults_have_become(tmp_path):
    shutil.copytree(DATA / "run_v1", "run")
    released = (DATA / "run_v1/recipe.toml").read_text()
    (tmp_path / "run/recipe.toml").write_text(released.replace('"random"', '"champion"'))
    (tmp_path / "mine.toml").write_text('width = 8\nopponents = ["champion"]')
    before = weights(SimpleNamespace(folder=tmp_path / "run"))
    run = train("mine.toml", out="run", resume=True, steps=3 * UPDATE, quiet=True)
    assert [int(row["steps"]) for row in metrics(run.folder)] == [UPDATE, 2 * UPDATE, 3 * UPDATE]
    assert 0 < np.abs(weights(run)["head.weight"] - before["head.weight"]).max() < 0.01
    used = Recipe.from_file("run/recipe.toml")
    assert (used.learning_rate, used.entropy, used.opponents) == (0.004, 0.06, ["champion-v1"])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["run_gru", "run_league"])
def test_a_migrated_run_resumes_exactly_from_then_on(name):
    whole, parts = (shutil.copytree(DATA / name, folder) for folder in ("whole", "parts"))
    train(out=parts, resume=True, callback=lambda *_: False, quiet=True)
    assert len({train(out=folder, resume=True, quiet=True).policy.read_bytes() for folder in (whole, parts)}) == 1


@pytest.mark.slow
def test_a_stored_run_whose_fields_had_no_effect_still_resumes(tmp_path):
    shutil.copytree(DATA / "run_gru", "run")
    stored = (DATA / "run_gru/recipe.toml").read_text()
    for field, idle in [("free_turns = 0", "9"), ("opponents = []", '["counter"]'), ("league_share = 0.125", "0.0")]:
        assert field in stored
        stored = stored.replace(field, f"{field.split()[0]} = {idle}")
    stored = stored.replace("snap_loss = 0.0", "snap_loss = 0.1").replace('snap = "any"', 'snap = "off"')
    (tmp_path / "run/recipe.toml").write_text(stored.replace('"float32"', '"auto"'))
    assert train(out="run", resume=True, quiet=True).finished
    used = Recipe.from_file("run/recipe.toml")
    assert (used.free_turns, used.opponents, used.league_size, used.precision) == (0, [], 0, "float32")


@pytest.mark.slow
def test_a_run_keeps_its_opponent_when_the_alias_moves(monkeypatch):
    fields = TINY | {"opponents": ["champion"], "league_share": 1.0, "checkpoint_steps": 1, "quiet": True}
    whole = train(**fields)
    train(out="parts", callback=lambda *_: False, **fields)
    monkeypatch.setitem(ALIASES, "champion", "champion-v1")
    assert train(out="parts", resume=True, **fields).policy.read_bytes() == whole.policy.read_bytes()
    assert Recipe.from_file("parts/recipe.toml").opponents == ["champion-v3"]


class Signalling(torch.nn.Linear):
    """It signals once it is measured, which is when a batch is larger than any in training or exporting."""

    signals = ()

    def __init__(self, observation_size, num_actions):
        super().__init__(observation_size, num_actions + 1)

    def forward(self, observations):
        while Signalling.signals and not torch.compiler.is_exporting() and not self.training and len(observations) > 64:
            signal.raise_signal(Signalling.signals.pop())
        outputs = super().forward(observations)
        return outputs[:, 1:], outputs[:, 0]


@pytest.mark.slow
@pytest.mark.parametrize("signals", [[signal.SIGTERM], [signal.SIGINT, signal.SIGINT]])
def test_a_signal_while_the_last_checkpoint_is_measured_loses_nothing(signals, monkeypatch):
    fields = {"network": Signalling, "num_envs": 16, "steps": 1024, "eval_deals": 200, "quiet": True}
    whole = train(**fields)
    monkeypatch.setattr(Signalling, "signals", signals.copy())
    with pytest.raises(KeyboardInterrupt if signal.SIGINT in signals else SystemExit):
        train(out="run", **fields)
    assert load_policy("run").model == whole.policy.read_bytes()
    resumed = train(out="run", resume=True, quiet=True)
    assert without_times(metrics(resumed.folder)) == without_times(metrics(whole.folder))


@pytest.mark.slow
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
    assert [RunFolder.fresh().path.as_posix() for _ in range(2)] == ["runs/run-2", "runs/run-3"]


@pytest.mark.slow
def test_resuming_keeps_the_budget_unless_an_option_changes_it(recipe):
    train(recipe, out="run", minutes=60, callback=lambda *_: False, quiet=True)
    for option, budget in [({}, (60, None)), ({"minutes": 90}, (90, None)), ({"steps": 10**6}, (90, 10**6))]:
        train(recipe, out="run", resume=True, callback=lambda *_: False, quiet=True, **option)
        used = Recipe.from_file("run/recipe.toml")
        assert (used.minutes, used.steps) == budget


def test_two_budgets_are_refused_before_anything_is_written():
    with pytest.raises(CambioError, match="minutes cannot go with steps"):
        train(out="run", minutes=1, steps=1000)
    assert not os.path.exists("run")


def test_a_shipped_recipe_finds_its_start_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    start = Recipe.from_file(shipped("configs") / "selfplay/champion-standard-4.toml").start_from
    assert load_policy(start).model == load_policy("champion-v1").model


@pytest.mark.slow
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


EACH = """
import os, torch, cambio_env
from tests.selfplay.helpers import GAMES, OwnCell

def make(*sizes):
    global network
    return (network := OwnCell(*sizes))

run = cambio_env.train(out="run", network=make, start_from="counter", obs_type="glimpse", quiet=True, **GAMES)
torch.save([network.state_dict(), run.leader, run.steps], os.environ["RANK"] + ".pt")
"""


@pytest.mark.slow
@pytest.mark.skipif(IS_WINE, reason="torchrun crashes Wine before it has started any process")
def test_two_processes_under_torchrun_train_one_network(tmp_path, monkeypatch):
    """With a memory and a teacher, which give the processes the most to disagree on."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (tmp_path / "each.py").write_text(EACH)
    monkeypatch.setenv("PYTHONPATH", str(DATA.parents[1]))
    monkeypatch.delenv("GLOO_SOCKET_IFNAME", raising=False)
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    ran = subprocess.run([*launch, f"--master-port={port}", "each.py"], capture_output=True, text=True, timeout=300)
    assert ran.returncode == 0, ran.stderr
    (one, *facts), (other, *other_facts) = (torch.load(f"{rank}.pt") for rank in range(2))
    assert all(torch.equal(one[name], other[name]) for name in one)
    assert (facts, other_facts) == ([True, 1536], [False, 1536])
    assert load_policy("run").metadata.training["processes"] == 2


def test_a_master_whose_name_is_loopback_on_one_of_several_hosts_is_told_what_to_set(monkeypatch):
    variables = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "1", "RANK": "0", "MASTER_ADDR": "first", "MASTER_PORT": "1"}
    for name, value in (variables | {"GLOO_SOCKET_IFNAME": ""}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, type: [(socket.AF_INET, type, 0, "", ("127.0.0.1", 1))])
    ran = cambio("train")
    assert (ran.code, len(ran.err.splitlines())) == (2, 1)
    assert "(first is loopback here): give --master-addr as an IP address, or set GLOO_SOCKET_IFNAME" in ran.err


@pytest.mark.slow
def test_a_run_whose_checkpoint_is_gone_is_refused_and_left_alone(unbroken, tmp_path):
    shutil.copytree(unbroken.folder, tmp_path / "run")
    for lost in ("checkpoint.npz", "policy.onnx", "metrics.csv"):
        (tmp_path / "run" / lost).unlink()
        before = contents(tmp_path)
        ran = cambio("train", "--resume", "--out", tmp_path / "run")
        assert (ran.code, "checkpoint.npz is missing" in ran.err) == (2, True)
        assert contents(tmp_path) == before


def test_a_changed_byte_in_a_checkpoint_is_named_or_harmless(tmp_path):
    path, rng, refused = tmp_path / "checkpoint.npz", np.random.default_rng(0), 0
    whole, expected = (DATA / "run_v1/checkpoint.npz").read_bytes(), checkpoint.load(DATA / "run_v1/checkpoint.npz")
    for place in [*rng.integers(len(whole), size=60), *(len(whole) - 1 - rng.integers(3000, size=60))]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x11]) + whole[place + 1 :])
        try:
            loaded = checkpoint.load(path)
        except CambioError:
            refused += 1
        else:
            assert all(np.array_equal(expected.arrays[name], array) for name, array in loaded.arrays.items())
    assert refused > 60


@pytest.mark.slow
@pytest.mark.parametrize("lost", ["network/head.bias", "optimizer/muon.0", "env.0/seeds", "env.0/members"])
def test_a_checkpoint_that_lacks_an_array_is_refused(lost, unbroken):
    shutil.copytree(unbroken.folder, "run")
    with np.load("run/checkpoint.npz") as stored:
        kept = {name: stored[name] for name in stored if name != lost}
    np.savez("run/checkpoint.npz", **kept)
    with pytest.raises(CambioError, match=f"the checkpoint.* not fit the run's .*{lost}"):
        train(out="run", resume=True)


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


@pytest.mark.slow
def test_a_stray_rank_a_tilde_and_logs_that_cannot_be_written_do_not_stop_a_run(unbroken, tmp_path, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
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
    assert len(checkpoint.load(run.folder / "checkpoint.npz").history) == 3
    assert os.listdir(tmp_path) == ["home"]


def test_a_rollout_that_cannot_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=4 * 2**30))
    with pytest.raises(CambioError, match=r"num_envs \(43,690\) and rollout_steps \(24\) need about 9\.\d GiB"):
        train(out="run", num_players=6, num_envs=43_690, rollout_steps=24)
