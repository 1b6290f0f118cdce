"""Why each score is what it is."""

import re

import pytest

from cambio_env.play.scores import reasons
from cambio_env.play.terminal import play as play_in_terminal
from tests.envs.players import Idle
from tests.helpers import play, positions, random_game, table

NAMES = ["You", "Ada", "Ben", "Cleo", "Dev", "Eli"]


def ended(hands, preset="standard", start="call", **changes):
    """Seat 0 starts, and nobody changes a card."""
    game = play(table(hands, "6C 6D 6H 5C", preset, **changes), start)
    while not game.is_over:
        game.play(next(move for move in ("pass", "discard", "draw") if move in game.legal_moves()))
    return game


@pytest.mark.parametrize(
    ("hands", "preset", "expected"),
    [
        ("AS 2S | 3H 4H", "standard", ["You called, and the hand was lowest: 3 - 10 for the call = -7."]),
        ("AS 2S | AH 2H", "standard", ["You called, and the hand tied for lowest: 3 + 10 for the call = 13."]),
        (
            "AS 2S | AH 2H",
            "stick",
            [
                "You called, and the hand tied for lowest: the call adds nothing.",
                "You and Ada tied on 3. The caller loses a tie.",
            ],
        ),
        (
            "9S 2S | 3H 2H | AD 4D",
            "stick",
            [
                "You called, and the hand was not lowest: the call adds nothing.",
                "Ada and Ben tied on 5.",
                "The cards decide, from the lowest up. Ada: 2, 3; Ben: 1, 4.",
            ],
        ),
        (
            "AS 4S | AH 4H | AD 4D",
            "stick",
            [
                "You called, and the hand tied for lowest: the call adds nothing.",
                "You and Ada and Ben tied on 5. The caller loses a tie.",
                "The cards are the same. Ada: 1, 4; Ben: 1, 4.",
            ],
        ),
        ("AS 2S | AH 2H", "cabo", ["You called, and the hand tied for lowest: that scores 0."]),
        (
            "9S 2S | AH 2H",
            "cabo",
            [
                "You called, and the hand was not lowest: 11 + 5 for the call = 16.",
                "Ada had the lowest hand: that scores 0.",
            ],
        ),
        ("AS 2S 3S 4S | QH QD KS KC", "cabo", ["Ada had a kamikaze hand, which scores 0. Any other scores 50."]),
    ],
)
def test_calls_ties_and_special_scores_are_explained(hands, preset, expected):
    game = ended(hands, preset)
    assert reasons(game, 0, NAMES[: game.num_players])[1:] == expected


def test_a_round_with_no_call_and_a_total_that_falls_are_explained_from_any_seat():
    game = ended("9S 2S | AH 2H", "cabo", "draw", max_turns=1, totals=[89, 0])
    assert reasons(game, 1, ["Ada", "Zoe"]) == [
        "Hands: Ada: 3, Zoe: 11.",
        "The turns ran out with no call.",
        "Ada had the lowest hand: that scores 0.",
        "Zoe reached exactly 100, which falls to 50.",
    ]


def test_running_out_of_cards_is_not_told_as_a_call():
    game = ended("6S | AH", start="0: snap 0.0")
    assert reasons(game, 1, ["You", "Ada"])[1:] == [
        "Ada ran out of cards, which counts as a call, and the hand was lowest: 0 - 10 for the call = -10."
    ]


def test_under_any_rules_the_reasons_lead_to_the_engines_scores():
    for seed in range(60):
        *_, game = positions(*random_game(seed))
        names = NAMES[: game.num_players]
        hands, *others = reasons(game, 0, names)
        scores = {name: int(total) for name, total in re.findall(r"(\w+): (-?\d+)", hands)}
        for line in others:
            if found := re.fullmatch(r"(\w+) .*(?:that scores|=) (-?\d+)\.", line):
                scores[found[1]] = int(found[2])
            if found := re.fullmatch(r"(.*) had a kamikaze .* (-?\d+)\.", line):
                scores = {name: 0 if name in found[1] else int(found[2]) for name in names}
        assert list(scores.values()) == game.scores, seed


def test_the_terminal_gives_the_reasons_too(monkeypatch, capsys):
    monkeypatch.setattr("builtins.input", lambda prompt: "call" if "call" in prompt else "")
    play_in_terminal([Idle()], seed=4)
    assert capsys.readouterr().out.splitlines()[-3:-1] == [
        "Hands: You: 33, Player 1: 32.",
        "You called, and the hand was not lowest: 33 + 10 for the call = 43.",
    ]
