import contextlib
import ipaddress
import sys

import psutil
import pytest
import rllib_ppo  # before Ray, which it configures
import torch
from ray.rllib.core.rl_module.rl_module import RLModule
from ray.rllib.env.env_context import EnvContext

from tests.libraries import runs


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The folder, and the processes with their command lines and sockets as they were during training."""
    seen = {}

    def watch(script):
        root = psutil.Process(script.pid)
        for process in (root, *root.children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                seen[process] = process.cmdline(), process.net_connections("inet")

    return runs.interrupted_run("rllib", tmp_path_factory.mktemp("rllib"), watch), seen


@pytest.fixture
def out(run):
    return run[0]


class TestRun(runs.EveryRun):
    script = rllib_ppo


def test_the_policy_file_agrees_with_the_learners_module(out, monkeypatch):
    monkeypatch.setitem(sys.modules, "common", None)  # as on a cluster's other machines
    module = RLModule.from_checkpoint(out / "checkpoint/learner_group/learner/rl_module" / rllib_ppo.POLICY)

    def probabilities(observations, masks):
        seen = {"observation": torch.from_numpy(observations), "action_mask": torch.from_numpy(masks)}
        return module.forward_inference({"obs": seen})["action_dist_inputs"].softmax(1)

    runs.check_agreement(out, probabilities)


def test_several_env_runners_play_and_the_dashboard_process_is_absent(run):
    programs = [" ".join(command[:3]) for command, _ in run[1].values()]
    assert sum(program.startswith("ray::MultiAgentEnvRunner") for program in programs) == 2
    assert not any("dashboard.py" in program for program in programs)


def test_every_socket_is_on_loopback(run):
    ends = [end for _, sockets in run[1].values() for socket in sockets for end in (socket.laddr, socket.raddr) if end]
    assert ends
    assert all(ipaddress.ip_address(end.ip.removeprefix("::ffff:")).is_loopback for end in ends), ends


def test_no_process_outlives_the_run(run):
    alive = psutil.wait_procs(run[1], timeout=30)[1]
    assert [run[1][process][0] for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []


def test_runners_given_one_seed_deal_differently():
    tables = [rllib_ppo.Table(EnvContext({}, worker_index=runner)) for runner in (1, 2)]
    for table in tables:
        table.reset(seed=5)
    assert tables[0].env.unwrapped.game.hands != tables[1].env.unwrapped.game.hands
