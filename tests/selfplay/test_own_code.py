"""The user's own network, rewards, callback and starting policy, and a run that tells the truth."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

from cambio_env import CambioError, Recipe, evaluate, exploit, export_policy, load_policy, named_observation, train
from cambio_env.evaluation.duel import MONITOR_SEED
from cambio_env.selfplay.run import checkpoint
from tests.command import cambio
from tests.players import CALL, Idler
from tests.selfplay.helpers import GAMES, SMALL, TINY, UPDATE, Mlp, metrics, trained, transitions


def hate_calling(observations, actions, rewards, next_observations, dones):
    return -1.0 * (actions == CALL)


@pytest.fixture(scope="module")
def own_run(tmp_path_factory):
    options = GAMES | {"network": Mlp, "shaping": hate_calling, "checkpoint_steps": 2 * UPDATE}
    return train(out=tmp_path_factory.mktemp("own"), quiet=True, **options), options


@pytest.mark.slow
def test_a_callback_stops_a_run_of_ones_own_network_and_the_command_resumes_it(own_run, tmp_path):
    (whole, options), seen = own_run, []

    def callback(row, policy):
        seen.append((row["steps"], row["margin"], evaluate(policy, deals=2, seed=MONITOR_SEED).margin))
        return np.False_

    stopped = train(out=tmp_path, quiet=True, callback=callback, **options)
    assert (stopped.finished, stopped.steps) == (False, 2 * UPDATE)
    assert seen == [(2 * UPDATE, *[float(metrics(tmp_path)[0]["margin"])] * 2)]
    assert 'network = "tests.selfplay.helpers:Mlp"' in (tmp_path / "recipe.toml").read_text()
    assert cambio("train", "--resume", "--out", tmp_path).code == 0
    assert (tmp_path / "policy.onnx").read_bytes() == whole.policy.read_bytes()
    assert [int(row["steps"]) for row in metrics(tmp_path)] == [2 * UPDATE, 4 * UPDATE]


@pytest.mark.slow
def test_what_cannot_be_imported_must_be_passed_again_to_resume(tmp_path):
    (tmp_path / "recipe.toml").write_text(Recipe(network="<Mlp>", **GAMES).to_toml())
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


@pytest.mark.slow
def test_a_run_of_ones_own_network_is_a_start_for_the_same_network(own_run):
    run = train(network=Mlp, start_from=own_run[0].folder, quiet=True, **GAMES)
    assert load_policy(run.policy).metadata.training["teaching_aids"] == {}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"network": Mlp(711, 77)}, "network must be a class or function .* not an instance of Mlp"),
        ({"network": torch.nn.Linear}, r"Linear must return \(logits, values\)"),
        ({"network": lambda size, actions: Mlp(size, 5)}, r"logits of shape \(2, 77\), not \(2, 5\)"),
        ({"network": lambda *sizes: torch.nn.ReLU()}, "has weights to train"),
        ({"callback": "stop"}, "callback must be a function"),
    ],
)
def test_wrong_code_is_named_before_a_folder_is_made(options, message, tmp_path):
    with pytest.raises(CambioError, match=message):
        train(out=tmp_path / "run", **GAMES | options)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_shaping_is_given_each_seats_own_transitions():
    observations, actions, rewards, following, dones = transitions()[0]
    assert not rewards[~dones].any()
    assert rewards[dones].any()
    assert not following[dones].any()
    drew = actions == 0
    assert drew.any()
    assert (named_observation(observations[drew], 2)["holding"] == 0).all()
    assert (named_observation(following[drew], 2)["held"].sum(axis=1) == 1).all()
    with pytest.raises(CambioError, match="shaping must return a finite reward for each"):
        train(shaping=lambda *given: 0.0, quiet=True, **TINY)


@pytest.mark.slow
def test_shaping_changes_what_is_learnt():
    def love_calling(*given):
        return -hate_calling(*given)

    results = [
        evaluate(trained(shaping=shaping, steps=50_000, **SMALL)[2], deals=50)
        for shaping in (hate_calling, love_calling)
    ]
    hating, loving = (result.score.styles[0].counts["calls"] for result in results)
    assert hating < 20
    assert loving > 90


@pytest.mark.slow
def test_a_policy_whose_weights_do_not_fit_is_imitated():
    run = train(start_from="champion-v1", imitation_share=1.0, steps=80_000, quiet=True, **SMALL)
    assert load_policy(run.policy).metadata.training["teaching_aids"] == {"imitation": "champion-v1"}
    assert evaluate(run.policy, "greedy", deals=3000).margin_ci[0] > 4
    idler = trained(start_from=Idler(), imitation_share=1.0, steps=20_000, **SMALL)[2]
    idler.deterministic = True
    assert evaluate(idler, deals=20).score.styles[0].counts["calls"] == 0


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize(("sent", "raised"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)])
def test_a_signal_saves_and_then_raises(sent, raised, tmp_path):
    def shaping(*given):
        signal.raise_signal(sent)
        return given[2]

    with pytest.raises(raised):
        train(out=tmp_path / "run", shaping=shaping, quiet=True, **TINY)
    assert load_policy(tmp_path / "run").metadata.training["steps"] == UPDATE
    if sent == signal.SIGINT:
        with pytest.raises(raised):
            exploit("greedy", deals=2, out=tmp_path / "response.onnx", shaping=shaping, **TINY)
        assert load_policy(tmp_path / "response.onnx").metadata.training["steps"] == UPDATE


@pytest.mark.slow
def test_a_run_resumes_only_with_the_shaping_that_it_had(own_run):
    with pytest.raises(CambioError, match="cannot resume with another shaping"):
        train(out=own_run[0].folder, resume=True, shaping=metrics)


@pytest.mark.slow
def test_a_start_brings_its_observation_and_memory_before_the_recipe_is_judged():
    run = train(start_from="champion-memory", naming_loss=0.1, quiet=True, **GAMES)
    recipe = Recipe.from_file(run.folder / "recipe.toml")
    assert (recipe.obs_type, recipe.memory, recipe.snap_mask, recipe.width) == ("glimpse", "cards", "all", 160)


@pytest.mark.slow
def test_a_start_with_a_built_in_name_is_the_folder_only_as_a_path(own_run):
    shutil.copytree(own_run[0].folder, "champion")
    with pytest.warns(UserWarning, match=r"write \./champion"):
        built_in = train(start_from="champion", quiet=True, **TINY)
    own = train(start_from=Path("champion"), opponents=[Path("champion")], quiet=True, **TINY)
    recipes = [Recipe.from_file(run.folder / "recipe.toml") for run in (built_in, own)]
    assert [(each.start_from, each.opponents) for each in recipes] == [
        ("champion-v3", []),
        (f".{os.sep}champion", [f".{os.sep}champion"]),
    ]


@pytest.mark.slow
def test_runs_in_threads_give_what_each_gives_alone():
    """As under Optuna's `n_jobs`. One thread exports while the other trains."""

    def run(seed):
        return train(network=Mlp, seed=seed, quiet=True, **GAMES).policy.read_bytes()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, range(3))) == list(map(run, range(3)))


class Branching(Mlp):
    def forward(self, observations):
        return super().forward(observations if observations.sum() > 0 else -observations)


@pytest.mark.slow
def test_a_network_that_cannot_be_exported_is_told_why(tmp_path):
    cause = "cannot export the module: its code branches on a tensor's value"
    with pytest.raises(CambioError, match=f"^{cause}"):
        export_policy(Branching(711, 77), "a.onnx")
    assert list(tmp_path.iterdir()) == []
    with pytest.warns(UserWarning, match=cause):
        assert train(out="run", network=Branching, quiet=True, **GAMES).finished
    assert cause in cambio("eval", "run").err
    mended = type("Branching", (Mlp,), {})
    kept = train(out="run", resume=True, network=mended, quiet=True).policy.read_bytes()
    with pytest.raises(CambioError, match=f"^{cause}"):
        train(out="run", resume=True, network=Branching, steps=10**4)
    assert load_policy("run").model == kept


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_network_that_turns_nan_leaves_its_last_checkpoint():
    def poison(observations, actions, rewards, next_observations, dones, calls=[]):  # noqa: B006
        calls.append(None)
        return np.full(len(rewards), 3e38) if len(calls) == 3 else rewards

    with pytest.raises(
        CambioError, match=r"diverged after 768 decisions .*no longer finite.*The last checkpoint is kept in run$"
    ):
        train(out="run", shaping=poison, checkpoint_steps=1, quiet=True, **TINY)
    assert load_policy("run").metadata.training["steps"] == 2 * UPDATE
    assert train(out="run", shaping=poison, resume=True, quiet=True).finished
    poison.__defaults__[0].clear()
    with pytest.warns(UserWarning, match=r"lower the learning rates\. The best earlier response is kept$"):
        found = exploit("greedy", deals=2, shaping=poison, out="a.onnx", **TINY)
    assert found.best_at == load_policy("a.onnx").metadata.training["steps"] <= 2 * UPDATE


class Late(Mlp):
    """Its weights stay finite, and its logits do not once it has trained a little."""

    def forward(self, observations):
        logits, values = super().forward(observations)
        is_late = (self.body[1].num_batches_tracked > 3) & (not self.training)
        return logits + torch.where(is_late, torch.nan, 0.0), values


@pytest.mark.slow
def test_a_network_that_cannot_be_exported_any_more_is_not_saved():
    with pytest.raises(
        CambioError, match=r"diverged after 768 decisions .*not finite.*last checkpoint is kept in run$"
    ):
        train(out="run", network=Late, checkpoint_steps=1, quiet=True, **GAMES | {"steps": 100 * UPDATE})
    assert checkpoint.load(Path("run/checkpoint.npz")).steps == load_policy("run").metadata.training["steps"] == UPDATE
