import copy
import pickle

import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from pettingzoo.test import api_test, parallel_api_test, render_test, seed_test
from pettingzoo.utils import BaseWrapper, turn_based_aec_to_parallel

import cambio_env
from cambio_env import CambioError, IllegalMove, Phase
from tests.envs.players import CALL, DEAL, DISCARD, DRAW, PASS, TABLES, hashed_move, showdown_of

# api_test warns of any dict observation, except in the PettingZoo games that it lists by name.
pytestmark = pytest.mark.filterwarnings("ignore:Observation (is not a NumPy|space for each agent probably)")


def dealt(**options):
    env = cambio_env.env(**{"snap_mask": "remembered"} | options)
    env.reset(seed=0, options=DEAL)
    return env


def step_hashed(env):
    observed, reward, terminated, _, info = env.last()
    agent = env.agent_selection
    env.step(None if terminated else hashed_move(*observed.values()))
    return agent, observed["observation"].tobytes(), reward, terminated, info


def play_out(env):
    return [step_hashed(env) for _ in env.agent_iter()]


@pytest.mark.parametrize(("rules", "players"), TABLES)
def test_pettingzoo_accepts_it(rules, players):
    def make(**options):
        return cambio_env.env(players, rules, **options)

    api_test(make(), num_cycles=40)
    seed_test(make, num_cycles=20)
    render_test(make)
    parallel_api_test(turn_based_aec_to_parallel(make()), num_cycles=40)


@pytest.mark.parametrize("make", [cambio_env.env, cambio_env.raw_env])
def test_pettingzoo_accepts_a_match_of_forgetful_players(make):
    api_test(make(3, "stick", episode="match", forget=0.2, snap_mask="remembered"), num_cycles=200)


def test_it_is_registered():
    env = pettingzoo.make("aec", "cambio/cambio-v0", num_players=4)
    assert (str(env), env.possible_agents) == ("cambio_v0", ["player_0", "player_1", "player_2", "player_3"])


@pytest.mark.parametrize(("reward", "paid"), [("margin", 1.3), ("win", 1.0)])
def test_a_stacked_round_pays_each_agent_once(reward, paid):
    env = dealt(reward=reward)
    for move in (CALL, "draw", np.array(DISCARD)):
        assert env.last()[1:] == (0, False, False, {"illegal": False})
        env.step(move)
    assert env.unwrapped.game.scores == [0, 26]
    ends = {agent: (reward, terminated) for agent, _, reward, terminated, _ in play_out(env)}
    assert ends == {"player_0": (pytest.approx(paid), True), "player_1": (pytest.approx(-paid), True)}


def test_the_rewards_from_last_add_up_to_the_match_despite_repeat_moves():
    env = cambio_env.env(2, "stick", episode="match")
    env.reset(seed=3)
    returned = sum(reward for agent, _, reward, *_ in play_out(env) if agent == "player_0")
    own, other = env.unwrapped.game.totals
    assert env.unwrapped.game.view(0).rounds_played == 4
    assert returned == pytest.approx((other - own) / 20, abs=1e-5)


def test_only_the_mover_has_a_mask_and_it_lists_the_legal_moves():
    env = cambio_env.env(3)
    env.reset(seed=1)
    while not env.unwrapped.game.is_over:
        for agent in env.agents:
            game, mask = env.unwrapped.game, env.observe(agent)["action_mask"]
            assert mask.dtype == np.int8
            expected = game.legal_moves() if agent == env.agent_selection else []
            assert [game.action_name(action) for action in np.flatnonzero(mask)] == expected
        step_hashed(env)


def test_info_has_one_numeric_key_but_for_a_showdown_that_the_agent_has_yet_to_read_so_it_cannot_leak():
    env = cambio_env.env(3, episode="match", rules="stick")
    env.reset(seed=1)
    unread, rounds = {agent: {} for agent in env.agents}, 0
    for mover in env.agent_iter():
        assert env.infos == {agent: {"illegal": False} | unread[agent] for agent in env.agents}
        game, was_over = env.unwrapped.game, env.unwrapped.game.is_over
        step_hashed(env)
        if not was_over:
            unread = dict.fromkeys(unread, showdown_of(game)) if game.is_over else unread | {mover: {}}
            rounds += game.is_over
    assert rounds == 5


def test_the_state_shows_cards_that_no_observation_does():
    env, other = dealt(), dealt()
    other.reset(seed=0, options=DEAL | {"deck": ["2S", "AS", *DEAL["deck"][2:]]})
    for agent in env.agents:
        assert np.array_equal(env.observe(agent)["observation"], other.observe(agent)["observation"])
    assert [table.state()[:30].nonzero()[0].tolist() for table in (env, other)] == [[0, 16], [1, 15]]
    assert env.state_space.contains(env.state())


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_in_any_phase_plays_on_alike(duplicate):
    env, missing = cambio_env.env(3, cambio_env.Rules(snap_sheds=True), forget=0.1), set(Phase)
    for seed in range(300):
        env.reset(seed=seed)
        while env.agents and env.unwrapped.game.phase not in missing:
            step_hashed(env)
        if env.agents:
            missing.remove(env.unwrapped.game.phase)
            twin = duplicate(env)
            assert play_out(twin) == play_out(env)
            twin.reset()
            env.reset()
            assert play_out(twin) == play_out(env)
        if not missing:
            break
    assert not missing


@pytest.mark.parametrize(
    ("options", "rewards"),
    [
        ({}, [-4.6, 4.6]),
        ({"num_players": 3}, [-4.55, 2.275, 2.275]),
        ({"episode": "match"}, [-460, 460]),
        ({"reward": "win", "num_players": 3}, [-0.5, 0.25, 0.25]),
    ],
)
def test_an_illegal_move_terminates_with_the_worst_reward(options, rewards):
    env = dealt(**options)
    env.step(DISCARD)
    assert list(env.rewards.values()) == pytest.approx(rewards)
    assert all(env.terminations.values())
    assert [agent for agent, info in env.infos.items() if info["illegal"]] == ["player_0"]
    assert not env.observe("player_0")["action_mask"].any()


def test_an_illegal_move_is_replaced_and_flagged_until_the_offender_moves_again():
    env = dealt(illegal="random")
    env.step(DRAW)
    kept = env.infos["player_0"]
    env.step(CALL)
    assert env.unwrapped.game.held is None
    assert env.infos == {"player_0": {"illegal": True}, "player_1": {"illegal": False}}
    assert kept == {"illegal": False}
    while env.agent_selection != "player_0":
        env.step(next(move for move in ("pass", "discard", "draw") if move in env.unwrapped.game.legal_moves()))
    assert step_hashed(env)[-1] == {"illegal": True}
    assert env.infos["player_0"] == {"illegal": False}


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (PASS, "'pass' is not legal"),
        (77, "out of range"),
        (-1, "out of range"),
        (1.0, "whole action number"),
        (True, "whole action number"),
        (None, "whole action number"),
        (np.array([0, 1]), "whole action number"),
        ("drow", "Did you mean 'draw'"),
    ],
)
def test_a_refused_action_changes_nothing(action, message):
    env = dealt(illegal="raise")
    with pytest.raises(CambioError, match=message):
        env.step(action)
    assert play_out(env) == play_out(dealt())


def test_an_action_out_of_range_raises_in_every_mode():
    with pytest.raises(IllegalMove, match="0 to 76"):
        dealt(illegal="random").step(77)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_player": 3}, "Did you mean 'num_players'"),
        ({"snapmask": "all"}, "Did you mean 'snap_mask'"),
        ({"reward": "wins"}, "Did you mean 'win'"),
        ({"render_mode": "rgb"}, "Did you mean 'rgb_array'"),
        ({"render_seat": 2}, "render_seat must be from 0 to 1"),
        ({"render_all_up": "no"}, "True or False"),
        ({"num_players": 7}, "from 2 to 6"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(CambioError, match=message):
        cambio_env.env(**options)


def test_misuse_is_named():
    with pytest.raises(AttributeError, match="agents cannot be accessed before reset"):
        _ = cambio_env.env().agents
    with pytest.raises(AttributeError, match="before reset"):
        cambio_env.env().last()
    with pytest.raises(CambioError, match="call reset"):
        cambio_env.raw_env().step(0)
    env = dealt()
    with pytest.raises(CambioError, match="unknown agent 'player_2'"):
        env.observe("player_2")
    with pytest.raises(CambioError, match="Did you mean 'first_player'"):
        env.reset(options={"first_palyer": 0})
    env.step(PASS)
    with pytest.raises(CambioError, match="only action left to player_0 is None"):
        env.step(DRAW)


def test_masked_samples_are_those_of_gymnasium():
    ours, stock = cambio_env.env().action_space("player_0"), spaces.Discrete(77, seed=5)
    ours.seed(5)
    masks = [None, *(np.random.default_rng(0).random((200, 77)) < 0.03).astype(np.int8)]
    assert [ours.sample(mask) for mask in masks] == [stock.sample(mask) for mask in masks]
    for bad in (np.full(77, 2, np.int8), np.ones(76, np.int8), np.ones(77)):
        with pytest.raises(AssertionError, match="sample mask"):
            ours.sample(bad)


def endings(env):
    """Each agent's flags as it leaves, after the number of moves played."""
    env.reset(seed=0, options=DEAL)
    moves, left = 0, {}
    for agent in env.agent_iter(50):
        observed, _, terminated, truncated, _ = env.last()
        if terminated or truncated:
            left[agent] = terminated, truncated
            env.step(None)
        else:
            moves += 1
            env.step(next(action for action in (PASS, DISCARD, DRAW) if observed["action_mask"][action]))
    return moves, left


def test_max_cycles_truncates_each_episode():
    env = pettingzoo.make("aec", "cambio/cambio-v0", max_cycles=2, num_players=3)
    assert [endings(env), endings(env)] == [(6, dict.fromkeys(env.possible_agents, (False, True)))] * 2
    api_test(env, num_cycles=10)
    with pytest.raises(CambioError, match="max_cycles must be from 1"):
        cambio_env.env(max_cycles=0)


@pytest.mark.parametrize(
    ("flags", "agents", "first"),
    [
        ("truncations", ["player_0", "player_1"], (False, True)),
        ("truncations", ["player_0"], (False, True)),
        ("terminations", ["player_0"], (True, False)),
    ],
)
def test_a_wrapper_can_end_the_episode(flags, agents, first):
    class Impatient(BaseWrapper):
        def step(self, action):
            super().step(action)
            if action == DRAW:
                getattr(self, flags).update(dict.fromkeys(agents, True))

    env = Impatient(cambio_env.env(snap_mask="remembered"))
    assert endings(env) == (1, {"player_0": first, "player_1": (False, True)})
    with pytest.raises(CambioError, match="call reset"):
        env.unwrapped.step(None)
