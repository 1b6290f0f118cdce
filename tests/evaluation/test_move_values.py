"""The value of each legal move: exact where the game has one, and owing nothing to a hidden card."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from cambio_env import CambioError, Game, Policy, TextPolicy, move_values
from scripts.exact_values import errors
from tests.helpers import lively_move, play, random_game, short_practice, table
from tests.players import Broken, Idler

QUICK = {"reference": "counter", "effort": 0.1}


def last_move():
    """Seat 0 knows its 2 and its Queen, and holds a Joker. Nothing is at stake in the call."""
    game = table("2S QS | AH 2H", "6C JK", snap="off", first_player=1, call_won_points=0, call_lost_points=0)
    return play(game, "call, draw")


def test_a_last_move_is_worth_the_points_that_it_takes_off():
    values = move_values(last_move(), **QUICK)
    assert {move: value - values["discard"] for move, value in values.items()} == pytest.approx(
        {"discard": 0, "swap 0": 2, "swap 1": 10}
    )


def test_an_interval_holds_the_exact_value_as_often_as_it_says():
    """Nobody has seen seat 1's card, so it is worth the mean of the 52 that seat 0 has not seen."""
    options = {"snap": "off", "first_player": 1, "opening_peek": 0, "call_won_points": 0, "call_lost_points": 0}
    game = play(table("2S | AH", "6C JK", **options), "call, draw")
    exact = (sum(value * game.rules.counts[kind] for kind, value in game.rules.values.items()) - 6) / 52
    found = [move_values(game, seed=seed, intervals=True, **QUICK)["swap 0"] for seed in range(300)]
    assert np.mean([value.margin for value in found]) == pytest.approx(exact, abs=0.06)
    assert np.mean([low <= exact <= high for _, (low, high) in found]) == pytest.approx(0.95, abs=0.03)


def test_the_values_are_near_the_exact_ones_on_tiny():
    found = errors("counter", effort=4)
    assert np.mean(found["The first turn"]) < 0.25  # which is the luck of the guesses alone
    assert np.mean(found["Before a reshuffle"]) < 0.8
    assert np.mean(found["After a reshuffle"]) < 0.6


@short_practice
@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_no_value_depends_on_a_hidden_card(seed):
    game, rng = random_game(seed, forget=0.2 * (seed % 2))
    games = []
    while not game.is_over and len(games) < 30:
        games.append(game.clone())
        game.play(lively_move(game, rng))
    others = [each.resample(each.current_player, seed) for each in games]
    found = move_values(games, reference="greedy", effort=0.01)
    assert [list(values) for values in found] == [each.legal_moves() for each in games]
    assert move_values(others, reference="greedy", effort=0.01) == found


def test_a_card_that_the_mover_has_seen_and_the_seed_do_change_the_values():
    def values(hands, seed=0):
        return move_values(play(table(hands, "6C 5C"), "draw"), seed=seed, **QUICK)

    found = values("AS JK 4S 9S | KH KD AH JK")
    assert values("QS JS 4S 9S | QH JH KC 10H") == found
    assert values("AS JK 3S 9S | KH KD AH JK") != found
    assert values("AS JK 4S 9S | KH KD AH JK", seed=1) != found


def test_a_list_gives_what_each_game_gives_alone_whatever_their_tables():
    games = [play(Game(seed=0), "draw"), Game("stick", 3, seed=1), last_move(), play(Game(seed=2), "draw")]
    assert move_values(games, **QUICK) == [move_values(game, **QUICK) for game in games]
    assert move_values([]) == []


def test_the_champion_knows_that_a_wild_snap_costs_points_and_a_known_one_gains():
    game = table("2S 3S 9S 5S | 2H 3H 4H 5H", "9C")
    game.ask(0)
    values = move_values(game)
    assert max(values, key=values.get) == "snap 0.2"
    assert values["snap 0.3"] < values["pass"] < values["snap 0.2"]


class Compact(Policy):
    obs_type = "compact"

    def act_batch(self, observations, masks):
        return masks.sum(axis=1) - 1


class Recalling(Idler):
    obs_type = "recall"


@pytest.mark.parametrize("reference", [Compact(), Recalling(), "random", torch.nn.Linear(711, 77)])
def test_any_policy_without_a_memory_can_be_the_reference(reference):
    values = move_values(last_move(), reference=reference, effort=0.01)
    assert values["swap 1"] - values["discard"] == pytest.approx(10)
    assert len(move_values(Game(seed=0), reference=reference, effort=0.01)) == 9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"game": "draw"}, "takes a Game or a list of them, not 'draw'"),
        ({"game": [play(last_move(), "discard")]}, "the round is over"),
        ({"reference": "search"}, "move_values cannot roll out with search, which is itself a search"),
        ({"reference": "champion-memory"}, "which keeps state"),
        ({"reference": {"counter": 1, "greedy": 1}}, "which keeps state"),
        ({"reference": TextPolicy(str)}, "which reads the history as text"),
        ({"reference": Broken()}, "policy Broken failed: KeyError"),
        ({"effort": 0}, "effort must be above 0 and at most 100, not 0"),
        ({"seed": -1}, "seed must be from 0"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(CambioError, match=message):
        move_values(**{"game": Game(seed=0)} | QUICK | options)
