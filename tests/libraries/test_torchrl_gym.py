"""TorchRL's own ways in to the Gymnasium envs."""

import gymnasium
import numpy as np
import pytest
import torch
from torchrl.envs import GymEnv, GymWrapper, SerialEnv, check_env_specs

from cambio_env import CambioError

ID = "cambio_env:CambioCompact-v0"


def first_move(observation):
    return torch.tensor(0)


def assert_restarts_only_at_ends(rollout):
    now, after, ended = rollout["observation"], rollout["next", "observation"], rollout["next", "done"][..., 0]
    assert ended.any(1).all()
    assert ((after[:, :-1] == now[:, 1:]).all(-1) == ~ended[:, :-1]).all()


@pytest.mark.parametrize("options", [{}, {"frame_skip": 2}, {"from_pixels": True}], ids=str)
def test_gym_env_passes_its_checks(options):
    env = GymEnv(ID, opponents="greedy", **options)
    check_env_specs(env)
    env.close()


def test_several_gym_envs_play_on_past_their_ends():
    env = SerialEnv(2, lambda: GymEnv(ID, opponents="greedy"))
    check_env_specs(env)
    env.set_seed(0)
    assert_restarts_only_at_ends(env.rollout(200, break_when_any_done=False))


def test_gym_env_plays_the_same_round():
    env, plain = GymEnv(ID, categorical_action_encoding=True), gymnasium.make(ID)
    env.set_seed(3)
    rollout = env.rollout(1000, first_move)
    plain.reset(seed=3)
    assert np.array_equal(rollout["observation"][0], plain.reset()[0])  # `set_seed` has dealt once
    rewards = [plain.step(0)[1] for _ in range(len(rollout))]
    assert rollout["next", "reward"].flatten().tolist() == pytest.approx(rewards)
    assert rollout["next", "terminated"][-1]


def test_gym_env_still_refuses_a_misspelt_option():
    with pytest.raises(CambioError, match="Did you mean 'opponents'"):
        GymEnv(ID, oponents="greedy")


@pytest.mark.parametrize(
    ("mode", "options"),
    [("Disabled", {}), ("Disabled", {"episode": "match"}), ("Disabled", {"opponents": "self"}), ("SameStep", {})],
    ids=str,
)
def test_gym_wrapper_plays_the_vector_env(mode, options):
    env = GymWrapper(gymnasium.make_vec(ID, 4, autoreset_mode=mode, **options))
    check_env_specs(env)
    env.set_seed(0)
    assert_restarts_only_at_ends(env.rollout(200, break_when_any_done=False))


def test_gym_wrapper_refuses_the_default_autoreset_in_words():
    with pytest.raises(RuntimeError, match="must be one of SAME_STEP or DISABLED"):
        GymWrapper(gymnasium.make_vec(ID, 4))
