"""Matches, and forgetting."""

from collections import Counter

import pytest

from cambio_env import CambioError, Game, Rules
from tests.helpers import close_window, deck_of, hands_of, play, table


def finished(**options):
    """A round that scores -7 and 7."""
    return play(table("AS 2S | 3H 4H", "6C 5C", **options), "call, draw, discard, close")


def test_scores_add_up_and_the_next_round_starts_afresh():
    game = finished(totals=[20, 30], rounds_played=2)
    assert (game.totals, game.view(1).totals) == ([13, 37], [30, 20])
    following = game.next_round()
    view = following.view(1)
    assert (following.totals, view.totals, view.rounds_played) == ([13, 37], [37, 13], 3)
    assert (view.turns, view.caller, view.deck_size, following.scores) == (0, None, 49, None)
    assert hands_of(view).endswith("| ? ?")


@pytest.mark.parametrize(
    ("options", "over"),
    [
        ({"totals": [0, 92]}, False),
        ({"totals": [0, 93]}, True),
        ({"totals": [-500, 0]}, False),
        ({"totals": [0, 5000], "score_limit": None}, False),
        ({"score_limit": 7}, True),
        ({"rounds_played": 98}, False),
        ({"rounds_played": 99}, True),
        ({"rounds_played": 3, "preset": "stick"}, False),
        ({"rounds_played": 4, "preset": "stick"}, True),
    ],
)
def test_when_a_match_ends(options, over):
    assert finished(**options).match_is_over == over


def test_there_is_no_next_round_too_early_or_too_late():
    unfinished = Game(Rules(max_rounds=1), seed=0)
    assert not unfinished.match_is_over
    with pytest.raises(CambioError, match="the round is not over"):
        unfinished.next_round()
    with pytest.raises(CambioError, match="the match is over"):
        finished(max_rounds=1).next_round()


def test_the_seed_picks_the_first_player():
    leads = Counter(Game(Rules(snap="off"), 3, seed).current_player for seed in range(90))
    assert set(leads) == {0, 1, 2}
    assert min(leads.values()) > 18


def test_the_lead_moves_clockwise_and_each_round_has_its_own_deal():
    rules = Rules(snap="off", score_limit=None)
    game, leads, deals = Game(rules, 3, seed=5), [], set()
    for played in range(4):
        same = Game(rules, 3, seed=5, rounds_played=played)
        assert (same.current_player, deck_of(same)) == (game.current_player, deck_of(game))
        leads.append(game.current_player)
        deals.add(tuple(deck_of(game)))
        game = play(game, "call, take, swap 0, take, swap 0").next_round()
    assert [(lead - leads[0]) % 3 for lead in leads] == [0, 1, 2, 0]
    assert len(deals) == 4


def test_forgetting_comes_with_each_turn_and_spares_the_held_card():
    game = play(table("AS 2S | 3H 4H", "6C 5C", forget=[1, 0]), "close")
    assert hands_of(game.view(0)) == "AS 2S | ? ?"
    game.play("draw")
    assert (hands_of(game.view(0)), game.view(0).held, hands_of(game.view(1))) == ("? ? | ? ?", "5C", "3H 4H | ? ?")
    assert hands_of(play(game, "swap 0, close").view(0)) == "5C ? | ? ?"
    assert hands_of(play(game, "call").view(0)) == "? ? | ? ?"


def test_what_was_shown_stays_public_and_the_end_shows_all_again():
    game = play(table("AS 2S | 3H 4H", "6C 5C", forget=1), "call")
    assert [hand[:2] for hand in game.view(0).seen_by] == [[{0}, {0}], [{1}, {1}]]
    assert hands_of(play(game, "draw, discard, close").view(0)) == "AS 2S | 3H 4H"


def test_a_forgotten_match_is_not_offered():
    games = [table("AS 2S | 3H 4H", "6C 2C", snap_mask="remembered", forget=forget) for forget in (0, 1)]
    assert [close_window(play(game, "draw, discard")) for game in games] == [[0], []]


def test_each_seat_forgets_at_its_own_rate():
    rules, lost = Rules(snap="off", hand_size=8, opening_peek=8), [0, 0]
    for seed in range(50):
        game = play(Game(rules, 2, seed, forget=[0.1, 0.5]), "draw")
        for seat in (0, 1):
            lost[seat] += game.view(seat).hands[0].count("?")
    assert lost == [pytest.approx(40, abs=18), pytest.approx(200, abs=30)]  # three standard deviations
