"""The exact events of a seat's history."""

from cambio_env import Event, Phase
from tests.helpers import only, play, table


def after_opening(game, seat):
    history = game.history(seat)
    return history[[event.kind for event in history].index("lead") + 1 :]


def test_a_whole_round_from_one_seat():
    game = table("AS 2S | AH 3H", "5C 9C KS", opening_peek=1)
    play(game, "draw, discard, look 1.0, call, take, swap 0, 1: snap 1.1")
    assert game.history(1) == [
        Event("dealt", 1, ((1, 1),), "?"),
        Event("dealt", 0, ((0, 1),), "3H"),
        Event("starter", card="5C"),
        Event("lead", 1),
        Event("pass", 0, phase=Phase.SNAP),
        Event("draw", 1, (), "?", Phase.TURN),
        Event("discard", 1, (), "9C", Phase.DRAWN),
        Event("look", 1, ((0, 0),), "?", Phase.SPY),
        Event("pass", 0, phase=Phase.SNAP),
        Event("call", 0, phase=Phase.TURN),
        Event("take", 1, (), "9C", Phase.TURN),
        Event("swap", 1, ((1, 0),), "AS", Phase.TAKEN),
        Event("wrong_snap", 0, ((1, 1),), "2S", Phase.SNAP),
        Event("forfeit", 0, ((0, 2),)),
        Event("reveal", 1, ((1, 0),), "9C"),
        Event("reveal", 1, ((1, 1),), "2S"),
        Event("reveal", 0, ((0, 0),), "AH"),
        Event("reveal", 0, ((0, 1),), "3H"),
        Event("reveal", 0, ((0, 2),), "KS"),
    ]
    assert [event.card for event in game.history(0) if event.kind in ("draw", "look")] == ["9C", "AH"]


def test_switches_and_declined_powers():
    game = table("AS | AH | AD", "5C JC KS 7C", snap="off")
    play(game, "draw, discard, switch 1.0, switch 2.0, draw, discard, look 2.0, switch 0.0, draw, discard, pass")
    assert [event for event in after_opening(game, 1) if event.kind not in ("draw", "discard")] == [
        Event("switch", 2, ((0, 0),), phase=Phase.BLIND),
        Event("switch", 2, ((0, 0), (1, 0)), phase=Phase.BLIND),
        Event("look", 0, ((2, 0),), "AS", Phase.KING),
        Event("switch", 0, ((2, 0), (0, 0)), phase=Phase.KING),
        Event("pass", 1, phase=Phase.PEEK),
    ]


def test_snaps_gives_sheds_and_an_emptied_hand():
    game = table("5S 2S 3S | 5H AH 4H", "5C", snap_sheds=True, window_closes="never")
    assert after_opening(play(game, "1: snap 1.0, give 1, 1: snap 0.0, shed 2"), 0) == [
        Event("snap", 1, ((0, 0),), "5S", Phase.SNAP),
        Event("give", 1, ((1, 1), (0, 0)), phase=Phase.GIVE),
        Event("snap", 1, ((1, 0),), "5H", Phase.SNAP),
        Event("shed", 1, ((1, 2),), "4H", Phase.SHED),
        Event("emptied", 1),
    ]


def test_a_reshuffle_comes_before_the_draw_that_needed_it():
    game = table("AS | AH", "2S 2H", counts=only({"A": 2, "2": 2}), max_hand=1, snap="off")
    assert after_opening(play(game, "draw, discard, draw"), 1)[2:] == [
        Event("reshuffle"),
        Event("draw", 0, (), "2S", Phase.TURN),
    ]


def test_a_history_forgets_nothing():
    games = [play(table("AS | AH", "5C 6C", forget=forget), "draw, swap 0, call") for forget in (0, 1)]
    assert games[0].view(0) != games[1].view(0)
    assert games[0].history(0) == games[1].history(0)
