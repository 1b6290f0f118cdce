"""Exact figures on small games, held against OpenSpiel's own, and the information state tensor."""

import random

import numpy as np
import pytest
import torch

from cambio_env import CambioError, Policy, Rules, evaluate, load_policy
from cambio_env.encoding.encoders import encoder_for
from cambio_env.encoding.layout import observation_size
from tests.envs.spiel import MICRO, Leaning, Remembering, odds
from tests.helpers import only

pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python import rl_environment  # noqa: E402
from open_spiel.python.algorithms import cfr, expected_game_score, exploitability, get_all_states  # noqa: E402

from cambio_env.envs.openspiel import OpenSpielPolicy, Tree  # noqa: E402
from scripts.openspiel_learners import solve_deep_cfr, train_nfsp  # noqa: E402

WITH_SNAPS = MICRO.replace(snap="any", max_hand=2, counts=only({"A": 5, "7": 1}))


class Flat(torch.nn.Module):
    calls = 0

    def __init__(self, game, obs_type="summary"):
        super().__init__()
        torch.manual_seed(0)
        self.rules, self.obs_type, self.snap_mask, self.reads_mask = game.setup.rules, obs_type, "all", True
        self.head = torch.nn.LazyLinear(encoder_for(game.setup, obs_type).num_actions)
        self.head(torch.zeros(1, observation_size(game.setup.with_obs_type(obs_type))))

    def forward(self, observations):
        type(self).calls += len(observations) != 64  # loading tries it on 64 games
        return 5 * self.head(observations)


class Counting(Policy):
    """Its memory decides its move, and so does the last thing that it saw."""

    state_size = 1

    def __init__(self, obs_type):
        self.obs_type = obs_type

    def act_with_state(self, observations, masks, states):
        states = states + 1 + np.count_nonzero(observations, axis=1, keepdims=True)
        places = states.astype(int) % masks.sum(axis=1, keepdims=True)
        return (masks.cumsum(axis=1) > places).argmax(axis=1), states


@pytest.mark.parametrize(("rules", "players"), [(MICRO, 2), (MICRO.replace(counts=only({"A": 4, "4": 1})), 3)])
def test_margins_and_best_responses_are_openspiels(load, rules, players):
    game = load(rules, players)
    tree, policies = Tree(game), ["counter", load_policy(Leaning(), rules, players), {"greedy": 1, "random": 2}]
    for policy, other in zip(policies, policies[1:] + policies[:1], strict=True):
        one, rest = (OpenSpielPolicy(game, each) for each in (policy, other))
        expected = expected_game_score.policy_value(game.new_initial_state(), [one, *[rest] * (players - 1)])[0]
        assert tree.margin(policy, other) == pytest.approx(expected, abs=1e-9)
        assert tree.exploitability(policy) == pytest.approx(pyspiel.nash_conv(tree.copy, tree.table(one)) / players)
        assert tree.margin(policy, policy) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("obs_type", ["summary", "compact", "glimpse"])
def test_a_network_is_asked_in_one_batch(load, obs_type):
    game = load(MICRO)
    tree, network, before = Tree(game), Flat(game, obs_type), Flat.calls
    found = tree.exploitability(network)
    assert Flat.calls == before + 1
    assert found == pytest.approx(exploitability.exploitability(game, OpenSpielPolicy(game, network)), abs=1e-5)


@pytest.mark.parametrize("obs_type", ["summary", "compact", "glimpse"])
def test_a_memory_plays_in_the_tree_as_at_a_table(load, obs_type):
    exact = Tree(load(WITH_SNAPS)).margin(Counting(obs_type), "counter")
    played = evaluate(Counting(obs_type), rules=WITH_SNAPS, deals=20_000)
    assert abs(played.margin - exact) < 2 * (played.margin - played.margin_ci[0]) < 0.25


def test_a_solvers_policy_is_taken_in_any_form(load):
    game = load(MICRO)
    tree = Tree(game)
    for solved in (game, tree.copy):
        plus, sampling = pyspiel.CFRPlusSolver(solved), pyspiel.ExternalSamplingMCCFRSolver(solved)
        in_python = cfr.CFRSolver(solved)
        for _ in range(3):
            plus.evaluate_and_update_policy(), sampling.run_iteration(), in_python.evaluate_and_update_policy()
        for policy in (plus.average_policy(), plus.tabular_average_policy(), sampling.average_policy()):
            assert tree.exploitability(policy) == pytest.approx(pyspiel.exploitability(solved, policy))
            assert tree.exploitability(tree.table(policy)) == pytest.approx(tree.exploitability(policy))
        expected = exploitability.exploitability(solved, in_python.average_policy())
        assert tree.exploitability(in_python.average_policy()) == pytest.approx(expected)
    assert tree.exploitability(pyspiel.UniformRandomPolicy(tree.copy)) == pytest.approx(tree.exploitability("random"))


def test_a_table_has_the_policys_own_odds_where_its_moves_never_lead(load):
    game = load(MICRO)
    tree, counter = Tree(game), OpenSpielPolicy(game, "counter")
    for name, row in tree.table("counter").items():
        given, legal = counter.action_probabilities(tree.states[name]), tree.states[name].legal_actions()
        assert row == [(place, given.get(action, 0)) for place, action in enumerate(legal)]


def test_what_has_no_exact_figure_is_refused(load):
    tree = Tree(load(MICRO))
    other = cfr.CFRSolver(load(MICRO.replace(call_lost_points=3))).average_policy()
    partial = dict([*tree.table("counter").items()][1:])

    class Drawing(Policy):
        def act(self, observed):
            return random.choice(np.flatnonzero(observed["action_mask"]))

    causes = {
        "plays at random": [Drawing(), "search"],
        "keeps state": [Remembering()],
        "lacks a move": [other, partial],
    }
    for cause, policies in causes.items():
        for policy in policies:
            with pytest.raises(CambioError, match=cause):
                tree.exploitability(policy)


@pytest.mark.parametrize(
    "rules", ["tiny", WITH_SNAPS, Rules.preset("tiny", exchange="matching", powers={"4": "blind", "A": "king"})]
)
def test_the_tensor_tells_apart_just_what_the_string_does(load, rules):
    game, rng, pairs = load(rules), random.Random(0), set()
    assert game.get_type().provides_information_state_tensor
    for _ in range(300):
        state = game.new_initial_state()
        while not state.is_terminal():
            state.apply_action(rng.choice(state.legal_actions()))
            for seat in range(2):
                text, tensor = state.information_state_string(seat), np.array(state.information_state_tensor(seat))
                assert tensor.reshape(game.information_state_tensor_shape()).any(axis=1).sum() == text.count(";") + 1
                pairs.add((text, tensor.nonzero()[0].tobytes()))
    assert len({text for text, _ in pairs}) == len({tensor for _, tensor in pairs}) == len(pairs) > 100


def test_a_long_round_has_no_tensor(load):
    game = load("standard")
    assert not game.get_type().provides_information_state_tensor
    state = game.new_initial_state()
    for ask in (
        state.information_state_tensor,
        game.information_state_tensor_shape,
        game.information_state_tensor_size,
    ):
        with pytest.raises(pyspiel.SpielError, match="no information state tensor"):
            ask()


@pytest.mark.slow
def test_deep_cfr_and_nfsp_run_on_the_tensor(load):
    game = load(MICRO)
    tree = Tree(game)
    assert not rl_environment.Environment(game).use_observation
    assert tree.exploitability(solve_deep_cfr(game, 3, traversals=40, steps=20)) < tree.exploitability("random") / 2
    learner = train_nfsp(game, 20)
    assert tree.exploitability(learner) == pytest.approx(exploitability.exploitability(game, learner), abs=1e-5)


def test_the_copy_is_the_same_tree(load):
    game = load(MICRO)
    tree = Tree(game)
    waiting = [(game.new_initial_state(), tree.copy.new_initial_state())]
    while waiting:
        state, twin = waiting.pop()
        assert (twin.current_player(), twin.returns()) == (state.current_player(), state.returns())
        if state.is_chance_node():
            assert [chance for _, chance in twin.chance_outcomes()] == list(odds(state).values())
        elif not state.is_terminal():
            assert tree.states[twin.information_state_string()].information_state_string() == (
                state.information_state_string()
            )
        assert twin.legal_actions() == list(range(len(state.legal_actions())))
        waiting += [(state.child(action), twin.child(place)) for place, action in enumerate(state.legal_actions())]
    decisions = get_all_states.get_all_states(game, include_terminals=False).values()
    assert len(tree.states) == len({state.information_state_string() for state in decisions})


@pytest.mark.parametrize("name", ["random", "counter"])
def test_the_copy_has_the_same_exploitability(load, name):
    game = load(MICRO)
    policy = OpenSpielPolicy(game, name)
    assert Tree(game).exploitability(policy) == pytest.approx(exploitability.exploitability(game, policy), abs=1e-12)
