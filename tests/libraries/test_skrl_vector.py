"""skrl's own way in to the Gymnasium vector env."""

import gymnasium
import numpy as np
import torch
from skrl.envs.wrappers.torch import wrap_env


def test_wrap_env_gives_a_row_for_each_game():
    games = gymnasium.make_vec("cambio_env:CambioCompact-v0", 4)
    env = wrap_env(games)
    assert env.reset()[0].shape == (4, 152)
    observations, rewards, terminated, _, _ = env.step(torch.zeros(4, 1, dtype=torch.int64))
    assert (observations.shape, rewards.shape, terminated.shape) == ((4, 152), (4, 1), (4, 1))
    assert (env.state_space.shape, env.state().shape) == ((1995,), (4, 1995))
    assert np.array_equal(env.state(), games.state())
