"""The recurrent script that users copy."""

import gymnasium
import pytest
import recurrent_ppo
import torch

from cambio_env import load_policy


def test_the_update_sees_the_same_memory_as_the_rollout_did():
    """Otherwise the ratios are not 1, and with no entropy bonus the loss is more than that of the values."""
    torch.manual_seed(0)
    envs = gymnasium.make_vec("CambioMemoryEasy-v0", recurrent_ppo.NUM_ENVS, autoreset_mode="SameStep")
    player = recurrent_ppo.Player(envs, recurrent_ppo.Agent(), 0)
    player.play()
    first_states = player.states
    rollout, next_values = player.play()
    advantages = recurrent_ppo.advantages_of(rollout, next_values)
    assert rollout.dones.any()
    loss = recurrent_ppo.ppo_loss(player.agent, rollout, first_states, advantages, 0).item()
    assert loss == pytest.approx(recurrent_ppo.VALUE_WEIGHT * advantages.square().mean().item(), abs=1e-6)


@pytest.mark.slow
def test_it_writes_a_file_with_a_memory_and_overwrites_none(tmp_path, monkeypatch, capsys):
    evaluate = recurrent_ppo.cambio_env.evaluate
    monkeypatch.setattr("cambio_env.evaluate", lambda *given, deals, rules: evaluate(*given, deals=2, rules=rules))
    monkeypatch.setattr(
        "sys.argv", ["script", "--level", "Medium", "--steps", "1", "--out", str(tmp_path / "mine.onnx")]
    )
    recurrent_ppo.main()
    policy = load_policy(tmp_path / "mine.onnx", "memory-medium")
    assert (policy.obs_type, policy.state_size) == ("glimpse", recurrent_ppo.Memory.state_size)
    with pytest.raises(SystemExit):
        recurrent_ppo.main()
    assert "exists already" in capsys.readouterr().err
