"""A policy in a user's own loop, such as the README's: it plays by the env's rules, and notices new episodes."""

import copy
import pickle
import random

import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import cambio_env
from cambio_env import Batch, CambioError, Game, Policy, Rules, evaluate, export_policy, load_policy
from tests.helpers import house_rules, random_actions


def moves_in(env, policy, seed):
    """The README's loop."""
    env.reset(seed=seed)
    moves = []
    for _ in env.agent_iter():
        observed, _, terminated, _, _ = env.last()
        moves.append(None if terminated else policy.act(observed))
        env.step(moves[-1])
    return moves


def likeliest(*arguments):
    return load_policy(*arguments, deterministic=True)


@pytest.mark.parametrize(
    ("name", "rules", "players"),
    [("champion", "cabo", 2), ("champion", "stick", 4), ("champion-v1", "stick", 2), ("counter", "cabo", 3)],
)
def test_a_policy_plays_by_the_table_that_an_observation_carries(name, rules, players):
    env, policy, told = cambio_env.env(players, rules), likeliest(name), likeliest(name, rules, players)
    assert [moves_in(env, policy, seed) for seed in range(4)] == [moves_in(env, told, seed) for seed in range(4)]
    assert moves_in(cambio_env.env(), policy, 0) == moves_in(cambio_env.env(), likeliest(name), 0)
    game, parallel = Game(rules, players, seed=1), cambio_env.parallel_env(players, rules)
    for observed in (game.observe(game.current_player), *parallel.reset(seed=1)[0].values()):
        for form in (observed, copy.deepcopy(observed), pickle.loads(pickle.dumps(observed))):
            assert policy.act(form) == told.act(dict(observed))


def play_at_random(batch, policy, steps):
    rng = np.random.default_rng(0)
    for _ in range(steps):
        policy.act_batch(batch.observations, batch.masks)
        batch.step(random_actions(batch, rng))


def linear(obs_type, rules="standard", players=2):
    batch = Batch(1, players, rules=rules, obs_type=obs_type)
    module = torch.nn.Linear(batch.observations.shape[1], batch.masks.shape[1])
    module.obs_type, module.reads_mask, module.rules, module.num_players = obs_type, True, rules, players
    return module


@pytest.mark.parametrize(
    ("obs_type", "rules", "named"),
    [
        ("summary", "cabo", "values|counts"),
        ("summary", "stick", "take_discard"),
        ("summary", Rules(values={"A": 2}), "values"),
        ("summary", Rules(powers={"2": "peek"}), "powers"),
        ("summary", Rules(counts={"2": 6}), "counts"),
        ("summary", Rules(call_when="after_turn"), "call_when"),
        ("summary", Rules(exchange="matching"), "exchange"),
        ("summary", Rules(snap_sheds=True), "snap_sheds"),
        ("summary", Rules(max_turns=5), "max_turns"),
        ("glimpse", "cabo", "values"),
        ("compact", "cabo", "values"),
        ("compact", "stick", "take_discard"),
    ],
)
def test_bare_arrays_that_contradict_a_policys_rules_are_refused(obs_type, rules, named):
    policy = load_policy("champion" if obs_type == "summary" else linear(obs_type))
    with pytest.raises(CambioError, match=f"loaded for standard rules.*they show another `({named})`"):
        play_at_random(Batch(64, rules=rules, obs_type=obs_type, seed=0), policy, 40)


def test_a_dict_made_from_gymnasiums_arrays_is_checked_too():
    observation, info = gymnasium.make("cambio_env:Cambio-v0", rules="cabo").reset(seed=0)
    with pytest.raises(CambioError, match="Load it with the env's rules"):
        load_policy("champion").act({"observation": observation, "action_mask": info["action_mask"]})


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.sampled_from(["summary", "glimpse", "compact"]), st.sampled_from(["round", "match"]))
def test_a_tables_own_arrays_are_never_refused(seed, obs_type, episode):
    rules, players = house_rules(random.Random(seed))
    policy = load_policy(linear(obs_type, rules, players))
    play_at_random(Batch(16, players, rules=rules, obs_type=obs_type, episode=episode, seed=0), policy, 40)


class Marked(Policy):
    """Notes its name at each move. One calls at once, so that its episodes are as short as can be."""

    def __init__(self, name, heard):
        self.name, self.heard = name, heard

    def act(self, observed):
        self.heard.append((getattr(observed, "seat", 0), self.name))
        liked = [2, 4] if self.name == "hasty" else [4, 3]
        return next(action for action in [*liked, *range(77)] if observed["action_mask"][action])


def in_aec(episode):
    env = cambio_env.env(rules=Rules(max_turns=2, max_rounds=2), episode=episode)
    return lambda policy, seed: moves_in(env, policy, seed)


def in_games(policy, seed):
    game = Game(Rules(max_turns=2, max_rounds=2), seed=seed)
    while not game.match_is_over:
        game = game.next_round() if game.is_over else game.clone()
        game.play(policy.act(game.observe(game.current_player)))


def in_gymnasium(policy, seed):
    env = gymnasium.make("cambio_env:Cambio-v0")
    (observation, info), done = env.reset(seed=seed), False
    while not done:
        action = policy.act({"observation": observation, "action_mask": info["action_mask"]})
        observation, _, done, _, info = env.step(action)


@pytest.mark.parametrize("play", [in_aec("round"), in_aec("match"), in_games, in_gymnasium])
def test_a_mixture_draws_for_each_episode_with_no_reset(play):
    def draws(resets):
        heard, found = [], []
        policy = load_policy({Marked("hasty", heard): 1, Marked("slow", heard): 1}, seed=0)
        for seed in range(30):
            if resets:
                policy.reset()
            play(policy, seed)
            found.append(sorted(set(heard)))
            heard.clear()
        return found

    assert draws(resets=False) == draws(resets=True)
    assert {name for episode in draws(resets=False) for _, name in episode} == {"hasty", "slow"}


class Remembering(Policy):
    state_size = 1

    def act_with_state(self, observations, masks, states):
        return masks.argmax(axis=1), states + 1


def test_a_memory_of_the_summary_is_not_carried_into_the_next_episode():
    env, policy = cambio_env.env(rules=Rules(max_turns=2)), load_policy(Remembering())
    first = moves_in(env, policy, 0)
    with pytest.raises(CambioError, match="still remembers another episode"):
        moves_in(env, policy, 0)
    policy.reset()
    assert moves_in(env, policy, 0) == first


def test_a_module_that_does_not_state_its_observation_is_told_all_that_it_must(tmp_path):
    module = linear("compact")
    del module.obs_type, module.reads_mask
    wanted = "fits obs_type='compact', num_players=2 and rules with hand_size=4.*rules, reads_mask.*deterministic=True"
    for use in (evaluate, lambda module: export_policy(module, tmp_path / "mine.onnx")):
        with pytest.raises(CambioError, match=wanted):
            use(module)
