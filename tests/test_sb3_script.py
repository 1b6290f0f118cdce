import signal
import sys
from pathlib import Path

import numpy as np
import pytest
import sb3_maskable_ppo as script
import torch
from common import PoolRecipe
from sb3_contrib import MaskablePPO

import cambio_env
from cambio_env.envs.sb3 import CambioVecEnv

ROOT = Path(__file__).parents[1]
RECIPE = ROOT / "configs/recipes/sb3.toml"
TINY = {"num_envs": 8, "n_steps": 8, "batch_size": 64, "snapshot_every": 1, "eval_deals": 4, "num_players": 3}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A run of an hour, which Ctrl-C ends after its third update."""
    out, refresh, pools = tmp_path_factory.mktemp("run"), CambioVecEnv.set_opponents, []

    def refresh_and_interrupt(env, pool):
        refresh(env, pool)
        pools.append(pool)
        if len(pools) == 3:
            signal.raise_signal(signal.SIGINT)

    handler = signal.getsignal(signal.SIGINT)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(CambioVecEnv, "set_opponents", refresh_and_interrupt)
        model = script.train(PoolRecipe.from_file(RECIPE).replace(minutes=60, **TINY), out)
    signal.signal(signal.SIGINT, handler)
    return model, out, pools


@pytest.mark.slow
def test_ctrl_c_saves_the_model_and_the_logs(run, monkeypatch):
    model, out, _ = run
    for name in ("common", "sb3_maskable_ppo"):
        monkeypatch.setitem(sys.modules, name, None)  # the model loads without the scripts
    weights = MaskablePPO.load(out / "model.zip").policy.state_dict()
    assert all(torch.equal(weights[name], tensor) for name, tensor in model.policy.state_dict().items())
    assert {"eval/margin", "eval/cpu_seconds"} <= set((out / "progress.csv").read_text().splitlines()[0].split(","))
    assert len(list(out.glob("events.out.tfevents.*"))) == 1


@pytest.mark.slow
def test_the_pool_holds_the_heuristics_and_the_latest_snapshots(run):
    weights = {getattr(opponent, "name", opponent): weight for opponent, weight in run[2][-1].items()}
    assert weights == {"counter": 3, "greedy": 0.5, "snapshot at 128 steps": 0.5, "snapshot at 192 steps": 0.5}


@pytest.mark.slow
def test_a_snapshot_keeps_its_own_weights(run):
    batch = cambio_env.Batch(8, 3, seed=0)
    earlier, later = (snapshot.probabilities(batch.observations, batch.masks) for snapshot in list(run[2][-1])[-2:])
    assert not np.array_equal(earlier, later)


@pytest.mark.slow
def test_the_policy_file_agrees_with_the_sb3_network(run):
    model, out, _ = run
    policy = cambio_env.load_policy(out, num_players=3, seed=0)
    batch = cambio_env.Batch(64, 3, seed=0, snap_mask="remembered", illegal="raise")
    for _ in range(10):
        with torch.no_grad():
            expected = model.policy.get_distribution(torch.from_numpy(batch.observations), batch.masks).distribution
        assert np.allclose(policy.probabilities(batch.observations, batch.masks), expected.probs, atol=1e-5)
        batch.step(policy.act_batch(batch.observations, batch.masks))


@pytest.mark.slow
def test_the_policy_file_plays_the_full_game_and_never_snaps_wrongly(run):
    policy, batch = cambio_env.load_policy(run[1], num_players=3, seed=0), cambio_env.Batch(64, 3, 0, illegal="raise")
    for _ in range(60):
        batch.step(policy.act_batch(batch.observations, batch.masks))
    tally = batch.take_tally()
    assert tally["wrong_snaps"].sum() == 0 < tally["right_snaps"].sum()


@pytest.mark.slow
def test_the_clock_ends_a_run(tmp_path, monkeypatch):
    monkeypatch.setattr(cambio_env, "export_policy", lambda *args, **options: None)
    monkeypatch.setattr(signal, "signal", lambda *args: None)
    model = script.train(PoolRecipe.from_file(RECIPE).replace(minutes=1e-9, **TINY), tmp_path)
    assert model.num_timesteps == 64 + 8  # one rollout, and the step that finds the time up


@pytest.mark.parametrize(
    ("edit", "args", "message"),
    [
        (("", ""), [], "is not empty, and a run overwrites nothing"),
        (("", ""), ["--minutes", "0"], "minutes should be greater than 0"),
        (("n_steps", "nsteps"), [], "Did you mean 'n_steps'"),
        (("greedy", "gredy"), [], "Did you mean 'greedy'"),
        (("version = 1", "version = 2"), [], "config version 2 is unknown"),
    ],
)
def test_a_mistake_gives_one_line_and_touches_nothing(tmp_path, monkeypatch, capsys, edit, args, message):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(RECIPE.read_text().replace(*edit))
    monkeypatch.setattr(sys, "argv", ["train", str(recipe), "--out", str(tmp_path), *args])
    with pytest.raises(SystemExit) as stopped:
        script.main()
    error = capsys.readouterr().err
    assert (stopped.value.code, error.count("\n")) == (2, 1)
    assert message in error
    assert list(tmp_path.iterdir()) == [recipe]
