"""`deterministic`, and what a result says of how its policy chose its moves."""

import json
import shutil

import pytest
import torch
from sb3_contrib import MaskablePPO

from cambio_env import CambioError, Policy, evaluate, export_policy, load_policy, tournament
from cambio_env.envs.sb3 import CambioVecEnv
from tests.command import cambio
from tests.helpers import DATA

ADVICE = "If its outputs are Q-values and not logits, give deterministic=True"


class First(Policy):
    def act_batch(self, observations, masks):
        return masks.argmax(axis=1)


def network(scale):
    """Outputs of a scale near 0.1 are like Q-values, and larger ones like a trained policy's logits."""
    torch.manual_seed(0)
    module = torch.nn.Linear(711, 77)
    torch.nn.init.normal_(module.weight, std=scale / 10)
    module.snap_mask = "remembered"
    return module


@pytest.mark.parametrize(
    "make",
    [lambda: "champion", lambda: "champion-v1", lambda: "random", lambda: network(0.1), lambda: {"champion-v1": 1}],
)
def test_any_policy_plays_either_way_and_its_opponent_is_left_alone(make):
    policy = make()
    set_by_hand = load_policy(policy)
    set_by_hand.deterministic = True
    sampled, likeliest = (evaluate(policy, policy, deals=8, deterministic=way) for way in (False, True))
    assert likeliest.score == evaluate(set_by_hand, policy, deals=8).score != sampled.score
    assert sampled.score == evaluate(set_by_hand, policy, deals=8, deterministic=False).score
    assert (likeliest.deterministic, likeliest.reversed().deterministic) == (True, False)
    assert set_by_hand.deterministic


@pytest.mark.parametrize(
    ("policy", "asked", "way", "words"),
    [
        ("champion", None, False, "sampling its moves"),
        ("champion", True, True, "playing its likeliest moves"),
        ("counter", False, True, "playing its likeliest moves"),
        ({"counter": 1, "random": 1}, None, False, "sampling its moves"),
        (First(), True, None, "choosing its own moves"),
    ],
)
def test_every_form_of_a_result_says_how_it_really_played(policy, asked, way, words):
    result = evaluate(policy, deals=2, deterministic=asked)
    assert (result.to_dict()["deterministic"], result.rows()[0]["deterministic"]) == (way, way)
    assert f"), {words}\n" in str(result)


def test_a_tournaments_results_say_so_too():
    standings = tournament(["champion", "counter"], deals=2, workers=1)
    results = standings.results
    assert "\nThese sampled their moves: champion.\n" in str(standings)
    assert (results["champion", "counter"].deterministic, results["counter", "champion"].deterministic) == (False, True)


def test_the_command_line_takes_it():
    found = json.loads(cambio("eval", "champion", "--deals", 9, "--deterministic", "--json").out)
    assert (found["deterministic"], found["margin"]) == (True, evaluate("champion", deals=9, deterministic=True).margin)
    with pytest.raises(CambioError, match="must be True, False or None, not 'no'"):
        evaluate("champion", deterministic="no")


def test_a_module_that_did_not_say_and_plays_almost_uniformly_is_told_why(tmp_path):
    def is_told(policy, **options):
        return any(ADVICE in note for note in evaluate(policy, deals=2, **options).notes)

    export_policy(network(0.1), tmp_path / "mine.onnx")
    assert [is_told(network(0.1)), is_told(tmp_path / "mine.onnx"), is_told(network(0.1), env=CambioVecEnv())] == [
        1
    ] * 3
    said = network(0.1)
    said.deterministic = False
    assert not any([is_told(said), is_told(network(10)), is_told(network(0.1), deterministic=False)])


def test_a_runs_folder_may_be_named_like_a_zip(tmp_path):
    shutil.copytree(DATA / "run_memory", tmp_path / "exp.zip")
    assert evaluate(tmp_path / "exp.zip", deals=2).score == evaluate(DATA / "run_memory", deals=2).score


@pytest.mark.parametrize("name", ["m", "runs/m"])
def test_a_name_that_lacks_its_suffix_is_pointed_to_the_file(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    MaskablePPO("MlpPolicy", CambioVecEnv()).save(name)
    assert f"Did you mean '{name}.zip'?" in cambio("eval", name).err
