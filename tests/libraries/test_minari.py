import shutil
import sys
from unittest import mock

import minari
import numpy as np
import offline_cloning
import pytest

import cambio_env
from tests.helpers import DATA


@pytest.fixture(autouse=True)
def script(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    monkeypatch.chdir(tmp_path)

    def run(arguments):
        monkeypatch.setattr(sys, "argv", ["offline_cloning.py", *arguments.split()])
        offline_cloning.main()

    return run


@pytest.mark.parametrize(
    ("policy", "table", "snap_mask"),
    [("greedy", "--rules stick --players 3", "remembered"), ("random", "", "all"), ("champion-memory", "", "all")],
)
def test_the_recovered_env_replays_the_dataset(script, policy, table, snap_mask):
    script(f"record {policy} cambio/some-v0 --episodes 3 {table}")
    dataset = minari.load_dataset("cambio/some-v0")
    env = dataset.recover_environment()
    assert (dataset.total_episodes, env.unwrapped.setup.snap_mask) == (3, snap_mask)
    for episode, facts in zip(dataset, dataset.storage.get_episode_metadata(range(3)), strict=True):
        first, steps = env.reset(seed=facts["seed"]), [env.step(action) for action in episode.actions]
        assert np.array_equal([step[0] for step in [first, *steps]], episode.observations)
        assert np.array_equal([step[-1]["action_mask"] for step in [first, *steps]], episode.infos["action_mask"])
        outcomes = zip(episode.rewards, episode.terminations, episode.truncations, strict=True)
        assert [step[1:4] for step in steps] == list(outcomes)


def test_a_clone_plays_the_recorded_moves(script):
    script("record greedy cambio/greedy-v0 --episodes 300")
    script("clone cambio/greedy-v0 clone.onnx --epochs 20")
    clone, greedy = cambio_env.load_policy("clone.onnx"), cambio_env.load_policy("greedy")
    batch, agreed = cambio_env.Batch(200, seed=0, snap_mask="remembered"), []
    for _ in range(30):
        actions = greedy.act_batch(batch.observations, batch.masks)
        agreed.append(clone.act_batch(batch.observations, batch.masks) == actions)
        batch.step(actions)
    assert np.mean(agreed) > 0.8


def test_a_clone_needs_no_file_of_the_recorded_opponent(script, tmp_path):
    shutil.copy(DATA / "policy_v1.onnx", "rival.onnx")
    script("record greedy cambio/rival-v0 --episodes 2 --against rival.onnx")
    (tmp_path / "rival.onnx").unlink()
    script("clone cambio/rival-v0 clone.onnx --epochs 1")
    assert cambio_env.load_policy("clone.onnx").metadata.training == {"dataset": "cambio/rival-v0", "epochs": 1}


def test_a_dataset_that_cannot_be_finished_is_not_left_behind(script, monkeypatch):
    monkeypatch.setattr("h5py.File", mock.Mock(side_effect=OSError("No space left on device")))
    with pytest.raises(SystemExit, match="2"):
        script("record greedy cambio/some-v0 --episodes 1")
    assert not offline_cloning.get_dataset_path("cambio/some-v0").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("record greedy cambio/there-v0", "must be a new dataset's name"),
        ("record greedy no-version", "with a version"),
        ("record greedy ../outside-v0", "must be a new dataset's name"),
        ("record gredy cambio/new-v0", "Did you mean 'greedy'?"),
        ("record greedy cambio/new-v0 --episodes 0", "episodes must be from 1"),
        ("clone cambio/absent-v0 clone.onnx", "cambio/absent-v0 not found"),
        ("clone cambio/there-v0 datasets", "exists already"),
    ],
)
def test_bad_input_gets_one_error(script, arguments, message, capsys):
    script("record greedy cambio/there-v0 --episodes 1")
    with pytest.raises(SystemExit, match="2"):
        script(arguments)
    assert message in capsys.readouterr().err
    assert list(minari.list_local_datasets()) == ["cambio/there-v0"]
