"""The heuristics' moves on stacked decks, and that they play any rules."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cambio_env import Batch, CambioError, Game, Policy, Rules, evaluate, load_policy
from cambio_env.engine.rules import shipped_rule_files
from tests.helpers import house_rules, play, table


def move(name, game):
    policy = load_policy(name, game.rules, game.num_players, seed=0)
    return game.action_name(policy.act(game.observe(game.current_player)))


def seen(hands, deck, script, **options):
    """A game in which each player has seen their whole hand."""
    return play(table(hands, deck, opening_peek=len(hands.split("|")[0].split()), **options), script)


def asked(game, seat):
    game.ask(seat)
    return game


@pytest.mark.parametrize("name", ["greedy", "counter"])
class TestBoth:
    def test_replaces_its_worst_card(self, name):
        assert move(name, seen("3S QS 2S 5S | 4H 4D 6H 6D", "9C AH", "draw")) == "swap 1"

    def test_discards_a_card_worse_than_its_own(self, name):
        assert move(name, seen("3S AS 2S 5S | 4H 4D 6H 6D", "9C JH", "draw")) == "discard"

    def test_takes_a_low_card(self, name):
        assert move(name, seen("3S QS 9S 5S | 4H 4D 6H 6D", "JK", "close")) == "take"

    def test_snaps_a_known_match(self, name):
        assert move(name, asked(table("2S 3S 4S 9S | 2H 3H 4H 5H", "9C"), 0)) == "snap 0.3"

    def test_does_not_snap_a_match_it_has_not_seen(self, name):
        assert move(name, asked(table("9S 3S 4S 2S | 2H 3H 4H 5H", "9C"), 0)) == "pass"

    def test_keeps_a_red_king(self, name):
        assert move(name, asked(table("2S 3S 4S KH | 2H 3H 4H 5H", "KC"), 0)) == "pass"

    def test_does_not_snap_at_a_card_that_has_been_switched_away(self, name):
        game = play(table("2S 3S 4S 9S | 2H 3H 4H 5H", "6C JC 9C", first_player=1), "draw, discard, switch 1.3")
        game = play(game, "switch 0.0, draw, discard, pass")
        assert move(name, asked(game, 0)) == {"greedy": "pass", "counter": "snap 1.0"}[name]

    def test_does_not_snap_again_at_a_slot_refilled_after_a_snap(self, name):
        game = play(table("2S 3S 4S 9S | 2H 3H 4H 5H", "9C", window_closes="never"), "1: snap 1.3, give 0")
        game.play("pass")
        assert (game.current_player, game.phase) in [(0, "snap"), (0, "turn")]
        assert not move(name, game).startswith("snap")

    def test_peeks_at_a_card_it_does_not_know(self, name):
        assert move(name, play(table("2S 3S 4S 5S | 2H 3H 4H 5H", "9C 7C"), "draw, discard")) == "look 0.0"

    def test_calls_with_a_low_hand(self, name):
        assert move(name, seen("AS JK KH AH | 4H 4D 6H 6D", "9C", "close")) == "call"

    def test_follows_changed_values(self, name):
        hand = ("KH 5S 2S 3S | 4H 4D 6H 6D", "9C AH", "draw")
        assert move(name, seen(*hand)) == "swap 1"
        assert move(name, seen(*hand, values={"red_king": 10})) == "swap 0"

    def test_follows_changed_powers(self, name):
        game = table("2S 3S 4S 5S | 2H 3H 4H 5H", "9C 6C", powers={"6": "peek"})
        assert move(name, play(game, "draw, discard")) == "look 0.0"

    def test_exchanges_all_of_a_set_worth_more_than_its_worst_card(self, name):
        game = seen("5S 9S 5H 5D | 4H 4D 6H 6D", "QC 6C", "draw", preset="cabo")
        for expected in ("shed 0", "shed 2", "swap 3"):
            assert move(name, game) == expected
            game.play(expected)

    def test_takes_a_card_for_a_set(self, name):
        deal = ("6S 6H 6D AS | 4H 4D 3H 3D", "5C", "close")
        assert [move(name, seen(*deal, preset="cabo", exchange=way)) for way in ("one", "matching")] == ["draw", "take"]

    def test_keeps_a_red_king_out_of_an_exchange(self, name):
        assert move(name, seen("KH KS 2S | 4H 4D 6H", "9C AH", "draw", exchange="matching")) == "swap 1"

    def test_finishes_a_gamble_that_another_began(self, name):
        assert move(name, play(table("5S 9S 5H 5D | 4H 4D 6H 6D", "QC 6C", "cabo"), "draw, shed 0")) == "swap 1"

    def test_keeps_a_kamikaze_and_calls(self, name):
        game = seen("QS KS QH KC | 4H 4D 6H 6D", "JK AC", "close", preset="cabo", call_when="after_turn")
        for expected in ("draw", "discard", "call"):
            assert move(name, game) == expected
            game.play(expected)

    def test_calls_after_its_turn_only_with_a_low_hand(self, name):
        for own, expected in [("AS JK KH AH", "call"), ("9S 9H 8S 8H", "pass")]:
            game = seen(f"{own} | 4H 4D 6H 6D", "9C 5C", "draw, discard, close", call_when="after_turn")
            assert move(name, game) == expected

    def test_calls_later_in_cabo_when_a_wrong_call_costs_more(self, name):
        rule_sets = [Rules.preset("cabo", call_lost_points=cost) for cost in (0, 15)]
        counts = [evaluate(name, name, deals=200, rules=rules).score.styles[0].counts for rules in rule_sets]
        assert counts[1]["turns"] > counts[0]["turns"]


class OneAtATime(Policy):
    """`counter`, with exchanges of several cards masked out."""

    def __init__(self):
        self.counter = load_policy("counter", "cabo")
        self.allowed = [not name.startswith("shed") for name in self.counter.setup.moves.names]

    def act_batch(self, observations, masks):
        return self.counter.act_batch(observations, masks * self.allowed)


def test_exchanges_help_counter():
    assert evaluate("counter", OneAtATime(), deals=500, rules="cabo").margin_ci[0] > 0


@pytest.mark.parametrize("name", ["greedy", "counter", "search"])
def test_an_exchange_is_never_a_gamble(name):
    rules, kinds = Rules.preset("cabo", earliest_call=3, max_turns=6), []
    policy = load_policy(name, rules, seed=0)
    policy.rollouts = 10
    for seed in range(12):
        game = Game(rules, seed=seed, forget=0.1)
        while not game.is_over:
            game.play(policy.act(game.observe(game.current_player)))
        kinds += [event.kind for event in game.history(0)]
    assert ("exchanged" in kinds, "wrong_swap" in kinds) == (True, False)


def test_greedy_calls_at_ten_and_not_at_eleven():
    assert move("greedy", seen("AS 2S 3S 4S | 4H 4D 6H 6D", "9C", "close")) == "call"
    assert move("greedy", seen("AS 2S 3S 5S | 4H 4D 6H 6D", "9C", "close")) == "draw"


def test_counter_snaps_a_card_it_has_spied_and_gives_its_worst():
    game = seen("2S QS 3S 4S | 6H 2H 3H 4H", "AC 9C 6C", "draw, discard, look 1.0, draw, discard")
    assert move("counter", asked(game, 0)) == "snap 1.0"
    game.play("snap 1.0")
    assert move("counter", game) == "give 1"


def test_counter_switches_its_worst_for_a_card_known_to_be_low():
    game = seen("2S QS 3S 4S | 6H 2H 3H 9H", "JK JC", "take, swap 3, draw, discard", first_player=1)
    for expected in ("switch 0.1", "switch 1.3"):
        assert move("counter", game) == expected
        game.play(expected)


@pytest.mark.parametrize(("looked_at", "then"), [("AH", "switch 0.1"), ("JH", "pass")])
def test_counter_switches_after_a_king_only_for_a_better_card(looked_at, then):
    assert move("counter", seen(f"2S 9S 3S 4S | {looked_at} 2H 3H 6H", "5C KC", "draw, discard, look 1.0")) == then


def test_counter_values_a_card_by_the_power_it_is_given():
    deal = ("2S 3S 4S 5S | 2H 3H 4H 5H", "9C 6C")
    assert move("counter", play(table(*deal), "draw")) == "swap 0"
    assert move("counter", play(table(*deal, powers={"6": "king"}), "draw")) == "discard"


def test_random_is_uniform_over_the_legal_moves():
    observed = seen("3S QS 2S 5S | 4H 4D 6H 6D", "9C AH", "draw").observe(0)
    actions = load_policy("random", seed=0).act_batch(*(np.tile(part, (10_000, 1)) for part in observed.values()))
    chosen, counts = np.unique(actions, return_counts=True)
    assert chosen.tolist() == [3, 5, 6, 7, 8]
    assert np.abs(counts - 2000).max() < 140  # 3.5 standard deviations


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_every_heuristic_plays_legally_under_any_rules_and_never_snaps_wrongly(seed):
    rules, players = house_rules(random.Random(seed))
    for name in ("random", "greedy", "counter"):
        batch = Batch(16, players, seed, rules=rules, episode="match", forget=0.1, illegal="raise")
        policy = load_policy(name, rules, players, seed)
        for _ in range(100):
            batch.step(policy.act_batch(batch.observations, batch.masks))
        assert name == "random" or batch.take_tally()["wrong_snaps"].sum() == 0


@pytest.mark.parametrize("rules", ["standard", "stick", "cabo", *shipped_rule_files()])
@pytest.mark.parametrize("players", [2, 5])
def test_counter_beats_greedy_and_greedy_beats_random(rules, players):
    assert evaluate("counter", "greedy", players, 150, rules=rules).margin_ci[0] > 0
    assert evaluate("greedy", "random", players, 50, rules=rules).margin_ci[0] > 0


def test_counter_calls_less_readily_when_a_wrong_call_costs_more():
    counts = [
        evaluate("counter", "greedy", deals=500, rules=Rules(call_lost_points=cost)).score.styles[0].counts
        for cost in (0, 25)
    ]
    assert counts[1]["calls"] < counts[0]["calls"]
    assert counts[1]["calls_won"] / counts[1]["calls"] > counts[0]["calls_won"] / counts[0]["calls"]


@pytest.mark.parametrize("name", ["random", "greedy", "counter", "champion", "search"])
def test_bad_input_does_not_reach_compiled_code(name):
    policy, game = load_policy(name), Game(seed=0)
    observation, mask = game.observe(game.current_player).values()
    with pytest.raises(CambioError, match="no legal move"):
        policy.act(game.observe(1 - game.current_player))
    with pytest.raises(CambioError, match="loaded for 2 players"):
        policy.act(dict(Game(num_players=3).observe(0)))  # bare arrays, which carry no table
    with pytest.raises(CambioError, match=r"not \(2, 711\) and \(1, 77\)"):
        policy.act_batch(np.stack([observation] * 2), mask[None])
    with pytest.raises(CambioError, match="takes a dict"):
        policy.act(observation)
    with pytest.raises(CambioError, match="arrays of numbers"):
        policy.act_batch([["a"]], mask[None])
