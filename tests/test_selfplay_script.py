"""The self-play script that users copy."""

import pytest
import selfplay_ppo
import torch

from cambio_env import load_policy


def test_each_seat_is_credited_with_its_own_result(monkeypatch):
    """Seat 0 moves twice and seat 1 ends the round. In the next, seat 1 moves, then seat 0, then seat 1."""
    monkeypatch.setattr(selfplay_ppo, "GAE_LAMBDA", 0.5)
    rewards = torch.zeros(6, 1, 2)
    rewards[2, 0] = torch.tensor([1.0, -1.0])
    seats, values = torch.tensor([[0, 0, 1, 1, 0, 1]]).T, torch.tensor([[0.1, 0.2, 0.3, 0.4, 0.5, 0.7]]).T
    rollout = selfplay_ppo.Rollout(seats, None, None, None, None, values, rewards, rewards.any(2))
    advantages, usable = selfplay_ppo.advantages_of(rollout)
    assert advantages[:, 0].tolist() == pytest.approx([0.1 + 0.5 * 0.8, 0.8, -1.3, 0.3, 0, 0])
    assert usable[:, 0].tolist() == [True] * 4 + [False] * 2


@pytest.mark.slow
def test_it_writes_a_file_that_reads_the_mask_and_overwrites_none(tmp_path, monkeypatch, capsys):
    evaluate = selfplay_ppo.cambio_env.evaluate
    monkeypatch.setattr("cambio_env.evaluate", lambda *given: evaluate(*given, deals=2))
    monkeypatch.setattr("sys.argv", ["script", "--players", "3", "--steps", "1", "--out", str(tmp_path / "mine.onnx")])
    selfplay_ppo.main()
    spec = load_policy(tmp_path / "mine.onnx").spec
    assert (spec.obs_type, spec.num_players, spec.reads_mask, spec.notes) == ("compact", 3, True, [])
    with pytest.raises(SystemExit):
        selfplay_ppo.main()
    assert "must be a new file" in capsys.readouterr().err
