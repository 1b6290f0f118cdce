"""The compact game in each interface, under the outside checkers and wrappers."""

import pickle
import random

import gymnasium
import numpy as np
import pyspiel
import pytest
import stable_baselines3.common.env_checker
import supersuit
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test

import cambio_env
from cambio_env import Game, IllegalMove, Phase, named_observation
from cambio_env.envs.openspiel import OpenSpielPolicy
from cambio_env.envs.sb3 import CambioVecEnv
from tests.envs.players import TABLES

ID = "cambio_env:CambioCompact-v0"


@pytest.mark.filterwarnings("ignore:.*(different from the unwrapped|Action mask numpy array is all zeros)")
@pytest.mark.parametrize(("rules", "players"), TABLES)
def test_the_outside_checkers_accept_it(rules, players):
    options = {"rules": rules, "num_players": players}
    check_env(gymnasium.make(ID, **options).unwrapped, skip_render_check=True)
    stable_baselines3.common.env_checker.check_env(gymnasium.make(ID, **options))
    api_test(cambio_env.env(**options, obs_type="compact"), num_cycles=40)
    seed_test(lambda: cambio_env.env(**options, obs_type="compact"), num_cycles=20)
    game = pyspiel.load_game("cambio", {"rules": rules, "players": players, "obs_type": "compact"})
    pyspiel.random_sim_test(game, num_sims=1, serialize=False, verbose=False)


def test_supersuit_stacks_normalises_and_marks_it():
    plain, env = cambio_env.env(obs_type="compact"), cambio_env.env(obs_type="compact")
    env = supersuit.agent_indicator_v0(supersuit.frame_stack_v1(supersuit.normalize_obs_v0(env), 3))
    space = plain.observation_space("player_0")
    for each in (plain, env):
        each.reset(seed=0)
    for agent in env.agent_iter():
        observation, _, terminated, _, info = env.last()
        assert env.observation_space(agent).contains(observation)
        np.testing.assert_allclose(observation[304:456], (plain.last()[0] - space.low) / (space.high - space.low))
        assert observation[456:].tolist() == [agent == "player_0", agent == "player_1"]
        assert info["action_mask"].any() != terminated
        for each in (plain, env):
            each.step(None if terminated else 7)
    assert env.unwrapped.game.is_over


@pytest.mark.parametrize("episode", ["round", "match"])
@pytest.mark.parametrize("opponents", ["counter", "greedy"])
def test_the_single_vector_and_sb3_envs_play_the_same_game(opponents, episode):
    options = {"opponents": opponents, "episode": episode, "num_players": 3, "illegal": "raise"}
    single, vector = gymnasium.make(ID, **options), gymnasium.make_vec(ID, 2, autoreset_mode="SameStep", **options)
    sb3, rng = CambioVecEnv(2, obs_type="compact", seed=5, **options), np.random.default_rng(0)
    assert type(vector).__name__ == "CambioVectorEnv"
    (observation, info), (observations, _), more = single.reset(seed=5), vector.reset(seed=5), sb3.reset()
    for step, action in enumerate(rng.integers(13, size=150)):
        assert observation.tolist() == observations[0].tolist() == more[0].tolist()
        assert info["action_mask"].tolist() == vector.action_masks()[0].tolist()
        name = single.unwrapped.game.action_name(action, "compact")
        assert name == vector.action_name(0, action) == sb3.action_name(0, action)
        observation, reward, terminated, _, info = single.step(name if step % 2 else action)
        (observations, rewards, *_), (more, *_) = vector.step([action] * 2), sb3.step(np.array([action] * 2))
        assert reward == pytest.approx(rewards[0])
        if terminated:
            assert info["action_mask"].tolist() == [1] + [0] * 12
            observation, info = single.reset()
        single = pickle.loads(pickle.dumps(single)) if step == 20 else single


@pytest.mark.parametrize("opponents", ["counter", "random"])
def test_only_the_learner_is_spared_guesses_and_its_games_replay(opponents):
    env, rng, wrong_snaps, snaps = gymnasium.make(ID, opponents=opponents), random.Random(0), 0, 0
    for seed in range(60):
        (_, info), terminated = env.reset(seed=seed), False
        game = env.unwrapped.game
        while not terminated:
            assert game.phase != Phase.SNAP or info["action_mask"].sum() > 1
            snaps += game.phase == Phase.SNAP
            _, reward, terminated, _, info = env.step(rng.randrange(2))
        assert Game.replay(game.record()).history(0) == game.history(0)
        assert reward == pytest.approx((game.scores[1] - game.scores[0]) / 20)
        wrong = [event.seat for event in game.history(0) if event.kind == "wrong_snap"]
        assert 0 not in wrong
        wrong_snaps += len(wrong)
    assert snaps > 5
    assert (wrong_snaps > 0) == (opponents == "random")


def test_an_action_out_of_range_is_refused():
    for env, action in [
        (gymnasium.make(ID), 9),
        (gymnasium.make_vec(ID, 1), [9]),
        (cambio_env.env(obs_type="compact"), 9),
    ]:
        env.reset(seed=0)
        with pytest.raises(IllegalMove, match="0 to 8"):
            env.step(action)


def test_the_warning_about_illegal_actions_points_here():
    env = gymnasium.make_vec("cambio_env:Cambio-v0", 32)
    env.reset(seed=0)
    with pytest.warns(UserWarning, match='obs_type="compact"'):
        env.step([76] * 32)


def test_openspiel_has_the_same_game_under_both_numberings():
    compact = pyspiel.load_game("cambio", {"obs_type": "compact"})
    summary = pyspiel.load_game("cambio", {"snap_mask": "remembered"})
    states, rng = [game.new_initial_state() for game in (compact, summary)], random.Random(3)
    counters = [OpenSpielPolicy(game, "counter") for game in (compact, summary)]
    while not states[0].is_terminal():
        names = [{state.action_to_string(action): action for action in state.legal_actions()} for state in states]
        assert names[0].keys() == names[1].keys()
        name = rng.choice(sorted(names[0].keys() - {"call"}))
        if (seat := states[0].current_player()) >= 0:
            offered = named_observation(np.array(states[0].observation_tensor()), 2, "compact")["actions.offered"]
            assert offered.nonzero()[0].tolist() == states[0].legal_actions()
            odds = [policy.action_probabilities(state) for policy, state in zip(counters, states, strict=True)]
            assert all(odds[0][names[0][each]] == odds[1][names[1][each]] for each in names[0])
            other = states[0].resample_from_infostate(1 - seat, rng.random)
            assert other.information_state_string(1 - seat) == states[0].information_state_string(1 - seat)
            name = rng.choice([name, max(names[0], key=lambda each: odds[0][names[0][each]])])
        for state, numbers in zip(states, names, strict=True):
            state.apply_action(numbers[name])
    assert (str(states[0]), states[0].returns()) == (str(states[1]), states[1].returns())
