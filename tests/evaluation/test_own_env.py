"""`evaluate(agent, env=...)`: any agent, through any wrappers."""

import copy
import functools
import json
import random

import gymnasium
import numpy as np
import pytest
import supersuit
import torch
from gymnasium import wrappers
from hypothesis import given, settings
from hypothesis import strategies as st
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecNormalize

import cambio_env
from cambio_env import CambioError, Game, Policy, PolicyError, evaluate, load_policy, parallel_env
from cambio_env.envs.sb3 import CambioVecEnv, MarginCallback
from tests.evaluation import plain_loop
from tests.evaluation.plain_loop import DEALS, SEED, TABLE, Steady, margin_of
from tests.processes import QUICKEST_START

ID = "cambio_env:Cambio-v0"
FEW = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "seed": 0}
SUBPROCESSES = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": QUICKEST_START}}


def measured(model, env):
    return evaluate(model, Steady(), deals=DEALS, seed=SEED, env=env, deterministic=True).margin


def as_function(name, **table):
    """A policy with no memory, as a function of what any env gives."""
    policy = load_policy(name, **table)

    def act(observed, info):
        if isinstance(observed, dict):
            return policy.act(observed)
        if isinstance(info, list):
            return policy.act_batch(observed, np.stack([each["action_mask"] for each in info]))
        if observed.ndim == 1:
            return policy.act({"observation": observed, "action_mask": info["action_mask"]})
        return policy.act_batch(observed, info["action_mask"])

    return act


def first_move(observation, info):
    return np.zeros(np.shape(observation)[:-1], int)


# The same games as in a seat

ENVS = {
    "single": lambda **table: gymnasium.make(ID, **table),
    "next step": lambda **table: gymnasium.make_vec(ID, 5, **table),
    "same step": lambda **table: gymnasium.make_vec(ID, 64, autoreset_mode="SameStep", **table),
    "disabled": lambda **table: gymnasium.make_vec(ID, 5, autoreset_mode="Disabled", **table),
    "sync": lambda **table: gymnasium.make_vec(ID, 3, "sync", **table),
    "async": lambda **table: gymnasium.make_vec(ID, 2, "async", **table),
    "sb3": lambda **table: VecNormalize(CambioVecEnv(7, **table), norm_obs=False),
    "dummy": lambda **table: make_vec_env(ID, 3, env_kwargs=table),
    "subprocess": lambda **table: make_vec_env(ID, 2, env_kwargs=table, **SUBPROCESSES),
    "self": lambda **table: CambioVecEnv(12, opponents="self", **table),
    "vector self": lambda **table: gymnasium.make_vec(ID, 12, opponents="self", **table),
    "parallel": parallel_env,
}


@pytest.mark.parametrize("kind", ENVS)
def test_every_kind_of_env_gives_the_result_of_a_seat(kind):
    env = ENVS[kind](
        num_players=3, reward="win", **{} if kind.endswith(("self", "parallel")) else {"opponents": "random"}
    )
    found = evaluate(as_function("counter", num_players=3), ["greedy", "counter"], deals=9, seed=5, env=env)
    env.close()
    expected = evaluate("counter", ["greedy", "counter"], deals=9, seed=5)
    assert (found.setup, found.score, found.against) == (expected.setup, expected.score, "greedy + counter")


@settings(max_examples=12)
@given(
    num_players=st.integers(2, 6),
    rules=st.sampled_from(["standard", "stick", "cabo"]),
    episode=st.sampled_from(["round", "match"]),
    forget=st.sampled_from([0.0, 0.3]),
    against=st.sampled_from(["random", "greedy", {"counter": 1, "random": 2}]),
    rows=st.integers(4, 20),
    seed=st.integers(0, 2**32 - 1),
)
def test_a_deal_is_the_same_from_every_seat_whatever_the_table(num_players, against, rows, seed, **table):
    env, agent = (
        CambioVecEnv(rows, num_players=num_players, **table),
        as_function("greedy", rules=table["rules"], num_players=num_players),
    )
    found = evaluate(agent, against, deals=2, seed=seed, env=env)
    assert found.score == evaluate("greedy", against, num_players, 2, seed, **table).score


class Guesser(Policy):
    """It snaps whenever it is asked, so it shows whether its seat has its own snap mask."""

    def act_batch(self, observations, masks):
        return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


def likeliest(name):
    """A sampled move's luck follows the count of moves, which is higher where every seat is asked to snap."""
    return load_policy(name, deterministic=True)


@pytest.mark.parametrize(
    "make", [lambda: likeliest("champion"), lambda: likeliest("champion-memory"), lambda: {Guesser(): 1, Steady(): 1}]
)
def test_any_opponent_takes_the_other_seats_of_a_self_play_env(make):
    against = make()

    def margins(**options):
        env = CambioVecEnv(8, obs_type="compact", **options)
        return evaluate(Steady(), against, deals=15, env=env, by_deal=True).score.deal_margins

    assert margins(opponents="self") == margins()
    assert margins() == evaluate(Steady(), against, deals=15, by_deal=True).score.deal_margins


def test_a_masked_model_is_given_the_masks():
    model = MaskablePPO("MlpPolicy", CambioVecEnv(1), seed=0)
    expected = evaluate(model, deals=4, deterministic=True).score
    for kind in ("single", "next step", "sb3", "dummy"):
        assert evaluate(model, deals=4, deterministic=True, env=ENVS[kind]()).score == expected


# Each kind of wrapper and of model, against a plain loop


class Reversed(gymnasium.ActionWrapper):
    def action(self, action):
        return 8 - action


class InTwoParts(gymnasium.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        sizes = {"table": 20, "rest": env.observation_space.shape[0] - 20}
        self.observation_space = gymnasium.spaces.Dict({n: gymnasium.spaces.Box(-9, 9, (s,)) for n, s in sizes.items()})

    def observation(self, observation):
        return {"table": observation[:20], "rest": observation[20:]}


class ReadsTheGame(gymnasium.ObservationWrapper):
    """It takes the agent's seat to be 0, as it always is."""

    def observation(self, _):
        return self.unwrapped.game.observe(0, "compact")["observation"]


@pytest.mark.parametrize(
    ("wrap", "policy"),
    [
        (Reversed, "MlpPolicy"),
        (ReadsTheGame, "MlpPolicy"),
        (InTwoParts, "MultiInputPolicy"),
        (lambda env: wrappers.FrameStackObservation(env, 3), "MlpPolicy"),
        (lambda env: wrappers.TransformReward(env, lambda reward: 7.0), "MlpPolicy"),
    ],
)
def test_gymnasium_wrappers(wrap, policy):
    env = wrap(gymnasium.make(ID, opponents=Steady(), **TABLE))
    model = PPO(policy, env, seed=1)
    assert measured(model, env) == measured(model, model.get_env()) == margin_of(plain_loop.in_gymnasium, model, env)


def lively(model):
    """With large weights, every input and the memory decide its moves."""
    torch.manual_seed(0)
    for weight in model.policy.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    return model


@pytest.mark.parametrize("opponents", [Steady(), "self"])
@pytest.mark.parametrize(
    ("algorithm", "policy", "wrap"),
    [
        (PPO, "MlpPolicy", lambda env: VecFrameStack(env, 4)),
        (MaskablePPO, "MlpPolicy", lambda env: VecFrameStack(env, 2)),
        (functools.partial(RecurrentPPO, policy_kwargs={"lstm_hidden_size": 16}), "MlpLstmPolicy", lambda env: env),
        (functools.partial(QRDQN, buffer_size=9), "MlpPolicy", lambda env: env),
    ],
)
def test_frame_stacks_memories_and_q_networks(algorithm, policy, wrap, opponents):
    def make(games):
        return wrap(CambioVecEnv(games * (2 if opponents == "self" else 1), opponents=opponents, **TABLE))

    model = lively(algorithm(policy, make(1)))
    assert measured(model, make(5)) == margin_of(plain_loop.in_vec_env, model, make(1))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_a_memory_starts_afresh_in_each_way_of_restarting(mode):
    env = gymnasium.make(ID, opponents=Steady(), **TABLE)
    model = lively(RecurrentPPO("MlpLstmPolicy", env, policy_kwargs={"lstm_hidden_size": 16}))
    vector = gymnasium.make_vec(ID, 3, autoreset_mode=mode, **TABLE)
    assert measured(model, vector) == measured(model, env) == margin_of(plain_loop.in_gymnasium, model, env)


def for_sb3(env, copies=2, **options):
    vector = supersuit.pettingzoo_env_to_vec_env_v1(env)
    return supersuit.concat_vec_envs_v1(vector, copies, **{"base_class": "stable_baselines3"} | options)


@pytest.mark.parametrize(
    "wrap", [supersuit.pad_observations_v0, supersuit.normalize_obs_v0, lambda env: supersuit.frame_stack_v1(env, 3)]
)
@pytest.mark.slow
def test_supersuit(wrap):
    env = wrap(parallel_env(**TABLE))
    model = PPO("MlpPolicy", for_sb3(env), **FEW | {"seed": None}).learn(8)
    expected = margin_of(plain_loop.in_parallel_env, lively(model), env)
    assert [measured(model, each) for each in (env, model.get_env(), for_sb3(env, base_class="gymnasium"))] == [
        expected
    ] * 3


@pytest.mark.slow
def test_vec_normalize_is_used_and_learns_nothing():
    env = VecNormalize(CambioVecEnv(1, opponents=Steady(), **TABLE))
    model = PPO("MlpPolicy", env, **FEW).learn(64)
    before = copy.deepcopy((env.obs_rms, env.ret_rms))
    margin = measured(model, env)
    assert env.training
    for old, new in zip(before, (env.obs_rms, env.ret_rms), strict=True):
        assert (old.count, old.mean.tolist(), old.var.tolist()) == (new.count, new.mean.tolist(), new.var.tolist())
    env.training = False
    assert margin == margin_of(plain_loop.in_vec_env, model, env)
    fresh = VecNormalize(CambioVecEnv(1, **TABLE))
    fresh.reset()
    for other in (fresh, fresh.venv):
        with pytest.raises(CambioError, match="the env lacks those statistics"):
            measured(model, other)


@pytest.mark.parametrize("options", [{}, SUBPROCESSES])
@pytest.mark.slow
def test_gymnasiums_normalizers_learn_nothing_in_any_process(options):
    def wrap(env):
        return wrappers.NormalizeReward(wrappers.NormalizeObservation(env))

    env = make_vec_env(ID, 1, env_kwargs=TABLE | {"opponents": Steady()}, wrapper_class=wrap, **options)
    model = PPO("MlpPolicy", env, **FEW).learn(32)
    (statistics,), counts = env.get_attr("obs_rms"), [env.get_attr(name)[0].count for name in ("obs_rms", "return_rms")]
    same = wrappers.NormalizeObservation(gymnasium.make(ID, opponents=Steady(), **TABLE))
    same.obs_rms, same.update_running_mean = copy.deepcopy(statistics), False
    assert measured(model, env) == margin_of(plain_loop.in_gymnasium, model, same)
    assert [env.get_attr(name)[0].count for name in ("obs_rms", "return_rms")] == counts
    env.reset()
    assert env.get_attr("obs_rms")[0].count == counts[0] + 1
    env.close()


class Counting(Policy):
    """Its move depends on how many steps it has been shown."""

    obs_type, state_size = "compact", 1

    def act_with_state(self, observations, masks, states):
        return states[:, 0].astype(int) % 5 // 3, states + 1

    def in_a_loop(self):
        def predict(observations, state, deterministic):
            return self.act_with_state(observations, None, np.zeros((2, 1)) if state is None else state)

        return type("Model", (), {"predict": staticmethod(predict)})


def test_a_policys_memory_is_shown_its_waiting_steps():
    env = CambioVecEnv(2, opponents="self", **TABLE)
    found = evaluate(Counting(), Steady(), deals=DEALS, seed=SEED, env=env).margin
    assert found == margin_of(plain_loop.in_vec_env, Counting().in_a_loop(), env)
    assert found != evaluate(Counting(), Steady(), deals=DEALS, seed=SEED, rules=TABLE["rules"]).margin


def test_the_opponents_rows_show_nothing_of_its_cards():
    def act(observations, infos):
        assert np.array_equal(observations[::2], observations[1::2])
        assert all(info["waiting"] for info in infos[1::2])
        waits.update(info["waiting"] for info in infos[::2])
        return [0] * 4

    waits = set()
    evaluate(act, deals=2, env=CambioVecEnv(4, opponents="self", obs_type="compact"))
    assert waits == {True, False}


# What is left behind


def test_the_env_goes_on_with_its_own_opponents_and_seeds_even_after_a_failure():
    def next_steps(agent):
        env = CambioVecEnv(4, opponents="greedy", obs_type="compact", seed=0)
        try:
            evaluate(agent, "random", deals=3, env=env)
        except PolicyError as error:
            assert "policy <lambda> failed: ZeroDivisionError" in str(error)  # noqa: PT017
        steps = [env.step(np.full(4, 2)) for _ in range(9)]
        names = {info["opponents"] for *_, infos in steps for info in infos if "opponents" in info}
        return names, [observations.tolist() for observations, *_ in steps]

    assert next_steps(first_move) == next_steps(lambda *_: 1 / 0)
    assert next_steps(first_move)[0] == {("greedy",)}


def test_a_seed_repeats_a_sampled_result_and_leaves_the_global_generators_alone():
    env = wrappers.StickyAction(gymnasium.make(ID, obs_type="compact"), 0.3)
    model = PPO("MlpPolicy", env)
    before = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()
    first, again, other = (evaluate(model, deals=6, seed=seed, env=env) for seed in (1, 1, 2))
    assert first == again
    assert first.margin != other.margin
    assert before == (torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate())
    assert (first.deterministic, evaluate(DQN("MlpPolicy", env, buffer_size=9), deals=2, env=env).deterministic) == (
        False,
        True,
    )


@pytest.mark.parametrize("make", [functools.partial(gymnasium.make, ID), functools.partial(gymnasium.make_vec, ID, 3)])
def test_a_time_limit_drops_no_long_game(make):
    result = evaluate(as_function("greedy"), deals=5, env=make(max_episode_steps=4))
    assert result.score == evaluate("greedy", deals=5).score
    assert any("cut short" in note for note in result.notes)


def test_a_wrapper_cannot_change_the_opponent_or_the_deal():
    class Curriculum(gymnasium.Wrapper):
        def reset(self, **_):
            self.unwrapped.set_opponents("random")
            return self.env.reset(seed=1, options={"first_player": 0})

    found = evaluate(as_function("greedy"), deals=5, env=Curriculum(gymnasium.make(ID)))
    assert found.score == evaluate("greedy", deals=5).score


@pytest.mark.parametrize("kind", ["sb3", "parallel"])
def test_the_worst_losses_replay(kind, tmp_path):
    result = evaluate(as_function("greedy"), deals=12, env=ENVS[kind](), save_games=tmp_path / "lost")
    scores = [Game.replay(path.read_text()).scores for path in result.saved]
    seated = evaluate("greedy", deals=12, save_games=tmp_path / "seated")
    assert [theirs - own for own, theirs in scores] == [lead for lead, _ in seated.score.losses]
    assert json.loads(result.saved[0].read_text())["players"] == ["act", "counter"]


@pytest.mark.parametrize("kind", ["single", "sb3", "self"])
def test_an_illegal_action_is_never_scored_in_silence(kind):
    for illegal in ("terminate", "raise"):
        with pytest.raises(PolicyError, match="policy first_move chose an illegal action"):
            evaluate(first_move, deals=2, env=ENVS[kind](illegal=illegal))
    result = evaluate(first_move, deals=2, env=ENVS[kind](illegal="random"))
    assert any("illegal actions, for which its env played at random" in note for note in result.notes)


class Replacing(gymnasium.Wrapper):
    def reset(self, **options):
        self.env = gymnasium.make(ID, obs_type="compact")
        return self.env.reset(**options)


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda: ID, {}, "env must be a Gymnasium env or vector env"),
        (cambio_env.env, {}, "env must be a Gymnasium env or vector env"),
        (lambda: gymnasium.make("CartPole-v1"), {}, "found no env of ours"),
        (lambda: for_sb3(parallel_env(**TABLE), num_cpus=2), {}, "num_cpus=0"),
        (lambda: DummyVecEnv([lambda: gymnasium.make(ID), lambda: gymnasium.make(ID, rules="stick")]), {}, "tables"),
        (lambda: Replacing(gymnasium.make(ID, obs_type="compact")), {}, "do not reach the env"),
        (CambioVecEnv, {"rules": "stick"}, "the table is the env's, which has other rules"),
        (CambioVecEnv, {"against": ["greedy"] * 2}, "one opponent for each other seat: 1, not 2"),
        (CambioVecEnv, {"workers": 2}, "workers"),
        (CambioVecEnv, {"deterministic": True}, "a function chooses its own moves"),
        (CambioVecEnv, {"policy": "model.zip"}, "load model.zip yourself"),
        (lambda: VecNormalize(CambioVecEnv()), {"policy": "champion"}, "and not VecNormalize's"),
        (lambda: CambioVecEnv(obs_type="compact"), {"policy": "champion"}, "cannot play through this env"),
        (parallel_env, {"against": cambio_env.TextPolicy(str)}, "reads text"),
    ],
)
def test_what_cannot_be_measured_is_named(make, options, message):
    with pytest.raises(CambioError, match=message):
        evaluate(**{"policy": first_move, "deals": 2} | options, env=make())


# During training


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.slow
def test_the_callback_measures_through_an_env(is_shared):
    def make():
        return VecFrameStack(VecNormalize(CambioVecEnv(4, opponents="self", **TABLE)), 2)

    env = make()
    callback = MarginCallback(every=32, deals=6, verbose=0, env=env if is_shared else make())
    model = MaskablePPO("MlpPolicy", env, **FEW).learn(96, callback)
    assert [steps for steps, _ in callback.results] == [32, 64, 96]
    last = callback.results[-1][1]
    assert last.score == evaluate(model, deals=6, seed=last.seed, env=env).score


def test_the_callback_names_env_before_any_training():
    model = PPO("MlpPolicy", for_sb3(supersuit.pad_observations_v0(parallel_env(**TABLE))), n_steps=16)
    with pytest.raises(CambioError, match="MarginCallback takes env="):
        model.learn(8, MarginCallback())
    assert model.num_timesteps == 0
