"""Calls, empty hands, the turn cap, scores and winners."""

import pytest

from tests.helpers import close_window, hands_of, moves, play, table

HANDS = "AS 2S | 3H 4H | 5D 6D"
BLANKS = "6C 2C 3C 4C 5C AC 6S 6H"  # a starter, then cards with no power


def last_turns(game):
    """Draw and discard until the end. Returns who moved."""
    movers = []
    while not play(game, "close").is_over:
        movers.append(game.current_player)
        play(game, "draw, discard")
    return movers


def test_a_call_is_a_turn_and_opens_no_window():
    game = play(table(HANDS, BLANKS, first_player=1), "call")
    assert (game.phase, game.current_player, game.legal_moves()) == ("turn", 2, ["draw", "take"])
    assert (game.view(0).turns, game.view(0).caller, game.view(1).caller) == (1, 1, 0)
    assert last_turns(game) == [2, 0]


def test_the_very_last_turn_has_its_window():
    game = play(table("AS 2S | 3H 4H", "6C 4C"), "call, draw, discard")
    assert (game.is_over, game.scores, game.winners) == (False, None, None)
    assert play(game, "1: snap 0.1").scores == [13, 3]


@pytest.mark.parametrize(
    ("after_call", "asked", "places"),
    [
        ("plays_on", [0, 1, 2], "1.0 1.1 2.0 2.1"),
        ("stops", [1, 2], "1.0 1.1 2.0 2.1"),
        ("locked", [1, 2], "1.0 1.1"),
    ],
)
def test_after_call(after_call, asked, places):
    game = play(table(HANDS, "6C 9C", after_call=after_call), "call, draw, discard")
    assert game.legal_moves() == ["pass", *moves("look", places)]
    play(game, "pass").ask(1)
    assert game.legal_moves() == ["pass", *moves("snap", f"0.0 0.1 {places}")]
    assert sorted(close_window(game)) == asked


@pytest.mark.parametrize(("card", "verb"), [("JC", "switch"), ("KS", "look")])
def test_no_switch_may_name_a_locked_card(card, verb):
    game = play(table(HANDS, f"6C {card}", after_call="locked"), "call, draw, discard")
    assert game.legal_moves() == ["pass", *moves(verb, "0.0 0.1 1.0 1.1")]
    assert [move for move in play(game, f"{verb} 0.0").legal_moves() if move != "pass"] == moves(
        "switch", "0.1 1.0 1.1"
    )


@pytest.mark.parametrize(
    ("hands", "preset", "script"),
    [
        ("AS | 2H | 5D", "standard", "1: snap 0.0"),
        ("AS | 2H | 5D", "stick", "1: snap 0.0"),
        ("2S | 3H | 5D", "standard", "1: snap 2.0, give 0"),
        ("AS 3S | 2H 4H | 5D 6D", "stick", "1: snap 0.0, shed 1"),
    ],
)
def test_an_empty_hand_calls_and_the_player_who_just_moved_gets_a_last_turn(hands, preset, script):
    game = play(table(hands, BLANKS, preset), f"draw, discard, {script}")
    assert game.view(0).caller == 1
    assert last_turns(game) == [2, 0]
    assert game.scores[1] == (-10 if preset == "standard" else 0)


def test_after_a_hand_empties_the_last_turns_start_with_whoever_was_due():
    assert last_turns(play(table("AS | 3H | 2D | 5D", BLANKS), "draw, discard, 2: snap 0.0")) == [1, 3, 0]
    assert last_turns(play(table("2S | 3H | 5D", BLANKS), "draw, discard, 0: snap 0.0")) == [1, 2]
    assert last_turns(play(table("AS | 3H | 6D", BLANKS, first_player=1), "2: snap 0.0")) == [1, 0]


def test_losing_a_last_card_to_another_players_snap_is_no_call():
    game = play(table("AS | 6D | 5D", BLANKS, window_closes="never"), "2: snap 2.0")
    assert game.view(0).caller is None
    assert play(game, "give 0").view(0).caller == 2


def test_a_player_who_is_about_to_be_given_a_card_is_still_next():
    game = play(table("AS | 3H | 2D | 5D", BLANKS), "call, draw, discard, 1: snap 1.0")
    assert (game.phase, game.view(0).turn) == ("give", 2)


def test_a_second_empty_hand_is_no_caller_takes_no_turn_and_totals_zero():
    game = play(table("AS | 3H | 2D | 5D", BLANKS), "call, draw, discard, 2: snap 0.0")
    assert (game.current_player, game.view(0).caller) == (3, 0)
    assert sorted(close_window(play(game, "draw, discard"))) == [0, 1, 3]
    assert (game.scores, game.winners, game.view(0).turns) == ([11, 3, 0, 5], [2], 3)


def test_the_turn_cap_scores_the_round_with_no_caller():
    game = table(HANDS, BLANKS, max_turns=2)
    assert last_turns(game) == [0, 1, 2, 0, 1, 2]
    assert (game.scores, game.winners, game.view(0).caller) == ([3, 7, 11], [0], None)


def test_last_turns_go_past_the_turn_cap():
    assert last_turns(play(table(HANDS, BLANKS, max_turns=1), "draw, discard, draw, discard, call")) == [0, 1]


def test_a_hand_emptied_in_the_last_window_before_the_cap_is_a_call():
    game = play(table("AS | 3H", BLANKS, max_turns=1), "draw, discard, draw, discard, 1: snap 0.0")
    assert last_turns(game) == [0]
    assert game.scores == [1, -10]


@pytest.mark.parametrize(
    ("hands", "changes", "scores", "winners"),
    [
        ("AS 2S | 3H 4H | 5D 6D", {}, [-7, 7, 11], [0]),
        ("5S 2S | 3H 4H | 5D 6D", {}, [17, 7, 11], [1]),
        ("9S 2S | 3H 4H | 5D 2D", {}, [21, 7, 7], [1, 2]),
        ("9S 2S | 3H 4H | 5D 6D", {"call_lost_points": 25}, [36, 7, 11], [1]),
        ("AS 2S | 3H 4H | 5D 6D", {"call_won_points": 5}, [8, 7, 11], [1]),
        ("5S 2S | 3H 4H | 5D 6D", {"call_lost_points": 0}, [7, 7, 11], [0, 1]),
    ],
)
def test_the_caller_must_be_strictly_lowest(hands, changes, scores, winners):
    game = play(table(hands, BLANKS, **changes), "call")
    last_turns(game)
    assert (game.scores, game.winners) == (scores, winners)


@pytest.mark.parametrize(
    ("hands", "winners"),
    [
        ("AS 2S 3S | 3H 4H 5H | 5D 6D 7D", [0]),  # no tie: the caller may win
        ("KH 2S 5S | 2H 2D 2C | 5D 6D 7D", [1]),  # a tied caller loses, even with the lowest card
        ("9S 9H 9D | 2H 2D 3H | 4D AD 2S", [2]),  # the lowest cards decide
        ("9S 9H 9D | AH 3H 3D | 4D AD 2S", [2]),  # then the next
        ("9S 9H 9D | AH 2H JH | KS AD 2S", [1, 2]),  # equal values share
    ],
)
def test_cards_break_a_tie(hands, winners):
    game = play(table(hands, "6C 4C 5C", "stick"), "call")
    last_turns(game)
    assert game.winners == winners


def test_in_a_tie_a_hand_that_runs_out_first_wins():
    game = play(table("9S 9H | KH JK | KD 6D", BLANKS, "stick"), "2: snap 0.1, pass, call")
    last_turns(game)
    assert (game.scores, game.winners) == ([18, -1, -1], [2])


def test_all_hands_are_shown_at_the_end():
    game = play(table(HANDS, BLANKS, opening_peek=0), "call")
    last_turns(game)
    view = game.view(1)
    assert (game.phase, game.current_player, game.legal_moves(), view.turn) == ("over", None, [], None)
    assert (hands_of(view), view.seen_by[2][0]) == ("3H 4H | 5D 6D | AS 2S", {0, 1, 2})
