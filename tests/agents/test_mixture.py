"""A dict of policies and weights goes wherever a policy goes."""

import collections
import json
from fractions import Fraction

import pyspiel
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cambio_env
from cambio_env import CambioError, Game, Policy, evaluate, load_policy, train
from cambio_env.envs.openspiel import OpenSpielPolicy
from tests.command import cambio
from tests.players import CALL, DISCARD, PASS, first_of
from tests.selfplay.helpers import TINY, UPDATE, Witness, weights

MIXED = {"counter": 7, "greedy": 3}


def test_its_margin_is_the_weighted_mean_of_its_members():
    alone = evaluate("greedy", "counter", deals=2000)
    mixed = evaluate(MIXED, "counter", deals=2000)
    assert mixed.policy == json.dumps(MIXED)
    assert mixed.margin == pytest.approx(0.3 * alone.margin, abs=0.6)
    assert evaluate(MIXED, "counter", deals=2000).margin == mixed.margin
    assert evaluate({"greedy": 1, "random": 0}, {"counter": 2}, deals=2000).margin == alone.margin


def test_a_member_plays_a_whole_episode_with_its_own_observation_and_memory():
    often, seldom = Witness("glimpse"), Witness("compact")
    evaluate({often: 3, seldom: 1}, deals=200)
    episodes = [sum(count == 0 for count, _ in each.seen) for each in (often, seldom)]
    assert sum(episodes) == 400
    assert 270 < episodes[0] < 330
    for count, observation in often.seen:
        assert cambio_env.named_observation(observation, 2, "glimpse")["new_round"] == (count == 0)


def test_mixtures_nest_and_take_their_members_table():
    nested = load_policy({load_policy(MIXED): 1, "champion-match": 1})
    assert [member.name for member in nested.members] == ["counter", "greedy", "champion-match"]
    assert nested.shares.tolist() == pytest.approx([0.35, 0.15, 0.5])
    assert evaluate(nested, deals=2).to_dict()["episode"] == "match"
    with pytest.raises(CambioError, match="made for different tables"):
        evaluate({"champion-match": 1, "champion-v1": 1}, deals=2)
    assert len(evaluate({"champion-match": 1, "champion-v1": 1}, deals=2, episode="round").notes) == 1


def test_act_keeps_one_member_until_reset():
    class Says(Policy):
        def __init__(self, action):
            self.action = action

        def act(self, observed):
            return self.action

    game, policy, episodes = Game(seed=0), load_policy({Says(0): 1, Says(1): 1}, seed=0), collections.Counter()
    observed = game.observe(game.current_player)
    for _ in range(40):
        policy.reset()
        episodes[tuple(policy.act(observed) for _ in range(3))] += 1
    assert episodes.keys() == {(0, 0, 0), (1, 1, 1)}
    with pytest.raises(CambioError, match="draws a member for each episode"):
        policy.act_batch(*(array[None] for array in observed.values()))


def test_the_command_line_takes_json_and_a_saved_game_names_the_member(tmp_path):
    ran = cambio("eval", json.dumps(MIXED), "--deals", 20, "--json", "--save-games", tmp_path / "lost")
    assert json.loads(ran.out)["margin"] == evaluate(MIXED, deals=20).margin
    named = {name for path in (tmp_path / "lost").iterdir() for name in json.loads(path.read_text())["players"]}
    assert named == {"counter", "greedy"}


def test_it_enters_a_tournament_and_a_review():
    standings = cambio_env.tournament([MIXED, "random"], deals=10, workers=1)
    assert standings.ratings[0].policy == json.dumps(MIXED)
    assert cambio_env.review(MIXED, deals=2, effort=0.01).result.policy == json.dumps(MIXED)


@pytest.mark.parametrize(
    ("mixture", "message"),
    [
        ({}, "needs a policy with a weight above 0"),
        ({"counter": -1}, "must be finite and 0 or more"),
        ({"counter": "1"}, "must be a number"),
        ({"counter": float("nan")}, "must be finite and 0 or more"),
        ({"counter": 10**400}, "a weight in a mixture is too large"),
        ({"counter": Fraction(1, 10**400)}, "needs a policy with a weight above 0"),
        ('{"counter": 1, "greedy": 1, "counter": 2}', "has a policy twice"),
        ("{counter: 1}", "not valid JSON"),
    ],
)
def test_a_bad_mixture_is_named(mixture, message):
    with pytest.raises(CambioError, match=message):
        evaluate(mixture)


@pytest.mark.slow
def test_a_run_against_one_stores_it_and_resumes_exactly(tmp_path):
    def stop(metrics, policy):
        if metrics["steps"] == 2 * UPDATE:
            raise KeyboardInterrupt

    fields = TINY | {"opponents": {"champion-memory": 1, "greedy": 1}, "league_share": 1, "checkpoint_steps": UPDATE}
    whole = train(out=tmp_path / "whole", quiet=True, **fields)
    with pytest.raises(KeyboardInterrupt):
        train(out=tmp_path / "halves", quiet=True, callback=stop, **fields)
    halves = train(out=tmp_path / "halves", resume=True, quiet=True)
    assert all((weights(whole)[name] == array).all() for name, array in weights(halves).items())
    assert "champion-memory-v1" in (tmp_path / "whole/recipe.toml").read_text()


WEIGHTS = st.floats() | st.fractions() | st.integers(-1, 10**400) | st.none() | st.decimals() | st.text(max_size=2)


@given(WEIGHTS, WEIGHTS)
def test_any_weights_are_refused_or_give_a_name_that_loads_the_same_mixture(one, other):
    try:
        mixture = load_policy({"greedy": one, "random": other})
    except CambioError:
        return
    assert mixture.shares.sum() == pytest.approx(1)
    assert load_policy(mixture.name).shares.tolist() == mixture.shares.tolist()


@pytest.mark.slow
def test_exploit_trains_against_every_member():
    one, other = Witness(), Witness()
    found = cambio_env.exploit({one: 1, other: 1}, deals=2, steps=UPDATE, num_envs=16, rollout_steps=24, minibatch=128)
    assert found.result.against == '{"Witness": 1, "Witness": 1}'
    assert min(len(one.seen), len(other.seen)) > 30


def test_in_openspiel_a_seats_moves_so_far_tell_which_member_it_is():
    class Plain(Policy):
        def __init__(self, *liked):
            self.liked = liked

        def act(self, observed):
            return first_of(observed["action_mask"], *self.liked)

    game = pyspiel.load_game("cambio", {"rules": "tiny"})
    policy = OpenSpielPolicy(game, {Plain(CALL, PASS, DISCARD): 1, Plain(0, PASS, DISCARD): 3})
    state, chances = game.new_initial_state(), []
    while not state.is_terminal():
        if state.current_player() >= 0 and CALL in state.legal_actions():
            chances.append(policy.action_probabilities(state)[CALL])
        state.apply_action(state.legal_actions()[0])
    assert chances == [0.25, 0.25, 0, 0]  # a seat that did not call at first is the member that never does
