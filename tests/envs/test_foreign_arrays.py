"""Arrays that are not plain NumPy arrays of our own: read-only ones in a worker, and tensors."""

import pickle

import joblib
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence

import cambio_env
from cambio_env import Batch, CambioError
from cambio_env.envs.sb3 import CambioVecEnv
from cambio_env.envs.single import CambioEnv
from cambio_env.envs.vector import CambioVectorEnv
from tests.envs.players import PASS


def through_joblib(thing, folder):
    """As `joblib.Parallel` sends large arrays."""
    joblib.dump(thing, folder / "sent")
    return joblib.load(folder / "sent", mmap_mode="r")


def out_of_band(thing, folder):
    """As Ray sends them."""
    buffers = []
    data = pickle.dumps(thing, protocol=5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[bytes(buffer) for buffer in buffers])


def batch_step(batch, actions):
    batch.step(actions)
    return batch.observations.copy(), batch.rewards.copy(), batch.dones.copy()


def aec_step(env, action):
    env.step(action)
    return env.last()


def started(env):
    env.reset(seed=0)
    return env


def sb3_env():
    envs = CambioVecEnv(2, seed=0, illegal="random")
    envs.reset()
    return envs


MANY = {
    "Batch": (lambda: Batch(2, seed=0, illegal="random"), batch_step),
    "vector": (lambda: started(CambioVectorEnv(2, illegal="random", max_episode_steps=2)), CambioVectorEnv.step),
    "sb3": (sb3_env, CambioVecEnv.step),
}
ONE = {
    "single": (lambda: started(CambioEnv(illegal="random")), CambioEnv.step),
    "aec": (lambda: started(cambio_env.env(illegal="random")), aec_step),
}


@pytest.mark.parametrize("send", [through_joblib, out_of_band])
@pytest.mark.parametrize("kind", MANY | ONE)
def test_it_plays_on_when_its_arrays_arrive_read_only(kind, send, tmp_path):
    make, step = (MANY | ONE)[kind]
    original, action = make(), PASS if kind in ONE else [PASS] * 2
    sent = send(original, tmp_path)
    for _ in range(10 if kind in MANY else 2):
        assert data_equivalence(step(sent, action), step(original, action), exact=True)


class OnAGpu(torch.Tensor):
    def __array__(self, *_, **__):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")


@pytest.mark.parametrize("kind", MANY)
def test_actions_may_be_tensors(kind):
    make, step = MANY[kind]
    tensor = torch.tensor([PASS, 0])
    for actions in (tensor, tensor.int(), list(tensor), tensor.as_subclass(OnAGpu)):
        assert data_equivalence(step(make(), actions), step(make(), np.array([PASS, 0])), exact=True)
    for actions in (torch.zeros(2, requires_grad=True), torch.zeros(2, dtype=torch.bfloat16)):
        with pytest.raises(CambioError, match="must be whole numbers, not of type float"):
            step(make(), actions)
