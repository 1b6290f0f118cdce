"""Snap windows, forfeits, gives and sheds."""

from collections import Counter

import pytest

from cambio_env import IllegalMove
from tests.helpers import close_window, hands_of, moves, play, table

HANDS = "5S 5H 2S | 5D 3H 4H | 6D 7D 8D"  # three cards match a starter of 5C


@pytest.mark.parametrize(
    ("card", "top", "right"),
    [
        *(("5S", "5C", True), ("KH", "KS", True), ("KC", "KD", True), ("KH", "KD", True), ("JK", "JK", True)),
        *(("JS", "QS", False), ("JS", "10S", False), ("KS", "QS", False), ("JK", "JS", False), ("JK", "KH", False)),
    ],
)
def test_snaps_match_on_rank(card, top, right):
    game = play(table(f"{card} 2S | AH 2H", f"{top} 9C"), "0: snap 0.0")
    assert hands_of(game) == ("- 2S | AH 2H" if right else f"{card} 2S 9C | AH 2H")


def test_each_window_asks_everybody_once_in_a_fresh_uniform_order():
    orders, repeats = Counter(), 0
    for seed in range(240):
        game = table(HANDS, "5C 6C", seed=seed)
        first = close_window(game)
        orders[tuple(first)] += 1
        second = close_window(play(game, "draw, discard"))
        orders[tuple(second)] += 1
        repeats += first == second
    assert {tuple(sorted(order)) for order in orders} == {(0, 1, 2)}
    assert sum((orders[order] - 80) ** 2 / 80 for order in orders) < 20.5  # chi-squared, 5 degrees, p = 0.001
    assert len(orders) == 6
    assert 20 < repeats < 60


@pytest.mark.parametrize(("snap", "places"), [("any", "0.0 0.1 1.0 1.1"), ("own", "0.0 0.1")])
def test_what_may_be_snapped_does_not_depend_on_there_being_a_match(snap, places):
    assert table("AS 2S | AH 2H", "9C", snap=snap).legal_moves() == ["pass", *moves("snap", places)]


def test_snap_off_opens_no_window():
    game = table(HANDS, "5C 6C", snap="off")
    assert (game.phase, game.current_player) == ("turn", 0)
    play(game, "draw, discard")
    assert (game.phase, game.current_player) == ("turn", 1)


@pytest.mark.parametrize(
    ("closes", "script", "askable"),
    [
        ("first_snap", "0: pass", [1, 2]),
        ("first_snap", "0: snap 0.0", []),
        ("first_snap", "0: snap 0.2", []),
        ("first_match", "0: snap 0.0", []),
        ("first_match", "0: snap 1.0, give 2", []),
        ("first_match", "0: snap 0.2", [1, 2]),
        ("first_match", "1: pass, 0: snap 0.2", [2]),
        ("never", "0: snap 0.2", [1, 2]),
        ("never", "0: snap 0.0", [0]),
        ("never", "0: snap 1.0, give 2", [0]),
        ("never", "0: snap 0.0, 0: pass", [1, 2]),
        ("never", "2: pass, 0: snap 0.0, 0: snap 0.2", [1]),
        ("never", "0: snap 0.0, 0: snap 0.1, 0: snap 1.0, give 2", [1, 2]),
    ],
)
def test_who_is_asked_after_a_snap(closes, script, askable):
    game = play(table(HANDS, "5C 9C", window_closes=closes), script)
    assert (game.phase, game.askable()) == ("snap" if askable else "turn", askable)


def test_a_right_snap_of_an_own_card_opens_no_window_and_the_card_can_be_taken():
    game = play(table(HANDS, "5C"), "1: snap 0.0")
    assert (game.phase, game.current_player, game.view(2).pile) == ("turn", 0, ["5C", "5D"])
    assert hands_of(game) == "5S 5H 2S | - 3H 4H | 6D 7D 8D"
    assert play(game, "take").held == "5D"


def test_a_snapped_power_card_does_not_fire():
    assert play(table(HANDS, "7C", power_on_swap_out=True), "2: snap 0.1").phase == "turn"


def test_a_right_snap_of_another_players_card_is_followed_by_a_give_that_is_not_shown():
    game = play(table(HANDS, "5C"), "2: snap 2.0")
    assert (game.phase, game.current_player, game.legal_moves()) == ("give", 2, moves("give", "0 1 2"))
    game.play("give 2")
    assert (hands_of(game), game.view(0).pile) == ("5S 5H 2S | 8D 3H 4H | 6D 7D", ["5C", "5D"])
    assert hands_of(game.view(1)) == "? 3H 4H | ? ? | ? ? ?"
    assert hands_of(game.view(2)) == "? 7D | ? ? ? | 8D ? ?"


def test_a_wrong_snap_shows_the_card_to_all_and_costs_an_unseen_one():
    game = play(table(HANDS, "5C 9C"), "0: snap 2.0")
    assert (hands_of(game), game.view(0).pile) == ("5S 5H 2S 9C | 5D 3H 4H | 6D 7D 8D", ["5C"])
    assert hands_of(game.view(0)) == "? 5H 2S ? | ? ? ? | 6D ? ?"
    assert (game.view(1).seen_by[1][0], game.view(0).seen_by[0][3]) == ({0, 1, 2}, set())


@pytest.mark.parametrize(("forfeit", "hand"), [(1, "5S 9C 2S"), (2, "5S 9C 2S 10C")])
def test_a_forfeit_fills_the_lowest_empty_slots(forfeit, hand):
    game = table(HANDS, "5C 9C 10C", window_closes="never", forfeit_cards=forfeit)
    assert hands_of(play(game, "0: snap 0.1, 0: snap 0.2")) == f"{hand} | 5D 3H 4H | 6D 7D 8D"


@pytest.mark.parametrize(
    ("forfeit", "max_hand", "asked"), [(1, 4, [1, 2]), (1, 5, [0, 1, 2]), (2, 6, [1, 2]), (2, 7, [0, 1, 2])]
)
def test_a_player_with_no_room_for_the_forfeit_is_not_asked(forfeit, max_hand, asked):
    game = play(table(HANDS, "5C 9C 10C JC", forfeit_cards=forfeit, max_hand=max_hand), "0: snap 0.2, draw, swap 0")
    assert sorted(close_window(game)) == asked


def test_a_shed_follows_a_right_snap_has_no_power_and_opens_no_window():
    game = play(table("5S 7S 2S | AH 7H 3H", "5C", "stick", power_on_swap_out=True), "0: snap 0.0")
    assert (game.phase, game.legal_moves()) == ("shed", ["pass", "shed 1", "shed 2"])
    game.play("shed 1")
    assert (game.phase, hands_of(game), game.view(1).pile) == ("turn", "- - 2S | AH 7H 3H", ["5C", "5S", "7S"])


def test_a_shed_card_can_be_taken():
    assert play(table(HANDS, "5C", snap_sheds=True), "1: snap 0.0, shed 2, take").held == "4H"


@pytest.mark.parametrize(
    ("closes", "answer", "askable"), [("never", "shed 2", []), ("never", "pass", [0]), ("first_snap", "pass", [])]
)
def test_a_shed_always_closes_the_window_but_declining_it_need_not(closes, answer, askable):
    assert play(table(HANDS, "5C", "stick", window_closes=closes), f"0: snap 0.0, {answer}").askable() == askable


def test_no_shed_follows_a_give_or_a_snap_of_the_last_card():
    assert play(table(HANDS, "5C", snap_sheds=True), "0: snap 1.0, give 2").phase == "turn"
    assert play(table("5S | AH", "5C", "stick"), "0: snap 0.0").phase == "turn"


def test_remembered_asks_only_for_matches_that_the_seat_knows():
    game = table(HANDS, "5C", snap_mask="remembered")
    assert (game.askable(), game.legal_moves()) == ([0], ["pass", "snap 0.1"])
    assert table(HANDS, "9C", snap_mask="remembered").phase == "turn"


@pytest.mark.parametrize(("snap", "legal"), [("any", ["pass", "snap 1.0"]), ("own", ["draw", "take", "call"])])
def test_remembered_offers_another_players_card_only_if_the_rules_do(snap, legal):
    game = table("AS 2S 3S | 9H 2H 3H", "5C 9C", snap_mask="remembered", snap=snap)
    assert play(game, "draw, discard, look 1.0").legal_moves() == legal


@pytest.mark.parametrize(("script", "seat"), [("0: pass", 0), ("0: snap 0.0", 1), ("close", 1), ("draw", 0)])
def test_ask_refuses_a_seat_whose_chance_it_is_not(script, seat):
    game = play(table(HANDS, "5C", window_closes="never"), script)
    before = game.current_player, game.legal_moves(), game.askable()
    with pytest.raises(IllegalMove, match=f"seat {seat} cannot be asked"):
        game.ask(seat)
    assert (game.current_player, game.legal_moves(), game.askable()) == before
