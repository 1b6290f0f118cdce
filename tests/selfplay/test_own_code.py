"""The user's own network, rewards, callback and starting policy, and a run that tells the truth."""

import csv
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import torch

from cambio_env import CambioError, Recipe, evaluate, exploit, load_policy, named_observation, train
from cambio_env.evaluation.duel import MONITOR_SEED
from cambio_env.selfplay.distributed import ProcessGroup
from cambio_env.selfplay.learner import Learner
from cambio_env.selfplay.recipe import load_recipe, recipe_to_resume
from cambio_env.selfplay.tutor import Imitation
from tests.command import cambio
from tests.players import CALL, Idler

UPDATE = 16 * 16
TINY = {"num_envs": 16, "rollout_steps": 16, "minibatch": 128, "eval_deals": 2, "steps": 4 * UPDATE}
GAMES = {"num_envs": 128, "minibatch": 512}
SMALL = GAMES | {"width": 32, "card_width": 16}


class Mlp(torch.nn.Module):
    def __init__(self, observation_size, num_actions):
        super().__init__()
        layers = torch.nn.Linear(observation_size, 16), torch.nn.BatchNorm1d(16), torch.nn.Dropout(0.1), torch.nn.ReLU()
        self.body, self.unused = torch.nn.Sequential(*layers), torch.nn.Linear(8, 8)
        self.logits, self.value = torch.nn.Linear(16, num_actions), torch.nn.Linear(16, 1)

    def forward(self, observations):
        hidden = self.body(observations)
        return self.logits(hidden), self.value(hidden)


def hate_calling(observations, actions, rewards, next_observations, dones):
    return -1.0 * (actions == CALL)


def metrics(folder):
    with open(folder / "metrics.csv", newline="") as file:
        return list(csv.DictReader(file))


def learned(updates, **given):
    learner = Learner(load_recipe(None, (GAMES if "network" in given else SMALL) | given), ProcessGroup("cpu"), given)
    learner.start()
    for update in range(updates):
        learner.improve(update / updates)
    return learner


@pytest.fixture(scope="module")
def own_run(tmp_path_factory):
    options = TINY | {"network": Mlp, "shaping": hate_calling, "checkpoint_steps": 2 * UPDATE}
    return train(out=tmp_path_factory.mktemp("own"), quiet=True, **options), options


def test_a_callback_stops_a_run_of_ones_own_network_and_the_command_resumes_it(own_run, tmp_path):
    (whole, options), seen = own_run, []

    def callback(row, policy):
        seen.append((row["steps"], row["margin"], evaluate(policy, deals=2, seed=MONITOR_SEED).margin))
        return np.False_

    stopped = train(out=tmp_path, quiet=True, callback=callback, **options)
    assert (stopped.finished, stopped.steps) == (False, 2 * UPDATE)
    assert seen == [(2 * UPDATE, *[float(metrics(tmp_path)[0]["margin"])] * 2)]
    assert 'network = "tests.selfplay.test_own_code:Mlp"' in (tmp_path / "recipe.toml").read_text()
    assert cambio("train", "--resume", "--out", tmp_path).code == 0
    assert (tmp_path / "policy.onnx").read_bytes() == whole.policy.read_bytes()
    assert [int(row["steps"]) for row in metrics(tmp_path)] == [2 * UPDATE, 4 * UPDATE]


def test_what_cannot_be_imported_must_be_passed_again_to_resume(tmp_path):
    (tmp_path / "recipe.toml").write_text(Recipe(network="<Mlp>", **TINY).to_toml())
    with pytest.raises(CambioError, match="can only name its network, <Mlp>: in Python, pass it to train as network="):
        train(out=tmp_path, resume=True)
    assert train(out=tmp_path, resume=True, network=Mlp, quiet=True).finished
    for name, message in [("Mlp", "does not fit the run's network"), ("Other", "cannot resume with another network")]:
        edited = type(
            name,
            (torch.nn.Sequential,),
            {"__init__": lambda own, *sizes: torch.nn.Sequential.__init__(own, Mlp(*sizes))},
        )
        with pytest.raises(CambioError, match=message):
            train(out=tmp_path, resume=True, network=edited, steps=10**4)


def test_a_run_of_ones_own_network_is_a_start_for_the_same_network(own_run):
    learner = learned(0, network=Mlp, start_from=own_run[0].folder)
    assert learner.tutor.imitation == Imitation.NONE
    assert evaluate(learner.policy(), deals=20).margin == evaluate(own_run[0].policy, deals=20).margin


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"network": Mlp(711, 77)}, "network must be a class or function .* not an instance of Mlp"),
        ({"network": torch.nn.Linear}, r"Linear must return \(logits, values\)"),
        ({"network": lambda size, actions: Mlp(size, 5)}, r"logits of shape \(64, 77\), not \(64, 5\)"),
        ({"network": lambda *sizes: torch.nn.ReLU()}, "has weights to train"),
        ({"callback": "stop"}, "callback must be a function"),
    ],
)
def test_wrong_code_is_named_before_a_folder_is_made(options, message, tmp_path):
    with pytest.raises(CambioError, match=message):
        train(out=tmp_path / "run", **TINY | options)
    assert not list(tmp_path.iterdir())


def test_shaping_is_given_each_seats_own_transitions():
    seen = []
    learned(1, shaping=lambda *given: seen.append(given) or given[2])
    observations, actions, rewards, following, dones = seen[0]
    assert not rewards[~dones].any()
    assert rewards[dones].any()
    assert not following[dones].any()
    drew = actions == 0
    assert drew.any()
    assert (named_observation(observations[drew], 2)["holding"] == 0).all()
    assert (named_observation(following[drew], 2)["held"].sum(axis=1) == 1).all()
    with pytest.raises(CambioError, match="shaping must return a finite reward for each"):
        learned(1, shaping=lambda *given: 0.0)


def test_shaping_changes_what_is_learnt():
    def love_calling(*given):
        return -hate_calling(*given)

    results = [evaluate(learned(8, shaping=shaping).policy(), deals=50) for shaping in (hate_calling, love_calling)]
    hating, loving = (result.score.styles[0].counts["calls"] for result in results)
    assert hating < 20
    assert loving > 90


def test_a_policy_whose_weights_do_not_fit_is_imitated():
    learner = learned(20, start_from="champion-v1", imitation_share=1.0)
    assert learner.provenance()["teaching_aids"] == {"imitation": "champion-v1"}
    assert evaluate(learner.policy(), "greedy", deals=300).margin_ci[0] > 4
    idler = learned(5, start_from=Idler(), imitation_share=1.0).policy()
    idler.deterministic = True
    assert evaluate(idler, deals=20).score.styles[0].counts["calls"] == 0


def test_a_fine_tune_does_not_undo_its_start():
    recipe = load_recipe(None, {"start_from": "champion", "num_envs": 128})
    learner = Learner(recipe, ProcessGroup("cpu"))
    learner.start()
    for _ in range(12):
        learner.improve(0)
    assert evaluate(learner.policy(), "champion", deals=1500).margin > -0.6
    assert load_recipe(Recipe(num_envs=128).replace(start_from="champion"), {}) == recipe
    assert load_recipe(None, {"start_from": "champion", "entropy": 0.5}).entropy == 0.5


def test_a_run_is_measured_under_its_own_options_and_so_is_its_folder(tmp_path):
    sets = ["forget=0.3", "eval_deals=40", "num_envs=16", "opponents=greedy,random", "league-share=0.5"]
    arguments = ["--rules", "stick", "--players", 3, "--match", "--steps", 1, *(f"--set={text}" for text in sets)]
    assert cambio("train", "--out", tmp_path, *arguments).code == 0
    assert Recipe.from_file(tmp_path / "recipe.toml").opponents == ["greedy", "random"]
    (row,) = metrics(tmp_path)
    true, easier = (
        evaluate(tmp_path, "counter", 3, 40, MONITOR_SEED, rules="stick", episode="match", forget=forget).margin
        for forget in (0.3, 0)
    )
    assert float(row["margin"]) == true != easier
    assert float(row["approx_kl"]) >= 0
    assert float(row["explained_variance"]) <= 1
    for players in ([tmp_path], ["counter", "--against", tmp_path]):
        ran = cambio("eval", *players, "--deals", 2)
        assert (ran.err, ran.out.splitlines()[0].split(", ", 1)[1]) == (
            "",
            "3 players, 2 deals, stick rules, forget 0.3, 0.3, 0.3",
        )
    assert "3 players, 2 deals, standard rules" in cambio("eval", tmp_path, "--deals", 2, "--rules", "standard").out


def test_the_logged_kl_and_clip_fraction_follow_the_step_size():
    still, bold = (learned(2, learning_rate=rate, muon_rate=rate).improve(0) for rate in (1e-9, 0.05))
    assert (still["approx_kl"], still["clip_fraction"]) == (pytest.approx(0, abs=1e-6), 0)
    assert bold["approx_kl"] > 0.01
    assert bold["clip_fraction"] > 0.05


@pytest.mark.parametrize(("sent", "raised"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)])
def test_a_signal_saves_and_then_raises(sent, raised, tmp_path):
    def shaping(*given):
        os.kill(os.getpid(), sent)
        return given[2]

    with pytest.raises(raised):
        train(out=tmp_path / "run", shaping=shaping, quiet=True, **TINY)
    assert load_policy(tmp_path / "run").metadata.training["steps"] == UPDATE
    if sent == signal.SIGINT:
        with pytest.raises(raised):
            exploit("greedy", deals=2, out=tmp_path / "response.onnx", shaping=shaping, **TINY)
        assert load_policy(tmp_path / "response.onnx").metadata.training["steps"] == UPDATE


def test_a_run_resumes_only_with_the_shaping_that_it_had():
    stored = Recipe(shaping="<hate_calling>")
    assert recipe_to_resume(stored, None, {"shaping": hate_calling}) == stored
    with pytest.raises(CambioError, match="cannot resume with another shaping"):
        recipe_to_resume(stored, None, {"shaping": metrics})


def test_a_start_brings_its_observation_and_memory_before_the_recipe_is_judged():
    recipe = load_recipe(None, {"start_from": "champion-memory", "naming_loss": 0.1})
    assert (recipe.obs_type, recipe.memory, recipe.snap_mask, recipe.width) == ("glimpse", "cards", "all", 160)
    with pytest.raises(CambioError, match="naming_loss needs a memory"):
        load_recipe(None, {"start_from": "champion", "naming_loss": 0.1})


def test_a_start_with_a_built_in_name_is_the_folder_only_as_a_path(own_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(own_run[0].folder, "champion")
    with pytest.warns(UserWarning, match=r"write \./champion"):
        assert load_recipe(None, {"start_from": "champion"}).width == 256
    recipe = load_recipe(None, {"start_from": Path("champion"), "opponents": [Path("champion")]})
    assert (recipe.start_from, recipe.opponents, recipe.width) == ("./champion", ["./champion"], 96)
