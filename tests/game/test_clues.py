"""The public clues about face-down cards, as another seat observes them."""

import numpy as np
import pytest

from tests.helpers import assert_features, only, play, table

COUNTS = only({"A": 2, "3": 2, "4": 2, "6": 2, "7": 1, "J": 1, "black_king": 1, "red_king": 1, "joker": 1})


def small(deck, script, hands="AS 3S | AH 3H", **changes):
    """Each seat has seen its slot 1. Seat 1 moves first, and seat 0 watches."""
    return play(table(hands, deck, first_player=1, counts=COUNTS, max_hand=3, opening_peek=1, **changes), script)


def theirs(*slots):
    return [[0, 0, 0], [*slots, 0]]


def test_a_swap_shows_what_the_new_card_displaced():
    expected = {"slots.swapped_in": theirs(1, 0), "slots.displaced": theirs(0.1, 0)}
    seat = {"seats.last_left": [0, 0.6], "seats.last_thrown": [0, 0.1]}
    assert_features(small("6S 4S", "draw, swap 0"), 0, expected | seat)


def test_a_take_leaves_nothing_on_the_pile():
    assert_features(small("6S", "take, swap 1"), 0, {"seats.last_left": 0, "slots.displaced": theirs(0, 0.3)})


@pytest.mark.parametrize(
    ("deck", "script", "ceilings"),
    [
        ("6S 4S", "draw, discard", (0, 0.4)),  # only on the card that it has seen
        ("6S 4S", "draw, swap 0", (0, 0)),  # it had not seen the card that it threw away
        ("6S 4S", "draw, swap 1", (0, 0.3)),
        ("6S 7S", "draw, discard, look 0.0", (0, 0.7)),  # it saw slot 0 only afterwards
        ("6S 4S 4H 6H", "draw, discard, draw, swap 0, draw, discard", (0, 0.4)),  # the lowest stands
        ("4S 6S 6H 4H", "draw, discard, draw, swap 0, draw, discard", (0, 0.4)),
        ("6S 4S", "draw, discard, 0: snap 0.0", (0, 0)),  # a snap withdraws the last window's clues
    ],
)
def test_the_ceiling(deck, script, ceilings):
    expected = {"slots.ceiling": theirs(*ceilings), "slots.has_ceiling": np.sign(theirs(*ceilings))}
    assert_features(small(deck, script), 0, expected)


@pytest.mark.parametrize(
    ("deck", "script", "changes", "left"),
    [
        ("6S", "close", {}, [1, 1, 3, 4, 4, 7, 10, 10, -1, 0]),  # no 6: it would have snapped
        ("6S", "close", {"snap": "off"}, [1, 1, 3, 4, 4, 6, 7, 10, 10, -1, 0]),
        ("6S", "0: snap 0.1", {}, [1, 1, 3, 4, 4, 6, 7, 10, 10, -1, 0]),  # it may not have had the chance
        ("6S 4S", "draw, discard", {}, [1, 1, 3, -1, 0]),  # at most 4, and no 4
        ("KH", "close", {}, [1, 1, 3, 4, 4, 6, 6, 7, 10, 0]),  # no King of either colour
        ("KS", "close", {}, [1, 1, 3, 4, 4, 6, 6, 7, 10, -1, 0]),  # but a card worth nothing is kept
        ("6S 4S", "draw", {}, [1, 1, 3, 4, 4, 7, 10, 10, -1, 0]),  # the clue outlasts its window
    ],
)
def test_the_estimate_is_the_mean_of_what_the_clues_leave(deck, script, changes, left):
    game = small(deck, script, **changes)
    assert_features(game, 0, {"slots.estimate": np.mean(left) / 10}, at=(1, 1))


def test_the_estimate_falls_back_when_the_clues_leave_nothing():
    game = small("6S KH", "draw, discard")
    assert_features(game, 0, {"slots.estimate": np.mean([1, 1, 3, 4, 4, 6, 7, 10, 10, 0]) / 10}, at=(1, 1))


@pytest.mark.parametrize(
    ("deck", "script", "traded"),
    [
        ("6S JS", "draw, discard, switch 0.1, switch 1.0", [[-1, 0, 0], [0, 0, 0]]),
        ("6S JS", "draw, discard, switch 0.1, switch 0.0", 0),
        ("6S KS", "draw, discard, look 1.0, switch 0.0", theirs(1, 0)),
    ],
)
def test_traded(deck, script, traded):
    assert_features(small(deck, script), 0, {"slots.traded": traded})


def test_a_given_card_is_traded_away():
    game = small("4S", "1: snap 1.0, give 1", hands="4H 3S | AH 3H")
    assert_features(game, 0, {"slots.traded": [[-1, 0, 0], [0, 0, 0]]})


def test_clues_follow_a_card_and_are_gone_once_it_has_been_on_the_pile():
    game = small("6S 4S JS", "draw, swap 1, draw, discard, switch 0.0, switch 1.1")
    assert_features(game, 0, {"slots.displaced": 0.3, "slots.ceiling": 0.3}, at=(0, 0))
    game = small("6S 4S 4H", "draw, swap 1, draw, swap 1, take, swap 1, take, swap 0")
    assert_features(game, 0, {"slots.displaced": 0.1, "slots.has_ceiling": 0, "slots.value": 0.4}, at=(0, 0))
