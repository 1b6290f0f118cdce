"""What the infos tell of a round's end, of the opponents, and of waiting."""

import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st

import cambio_env
from cambio_env import Batch, Rules
from cambio_env.envs.sb3 import CambioVecEnv
from tests.envs.players import CALL, DEAL, DISCARD, DRAW, PASS, Idle, hashed_move, hashed_moves, showdown_of

ID = "cambio_env:Cambio-v0"
KEYS = "round_over", "hands", "scores", "caller"
MATCH = {"episode": "match", "rules": Rules(max_rounds=3, max_turns=3), "num_players": 3}
POOL = {"counter": 1, "greedy": 1, "random": 1}


def told(info, row=...):
    """The showdown in an info, as lists."""
    return {key: np.asarray(info[key])[row].tolist() for key in KEYS if key in info}


def test_the_step_that_ends_a_round_of_a_match_has_its_showdown_and_the_opponents():
    env = gymnasium.make(ID, opponents=Idle(), snap_mask="remembered", episode="match")
    assert set(env.reset(seed=0, options=DEAL)[1]) == {"action_mask", "illegal"}
    _, reward, terminated, _, info = env.step(CALL)
    assert (reward, terminated, info["opponents"]) == (pytest.approx(1.3), False, ("Idle",))
    hands = [[0, 1, 2, 3, -1, -1, -1, -1], [4, 5, 6, 7, -1, -1, -1, -1]]
    assert told(info) == {"round_over": True, "hands": hands, "scores": [0, 26], "caller": 0}
    assert set(env.step(info["action_mask"].argmax())[4]) == {"action_mask", "illegal"}


def test_a_round_with_no_caller_has_minus_one():
    env = gymnasium.make(ID, opponents=Idle(), rules=Rules(max_turns=1, snap="off"))
    env.reset(seed=0, options=DEAL)
    env.step(DRAW)
    assert env.step(DISCARD)[4]["caller"] == -1


def test_an_episode_that_ends_on_an_illegal_action_names_its_opponents_and_shows_no_card():
    env = gymnasium.make(ID, opponents=["greedy", "counter"], num_players=3)
    env.reset(seed=0)
    info = env.step(DISCARD)[4]
    assert (set(info), info["opponents"]) == ({"action_mask", "illegal", "opponents"}, ("greedy", "counter"))


def test_the_names_tell_a_mixtures_episodes_apart():
    pool = {Idle(): 1, Idle(): 1}
    for name, policy in zip("ab", pool, strict=True):
        policy.name = name
    env, met = gymnasium.make(ID, opponents=pool, snap_mask="remembered"), []
    for seed in range(8):
        for policy in pool:
            policy.decisions = 0
        env.reset(seed=seed, options=DEAL)
        met += env.step(CALL)[4]["opponents"]
        assert [policy.name for policy in pool if policy.decisions] == met[-1:]
    assert set(met) == {"a", "b"}


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.sampled_from(["summary", "compact"]))
def test_every_env_with_opponents_tells_the_games_own_showdown(seed, obs_type):
    options = MATCH | {"opponents": POOL, "obs_type": obs_type}
    single, vector = gymnasium.make(ID, **options), gymnasium.make_vec(ID, 2, **options)
    sb3 = CambioVecEnv(2, seed=seed, **options)
    observations, infos = vector.reset(seed=seed)
    single.reset(seed=seed), sb3.reset()
    rounds, terminated = 0, False
    while not terminated:
        game, actions = single.unwrapped.game, hashed_moves(observations, infos["action_mask"])
        *_, terminated, _, info = single.step(actions[0])
        observations, *_, infos = vector.step(actions)
        own = sb3.step(np.where(sb3.action_masks()[[0, 1], actions], actions, sb3.action_masks().argmax(axis=1)))[3][0]
        assert told(info) == told(own) == (showdown_of(game) if game.is_over else {})
        assert ("round_over" in infos and infos["_round_over"][0]) == game.is_over
        if game.is_over:
            assert told(infos, 0) == showdown_of(game)
            assert info["opponents"] == infos["opponents"][0] == own["opponents"]
        rounds += game.is_over
    assert rounds == single.unwrapped.game.view(0).rounds_played + 1


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_envs_infos_are_those_of_a_loop_over_single_envs_through_a_match(mode):
    options = MATCH | {"opponents": POOL}
    native = gymnasium.make_vec(ID, 6, autoreset_mode=mode, **options)
    loop = gymnasium.make_vec(ID, 6, "sync", vector_kwargs={"autoreset_mode": mode}, **options)
    (observations, infos), _ = (envs.reset(seed=list(range(6))) for envs in (native, loop))
    showdowns = 0
    for _ in range(120):
        actions = hashed_moves(observations, infos["action_mask"])
        (observations, *_, infos), (*_, expected) = native.step(actions), loop.step(actions)
        assert data_equivalence(infos, expected, exact=True)
        showdowns += "hands" in infos
    assert showdowns > 10
    chosen = np.arange(6) % 2 == 0
    marks = [envs.reset(options={"reset_mask": chosen.copy()})[1]["_action_mask"] for envs in (native, loop)]
    assert marks[0].tolist() == marks[1].tolist() == chosen.tolist()


@pytest.mark.parametrize("options", [{}, {"snap_mask": "remembered"}, {"obs_type": "compact"}], ids=str)
def test_the_forms_for_every_seat_tell_the_showdown_and_who_waits(options):
    options = MATCH | options
    single, sb3 = cambio_env.parallel_env(**options), CambioVecEnv(3, opponents="self", seed=2, **options)
    vector = gymnasium.make_vec(ID, 3, opponents="self", **options)
    (_, by_agent), (observations, infos), _ = single.reset(seed=2), vector.reset(seed=2), sb3.reset()
    by_row, rounds = sb3.reset_infos, 0
    while single.agents:
        waiting = [info["waiting"] for info in by_agent.values()]
        assert waiting == infos["waiting"].tolist() == [info["waiting"] for info in by_row]
        # It follows from a seat's own mask, so it tells nothing more.
        moves = [
            {vector.action_name(row, each) for each in mask.nonzero()[0]} for row, mask in enumerate(sb3.action_masks())
        ]
        assert waiting == [each == {"pass"} for each in moves]
        game, actions = single.game, hashed_moves(observations, infos["action_mask"])
        by_agent = single.step(dict(zip(single.agents, actions, strict=True)))[4]
        (observations, *_, infos), by_row = vector.step(actions), sb3.step(actions)[3]
        expected = showdown_of(game) if game.is_over else {}
        for row, info in enumerate(by_agent.values()):
            assert told(info) == told(infos, row) == told(by_row[row]) == expected
        rounds += game.is_over
    assert rounds == single.game.view(0).rounds_played + 1
    assert [info["waiting"] for info in by_row] == [True] * 3


def test_a_batch_tells_the_showdowns_of_its_last_step():
    batch, env, rounds = Batch(2, seed=5, **MATCH), cambio_env.env(**MATCH), 0
    env.reset(seed=5)
    while not batch.dones[0]:
        game = env.unwrapped.game
        env.step(hashed_move(batch.observations[0], batch.masks[0]))
        batch.step(hashed_moves(batch.observations, batch.masks))
        blank = {"round_over": False, "hands": [[0] * 8] * 3, "scores": [0] * 3, "caller": 0}
        assert told(batch.showdowns(), 0) == (showdown_of(game) if game.is_over else blank)
        rounds += game.is_over
    assert rounds == env.unwrapped.game.view(0).rounds_played + 1


def test_a_reset_has_the_keys_only_for_torchrl_which_needs_them_there(monkeypatch):
    aec, parallel = cambio_env.env(), cambio_env.parallel_env()
    aec.reset(seed=0)
    assert told(aec.infos["player_0"]) == told(parallel.reset(seed=0)[1]["player_0"]) == {}
    monkeypatch.setitem(sys.modules, "torchrl", sys)
    aec.reset(seed=0)
    blank = {"round_over": False, "hands": [[-1] * 8] * 2, "scores": [0, 0], "caller": -1}
    assert told(aec.infos["player_1"]) == told(parallel.reset(seed=0)[1]["player_1"]) == blank
    aec.step(PASS)
    assert told(aec.infos["player_1"]) == {}
