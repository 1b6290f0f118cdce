"""`text_positions` and `move_reward`."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cambio_env import CambioError, TextPolicy, evaluate, load_policy, move_reward, move_values, text_positions
from cambio_env.envs.text import positions
from tests.helpers import short_practice

QUICK = {"teacher": "counter", "reference": "counter", "effort": 0.01}
MOVES, VALUES = ["discard", "swap 0", "swap 1"], [1.5, -2.0, 4.0]


@pytest.fixture
def games(monkeypatch):
    """The game behind each row, by its prompt."""
    found, row = {}, positions._row

    def noting(position, style):
        found[json.dumps(position.prompt)] = position.game
        return row(position, style)

    monkeypatch.setattr(positions, "_row", noting)
    return lambda row: found[json.dumps(row["prompt"])]


def test_a_row_has_the_policys_prompt_the_teachers_move_and_each_moves_value(games):
    rows, counter = text_positions(12, 5, **QUICK), load_policy("counter")
    assert (len(rows), json.loads(json.dumps(rows))) == (12, rows)
    for row in rows:
        game = games(row)
        taught = game.action_name(counter.act(game.observe(game.current_player)))
        values = move_values(game, reference="counter", seed=5, effort=0.01)
        assert row == {
            "prompt": [{"role": "user", "content": TextPolicy(print).prompt(game)}],
            "completion": [{"role": "assistant", "content": f"Move: {taught}"}],
            "moves": list(values),
            "values": [round(value, 2) for value in values.values()],
        }


def test_a_seed_fixes_the_rows_and_shares_no_deal_with_another_or_with_evaluation(games):
    first, again, other = (text_positions(30, seed, values=False) for seed in (0, 0, 1))
    assert first == again
    for seed, rows in enumerate((first, other)):
        assert {int(json.loads(games(row).record())["seed"]) // 2**31 for row in rows} == {2 * seed + 1}
    with pytest.raises(CambioError, match=f"deals must be from 2 to {2**31}"):
        evaluate("counter", deals=2**31 + 1)


def test_a_chats_rows_hold_the_earlier_moves():
    rows = text_positions(20, style="chat", values=False, teacher="counter", num_players=3)
    longest = max((row["prompt"] for row in rows), key=len)
    assert [message["role"] for message in longest] == [
        "system",
        *["user", "assistant"] * (len(longest) // 2 - 1),
        "user",
    ]
    assert all(message["content"].startswith("Move: ") for message in longest[2::2])
    assert len(longest) > 10


@pytest.mark.parametrize("skip_snaps", [False, True])
def test_snaps_are_asked_as_in_play(skip_snaps):
    rows = text_positions(150, style="short", skip_snaps=skip_snaps, values=False)
    windows = [row["prompt"][1]["content"] for row in rows if "snap" in row["moves"][-1]]
    assert ({"match" in window for window in windows}, min(len(row["moves"]) for row in rows)) == (
        {True, skip_snaps},
        2,
    )


def test_mistakes_change_the_games_and_never_the_completions(games):
    counter = load_policy("counter")
    rows = text_positions(40, style="short", teacher="counter", mistakes=1, values=False)
    assert any(event.kind == "wrong_snap" for row in rows for event in games(row).history(0))
    for row in rows:
        game = games(row)
        assert row["completion"][0]["content"] == game.action_name(counter.act(game.observe(game.current_player)))


@short_practice
def test_random_house_rules_are_told_in_each_prompt():
    done = []
    rows = text_positions(70, rules="random", style="short", progress=lambda *told: done.append(told), **QUICK)
    assert len({row["prompt"][0]["content"] for row in rows}) == 3
    assert all(len(row["values"]) == len(row["moves"]) for row in rows)
    assert done == [(32, 70), (64, 70), (70, 70)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 0}, "count must be from 1"),
        ({"seed": 2**32}, "seed must be from 0"),
        ({"mistakes": 2}, "mistakes must be from 0 to 1"),
        ({"mistakes": "few"}, "mistakes must be a number"),
        ({"teacher": "chamion"}, "Did you mean 'champion'?"),
        ({"reference": "search"}, "is itself a search"),
        ({"rules": "randon"}, "unknown preset"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(CambioError, match=re.escape(message)):
        text_positions(**{"count": 1} | options)


@pytest.mark.parametrize(
    ("completion", "reward"),
    [
        ("swap 1", 0.0),
        ("It is low. Move: swap 0.0", -6.0),
        ([{"role": "assistant", "content": "Move: discard"}], -2.5),
        ([{"role": "assistant", "content": [{"type": "text", "text": "discard"}]}], -2.5),
        ([{"role": "assistant", "content": None}], -11.0),
        ([], -11.0),
        ("Move: call", -11.0),
    ],
)
def test_a_reply_is_paid_by_what_its_move_loses(completion, reward):
    assert move_reward(completions=[completion], moves=[MOVES], values=[VALUES], prompts=["p"], trainer_state=0) == [
        reward
    ]


@given(st.lists(st.floats(-200, 200), min_size=3, max_size=3))
def test_an_unusable_reply_gets_less_than_any_move(values):
    *usable, unusable = move_reward([*MOVES, "Hm."], [MOVES] * 4, [values] * 4)
    assert (max(usable), unusable < min(usable)) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("swap 1", [MOVES], [VALUES]), "lists of one length"),
        ((["swap 1"] * 3, MOVES, VALUES), "each reply needs a list of moves"),
        ((["swap 1"], [MOVES], [VALUES[:2]]), "a value for each"),
        ((["swap 1"], [MOVES], [[1, None, 2]]), "must be finite numbers"),
        ((["swap 1"], [MOVES], [[1, float("nan"), 2]]), "must be finite numbers"),
        (([3], [MOVES], [VALUES]), "a completion is a string or a list of messages"),
    ],
)
def test_bad_rewards(arguments, message):
    with pytest.raises(CambioError, match=message):
        move_reward(*arguments)
