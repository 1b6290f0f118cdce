"""The files that users already have still work. The stored record, rules and result have tests beside their code."""

import csv
import importlib.util
import json
import shutil
import signal
import sys
import zipfile
from unittest import mock

import cloudpickle
import pytest
import torch
from sb3_contrib import MaskablePPO

import cambio_env
from cambio_env.agents.loading import ALIASES
from cambio_env.envs.sb3 import CambioVecEnv
from tests.release.helpers import DATA, RESULTS, positions

SCRIPTS = DATA / "training_v1"  # a user's copies of the released scripts, with the model.zip that they wrote
TOURNAMENTS = {
    "rounds": {"policies": ["random", "greedy", "counter", "search", "champion", "mine.onnx"]},
    "matches": {"policies": ["greedy", "champion"], "num_players": 3, "episode": "match"},
    "stick": {"policies": ["counter", "random"], "rules": "stick"},
}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def legal_probabilities(policy, rules="standard"):
    observations, masks = positions()
    return cambio_env.load_policy(policy, rules).probabilities(observations, masks)[masks == 1].tolist()


@pytest.mark.parametrize("name", ["policy_v1.onnx", "champion-v1", "champion-match-v1"])
def test_a_policy_file_gives_the_same_probabilities(name):
    found = legal_probabilities(DATA / name if name.endswith(".onnx") else name)
    assert found == pytest.approx(RESULTS["probabilities"][name], abs=1e-4)


@pytest.mark.parametrize("case", TOURNAMENTS)
def test_a_journal_spares_every_pairing(case, tmp_path, monkeypatch):
    """Each stored margin is raised by 1,000 points, which a pairing that was played again would not show."""
    monkeypatch.setitem(ALIASES, "champion", "champion-v1")  # as it was: a pairing with another player is no repeat
    journal = json.loads((DATA / "journal_v1_entrants.json").read_text())
    for pairing in journal["pairings"].values():
        deals, total, squares = pairing["margins"]
        pairing["margins"] = [deals, total + 1000 * deals, squares + 2000 * total + 1000**2 * deals]
    (tmp_path / "kept.json").write_text(json.dumps(journal))
    shutil.copy(DATA / "policy_v1.onnx", "mine.onnx")
    standings = cambio_env.tournament(**TOURNAMENTS[case], deals=2, seed=1, workers=1, journal="kept.json")
    assert [result.margin - 1000 for result in standings.played] == pytest.approx(RESULTS["journal"][case], abs=1e-5)


def test_a_run_resumes_with_its_weights_and_its_history(tmp_path):
    shutil.copytree(DATA / "run_v1", "run")
    run = cambio_env.train(out="run", resume=True, steps=768, quiet=True)
    assert (run.steps, run.finished, run.leader) == (768, True, True)
    assert run.policy.samefile(tmp_path / "run/policy.onnx")
    rows = list(csv.DictReader((run.folder / "metrics.csv").read_text().splitlines()))
    assert [int(row["steps"]) for row in rows] == [256, 512, 768]
    # A run that began again would differ in its times.
    assert [float(row["seconds"]) for row in rows[:2]] == pytest.approx(RESULTS["run"]["seconds"], abs=1e-5)
    # The last update draws other moves than the release's did.
    assert legal_probabilities("run", "stick") == pytest.approx(RESULTS["run"]["probabilities"], abs=2e-3)


def python_of_the_model():
    """The stored model's system_info.txt is cut down to this, so that it describes no machine."""
    with zipfile.ZipFile(SCRIPTS / "model.zip") as archive:
        return tuple(map(int, archive.read("system_info.txt").split()[-1].split(b".")))


@pytest.mark.skipif(sys.version_info[:2] != python_of_the_model(), reason="model.zip holds one Python's bytecode")
def test_the_scripts_model_loads_alone_and_plays_and_learns(monkeypatch):
    """Its pickles name classes of the package by module, so those must stay importable and take their old state."""
    for name in ("common", "sb3_maskable_ppo"):
        monkeypatch.setitem(sys.modules, name, None)  # a user needs neither script to load it
    model = MaskablePPO.load(SCRIPTS / "model.zip", device="cpu")
    observations, masks = positions()
    with torch.no_grad():
        probabilities = model.policy.get_distribution(torch.from_numpy(observations), masks).distribution.probs.numpy()
    assert probabilities[masks == 1].tolist() == pytest.approx(RESULTS["probabilities"]["model.zip"], abs=1e-4)

    class Player:
        def act_batch(self, observations, masks):
            return model.predict(observations, action_masks=masks, deterministic=True)[0]

    assert cambio_env.evaluate(Player(), "greedy", deals=2).deals == 2  # an illegal move would raise
    model.set_env(CambioVecEnv(model.n_envs, snap_mask="remembered", illegal="raise"))
    before = model.num_timesteps
    assert model.learn(1, reset_num_timesteps=False).num_timesteps > before


def test_a_copy_of_the_released_script_still_trains(tmp_path, monkeypatch):
    """It leans on more of the package than its imports show."""
    modules = {}
    for name in ("common", "sb3_maskable_ppo"):
        spec = importlib.util.spec_from_file_location(name, SCRIPTS / f"{name}.py")
        modules[name] = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, name, modules[name])
        with mock.patch.object(cloudpickle, "register_pickle_by_value"):  # it would outlast the test
            spec.loader.exec_module(modules[name])
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    # Its default recipe is the installed package's, so that file must keep to the fields that the copy knows.
    recipe = modules["common"].PoolRecipe.from_file(modules["common"].shipped("configs") / "recipes/sb3.toml")
    small = {"minutes": 1e-9, "num_envs": 4, "n_steps": 8, "batch_size": 32, "snapshot_every": 1, "eval_deals": 2}
    model = modules["sb3_maskable_ppo"].train(recipe.replace(**small), tmp_path / "run")
    observations, masks = positions()
    with torch.no_grad():
        expected = model.policy.get_distribution(torch.from_numpy(observations), masks).distribution.probs.numpy()
    assert legal_probabilities("run") == pytest.approx(expected[masks == 1].tolist(), abs=1e-4)
