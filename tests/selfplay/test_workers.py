"""Training on several cores with no launcher."""

import os
import threading

import psutil
import pytest
import torch

from cambio_env import CambioError, load_policy, train

TINY = {"width": 8, "card_width": 4, "num_envs": 16, "rollout_steps": 16, "eval_deals": 2, "checkpoint_seconds": 0}


def workers_alive():
    return [child for child in psutil.Process().children() if "LokyProcess" in " ".join(child.cmdline())]


def test_a_run_outlives_a_lost_worker_and_resumes_on_one_core(tmp_path):
    leader, others = os.getpid(), workers_alive()

    def fails_far_away(observations, actions, rewards, next_observations, dones, calls=[]):  # noqa: B006
        calls.append(None)
        if os.getpid() != leader and len(calls) == 3:
            raise ValueError("too much")
        return rewards

    options = {"out": tmp_path, "shaping": fails_far_away, "quiet": True}
    with pytest.raises(CambioError, match=r"^a worker process failed: ValueError: too much$"):
        train(workers=2, steps=10**6, **options, **TINY)
    assert (workers_alive(), torch.distributed.is_initialized()) == (others, False)
    training = load_policy(tmp_path).metadata.training
    assert (training["processes"], training["steps"]) == (2, 2 * 2 * 16 * 16)
    assert train(resume=True, workers=1, steps=5 * 16 * 16, **options).steps == 5 * 16 * 16


def test_what_cannot_be_sent_to_a_worker_is_named(tmp_path):
    lock = threading.Lock()
    with pytest.raises(CambioError, match=r"cannot be sent to other processes \(cannot pickle .*lock.*use one worker"):
        train(out=tmp_path / "run", workers=2, shaping=lambda *given: lock and given[2], **TINY)
    assert list(tmp_path.iterdir()) == []
