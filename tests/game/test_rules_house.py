"""The rules for when to call, exchanges, other ways to score, and the `cabo` preset."""

import json
import pickle
import random

import pytest

from cambio_env import Batch, CambioError, Game, Rules
from tests.helpers import Episode, assert_features, every_card, hands_of, moves, play, table

TURN = "draw, discard"
LATER = ["earliest_call", "call_when", "exchange", "scoring", "kamikaze_points", "reset_at_limit", "next_lead"]
QUIET = {"snap": "off", "powers": dict.fromkeys(["7", "8", "9", "10", "J", "Q", "black_king"], "none")}


def finished(hands, script="call", **changes):
    """Everybody else keeps their hand."""
    game = play(table(hands, "6C", **QUIET | changes), script)
    while not game.is_over:
        play(game, TURN)
    return game


def test_no_call_until_everybody_has_had_the_turns():
    game = table("AS | AH | AD", "6C", earliest_call=2, **QUIET)
    for _ in range(6):
        assert game.legal_moves() == ["draw", "take"]
        play(game, TURN)
    assert game.legal_moves() == ["draw", "take", "call"]


def test_an_emptied_hand_calls_however_early():
    assert play(table("5S | AH", "5C", earliest_call=3), "0: snap 0.0").view(0).caller == 0


def test_a_call_after_the_turn_follows_the_window_and_is_no_turn():
    game = play(table("AS | 2H", "6C 5C 4C", call_when="after_turn"), "close")
    assert game.legal_moves() == ["draw", "take"]
    assert play(game, TURN).phase == "snap"
    play(game, "close")
    assert (game.current_player, game.phase, game.legal_moves()) == (0, "turn", ["call", "pass"])
    game.play("call")
    assert (game.current_player, game.view(0).turns, game.legal_moves()) == (1, 1, ["draw", "take"])
    assert play(game, f"{TURN}, close").scores == [-9, 2]


def test_a_call_is_offered_after_the_last_turn_and_not_too_early():
    game = play(table("AS | 2H", "6C", call_when="after_turn", max_turns=1, earliest_call=1, **QUIET), TURN)
    assert (game.current_player, game.legal_moves()) == (1, ["draw", "take"])
    play(game, TURN)
    assert play(game.clone(), "pass").scores == [1, 2]
    assert play(game, f"call, {TURN}").scores == [1, 12]


def test_nothing_is_forgotten_at_a_call_after_the_turn():
    game = play(table("AS | 2H", "6C 5C", call_when="after_turn", forget=1, **QUIET), "draw, swap 0, call")
    assert hands_of(game.view(0)) == "5C | ?"
    record = json.loads(game.record())
    record["moves"][-1]["forgot"] = [[0, 0, 0]]
    with pytest.raises(CambioError, match="no card can be forgotten"):
        Game.replay(record)


def exchanging(hands, script, **changes):
    return play(table(hands, "6C 9C", exchange="matching", opening_peek=0, **changes), script)


def test_named_cards_stay_unseen_and_one_is_left_for_the_swap():
    game = exchanging("5S 5H 5D | AH 2H 3H", "draw")
    assert game.legal_moves() == ["discard", *moves("swap", "0 1 2"), *moves("shed", "0 1 2")]
    assert play(game, "shed 2").legal_moves() == [*moves("swap", "0 1"), *moves("shed", "0 1")]
    assert play(game, "shed 0").legal_moves() == ["swap 1"]
    assert (game.view(1).picked, hands_of(game.view(0))) == ([(1, 2), (1, 0)], "? ? ? | ? ? ?")
    assert [(event.kind, event.card) for event in game.history(0)[-2:]] == [("shed", None)] * 2
    assert_features(game, 1, {"slots.picked": [1, 0, 1, 0, 0, 0, 0, 0], "seats.picked": 1}, at=1)


def test_cards_of_one_rank_go_on_the_pile_in_the_order_named():
    game = exchanging("KS KH KC 2S | AH 2H 3H 4H", "draw, shed 2, shed 0, swap 1")
    assert (hands_of(game.view(0)), game.view(0).pile) == ("- 9C - ? | ? ? ? ?", ["6C", "KC", "KS", "KH"])
    assert (game.phase, game.view(0).picked) == ("snap", [])
    told = [(event.kind, event.at, event.card) for event in game.history(1)[-3:]]
    assert told == [("exchanged", ((1, 2),), "KC"), ("exchanged", ((1, 0),), "KS"), ("swap", ((1, 1),), "KH")]


def test_a_mismatch_shows_the_cards_and_loses_the_held_one_and_its_power():
    game = exchanging("5S 5H 7D 2S | AH 2H 3H 4H", "draw, shed 0, shed 2, swap 1", power_on_swap_out=True)
    assert (hands_of(game.view(1)), game.view(1).pile, game.phase) == ("? ? ? ? | 5S 5H 7D ?", ["6C", "9C"], "snap")
    told = [(event.kind, event.card) for event in game.history(1)[-4:]]
    assert told == [("wrong_swap", "9C"), ("shown", "5S"), ("shown", "7D"), ("shown", "5H")]


def test_a_power_swapped_out_in_an_exchange_starts_afresh():
    game = exchanging("JS JH 2S | AH 2H 3H", "take, shed 0, swap 1", power_on_swap_out=True)
    assert (game.phase, game.view(0).picked, game.legal_moves()[0]) == ("blind", [], "pass")


def test_only_exchanges_that_match_are_tallied():
    batch, rng, expected = Batch(1, 2, 0, rules="cabo"), random.Random(0), 0
    while expected < 2:
        before = batch._games.states["hand_sizes"].sum()
        batch.step([rng.choice([action for action in batch.masks[0].nonzero()[0] if action != 2])])
        expected += not batch.dones[0] and batch._games.states["hand_sizes"].sum() < before
    assert batch.take_tally()["exchanges"].sum() == 2


@pytest.mark.parametrize(
    ("hands", "script", "scores"),
    [
        ("2S | 3H | 4D", "call", [-1, 3, 4]),
        ("2S | 2H | 4D", "call", [-1, 2, 4]),
        ("3S | 2H | 2D", "call", [8, 0, 0]),
        ("3S | 2H | 2D", TURN, [3, 0, 0]),
    ],
)
def test_the_lowest_scores_zero(hands, script, scores):
    points = {"call_won_points": -1, "call_lost_points": 5}
    assert finished(hands, script, scoring="lowest_zero", max_turns=1, **points).scores == scores


@pytest.mark.parametrize(
    ("hands", "points", "scores"),
    [
        ("AS 2S 3S 4S | QS KS QH KH", 50, [50, 0]),
        ("QS KS QH KC | AS 2S 3S 4S", 0, [0, 0]),
        ("QD KD QC KC | QS KS QH KH | AS 2S 3S 4S", 30, [0, 0, 30]),
        ("AS 2S 3S 4S | QS KS QH QD", 50, [0, 40]),
        ("AS 2S 3S 4S 5S | QS KS QH KC JK", 50, [5, 40]),
        ("AS 2S 3S 4S | QS KS QH KC", None, [0, 40]),
    ],
)
def test_kamikaze(hands, points, scores):
    assert finished(hands, kamikaze_points=points).scores == scores


@pytest.mark.parametrize(("before", "after", "over"), [(95, 100, False), (96, 50, False), (97, 102, True)])
def test_a_total_exactly_at_the_limit_falls_to_half(before, after, over):
    game = finished("AS | 5H", reset_at_limit=True, score_limit=101, totals=[0, before])
    assert (game.scores, game.totals, game.match_is_over) == ([-9, 5], [-9, after], over)
    assert over or game.next_round().view(0).totals == [-9, after]


@pytest.mark.parametrize(("reward", "paid"), [("margin", [-0.1, 0.1]), ("win", [-1, 1])])
def test_the_fall_counts_in_the_reward(reward, paid):
    rules = Rules(hand_size=1, opening_peek=1, reset_at_limit=True, score_limit=10, max_rounds=1, **QUIET)
    options = {"rules": rules.replace(call_won_points=6), "episode": "match", "reward": reward}
    episode = Episode(0, {"deck": ["AS", "10H"], "first_player": 0}, **options)
    for move in ("call", "draw", "discard"):
        episode.play(move)
    assert (episode.game.scores, episode.rewards) == ([7, 10], pytest.approx(paid))


def test_an_illegal_move_costs_at_least_a_kamikaze_and_a_fall():
    episode = Episode(0, {"first_player": 0}, rules=Rules.preset("cabo", kamikaze_points=500, score_limit=101))
    episode.play("pass")
    assert episode.rewards == pytest.approx([-551 / 20, 551 / 20])


@pytest.mark.parametrize(
    ("hands", "totals", "lead"),
    [
        ("5S | 4H | 3D", [0, 0, 20], 2),
        ("5S | 3H | 3D", [0, 9, 8], 2),
        ("3S | 4H | 3D", [0, 0, 0], 2),
        ("3S | 4H | 5D", [0, 0, 0], 0),
    ],
)
def test_the_winner_leads(hands, totals, lead):
    game = finished(hands, TURN, next_lead="winner", max_turns=1, totals=totals)
    assert game.next_round().current_player == lead


def test_cabos_deck_runs_from_0_to_13():
    game = Game("cabo", seed=0)
    values = {"JK": 0, "A": 1, "J": 11, "Q": 12, "K": 13} | {str(number): number for number in range(2, 11)}
    assert sorted(values[card if card == "JK" else card[:-1]] for card in every_card(game)) == sorted(
        [0, 0, 13, 13, *list(range(1, 13)) * 4]
    )
    assert finished("JK AS | JH KS", preset="cabo").scores == [0, 24]


def test_every_field_is_written():
    cabo = Rules.preset("cabo")
    assert [name for name in json.loads(Rules().model_dump_json()) if name in LATER] == LATER
    assert Rules(**cabo.model_dump()) == cabo


def test_rules_pickled_before_the_later_fields_still_work():
    old = Rules.preset("stick")
    for name in LATER:
        del vars(old)[name]
    assert pickle.loads(pickle.dumps(old)) == Rules.preset("stick")
    assert pickle.loads(pickle.dumps(Rules.preset("cabo"))) == Rules.preset("cabo")
