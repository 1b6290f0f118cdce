"""The forms in which every seat acts at every step."""

import pickle
import random

import gymnasium
import numpy as np
import pettingzoo
import pytest
import supersuit
from hypothesis import given, settings
from hypothesis import strategies as st
from pettingzoo.test import parallel_api_test, parallel_seed_test, state_test
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

import cambio_env
from cambio_env import Batch, CambioError, Game, IllegalMove, Phase, Rules, parallel_env
from cambio_env.envs.sb3 import CambioVecEnv
from cambio_env.game.game import trajectory_of
from tests.envs.players import PASS, TABLES
from tests.helpers import house_rules

ID = "cambio_env:Cambio-v0"
FORMS = [{}, {"snap_mask": "remembered"}, {"obs_type": "compact"}]


def arrays(observations, infos, agent):
    observed = observations[agent]
    return list(observed.values()) if isinstance(observed, dict) else [observed, infos[agent]["action_mask"]]


def dealt(hands, starter="5C", seed=0, **options):
    """`hands` are such as "AS 2S | AH 2H". Each seat knows its last card."""
    cards = [hand.split() for hand in hands.split("|")]
    rules = Rules(hand_size=len(cards[0]), opening_peek=1, **options.pop("rules", {}))
    env = parallel_env(len(cards), rules, **options)
    deck = [*(card for hand in cards for card in hand), starter, "6C", "4C"]
    return env, *env.reset(seed=seed, options={"deck": deck, "first_player": 0})


def legal(env, observations):
    names = env.unwrapped.game.action_name
    return [[names(action) for action in each["action_mask"].nonzero()[0]] for each in observations.values()]


@pytest.mark.parametrize("options", FORMS, ids=str)
@pytest.mark.parametrize(("rules", "players"), TABLES[:3])
def test_pettingzoo_accepts_it(rules, players, options):
    def make():
        return pettingzoo.make("parallel", "cambio/cambio-v0", num_players=players, rules=rules, **options)

    assert isinstance(make(), pettingzoo.ParallelEnv)
    parallel_api_test(make(), num_cycles=200)
    parallel_seed_test(make, num_cycles=20)
    env = make()
    env.reset(seed=0)
    assert env.state_space.contains(env.state())


@pytest.mark.filterwarnings("ignore:Environment")
def test_pettingzoos_state_test_passes():
    state_test(cambio_env.env(obs_type="compact"), parallel_env(obs_type="compact"), num_cycles=10)


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.sampled_from(FORMS), st.sampled_from(["round", "match"]))
def test_it_is_the_game_of_the_aec_env(seed, options, episode):
    rng = random.Random(seed)
    rules, players = house_rules(rng)
    together, in_turn = (
        make(players, rules, episode=episode, forget=0.1, **options) for make in (parallel_env, cambio_env.env)
    )
    (observations, infos), paid, paid_in_turn = together.reset(seed=seed), np.zeros(players), np.zeros(players)
    in_turn.reset(seed=seed)
    while together.agents:
        masks = {agent: arrays(observations, infos, agent)[1] for agent in together.agents}
        actions = {
            agent: rng.choice([*mask.nonzero()[0][:1]] * 3 + [*mask.nonzero()[0]]) for agent, mask in masks.items()
        }
        game, before = together.game, observations | {"infos": infos}
        made = len(trajectory_of(game).steps)
        in_window = game.phase == Phase.SNAP
        observations, rewards, terminated, _, infos = together.step(actions)
        paid += list(rewards.values())
        for seat, *_ in trajectory_of(game).steps[made:]:
            agent = f"player_{seat}"
            if not in_window or masks[agent].sum() > 1:
                assert in_turn.agent_selection == agent
                seen = arrays({agent: in_turn.observe(agent)}, in_turn.infos, agent)
                assert all(map(np.array_equal, seen, arrays(before, before["infos"], agent)))
                in_turn.step(actions[agent])
                paid_in_turn += list(in_turn.rewards.values())
    assert terminated == in_turn.terminations == dict.fromkeys(together.possible_agents, True)
    assert (together.game.hands, together.game.totals) == (in_turn.game.hands, in_turn.game.totals)
    np.testing.assert_allclose(paid, paid_in_turn, rtol=1e-6)
    assert Game.replay(together.game.record()).scores == together.game.scores


def test_a_window_is_one_step_and_the_race_is_won_at_random():
    winners = set()
    for seed in range(12):
        env, observations, _ = dealt("AS 5S | AH 5H | AD 2D", seed=seed, snap_mask="remembered")
        assert legal(env, observations) == [["pass", "snap 0.1"], ["pass", "snap 0.1"], ["pass"]]
        observations, *_ = env.step({"player_0": "snap 0.1", "player_1": "snap 0.1", "player_2": "anything"})
        assert legal(env, observations) == [["draw", "take", "call"], ["pass"], ["pass"]]
        winners.add(tuple(hand[1] for hand in env.game.hands))
    assert winners == {(None, "5H", "2D"), ("5S", None, "2D")}


def test_where_a_window_stays_open_those_still_to_be_asked_choose_again():
    outcomes = set()
    for seed in range(12):
        env, *_ = dealt("AS 5S | AH 5H", seed=seed, rules={"window_closes": "first_match"})
        observations, *_ = env.step({"player_0": "snap 0.0", "player_1": "pass"})
        outcomes.add(tuple(moves[-1] for moves in legal(env, observations)))
    assert outcomes == {("call", "pass"), ("pass", "snap 1.2")}  # seat 1 passed first, or was yet to be asked


@pytest.mark.parametrize("options", FORMS[1:], ids=str)
def test_nothing_tells_an_agent_whether_another_knows_a_match(options):
    def told(other_hand, seed):
        env, observations, infos = dealt(f"AS 2S | {other_hand}", seed=seed, **options)
        seen = []
        for move in ("pass", "draw", "discard", "pass"):
            seen.append(
                [*map(np.ndarray.tolist, arrays(observations, infos, "player_0")), infos["player_0"]["illegal"]]
            )
            observations, _, _, _, infos = env.step({"player_0": move, "player_1": "pass"})
        assert (env.game.phase, env.game.current_player) == (Phase.TURN, 1)
        return seen

    for seed in range(4):
        assert told("AH 5H", seed) == told("AH 6H", seed) == told("AH 9H", seed)


@pytest.mark.parametrize("illegal", ["terminate", "random", "raise"])
def test_a_guess_is_illegal_under_remembered(illegal):
    env, *_ = dealt("AS 5S | AH 2H", snap_mask="remembered", illegal=illegal)
    actions = {"player_0": "snap 0.0", "player_1": 10**9}
    if illegal == "raise":
        with pytest.raises(IllegalMove, match=r"'snap 0\.0' is not legal for seat 0"):
            env.step(actions)
        return
    _, rewards, terminated, _, infos = env.step(actions)
    assert [info["illegal"] for info in infos.values()] == [True, False]
    assert terminated["player_0"] == (rewards["player_0"] < 0) == (illegal == "terminate")
    assert env.game.hands[0][:3] in (["AS", "5S", None], ["AS", None, None])


def test_bad_calls_are_named_and_max_cycles_truncates():
    env = parallel_env(max_cycles=1)
    with pytest.raises(CambioError, match="call reset"):
        env.step({})
    env.reset(seed=0)
    for actions, message in [({}, "player_0 has a choice to make"), ([4, 4], "must be a dict"), ({"x": 4}, "agent")]:
        with pytest.raises(CambioError, match=message):
            env.step(actions)
    _, _, terminated, truncated, _ = env.step(dict.fromkeys(env.agents, PASS))
    assert (env.agents, set(terminated.values()), set(truncated.values())) == ([], {False}, {True})
    with pytest.raises(CambioError, match="the episode is over"):
        env.step({})


def test_a_glimpse_starts_again_at_every_choice_whether_or_not_it_was_reached():
    for seed in range(4):
        env, *_ = dealt("AS 5S | AH 5H", seed=seed, obs_type="glimpse")
        observations, *_ = env.step(dict.fromkeys(env.agents, "snap 0.1"))
        for observed in observations.values():
            assert cambio_env.named_observation(observed["observation"], 2, "glimpse")["piled"].sum() == 1


@pytest.mark.parametrize("options", [*FORMS, {"obs_type": "glimpse", "episode": "match"}], ids=str)
def test_each_game_of_the_vector_envs_is_a_parallel_env(options):
    options = options | {"num_players": 3, "illegal": "raise"}
    vector = gymnasium.make_vec(ID, 6, opponents="self", autoreset_mode="SameStep", **options)
    sb3, single = CambioVecEnv(6, opponents="self", seed=3, **options), parallel_env(**options)
    (rows, info), more, (observations, infos) = vector.reset(seed=3), sb3.reset(), single.reset(seed=3)
    rng, episodes = np.random.default_rng(0), 0
    for step in range(250):
        own, masks = zip(*(arrays(observations, infos, agent) for agent in single.agents), strict=True)
        assert np.array_equal(rows[:3], own)
        assert np.array_equal(rows, more)
        assert np.array_equal(info["action_mask"][:3], masks)
        if step % 50 == 0:
            assert np.array_equal(vector.state()[:3], [single.state()] * 3)
            assert np.array_equal(sb3.state(), vector.state())
            assert vector.state_space == sb3.state_space == single.state_space
            assert all(map(vector.state_space.contains, vector.state()))
            assert vector.action_name(1, 2) == sb3.action_name(1, 2) == single.action_name("player_1", 2)
            vector = pickle.loads(pickle.dumps(vector))
        actions = (rng.random(info["action_mask"].shape) * sb3.action_masks()).argmax(axis=1)
        (rows, rewards, ended, _, info), (more, paid, dones, last) = vector.step(actions), sb3.step(actions)
        observations, by_agent, terminated, _, infos = single.step(dict(zip(single.agents, actions, strict=False)))
        assert rewards[:3].tolist() == paid[:3].tolist() == list(by_agent.values())
        assert ended[:3].tolist() == dones[:3].tolist() == list(terminated.values())
        if ended[0]:
            assert np.array_equal(last[2]["terminal_observation"], arrays(observations, infos, "player_2")[0])
            assert np.array_equal(info["final_obs"][2], last[2]["terminal_observation"])
            (observations, infos), episodes = single.reset(), episodes + 1
    assert episodes


def test_a_finished_game_restarts_at_the_next_step_or_when_all_its_rows_are_reset():
    env = gymnasium.make_vec("cambio_env:CambioCompact-v0", 4, opponents="self", render_mode="ansi")
    env.reset(seed=[0, 0, 1, 1])
    assert len(env.render()) == 4
    while not (step := env.step([2] * 4))[2].any():
        pass
    ended = step[2]
    assert step[4]["action_mask"][ended].tolist() == [[1] + [0] * 8] * ended.sum()
    _, rewards, terminated, *_ = env.step([2] * 4)
    assert not rewards[ended].any()
    assert not terminated[ended].any()
    with pytest.raises(CambioError, match="the same for all the rows of a game"):
        env.reset(options={"reset_mask": np.array([True, False, True, True])})
    before = env.state()
    env.reset(options={"reset_mask": np.array([False, False, True, True])})
    assert (env.state() == before).all(axis=1).tolist() == [True, True, False, False]


def test_a_truncated_game_ignores_its_next_actions():
    env = gymnasium.make_vec(ID, 2, opponents="self", max_episode_steps=1, illegal="raise")
    env.reset(seed=0)
    assert env.step([PASS, PASS])[3].tolist() == [True, True]
    assert env.step([76, 76])[3].tolist() == [False, False]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: CambioVecEnv(4, num_players=3, opponents="self"), "num_envs must be a multiple of 3, not 4"),
        (lambda: CambioVecEnv(2, opponents="self").set_opponents("greedy"), "make another env"),
        (lambda: CambioVecEnv(2).set_opponents("self"), "is for making a vector env"),
        (lambda: gymnasium.make(ID, opponents="self"), "parallel_env"),
    ],
)
def test_what_self_cannot_mean_is_refused(make, message):
    with pytest.raises(CambioError, match=message):
        make()


@pytest.mark.slow
def test_a_model_that_trained_by_self_play_knows_its_table():
    env = CambioVecEnv(6, obs_type="compact", opponents="self", num_players=3)
    result = cambio_env.evaluate(MaskablePPO("MlpPolicy", env, n_steps=32, n_epochs=1).learn(1), deals=2)
    assert (result.to_dict()["num_players"], result.notes) == (3, [])


@pytest.mark.slow
def test_sb3_trains_on_it_through_supersuit_and_the_model_loads_back():
    rows = supersuit.pettingzoo_env_to_vec_env_v1(parallel_env(3, "cabo", obs_type="compact"))
    model = PPO("MlpPolicy", supersuit.concat_vec_envs_v1(rows, 2, base_class="stable_baselines3"), n_steps=32).learn(1)
    spec = cambio_env.load_policy(model).spec
    assert (spec.obs_type, spec.num_players, spec.rules, spec.reads_mask) == ("compact", 3, Rules.preset("cabo"), False)


def test_a_batch_has_its_spaces_and_the_state_of_the_aec_env():
    batch, env = Batch(3, 3, seed=4), cambio_env.env(3)
    env.reset(seed=4)
    assert batch.observation_space.contains(batch.observations)
    assert batch.single_observation_space == env.observation_space("player_0")["observation"]
    assert (batch.single_action_space.n, batch.action_space.shape) == (101, (3,))
    assert batch.single_state_space == env.state_space
    for _ in range(8):
        assert np.array_equal(batch.state()[0], env.state())
        env.step(batch.masks[0].argmax())
        batch.step(batch.masks.argmax(axis=1))
