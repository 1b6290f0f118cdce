"""The files that users already have still work. The stored record, rules and result have tests beside their code."""

import csv
import json
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

import cambio_env
from cambio_env.agents.loading import ALIASES
from cambio_env.envs.sb3 import CambioVecEnv
from tests.players import Caller, Idler
from tests.release.helpers import DATA, RESULTS, positions
from tests.selfplay.helpers import Mlp

TOURNAMENTS = {
    "rounds": {"policies": ["random", "greedy", "counter", "search", "champion", "mine.onnx"]},
    "matches": {"policies": ["greedy", "champion"], "num_players": 3, "episode": "match"},
    "stick": {"policies": ["counter", "random"], "rules": "stick"},
}
LATER_TOURNAMENTS = {
    "cabo": {"policies": ["counter", "champion-v2", "search:greedy"], "rules": "cabo"},
    "forget": {"policies": ["greedy", "mine.onnx"], "forget": [0.3, 0.0]},
    "zip": {"policies": ["sb3_mlp.zip:elu,remembered", "counter"], "rules": "stick", "forget": 0.1},
}

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def legal_probabilities(policy, rules="standard"):
    observations, masks = positions()
    return cambio_env.load_policy(policy, rules).probabilities(observations, masks)[masks == 1].tolist()


@pytest.mark.parametrize("name", ["policy_v1.onnx", "champion-v1", "champion-match-v1"])
def test_a_policy_file_gives_the_same_probabilities(name):
    found = legal_probabilities(DATA / name if name.endswith(".onnx") else name)
    assert found == pytest.approx(RESULTS["probabilities"][name], abs=1e-4)


@pytest.mark.filterwarnings("ignore:.*an earlier search")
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


@pytest.mark.slow
def test_a_run_resumes_with_its_weights_and_its_history(tmp_path):
    shutil.copytree(DATA / "run_v1", "run")
    assert cambio_env.train(out="run", resume=True, quiet=True).steps == 512  # its budget is spent
    assert legal_probabilities("run", "stick") == pytest.approx(RESULTS["run"]["probabilities"], abs=1e-5)
    run = cambio_env.train(out="run", resume=True, steps=768, quiet=True)
    assert (run.steps, run.finished, run.leader) == (768, True, True)
    assert run.policy.samefile(tmp_path / "run/policy.onnx")
    rows = list(csv.DictReader((run.folder / "metrics.csv").read_text().splitlines()))
    assert [int(row["steps"]) for row in rows] == [256, 512, 768]
    pandas.testing.assert_frame_equal(pandas.DataFrame(run.rows()), pandas.read_csv(run.folder / "metrics.csv"))
    # A run that began again would differ in its times.
    assert [float(row["seconds"]) for row in rows[:2]] == pytest.approx(RESULTS["run"]["seconds"], abs=1e-5)


@pytest.mark.filterwarnings("ignore:.*other rules", "ignore:.*an earlier search")
@pytest.mark.parametrize("case", LATER_TOURNAMENTS)
def test_a_journal_of_version_2_spares_every_pairing(case, tmp_path):
    shutil.copy(DATA / "policy_v2.onnx", "mine.onnx")
    shutil.copy(DATA / "sb3_mlp.zip", tmp_path)
    journal = Path(shutil.copy(DATA / "journal_v2_entrants.jsonl", tmp_path))
    standings = cambio_env.tournament(**LATER_TOURNAMENTS[case], deals=2, seed=1, workers=1, journal=journal)
    assert [result.margin for result in standings.played] == RESULTS["journal"][case]
    assert journal.read_bytes() == (DATA / journal.name).read_bytes()  # a pairing that is played adds a line


@pytest.mark.filterwarnings("ignore:.*other rules")
def test_an_earlier_search_is_never_mixed_with_todays(tmp_path):
    journal = Path(shutil.copy(DATA / "journal_v2_entrants.jsonl", tmp_path))
    options = {"rules": "cabo", "deals": 2, "seed": 1, "workers": 1}
    with pytest.warns(UserWarning, match="an earlier search's results"):
        cambio_env.tournament(["counter", "search:greedy"], **options, journal=journal)
    entrants, before = ["counter", "search:greedy", "random"], len(journal.read_text().splitlines())
    resumed = cambio_env.tournament(entrants, **options, journal=journal)
    assert resumed.rows() == cambio_env.tournament(entrants, **options).rows()
    assert len(journal.read_text().splitlines()) == before + 3


@pytest.mark.slow
@pytest.mark.parametrize("name", ["run_memory", "run_gru", "run_houses", "run_v2_asking_all", "run_v3", "run_league"])
def test_a_run_with_a_memory_or_many_houses_resumes(name):
    shutil.copytree(DATA / name, "run")
    with np.load("run/checkpoint.npz") as stored:
        history = json.loads(stored["facts"].tobytes())["history"]
    assert cambio_env.train(out="run", resume=True, quiet=True).steps == 1024
    rows = list(csv.DictReader(Path("run/metrics.csv").read_text().splitlines()))
    assert [int(row["steps"]) for row in rows] == [256, 512, 768, 1024]
    assert [float(row["seconds"]) for row in rows[:2]] == [row["seconds"] for row in history]


def test_a_journal_of_ones_own_objects_spares_every_pairing(tmp_path):
    """It knows them by their source, so it fails if those two classes are edited."""
    journal = Path(shutil.copy(DATA / "journal_v2_own_code.jsonl", tmp_path))
    policies = [Caller(), Idler(), {"greedy": 1, "random": 0.5}]
    assert len(cambio_env.tournament(policies, deals=2, seed=1, workers=1, journal=journal).played) == 3
    assert journal.read_bytes() == (DATA / journal.name).read_bytes()


def test_a_run_with_no_provenance_resumes_with_its_own_network_alone_and_keeps_its_policy():
    """Its policy file is of version 3."""

    def forward(self, observations):
        return Mlp.forward(self, 1 - observations)

    shutil.copytree(DATA / "run_own_code", "run")
    with pytest.raises(cambio_env.CambioError, match="cannot resume with another network"):
        cambio_env.train(out="run", resume=True, network=type("Mlp", (Mlp,), {"forward": forward}))
    assert cambio_env.train(out="run", resume=True, quiet=True).finished
    assert Path("run/policy.onnx").read_bytes() == (DATA / "run_own_code/policy.onnx").read_bytes()


def test_a_run_that_read_glimpses_under_forget_is_measured_as_it_played():
    result = cambio_env.evaluate(DATA / "run_memory", deals=2)
    assert "2 players, 2 deals, memory-easy rules, forget 0.0, 0.2\n" in str(result)


@pytest.mark.parametrize("name", ["sb3_card.zip", "sb3_mlp.zip"])
@pytest.mark.parametrize("opened", [str, MaskablePPO.load])
def test_a_saved_sb3_model_has_its_table_and_its_probabilities(name, opened):
    assert legal_probabilities(opened(DATA / name), "stick") == pytest.approx(RESULTS["probabilities"][name], abs=1e-4)
    assert "2 deals, stick rules, forget 0.3, 0.0\n" in str(cambio_env.evaluate(opened(DATA / name), deals=2))


@pytest.mark.parametrize("opened", [str, MaskablePPO.load])
def test_a_saved_sb3_model_that_lacks_its_statistics_is_refused(opened):
    with pytest.raises(cambio_env.CambioError, match=r"load it with env=VecNormalize\.load"):
        cambio_env.evaluate(opened(DATA / "sb3_normalized.zip"))


def test_sb3_models_of_the_second_release_play_as_they_did():
    env = VecNormalize.load(DATA / "sb3_v2_statistics.pkl", CambioVecEnv(2, obs_type="compact", rules="stick"))
    normalized = PPO.load(DATA / "sb3_v2_normalized.zip", env)
    forms = [DATA / "sb3_v2_dqn.zip", DQN.load(DATA / "sb3_v2_dqn.zip"), normalized]
    assert [cambio_env.evaluate(form, deals=20).margin for form in forms] == pytest.approx([-25.3, -25.3, -17.475])


def python_of_the_model():
    """The stored model's system_info.txt is cut down to this, so that it describes no machine."""
    with zipfile.ZipFile(DATA / "sb3_script.zip") as archive:
        return tuple(map(int, archive.read("system_info.txt").split()[-1].split(b".")))


@pytest.mark.slow
@pytest.mark.skipif(sys.version_info[:2] != python_of_the_model(), reason="model.zip holds one Python's bytecode")
def test_the_scripts_model_loads_alone_and_plays_and_learns():
    """Its pickles name classes of the package by module, so those must stay importable and take their old state."""
    model = MaskablePPO.load(DATA / "sb3_script.zip", device="cpu")
    observations, masks = positions()
    with torch.no_grad():
        probabilities = model.policy.get_distribution(torch.from_numpy(observations), masks).distribution.probs.numpy()
    assert probabilities[masks == 1].tolist() == pytest.approx(RESULTS["probabilities"]["sb3_script.zip"], abs=1e-4)

    class Player:
        def act_batch(self, observations, masks):
            return model.predict(observations, action_masks=masks, deterministic=True)[0]

    assert cambio_env.evaluate(Player(), "greedy", deals=2).deals == 2  # an illegal move would raise
    model.set_env(CambioVecEnv(model.n_envs, snap_mask="remembered", illegal="raise"))
    before = model.num_timesteps
    assert model.learn(1, reset_num_timesteps=False).num_timesteps > before
