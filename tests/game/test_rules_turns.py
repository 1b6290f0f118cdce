"""The cards, the deal, and a turn."""

import pytest

from cambio_env import Game, Rules
from tests.helpers import close_window, deck_of, every_card, hands_of, moves, only, play, table

HANDS = "AS 2S 3S 4S | AH 2H 3H 4H"


def test_the_presets():
    standard = {
        **{"take_discard": True, "blind_switch": "any", "king_switch": "any", "power_on_swap_out": False},
        **{"snap": "any", "snap_sheds": False, "window_closes": "first_snap", "forfeit_cards": 1},
        **{"after_call": "plays_on", "call_won_points": -10, "call_lost_points": 10, "tie_break": "shared"},
        **{"score_limit": 100, "max_rounds": 100, "max_turns": 40, "hand_size": 4, "opening_peek": 2, "max_hand": 8},
    }
    stick = standard | {
        **{"take_discard": False, "blind_switch": "own_other", "king_switch": "own_other", "snap": "own"},
        **{"snap_sheds": True, "after_call": "stops", "call_won_points": 0, "call_lost_points": 0},
        **{"tie_break": "cards", "score_limit": None, "max_rounds": 5},
    }
    tables = {*Rules.model_fields} - standard.keys()  # the house rules have tests of their own
    assert Rules().model_dump(exclude=tables) == standard
    assert Rules.preset("stick").model_dump(exclude=tables) == stick
    assert Rules.preset("stick").model_dump(include=tables) == Rules().model_dump(include=tables)
    assert Game().rules == Rules.preset("standard") == Rules()


def test_the_deck_is_52_cards_and_two_jokers():
    ranks = ["A", *map(str, range(2, 11)), "J", "Q", "K"]
    assert every_card(Game(seed=0)) == sorted([rank + suit for rank in ranks for suit in "SHDC"] + ["JK", "JK"])


def test_counts_hand_out_suits_in_order_and_repeat_them():
    rules = Rules(counts=only({"A": 6, "7": 1, "red_king": 3, "black_king": 1, "joker": 3}), max_hand=5)
    assert " ".join(every_card(Game(rules, seed=0))) == "7S AC AD AH AH AS AS JK JK JK KD KH KH KS"


@pytest.mark.parametrize(
    ("card", "value"),
    [
        *(("KH", -1), ("KD", -1), ("JK", 0), ("AC", 1), ("JC", 10), ("QC", 10), ("KS", 10), ("KC", 10)),
        *((f"{number}C", number) for number in range(2, 11)),
    ],
)
def test_card_values(card, value):
    assert play(table(f"AS | {card}", "5S 6S"), "call, draw, discard, close").scores[1] == value


def test_tables_merge_with_the_defaults():
    game = table("KH KS | AH 2H", "5S 6S", values={"red_king": 10, "A": -25}, counts={"joker": 0})
    assert len(every_card(game)) == 52
    assert play(game, "call, draw, discard, close").scores == [30, -23]


def test_the_deal_goes_seat_by_seat_and_then_starts_the_pile():
    game = table("AS 2S 3S 4S | AH 2H 3H 4H | AD 2D 3D 4D", "5C 6C 7C")
    assert game.hands[1] == ["AH", "2H", "3H", "4H", None, None, None, None]
    assert hands_of(game) == "AS 2S 3S 4S | AH 2H 3H 4H | AD 2D 3D 4D"
    assert (game.view(0).pile, game.view(0).deck_size, deck_of(game)[:2]) == (["5C"], 41, ["6C", "7C"])


@pytest.mark.parametrize(("peek", "own"), [(0, "? ? ? ?"), (1, "? ? ? 4H"), (2, "? ? 3H 4H"), (4, "AH 2H 3H 4H")])
def test_each_player_sees_the_last_cards_of_their_hand(peek, own):
    assert hands_of(table(HANDS, "5C", opening_peek=peek).view(1)) == f"{own} | ? ? ? ?"


def test_hand_size_and_max_hand():
    game = table("AS 2S 3S | AH 2H 3H", "5C", max_hand=5)
    assert game.hands == [["AS", "2S", "3S", None, None], ["AH", "2H", "3H", None, None]]


def test_a_window_opens_on_the_starter_and_then_play_goes_clockwise():
    game = table("AS | AH | AD", "5C 2C 3C 4C 6C", first_player=1)
    assert sorted(close_window(game)) == [0, 1, 2]
    movers = []
    for _ in range(4):
        movers.append(game.current_player)
        play(game, "draw, discard, close")
    assert movers == [1, 2, 0, 1]


@pytest.mark.parametrize(("preset", "legal"), [("standard", ["draw", "take", "call"]), ("stick", ["draw", "call"])])
def test_how_a_turn_may_start(preset, legal):
    assert play(table(HANDS, "5C", preset), "close").legal_moves() == legal


def test_only_the_mover_sees_a_drawn_card():
    game = play(table(HANDS, "5C 6C"), "draw")
    assert (game.phase, game.held, game.view(0).held, game.view(1).held) == ("drawn", "6C", "6C", "?")
    assert game.legal_moves() == ["discard", *moves("swap", "0 1 2 3")]


def test_swap_puts_the_old_card_on_the_pile_and_opens_a_window():
    game = play(table(HANDS, "5C 6C"), "draw, swap 0")
    assert (game.phase, game.held, game.view(1).pile) == ("snap", None, ["5C", "AS"])
    assert hands_of(game.view(0)) == "6C ? 3S 4S | ? ? ? ?"
    assert hands_of(game.view(1)) == "? ? 3H 4H | ? ? ? ?"


def test_discard_leaves_the_hand_alone_and_opens_a_window():
    game = play(table(HANDS, "5C 6C"), "draw, discard")
    assert (game.phase, hands_of(game), game.view(1).pile) == ("snap", HANDS, ["5C", "6C"])


def test_a_taken_card_must_be_swapped_in_and_is_known_to_all():
    game = play(table(HANDS, "5C"), "take")
    assert (game.phase, game.view(1).held, game.view(1).pile) == ("taken", "5C", [])
    assert game.legal_moves() == moves("swap", "0 1 2 3")
    game.play("swap 1")
    assert hands_of(game.view(1)) == "? ? 3H 4H | ? 5C ? ?"
    assert (game.view(1).seen_by[1][1], game.view(1).pile) == ({0, 1}, ["2S"])


def test_a_card_that_leaves_a_hand_leaves_a_gap_that_no_move_may_name():
    game = play(table(HANDS, "2C 6C"), "0: snap 0.1, draw")
    assert hands_of(game) == "AS - 3S 4S | AH 2H 3H 4H"
    assert game.legal_moves() == ["discard", *moves("swap", "0 2 3")]


def tiny(**changes):
    """Six cards, three of them in the deck."""
    return table("AS | AH", "2S 3S 4S 5S", counts=only({"A": 2, "2": 1, "3": 1, "4": 1, "5": 1}), max_hand=2, **changes)


def test_the_pile_less_its_top_card_becomes_the_deck_only_when_a_card_is_needed():
    game = play(tiny(), "draw, discard, draw, discard, draw, discard, close")
    assert (game.view(0).deck_size, game.view(0).pile) == (0, ["2S", "3S", "4S", "5S"])
    game.play("draw")
    assert (game.view(0).deck_size, game.view(0).pile) == (2, ["5S"])
    assert sorted([game.held, *deck_of(game)]) == ["2S", "3S", "4S"]


def test_the_new_deck_is_shuffled():
    games = [play(tiny(seed=seed), "draw, discard, draw, discard, draw, discard, draw") for seed in range(25)]
    assert len({(game.held, *deck_of(game)) for game in games}) == 6


def test_a_card_shuffled_back_is_known_to_nobody():
    game = play(tiny(), "draw, discard, draw, discard, draw, discard, 0: snap 1.0")
    assert hands_of(game.view(0)) == "AS ? | AH"
    assert game.view(0).seen_by[0] == [{0}, set()]


def test_the_deck_can_run_out_in_the_middle_of_a_forfeit():
    counts = only({"A": 2, "2": 1, "3": 4, "4": 1})
    game = table("AS | AH", "3S 3H 3D 3C 2S 4S", counts=counts, max_hand=3, forfeit_cards=2)
    play(game, "draw, discard, " * 4 + "1: snap 0.0")
    first, second = game.hands[1][1:]
    assert (first, game.view(0).pile) == ("4S", ["2S"])
    assert sorted([second, *deck_of(game)]) == ["3C", "3D", "3H", "3S"]
