"""Training on several cores with no launcher."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import Pipe

import psutil
import pytest
import torch

from cambio_env import CambioError, load_policy, train
from cambio_env.selfplay.run.distributed import ProcessGroup

TINY = {"width": 8, "card_width": 4, "num_envs": 16, "rollout_steps": 16, "eval_deals": 2, "checkpoint_seconds": 0}


def workers_alive():
    return [child for child in psutil.Process().children() if "LokyProcess" in " ".join(child.cmdline())]


def in_a_group_of_three(work):
    ours, theirs = zip(Pipe(), Pipe(), strict=True)
    groups = [ProcessGroup("cpu") for _ in range(3)]
    for rank, pipes in enumerate([list(ours), [theirs[0]], [theirs[1]]]):
        groups[rank].join(pipes, 3, rank)
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(work, groups))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_all_get_the_mean_of_a_gradient_larger_than_a_pipe_holds(dtype):
    def mean(group):
        gradient = torch.full((500_000,), [3, 6, 12][group.rank], dtype=dtype)
        group.average(gradient)
        return gradient.unique().tolist()

    assert in_a_group_of_three(mean) == [[7]] * 3


def test_all_get_the_highest_of_each_value():
    assert in_a_group_of_three(lambda group: group.highest(group.rank, -group.rank, group.rank == 1)) == [[2, 0, 1]] * 3


def test_all_get_the_leaders_result_or_its_complaint():
    assert in_a_group_of_three(lambda group: group.on_leader(lambda: group.rank)) == [0] * 3

    def complaint(group):
        with pytest.raises(CambioError) as caught:
            group.on_leader(lambda: load_policy("absent.onnx"))
        return str(caught.value)

    assert in_a_group_of_three(complaint) == ["cannot read absent.onnx: No such file or directory"] * 3


@pytest.mark.slow
def test_a_worker_that_is_killed_is_named(tmp_path):
    leader = os.getpid()

    def dies_far_away(observations, actions, rewards, next_observations, dones):
        return rewards if os.getpid() == leader else psutil.Process().kill()

    with pytest.raises(CambioError, match=r"^a worker process crashed or was killed"):
        train(out=tmp_path, workers=2, shaping=dies_far_away, quiet=True, **TINY)


@pytest.mark.slow
def test_a_run_outlives_a_lost_worker_and_resumes_on_one_core(tmp_path):
    leader, others = os.getpid(), workers_alive()

    def fails_far_away(observations, actions, rewards, next_observations, dones, calls=[]):  # noqa: B006
        calls.append(None)
        if os.getpid() != leader and len(calls) == 3:
            raise ValueError("too much" * 10_000)  # more than a pipe holds
        return rewards

    options = {"out": tmp_path, "shaping": fails_far_away, "quiet": True}
    with pytest.raises(CambioError, match=r"^a worker process failed: ValueError: (too much){10000}$"):
        train(workers=2, steps=10**6, **options, **TINY)
    assert workers_alive() == others
    training = load_policy(tmp_path).metadata.training
    assert (training["processes"], training["steps"]) == (2, 2 * 2 * 16 * 16)
    assert train(resume=True, workers=1, steps=5 * 16 * 16, **options).steps == 5 * 16 * 16


def test_what_cannot_be_sent_to_a_worker_is_named(tmp_path):
    lock = threading.Lock()
    with pytest.raises(CambioError, match=r"cannot be sent to other processes \(cannot pickle .*lock.*use one worker"):
        train(out=tmp_path / "run", workers=2, shaping=lambda *given: lock and given[2], **TINY)
    assert list(tmp_path.iterdir()) == []
