"""Bad options, decks, seats and moves. Only a CambioError may come out, and nothing may change."""

import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cambio_env import CambioError, Game, IllegalMove, Rules
from tests import reference
from tests.helpers import DATA, every_card, game_in, play, snapshot, table

STORED = (DATA / "record_v1.json").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_players": 1}, "num_players must be from 2 to 6, not 1"),
        ({"num_players": 7}, "num_players must be from 2 to 6, not 7"),
        ({"num_players": "2"}, "num_players must be a whole number, not '2'"),
        ({"seed": -1}, "seed must be from 0"),
        ({"seed": 2**64}, "seed must be from 0"),
        ({"seed": 10**5000}, "seed must be from 0"),
        ({"seed": 1.0}, "seed must be a whole number"),
        ({"first_player": 2}, "first_player must be from 0 to 1"),
        ({"first_player": -1}, "first_player must be from 0 to 1"),
        ({"first_player": True}, "first_player must be a whole number"),
        ({"snap_mask": "remember"}, "Did you mean 'remembered'?"),
        ({"forget": 1.5}, "forget must be from 0 to 1"),
        ({"forget": float("nan")}, "forget must be from 0 to 1"),
        ({"forget": [0.1]}, "forget has 1 numbers, but there are 2 seats"),
        ({"forget": "0.1"}, "forget must be a number"),
        ({"totals": [1]}, "totals must be a list of 2 whole numbers"),
        ({"totals": np.array(1)}, "totals must be a list of 2 whole numbers"),
        ({"totals": [1, 2**63]}, "a total must be from"),
        ({"rounds_played": 100}, "rounds_played must be from 0 to 99"),
        ({"deck": "AS"}, "a deck is a list of card names"),
        ({"deck": {"AS"}}, "a deck is a list of card names"),
        ({"deck": frozenset({"AS"})}, "a deck is a list of card names"),
        ({"deck": np.array("AS")}, "a deck is a list of card names"),
        ({"deck": 5}, "a deck is a list of card names"),
        ({"deck": ["1S"]}, "unknown card '1S': write rank then suit"),
        ({"deck": [None]}, "unknown card None"),
        ({"deck": ["AS", "as"]}, "impossible deck: 2 of AS wanted, but it holds 1"),
        ({"deck": ["JK"] * 3}, "impossible deck: 3 of JK wanted, but it holds 2"),
        ({"deck": ["JK"], "rules": Rules(counts={"joker": 0})}, "impossible deck: 1 of JK wanted, but it holds 0"),
    ],
)
def test_a_bad_option(options, message):
    with pytest.raises(CambioError, match=re.escape(message)):
        Game(**options)


@pytest.mark.parametrize("method", ["observe", "view", "history", "resample", "ask"])
@pytest.mark.parametrize("seat", [-1, 2, 0.0, "0", None, True])
def test_a_bad_seat(method, seat):
    with pytest.raises(CambioError, match="seat must be"):
        getattr(Game(seed=0), method)(seat)


@pytest.mark.parametrize(
    ("move", "cards", "error", "message"),
    [
        ("discard", None, IllegalMove, "'discard' is not legal in phase turn. Legal: draw, take, call"),
        (4, None, IllegalMove, "'pass' is not legal"),
        ("darw", None, IllegalMove, "unknown move 'darw'. Did you mean 'draw'?"),
        ("snap 0,2", None, IllegalMove, "Did you mean 'snap 0.2'?"),
        ("look 3.0", None, IllegalMove, "unknown move 'look 3.0'"),
        (101, None, IllegalMove, "action 101 is out of range: actions run from 0 to 100"),
        (-1, None, IllegalMove, "out of range"),
        (0.0, None, TypeError, "a move is a name or a whole action number, not 0.0"),
        (True, None, TypeError, "a move is a name"),
        (np.True_, None, TypeError, "a move is a name"),
        (None, None, TypeError, "a move is a name"),
        (np.array([0]), None, TypeError, "a move is a name"),
        ("pass", [], IllegalMove, "'pass' is not legal"),
        ("draw", [], CambioError, "draw takes 1 from the deck here, but 0 cards are named"),
        ("take", ["6C"], CambioError, "take takes 0 from the deck here"),
        ("draw", ["5S"], CambioError, "impossible deck: 1 of 5S wanted"),
        ("draw", "6C", CambioError, "a list of card names"),
        ("draw", {"6C"}, CambioError, "a list of card names"),
        ("draw", 6, CambioError, "a list of card names"),
    ],
)
def test_a_refused_move_changes_nothing(move, cards, error, message):
    game = game_in("turn")
    before = snapshot(game), game.record()
    with pytest.raises(error, match=re.escape(message)) as refusal:
        game.play(move, cards=cards)
    assert isinstance(refusal.value, CambioError)
    assert (snapshot(game), game.record()) == before


def test_no_move_after_the_end():
    with pytest.raises(IllegalMove, match="cannot play 'draw': the round is over"):
        game_in("over").play("draw")


@pytest.mark.parametrize("move", ["swap 1", " SWAP\t 1\n", 6, np.int8(6), np.uint64(6), np.array(6)])
def test_ways_to_give_a_move(move):
    game = play(table("AS 2S | AH 2H", "5C 6C"), "draw")
    game.play(move)
    assert game.hands[0][:2] == ["AS", "6C"]


SCALARS = st.none() | st.booleans() | st.integers(-2, 9) | st.integers() | st.floats() | st.text(max_size=6)
WORDS = st.sampled_from(["draw", "pass", "snap 0.0", "AS", "JK", "any", "none", "seat", "move", "preset", "self"])
JUNK = st.recursive(
    SCALARS | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS | st.integers(0, 3), inner, max_size=2),
    max_leaves=4,
)


@given(JUNK | st.from_regex(r"\s?(?i:snap|look|swap|give|call)\s{0,2}-?\d?\.?\d?", fullmatch=True))
def test_fuzzed_move_names(move):
    game = Game(seed=0)
    try:
        number = game.action_id(move)
    except CambioError:
        return
    assert number == move if type(move) is int else game.action_name(number).split() == move.lower().split()


@given(JUNK | st.from_regex(r"\s?(?i:[0-9AJQK]0?[SHDCK])\s?", fullmatch=True))
def test_fuzzed_card_names(name):
    try:
        game = Game(seed=0, deck=[name])
    except CambioError:
        return
    assert game.hands[0][0] == name.strip().upper()


def places_in(value):
    """Every (container, key) in a JSON value."""
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from places_in(value[key])


@settings(max_examples=300)
@given(st.randoms(use_true_random=True), JUNK, st.sampled_from(["replace", "replace", "delete"]))
def test_fuzzed_records(rng, junk, edit):
    record = json.loads(STORED)
    container, key = rng.choice(list(places_in(record)))
    if edit == "delete":
        del container[key]
    else:
        container[key] = junk
    try:
        game = Game.replay(record)
    except CambioError:
        return
    assert every_card(game) == sorted(reference.all_cards(game.rules.counts))
    assert snapshot(Game.replay(game.record())) == snapshot(game)


@given(st.integers(0, len(STORED)), st.binary(max_size=4), st.integers(0, 4))
def test_fuzzed_record_bytes(place, inserted, removed):
    data = STORED.encode()
    try:
        game = Game.replay(data[:place] + inserted + data[place + removed :])
    except CambioError:
        return
    assert snapshot(Game.replay(game.record())) == snapshot(game)


@pytest.mark.parametrize("step", [{1: 0}, {"seat": 0}, {"seat": 0, "move": "\ud800"}, [], None])
def test_a_record_whose_move_is_no_move(step):
    with pytest.raises(CambioError, match=r"moves\.0|move 1"):
        Game.replay(json.loads(STORED) | {"moves": [step]})


def test_a_move_may_be_any_librarys_whole_number():
    torch = pytest.importorskip("torch")
    game = Game(seed=0)
    assert {game.action_name(move) for move in (torch.tensor(4), np.array(4), np.uint8(4))} == {"pass"}
    for move in (torch.tensor(True), torch.tensor(4.0), torch.tensor([4])):
        with pytest.raises(TypeError, match="a move is a name or a whole action number"):
            game.action_name(move)
