"""`training/jax_ppo.py`, in an environment with no torch."""

import importlib.util
import subprocess
import sys

import jax
import jax_ppo
import numpy as np
import pytest

import cambio_env


def new_actor(size, num_actions):
    return jax_ppo.new_layers(jax.random.key(0), [size, 16, 16, num_actions], last_gain=3)


def test_the_script_beats_counter_with_no_torch(tmp_path):
    assert importlib.util.find_spec("torch") is None
    subprocess.run([sys.executable, jax_ppo.__file__, "--out", tmp_path / "mine.onnx"], check=True)
    assert cambio_env.evaluate(tmp_path / "mine.onnx", deals=2000, seed=2).margin_ci[0] > 1


def test_the_file_gives_the_networks_own_probabilities(tmp_path):
    batch = cambio_env.Batch(50, 3, seed=0, obs_type="compact")
    actor = new_actor(batch.observations.shape[1], batch.masks.shape[1])
    table = {"num_players": 3, "obs_type": "compact", "reads_mask": True}
    cambio_env.export_policy(jax_ppo.as_onnx(actor), tmp_path / "mine.onnx", **table)
    expected = np.exp(jax_ppo.log_probs_of(actor, jax_ppo.Seen(batch.observations, batch.masks != 0)))
    found = cambio_env.load_policy(tmp_path / "mine.onnx").probabilities(batch.observations, batch.masks)
    assert found == pytest.approx(expected, abs=1e-5)


def test_a_padded_player_is_compiled_once_for_a_whole_evaluation():
    batch = cambio_env.Batch(1, obs_type="compact")
    jax_ppo.sample.clear_cache()
    cambio_env.evaluate(jax_ppo.Player(new_actor(batch.observations.shape[1], batch.masks.shape[1])), deals=300)
    assert jax_ppo.sample._cache_size() == 1
