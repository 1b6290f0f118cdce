"""A policy's gain on a baseline: exact where it can be, with no bias against brute force, and refused otherwise."""

import json
import math

import numpy as np
import pytest

from cambio_env import CambioError, Policy, Rules, TextPolicy, evaluate
from cambio_env.agents.search.unseen import deal_unseen
from cambio_env.engine.state import copy_states
from cambio_env.game.game import trajectory_of
from tests.command import cambio
from tests.helpers import play, table
from tests.players import CALL, DISCARD, DRAW, PASS, Caller, Idler, first_of

SHORT = Rules(max_turns=3)


class Patient(Policy):
    """It calls at its third turn, which only its state can tell."""

    state_size = 1

    def act_with_state(self, observations, masks, states):
        wishes = [(CALL, DRAW) if turns >= 2 else (DRAW,) for turns in states[:, 0]]
        actions = [first_of(mask, *wish, PASS, DISCARD) for mask, wish in zip(masks, wishes, strict=True)]
        return np.array(actions), states + masks[:, DRAW, None]


class Secretive(Caller):
    def reset(self):
        self.seen = []


class Compact(Policy):
    obs_type = "compact"

    def act_batch(self, observations, masks):
        return masks.sum(axis=1) - 1


def reach(interval):
    return (interval[1] - interval[0]) / 2


@pytest.mark.parametrize("name", ["counter", "champion"])
def test_a_policy_gains_exactly_nothing_on_itself_even_a_network_that_samples(name):
    assert evaluate(name, "greedy", deals=20, baseline=name).gain_ci == (0, 0)


def test_a_gain_with_no_luck_in_it_is_exact():
    """Every card is an Ace, and a call takes 7 points off, right or wrong."""
    counts = dict.fromkeys(Rules().counts, 0) | {"A": 8}
    rules = Rules.preset("tiny", counts=counts, call_won_points=-7, call_lost_points=-7)
    result = evaluate(Caller(), Idler(), deals=4, rules=rules, baseline=Idler())
    assert (result.margin, result.gain, result.gain_ci) == (7, 7, (7, 7))


@pytest.mark.parametrize(
    ("policy", "baseline", "options"),
    [
        ("greedy", "counter", {"rules": "tiny"}),  # with reshuffles
        ("random", "greedy", {"rules": SHORT}),
        ("counter", "random", {"rules": SHORT, "forget": [0.5, 0.0]}),
        ("greedy", "counter", {"rules": SHORT, "against": [{"random": 1, "greedy": 1}, "counter"]}),
        ("greedy", "counter", {"rules": Rules(max_turns=4), "against": Patient()}),
        ("greedy", "counter", {"rules": Rules.preset("tiny", max_rounds=3), "episode": "match"}),
        (Compact(), "greedy", {"rules": SHORT}),
        ("champion", "greedy", {"rules": "tiny"}),
    ],
)
def test_the_gain_is_the_difference_of_two_margins(policy, baseline, options, monkeypatch):
    monkeypatch.setattr("cambio_env.evaluation.baseline._PAIRS_PER_GAME", 8)
    found = evaluate(policy, deals=1000, baseline=baseline, **options)
    own, other = (evaluate(each, deals=4000, seed=1, **options) for each in (policy, baseline))
    doubt = math.hypot(reach(found.gain_ci), reach(own.margin_ci), reach(other.margin_ci))
    assert found.gain == pytest.approx(own.margin - other.margin, abs=1.5 * doubt)
    assert abs(found.gain) > 2 * doubt  # or that would prove little


def test_the_policy_makes_no_more_moves_and_its_margin_is_the_same():
    class Counted(Idler):
        moves = 0

        def act_batch(self, observations, masks):
            self.moves += len(masks)
            return super().act_batch(observations, masks)

    plain, compared = Counted(), Counted()
    without = evaluate(plain, deals=5, rules=SHORT)
    assert evaluate(compared, deals=5, rules=SHORT, baseline="greedy").margin_ci == without.margin_ci
    assert (compared.moves, without.gain, without.gain_ci) == (plain.moves, None, None)
    assert "gain" not in without.to_dict()


def test_a_text_policy_can_be_measured():
    def first_move(prompt):
        return "call" if "call" in prompt.rpartition("\n\n")[2] else "draw"

    options = {"deals": 4, "rules": Rules.preset("tiny", max_turns=1), "against": Idler()}
    assert evaluate(TextPolicy(first_move), baseline=Caller(), **options).gain_ci == (0, 0)
    assert evaluate(TextPolicy(first_move), baseline=Idler(), **options).gain != 0


def test_only_cards_that_nobody_has_seen_are_dealt_anew():
    def changed(game):
        before, places = trajectory_of(game).states, set()
        for seed in range(20):
            after = copy_states(before)
            deal_unseen(after, np.array([seed], np.uint64))
            assert sorted(after[0]["faces"]) == sorted(before[0]["faces"])
            faces = [states[0]["faces"][states[0]["hands"][:2, :2]] for states in (before, after)]
            places |= set(map(tuple, np.argwhere(faces[0] != faces[1]).tolist()))
        return places

    game = table("AS 4S | AH 4H", "7S 7H", "tiny", opening_peek=1)
    assert changed(game) == {(0, 0), (1, 0)}
    assert changed(play(game, "draw, discard, pass")) == {(0, 0), (1, 0)}
    assert changed(play(game, "draw")) == set()  # the deck was the pile, so it cannot hold a card that was dealt


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"against": Secretive()}, "a baseline cannot roll out against Secretive, which keeps state in itself"),
        ({"against": {"counter": 1, Secretive(): 1}}, "against Secretive, which keeps state in itself"),
        ({"against": "search"}, "against search, which is itself a search"),
        ({"against": TextPolicy(str)}, "which reads the history as text"),
        ({"baseline": Patient()}, "a baseline cannot roll out with Patient, which keeps state"),
        ({"baseline": "search"}, "which is itself a search"),
        ({"policy": Compact(), "baseline": "random"}, "the baseline random may act on those"),
        ({"baseline": "champoin"}, "champion"),
        ({"env": object()}, "which an env cannot give"),
    ],
)
def test_what_cannot_be_exact_is_refused(options, message):
    with pytest.raises(CambioError, match=message):
        evaluate(**{"policy": "greedy", "baseline": "counter", "deals": 2} | options)


def test_the_command_shows_the_gain_and_workers_do_not_change_it(tmp_path):
    options = "greedy", "--baseline", "counter", "--rules", "tiny", "--deals", 120
    result = evaluate("greedy", baseline="counter", rules="tiny", deals=120, save_games=tmp_path / "lost")
    found = json.loads(cambio("eval", *options, "--json", "--workers", 2).out)
    assert (found["baseline"], found["gain"], tuple(found["gain_ci"])) == ("counter", result.gain, result.gain_ci)
    low, high = result.gain_ci
    line = f"gain      {result.gain:+.2f} on counter (95% interval {low:+.2f} to {high:+.2f})"
    assert line in cambio("eval", *options).out.splitlines()
    assert result.rows()[0]["gain"] == result.gain
