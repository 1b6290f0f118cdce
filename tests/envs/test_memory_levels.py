"""Glimpses in the environments, and the benchmark's levels."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_checker import check_env as check_sb3_env

import cambio_env
from cambio_env import CambioError, Rules, evaluate, load_policy
from cambio_env.envs.sb3 import CambioVecEnv, CardPolicy
from tests.envs.players import hashed_move, hashed_moves

NEW_ROUND = cambio_env.observation_layout(obs_type="glimpse")["new_round"]

LEVELS = {
    "Easy": Rules(earliest_call=6, snap="off", powers={"J": "none", "Q": "none", "black_king": "none"}),
    "Medium": Rules(earliest_call=6, snap="off"),
    "Hard": Rules(earliest_call=6),
}


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo", "ignore:.*illegal action")
def test_a_level_has_its_rules_and_passes_the_checkers(level):
    env = gymnasium.make(f"cambio_env:CambioMemory{level}-v0").unwrapped
    assert (env.setup.rules, env.setup.num_players, env.setup.obs_type) == (LEVELS[level], 2, "glimpse")
    check_env(env)
    check_sb3_env(env)
    options = {"rules": f"memory-{level.lower()}", "obs_type": "glimpse"}
    api_test(cambio_env.env(**options), 100)
    seed_test(lambda: cambio_env.env(**options), 50)


@pytest.mark.parametrize("obs_type", ["glimpse", "recall"])
def test_every_interface_shows_the_learner_what_its_game_does(obs_type):
    single = gymnasium.make("cambio_env:CambioMemoryHard-v0", obs_type=obs_type)
    vector = gymnasium.make_vec("cambio_env:CambioMemoryHard-v0", 1, obs_type=obs_type, autoreset_mode="SameStep")
    sb3 = CambioVecEnv(1, rules="memory-hard", obs_type=obs_type, seed=5)
    assert type(vector).__name__ == "CambioVectorEnv"
    (observation, info), batched = single.reset(seed=5), [vector.reset(seed=5)[0], sb3.reset()]
    for _ in range(150):
        assert np.array_equal(observation, single.unwrapped.game.observe(0, obs_type)["observation"])
        assert all(np.array_equal(observation, each[0]) for each in batched)
        action = hashed_move(observation, info["action_mask"])
        batched = [env.step(np.array([action]))[0] for env in (vector, sb3)]
        observation, _, done, _, info = single.step(action)
        if done:
            observation, info = single.reset()


def test_a_model_trained_on_recall_keeps_its_observation_and_its_snap_mask():
    model = MaskablePPO(CardPolicy, CambioVecEnv(4, obs_type="recall", snap_mask="remembered"), n_steps=16)
    counts = evaluate(model, deals=200).score.styles[0].counts
    assert (load_policy(model).obs_type, counts["wrong_snaps"]) == ("recall", 0)
    assert counts["right_snaps"] > 0
    with pytest.raises(CambioError, match=r"not \(1, 711\) and \(1, 77\)\. It reads obs_type='recall'"):
        load_policy(model).act(cambio_env.Game().observe(0))


def test_an_opponent_that_reads_glimpses_can_join_games_that_had_none():
    def trace(first_opponent):
        env, seen = CambioVecEnv(4, opponents=first_opponent, seed=0), []
        env.reset()
        env.set_opponents("champion-memory")
        env = pickle.loads(pickle.dumps(env))
        env.seed(1)
        observations = env.reset()
        for _ in range(40):
            observations = env.step(hashed_moves(observations, env.action_masks()))[0]
            seen.append(observations.tobytes())
        return seen

    assert trace("counter") == trace("champion-memory")


@pytest.mark.slow
def test_a_learner_on_the_summary_can_play_and_imitate_one_that_reads_glimpses(tmp_path):
    fields = {"obs_type": "summary", "memory": "none", "snap_mask": "all", "num_envs": 8, "rollout_steps": 8}
    for role in (
        {"opponents": ["champion-memory"], "league_size": 0, "league_share": 1.0},
        {"start_from": "champion-memory"},
    ):
        run = cambio_env.train(out=tmp_path / next(iter(role)), steps=640, eval_deals=2, quiet=True, **fields | role)
        assert cambio_env.load_policy(run.policy).obs_type == "summary"
