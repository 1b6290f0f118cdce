from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

import cambio_env
from cambio_env import CambioError, Policy, PolicyError
from cambio_env.envs.single import CambioEnv
from cambio_env.envs.vector import CambioVectorEnv
from tests.envs.players import CALL, DEAL, DISCARD, DRAW, Idle, hashed_moves, idle_move

QUIET = {
    "rules": cambio_env.Rules(snap="off", powers=dict.fromkeys(["7", "8", "9", "10", "J", "Q", "black_king"], "none"))
}
LEAD = {"first_player": 0}


class OneGame:
    """The single env behind the calls of a vector env, so that one test covers both."""

    def __init__(self, **options):
        self.env = CambioEnv(**options)
        self.set_opponents, self.reset = self.env.set_opponents, self.env.reset

    def step(self, actions):
        return self.env.step(actions[0])


both = pytest.mark.parametrize("make", [OneGame, lambda **options: CambioVectorEnv(1, **options)], ids=["one", "many"])


class Diarist(Policy):
    """Counts its decisions in each episode, in a list that its copies share."""

    counts = None

    def reset(self):
        self.page = len(Diarist.counts)
        Diarist.counts.append(0)

    def act(self, observed):
        Diarist.counts[self.page] += 1
        return idle_move(observed["action_mask"])


class Broken(Policy):
    def act(self, observed):
        raise RuntimeError("out of memory")


class Cheat(Policy):
    def act(self, observed):
        return DISCARD


@both
def test_a_list_seats_its_opponents_clockwise(make):
    first, second = Idle(), Idle()
    env = make(num_players=3, opponents=[first, second], **QUIET)
    env.reset(seed=0, options={"first_player": 2})
    assert (first.decisions, second.decisions) == (0, 2)
    env.step([CALL])
    assert (first.decisions, second.decisions) == (2, 4)


def test_a_pool_is_drawn_by_weight():
    often, seldom, never = Idle(), Idle(), Idle()
    envs = CambioVectorEnv(2000, opponents={often: 3, seldom: 1.0, never: 0}, **QUIET)
    envs.reset(seed=0, options={"first_player": 1})
    assert (often.decisions + seldom.decisions, never.decisions) == (4000, 0)
    assert often.decisions / 4000 == pytest.approx(0.75, abs=0.03)


@both
def test_a_pool_is_drawn_once_for_each_episode(make):
    pool = dict.fromkeys([Idle(), Idle()], 1)
    env, outcomes = make(opponents=pool, **QUIET), set()
    for episode in range(12):
        env.reset(seed=None if episode else 0, options={"first_player": 1})
        env.step([CALL])
        outcomes.add(tuple(vars(policy).pop("decisions") for policy in pool))
        for policy in pool:
            policy.decisions = 0
    assert outcomes == {(4, 0), (0, 4)}


@both
def test_new_opponents_wait_for_the_next_episode(make):
    old, skipped, new = Idle(), Idle(), Idle()
    env = make(opponents=old, **QUIET)
    env.reset(seed=0, options=LEAD)
    env.set_opponents(skipped)
    env.set_opponents({new: 1})
    with pytest.raises(CambioError, match="unknown policy"):
        env.set_opponents("nobody")
    env.step([CALL])
    assert (old.decisions, new.decisions) == (2, 0)
    env.reset(options=LEAD)
    env.step([CALL])
    assert (old.decisions, skipped.decisions, new.decisions) == (2, 0, 2)


def test_the_seed_repeats_the_pool_and_the_moves_of_its_opponents():
    def play(envs, seed):
        (observations, info), trace = envs.reset(seed=seed, options=DEAL), []
        for _ in range(20):
            observations, *_, info = envs.step(hashed_moves(observations, info["action_mask"]))
            trace.append(observations)
        return np.array(trace)

    envs, others = (CambioVectorEnv(8, opponents={"random": 2, "greedy": 1}) for _ in range(2))
    first = play(envs, 1)
    assert np.array_equal(first, play(envs, 1))
    assert np.array_equal(first, play(others, 1))
    assert not np.array_equal(first, play(envs, 2))


def test_one_env_and_a_vector_of_one_draw_the_same_opponents():
    pool = {"random": 2, "greedy": 1}
    env, envs = CambioEnv(num_players=4, opponents=pool), CambioVectorEnv(1, num_players=4, opponents=pool)
    for seed in (5, None, None, 6):
        assert np.array_equal(env.reset(seed=seed)[0], envs.reset(seed=seed)[0][0])


@both
def test_a_stateful_opponent_has_one_memory_for_each_seat_and_episode(make, monkeypatch):
    monkeypatch.setattr(Diarist, "counts", [])
    env = make(num_players=3, opponents=Diarist(), **QUIET)
    for seed in (0, None):
        env.reset(seed=seed, options={"first_player": 2})
        env.step([CALL])
    assert Diarist.counts == [2, 4, 2, 4]


def test_a_stateful_opponent_has_one_memory_for_each_game_even_as_the_pool_changes(monkeypatch):
    monkeypatch.setattr(Diarist, "counts", [])
    envs = CambioVectorEnv(2, opponents=Diarist(), **QUIET)
    envs.reset(seed=0, options=LEAD)
    envs.step([CALL, DRAW])
    envs.set_opponents("greedy")
    envs.step([DRAW, DISCARD])
    envs.step([DRAW, CALL])
    assert Diarist.counts == [2, 4]


@both
@pytest.mark.parametrize("illegal", ["terminate", "random"])
@pytest.mark.parametrize(
    ("opponent", "message"),
    [(Broken(), "Broken failed: RuntimeError: out of memory"), (Cheat(), "Cheat chose an illegal")],
)
def test_a_failing_opponent_stops_the_env_until_a_reset(make, illegal, opponent, message):
    env = make(opponents=opponent, illegal=illegal, **QUIET)
    env.reset(seed=0, options=DEAL)
    with pytest.raises(PolicyError, match=message):
        env.step([CALL])
    with pytest.raises(CambioError, match=r"an opponent failed.*call reset"):
        env.step([DRAW])
    env.set_opponents(Idle())
    env.reset(options=DEAL)
    assert env.step([CALL])[1] == pytest.approx(1.3)


@pytest.mark.parametrize(
    ("opponents", "message"),
    [
        ("conter", "Did you mean 'counter'"),
        (["counter"], "one for each other seat: 2, not 1"),
        ({}, "weight above 0"),
        ({"counter": 0}, "weight above 0"),
        ({"counter": -1}, "finite and 0 or more"),
        ({"counter": float("nan")}, "finite and 0 or more"),
        ({"counter": "1"}, "must be a number"),
        (None, "a policy is a name"),
        ("missing.onnx", "cannot read missing.onnx"),
    ],
)
def test_bad_opponents_are_named(opponents, message):
    with pytest.raises(CambioError, match=message):
        CambioEnv(num_players=3, opponents=opponents)


@pytest.mark.parametrize("options", [{"num_players": 3, "episode": "match"}, {"rules": "cabo", "obs_type": "glimpse"}])
def test_counter_plays_on_in_compiled_code_just_as_when_it_is_asked(options):
    table = {name: options[name] for name in options.keys() & {"rules", "num_players"}}
    asked = SimpleNamespace(act_batch=mock.Mock(wraps=cambio_env.load_policy("counter", **table).act_batch))
    quick, slow = (CambioVectorEnv(20, opponents=each, **options) for each in ("counter", asked))
    assert np.array_equal(quick.reset(seed=1)[0], slow.reset(seed=1)[0])
    rng = np.random.default_rng(0)
    for _ in range(60):
        actions = (quick.action_masks() * (1 + rng.random(quick.action_masks().shape))).argmax(axis=1)
        assert all(map(np.array_equal, quick.step(actions)[:4], slow.step(actions)[:4]))
    assert asked.act_batch.call_count > 60
