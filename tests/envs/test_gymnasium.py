import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

from cambio_env import CambioError, IllegalMove
from cambio_env.envs.single import CambioEnv
from cambio_env.envs.vector import CambioVectorEnv
from tests.envs.players import CALL, DEAL, DISCARD, DRAW, PASS, TABLES, Hashed, Idle, hashed_move, hashed_moves

ID = "cambio_env:Cambio-v0"
STACKED = {"snap_mask": "remembered", "opponents": Idle()}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("rules", "players"), TABLES)
def test_gymnasium_accepts_it(rules, players):
    check_env(gymnasium.make(ID, rules=rules, num_players=players, opponents={"random": 1, "counter": 1}).unwrapped)


def test_a_step_includes_the_opponents_moves_and_their_rewards():
    env = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make(ID, **STACKED))
    _, info = env.reset(seed=0, options=DEAL)
    assert info["action_mask"].nonzero()[0].tolist() == env.unwrapped.action_masks().nonzero()[0].tolist() == [0, 1, 2]
    _, reward, terminated, truncated, info = env.step(np.array(CALL))
    assert (reward, terminated, truncated, info["illegal"]) == (pytest.approx(1.3), True, False, False)
    assert (info["episode"]["r"], info["episode"]["l"]) == (pytest.approx(1.3), 1)
    assert info["action_mask"].nonzero()[0].tolist() == env.unwrapped.action_masks().nonzero()[0].tolist() == [PASS]
    with pytest.raises(CambioError, match="episode is over"):
        env.step(DRAW)


def test_cards_unseen_by_the_learner_change_nothing_that_it_is_given():
    def seen(deck):
        env = CambioEnv(opponents=Idle())
        start = env.reset(seed=0, options=DEAL | {"deck": deck})
        return [start, *(env.step(action) for action in (PASS, DRAW, DISCARD, PASS, PASS))]

    deck = DEAL["deck"]
    assert data_equivalence(seen(deck), seen(["9S", "2H", *deck[2:4], "9H", "2C", "AH", "JK", *deck[8:]]), exact=True)
    assert not data_equivalence(seen(deck), seen([*deck[:2], "3H", "5S", *deck[4:]]), exact=True)


def test_the_illegal_modes_of_one_env():
    def step(illegal):
        env = CambioEnv(illegal=illegal, **STACKED)
        env.reset(seed=0, options=DEAL)
        env.step(DRAW)
        _, reward, terminated, _, info = env.step(CALL)
        return reward, terminated, info["illegal"]

    assert step("terminate") == (pytest.approx(-4.6), True, True)
    assert step("random") == (0, False, True)
    with pytest.raises(IllegalMove, match="'call' is not legal in phase drawn"):
        step("raise")


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("illegal", "limit"), [("terminate", None), ("random", None), ("terminate", 5)])
def test_the_native_vector_env_is_indistinguishable_from_a_loop(mode, illegal, limit):
    options = {"num_players": 3, "opponents": Hashed(), "illegal": illegal, "max_episode_steps": limit}
    native = gymnasium.make_vec(ID, 4, autoreset_mode=mode, **options)
    loop = gymnasium.make_vec(ID, 4, "sync", {"autoreset_mode": mode}, **options)
    assert (type(native), native.metadata["autoreset_mode"]) == (CambioVectorEnv, mode)
    assert (native.observation_space, native.action_space) == (loop.observation_space, loop.action_space)
    results = [[env.reset(seed=[7, 8, 9, 10], options=DEAL)] for env in (native, loop)]
    for step in range(60):
        observations, *flags, _ = results[0][-1]
        if mode == AutoresetMode.DISABLED and flags and (ended := flags[1] | flags[2]).any():
            observations, expected = (env.reset(options={"reset_mask": ended})[0] for env in (native, loop))
            assert np.array_equal(observations, expected)
        actions = hashed_moves(observations, native.action_masks())
        actions[0] = actions[0] if step % 7 else 76
        for env, kept in zip((native, loop), results, strict=True):
            kept.append(env.step(actions))
    assert sum(result[2].sum() for result in results[0][1:]) > 8
    assert any(result[3].any() for result in results[0][1:]) == (limit is not None)
    assert data_equivalence(*results, exact=True)  # compared last, so that a reused array would show


def test_the_step_after_the_end_has_a_usable_mask_and_ignores_its_action():
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(gymnasium.make_vec(ID, 2, illegal="raise", **STACKED))
    envs.reset(seed=0, options=DEAL)
    *_, terminated, _, info = envs.step([CALL, DRAW])
    assert terminated.tolist() == [True, False]
    assert info["episode"]["r"].tolist() == pytest.approx([1.3, 0])
    assert info["action_mask"][0].nonzero()[0].tolist() == [PASS]
    assert np.array_equal(envs.unwrapped.action_masks(), info["action_mask"])
    _, rewards, terminated, _, info = envs.step([76, DISCARD])
    assert (rewards.tolist(), terminated.tolist(), info["illegal"].tolist()) == ([0, 0], [False] * 2, [False] * 2)


def test_a_reset_mask_restarts_only_its_games():
    envs, fresh = CambioVectorEnv(2), CambioVectorEnv(2)
    first, _ = envs.reset(seed=1)
    fresh.reset(seed=1)
    observations, _ = envs.reset(options={"reset_mask": np.array([False, True])})
    assert np.array_equal(observations, [first[0], fresh.reset()[0][1]])
    with pytest.raises(CambioError, match=r"boolean array of shape \(2,\)"):
        envs.reset(options={"reset_mask": [0, 1]})


@pytest.mark.parametrize("chosen", [[False, True, True], [True] * 3])
def test_seeds_go_with_a_reset_mask_and_may_be_left_out(chosen):
    def observations(kind):
        envs = gymnasium.make_vec(ID, 3, kind, opponents=Hashed())
        envs.reset(seed=[1, 2, 3])
        return [envs.reset(seed=[4, 5, None], options={"reset_mask": np.array(chosen)})[0], envs.reset()[0]]

    assert np.array_equal(observations("vector_entry_point"), observations("sync"))


def test_one_seed_with_a_reset_mask_deals_those_games_as_a_whole_reset_would():
    envs = CambioVectorEnv(2, opponents=Hashed())
    seeded, before = envs.reset(seed=5)[0], envs.reset(seed=1)[0]
    assert np.array_equal(
        envs.reset(seed=5, options={"reset_mask": np.array([False, True])})[0], [before[0], seeded[1]]
    )


def test_without_autoreset_an_ended_game_stops_the_step():
    envs = CambioVectorEnv(2, autoreset_mode=AutoresetMode.DISABLED, **STACKED)
    envs.reset(seed=0, options=DEAL)
    envs.step([DRAW, CALL])
    with pytest.raises(CambioError, match="game 1 is over and autoreset is disabled"):
        envs.step([DISCARD, PASS])
    assert envs.action_masks()[0, DISCARD] == 1


@pytest.mark.filterwarnings("ignore:.*without a render_mode")
@pytest.mark.parametrize("mode", [None, "ansi"])
def test_calls_meant_for_sub_environments_answer_as_a_loop_does(mode):
    def answers(kind):
        envs = gymnasium.make_vec(ID, 2, kind, render_mode=mode)
        told = envs.call("set_opponents", Hashed())
        envs.reset(seed=[1, 2])
        envs.set_attr("level", [3, 4])
        envs.set_attr("label", "mine")
        with pytest.raises(AttributeError):
            envs.get_attr("absent")
        names = ("level", "label", "render_mode", "observation_space", "action_space")
        return told, envs.call("action_masks"), envs.call("render"), *map(envs.get_attr, names)

    assert data_equivalence(answers("vector_entry_point"), answers("sync"), exact=True)


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([DRAW], r"shape \(2,\), not \(1,\)"),
        (DRAW, r"shape \(2,\), not \(\)"),
        ([0.0, 0.0], "whole numbers"),
        ([DRAW, 77], "action 77 in game 1: out of range"),
        ([DRAW, PASS], "action 4 in game 1: 'pass' is not legal"),
    ],
)
def test_refused_actions_move_no_game(actions, message):
    envs = CambioVectorEnv(2, illegal="raise", **STACKED)
    envs.reset(seed=0, options=DEAL)
    with pytest.raises(CambioError, match=message):
        envs.step(actions)
    assert envs.step([CALL, CALL])[1].tolist() == pytest.approx([1.3, 1.3])


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: gymnasium.make(ID, opponent="greedy"), "Did you mean 'opponents'"),
        (lambda: gymnasium.make_vec(ID, 2, autoreset="SameStep"), "Did you mean 'autoreset_mode'"),
        (lambda: CambioVectorEnv(2, autoreset_mode="Never"), "unknown autoreset_mode 'Never'"),
        (lambda: CambioVectorEnv(2, max_episode_steps=0), "max_episode_steps must be from 1"),
        (lambda: CambioVectorEnv(2).call("reset"), "on the vector env itself"),
        (lambda: CambioVectorEnv(2).set_attr("render_mode", "ansi"), "the env's own"),
        (lambda: CambioVectorEnv(2).set_attr("level", [1]), "one value or 2, not 1"),
        (lambda: CambioVectorEnv(0), "num_envs must be from 1"),
        (lambda: CambioVectorEnv(2).step([0, 0]), "no episode has begun"),
        (lambda: CambioVectorEnv(2).reset(seed=[1]), "one seed or 2"),
        (lambda: CambioVectorEnv(2).reset(options={"deck": ["AS", "AS"]}), "impossible deck"),
        (lambda: CambioEnv().action_masks(), "no episode has begun"),
        (lambda: CambioEnv().reset(seed=-1), "seed must be from 0"),
        (lambda: CambioEnv().reset(options=["AS"]), "options must be a dict"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(CambioError, match=message):
        misuse()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_play_on_alike_with_the_same_luck_for_the_opponents(duplicate):
    pool = {"random": 1, "counter": 1}
    env, envs = CambioEnv(num_players=3, opponents=pool), CambioVectorEnv(16, num_players=3, opponents=pool)
    (observation, info), (observations, infos) = env.reset(seed=0), envs.reset(seed=0)
    for _ in range(30):
        twin, twins = duplicate(env), duplicate(envs)
        action, actions = (
            hashed_move(observation, info["action_mask"]),
            hashed_moves(observations, infos["action_mask"]),
        )
        observation, _, done, _, info = result = env.step(action)
        observations, *_, infos = results = envs.step(actions)
        assert data_equivalence((result, results), (twin.step(action), twins.step(actions)), exact=True)
        if done:
            observation, info = env.reset()
