"""The powers of discarded cards."""

import pytest

from tests.helpers import hands_of, moves, play, table

HANDS = "AS 2S | AH 2H | AD 2D"
OWN, OTHERS = "0.0 0.1", "1.0 1.1 2.0 2.1"


def discarded(card, preset="standard", **changes):
    """Seat 0 has drawn and discarded `card`. Nobody has seen any card in a hand."""
    return play(table(HANDS, f"5C {card}", preset, opening_peek=0, **changes), "draw, discard")


@pytest.mark.parametrize(
    ("cards", "phase"),
    [("7C 8C", "peek"), ("9C 10C", "spy"), ("JC QC", "blind"), ("KS KC", "king"), ("AC 2C 3C 4C 5S 6C KH JK", "snap")],
)
def test_which_card_has_which_power(cards, phase):
    assert {discarded(card).phase for card in cards.split()} == {phase}


def test_powers_can_be_given_to_other_kinds():
    powers = {"3": "king", "7": "none"}
    assert [discarded(card, powers=powers).phase for card in ("3C", "7C", "8C")] == ["king", "snap", "peek"]


@pytest.mark.parametrize("preset", ["standard", "stick"])
@pytest.mark.parametrize("card", ["7C", "9C", "JC", "KS"])
def test_a_power_may_be_declined_and_the_window_follows_it(card, preset):
    game = play(discarded(card, preset), "pass")
    assert (game.phase, hands_of(game), hands_of(game.view(0))) == ("snap", HANDS, "? ? | ? ? | ? ?")


def test_peek():
    game = discarded("7C")
    assert game.legal_moves() == ["pass", *moves("look", OWN)]
    game.play("look 0.1")
    assert (game.phase, hands_of(game.view(0))) == ("snap", "? 2S | ? ? | ? ?")


def test_spy_shows_the_card_to_the_mover_alone_and_all_know_that_it_did():
    game = discarded("9C")
    assert game.legal_moves() == ["pass", *moves("look", OTHERS)]
    game.play("look 2.0")
    assert (game.phase, hands_of(game.view(0))) == ("snap", "? ? | ? ? | AD ?")
    assert (hands_of(game.view(2)), game.view(2).seen_by[0][0]) == ("? ? | ? ? | ? ?", {1})


def test_seats_in_a_move_count_clockwise_from_the_mover():
    game = play(table(HANDS, "5C 9C", first_player=2, opening_peek=0), "draw, discard, look 1.1")
    assert hands_of(game.view(2)) == "? ? | ? 2S | ? ?"


@pytest.mark.parametrize(("second", "hands"), [("2.1", "AS 2S | 2D 2H | AD AH"), ("1.1", "AS 2S | 2H AH | AD 2D")])
def test_blind_swap_of_any_two_cards(second, hands):
    game = discarded("JC")
    assert game.legal_moves() == ["pass", *moves("switch", f"{OWN} {OTHERS}")]
    game.play("switch 1.0")
    assert game.legal_moves() == moves("switch", "0.0 0.1 1.1 2.0 2.1")
    assert (game.view(0).picked, game.view(2).picked) == ([(1, 0)], [(2, 0)])
    game.play(f"switch {second}")
    assert (game.phase, hands_of(game), game.view(0).picked) == ("snap", hands, [])
    assert hands_of(game.view(0)) == "? ? | ? ? | ? ?"


def test_blind_swap_of_an_own_card_for_another_players():
    game = discarded("QC", "stick")
    assert game.legal_moves() == ["pass", *moves("switch", OWN)]
    assert play(game, "switch 0.1").legal_moves() == moves("switch", OTHERS)
    assert hands_of(play(game, "switch 2.0")) == "AS AD | AH 2H | 2S 2D"


def test_knowledge_follows_a_switched_card():
    game = play(table(HANDS, "5C JC"), "draw, discard, switch 0.0, switch 1.1")
    assert hands_of(game.view(0)) == "? 2S | ? AS | ? ?"
    assert hands_of(game.view(1)) == "AH ? | ? ? | 2H ?"
    assert [hand[:2] for hand in game.view(0).seen_by] == [[{1}, {0}], [{1}, {0}], [{2}, {2}]]


@pytest.mark.parametrize(
    ("last", "hands", "known"),
    [("switch 2.1", "AS 2S | 2D 2H | AD AH", "? ? | ? ? | ? AH"), ("pass", HANDS, "? ? | AH ? | ? ?")],
)
def test_king_looks_at_any_card_and_may_switch_it_with_any_other(last, hands, known):
    game = discarded("KS")
    assert game.legal_moves() == ["pass", *moves("look", f"{OWN} {OTHERS}")]
    assert play(game, "look 1.0").legal_moves() == ["pass", *moves("switch", "0.0 0.1 1.1 2.0 2.1")]
    game.play(last)
    assert (game.phase, hands_of(game), hands_of(game.view(0))) == ("snap", hands, known)


@pytest.mark.parametrize(
    ("last", "hands", "known"),
    [("switch 2.0", "AS AD | AH 2H | 2S 2D", "? AD | ? ? | 2S ?"), ("pass", HANDS, "? 2S | ? ? | AD ?")],
)
def test_king_looks_at_an_own_card_and_another_players_and_may_exchange_them(last, hands, known):
    game = discarded("KS", "stick")
    assert game.legal_moves() == ["pass", *moves("look", OWN)]
    assert play(game, "look 0.1").legal_moves() == moves("look", OTHERS)
    assert play(game, "look 2.0").legal_moves() == ["pass", "switch 2.0"]
    assert game.view(0).picked == [(0, 1), (2, 0)]
    game.play(last)
    assert (game.phase, hands_of(game), hands_of(game.view(0))) == ("snap", hands, known)


def test_the_two_switch_fields_are_independent():
    assert discarded("KS", blind_switch="own_other").legal_moves() == ["pass", *moves("look", f"{OWN} {OTHERS}")]
    assert discarded("JC", king_switch="own_other").legal_moves() == ["pass", *moves("switch", f"{OWN} {OTHERS}")]


@pytest.mark.parametrize("preset", ["standard", "stick"])
def test_a_power_card_swapped_out_does_not_fire(preset):
    assert play(table("7S | AH", "5C 6C", preset), "draw, swap 0").phase == "snap"


@pytest.mark.parametrize("opening", ["draw", "take"])
def test_power_on_swap_out(opening):
    assert play(table("7S | AH", "5C 6C", power_on_swap_out=True), f"{opening}, swap 0").phase == "peek"


@pytest.mark.parametrize(
    ("hands", "card", "switch", "phase"),
    [
        ("AS | AH", "7C", "any", "peek"),
        ("AS | AH", "9C", "any", "snap"),
        ("AS | AH", "JC", "any", "snap"),
        ("AS | AH", "KS", "any", "king"),
        ("AS 2S | AH 2H", "JC", "any", "blind"),
        ("AS 2S | AH 2H", "JC", "own_other", "snap"),
        ("AS 2S | AH 2H", "KS", "own_other", "snap"),
    ],
)
def test_a_power_is_offered_only_if_it_can_be_carried_out(hands, card, switch, phase):
    game = table(hands, f"5C {card}", after_call="locked", blind_switch=switch, king_switch=switch)
    assert play(game, "call, draw, discard").phase == phase


def test_a_king_with_nothing_to_switch_is_not_asked_to_pass():
    game = play(table("AS | AH", "5C KS", after_call="locked", opening_peek=0), "call, draw, discard, look 0.0")
    assert (game.phase, hands_of(game.view(1)), game.view(1).picked) == ("snap", "AH | ?", [])
