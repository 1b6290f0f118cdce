import functools
import importlib.util

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor

from cambio_env import CambioError
from cambio_env.envs import sb3
from cambio_env.envs.sb3 import CambioVecEnv
from cambio_env.envs.single import CambioEnv
from tests.envs.players import CALL, DEAL, DRAW, PASS, TABLES, Hashed, Idle, hashed_moves
from tests.processes import needs_fork

ID = "cambio_env:Cambio-v0"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("rules", "players"), TABLES)
def test_sb3_accepts_the_single_env(rules, players):
    check_env(CambioEnv(rules=rules, num_players=players))


def test_an_ended_game_restarts_in_the_same_step():
    envs = VecMonitor(CambioVecEnv(3, opponents=Idle(), snap_mask="remembered", seed=0))
    envs.set_options(DEAL)
    envs.reset()
    observations, rewards, dones, infos = envs.step(np.array([CALL, DRAW, PASS]))
    assert rewards.tolist() == pytest.approx([1.3, 0, -4.6])
    assert dones.tolist() == ["terminal_observation" in info for info in infos] == [True, False, True]
    assert [info["illegal"] for info in infos] == [False, False, True]
    assert (infos[0]["episode"]["r"], infos[0]["TimeLimit.truncated"]) == (pytest.approx(1.3), False)

    env = CambioEnv(opponents=Idle(), snap_mask="remembered")
    env.reset(seed=0, options=DEAL)
    assert np.array_equal(infos[0]["terminal_observation"], env.step(CALL)[0])
    assert np.array_equal(observations[0], env.reset()[0])
    assert np.array_equal(get_action_masks(envs)[0], env.action_masks())


def test_infos_are_those_of_sb3s_own_loop_over_the_envs_spec():
    def infos(envs):
        envs.seed(4)
        observations = envs.reset()
        trace = [list(envs.reset_infos)]
        for _ in range(30):
            observations, _, _, found = envs.step(hashed_moves(observations, get_action_masks(envs)))
            trace += [found, list(envs.reset_infos)]
        assert any("terminal_observation" in found[0] for found in trace)
        return trace

    native = CambioVecEnv(1, opponents=Hashed(), num_players=3)
    (spec,) = native.get_attr("spec")
    assert data_equivalence(infos(native), infos(DummyVecEnv([lambda: gymnasium.make(spec)])), exact=True)


def test_unseeded_it_follows_numpys_global_seed():
    def deals(seed):
        np.random.seed(seed)
        return CambioVecEnv(4).reset().tobytes()

    assert deals(1) == deals(1) != deals(2)


def test_neighbouring_seeds_share_no_deal():
    first, second = (CambioVecEnv(8).seed(seed) for seed in (0, 1))
    assert len({*first, *second}) == 16


def test_calls_meant_for_sub_environments_reach_all_the_games():
    envs, opponent = CambioVecEnv(2, render_mode="rgb_array", snap_mask="remembered"), Idle()
    assert envs.env_method("set_opponents", opponent) == [None, None]
    envs.set_options([DEAL | {"first_player": 1}, DEAL])
    envs.reset()
    assert opponent.decisions == 2
    assert [mask.nonzero()[0].tolist() for mask in envs.env_method("action_masks", indices=1)] == [[0, 1, 2]]
    assert envs.render().shape == (1280, 960, 3)
    assert not envs.has_attr("no_such_thing")
    with pytest.raises(CambioError, match="applies to all the games"):
        envs.env_method("set_opponents", "greedy", indices=[0])


@pytest.mark.slow
def test_maskable_ppo_trains_and_evaluates_with_no_illegal_move():
    envs = VecMonitor(CambioVecEnv(8, illegal="raise"))
    judge = VecMonitor(CambioVecEnv(2, illegal="raise", seed=0))
    callback = MaskableEvalCallback(judge, n_eval_episodes=2, eval_freq=16, verbose=0, warn=False)
    model = MaskablePPO("MlpPolicy", envs, n_steps=16, n_epochs=1, seed=0, device="cpu").learn(256, callback)
    assert np.isfinite(callback.best_mean_reward)

    env = CambioEnv(illegal="raise")
    observation, _ = env.reset(seed=0)
    action, _ = model.predict(observation, action_masks=env.action_masks())
    assert action.shape == ()
    assert env.step(action)[4]["illegal"] is False


@pytest.mark.parametrize("start_method", [pytest.param("fork", marks=needs_fork), "spawn"])
def test_subprocesses_play_as_one_process_does(start_method):
    def play(envs):
        trace = [envs.reset()]
        for _ in range(25):
            trace.append(envs.step(hashed_moves(trace[-1], get_action_masks(envs)))[0])
        envs.close()
        return np.array(trace)

    make = functools.partial(make_vec_env, ID, 2, seed=3, env_kwargs={"opponents": {"random": 1, "counter": 1}})
    expected = play(make())
    assert np.array_equal(
        play(make(vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": start_method})), expected
    )


def test_without_the_extra_one_line_names_it(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r"^this needs stable_baselines3: .* cambio-env\[train\]$"):
        _ = sb3.CambioVecEnv
