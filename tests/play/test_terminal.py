import builtins
import re
import sys

import pytest

from cambio_env import Game, IllegalMove, Rules
from cambio_env.cli import main
from cambio_env.game.narrate import card_words
from cambio_env.play.terminal import play
from cambio_env.play.typed_moves import list_moves, read_move
from tests.envs.players import Idle
from tests.helpers import table

SEED = 4  # deals 6S JD 7C QD against JC 3S 9S 10S


@pytest.fixture
def typing(monkeypatch):
    """Types the given lines at the first prompts of a turn, and otherwise calls as soon as it can."""

    def arrange(*lines):
        pending = list(lines)

        def answer(prompt):
            print(prompt)
            if pending and prompt.startswith("[draw"):
                line = pending.pop(0)
                if isinstance(line, type):
                    raise line
                return line
            return next((move for move in ("call", "draw", "discard") if move in prompt), "")

        monkeypatch.setattr(builtins, "input", answer)

    return arrange


@pytest.fixture
def cambio(monkeypatch, capsys):
    def run(*args):
        monkeypatch.setattr(sys, "argv", ["cambio", "play", *args])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("typed", "legal", "move"),
    [
        (" DRAW ", ["draw", "take", "call"], "draw"),
        ("d", ["discard", "swap 0"], "discard"),
        ("2", ["discard", "swap 0", "swap 2"], "swap 2"),
        ("swap 0.2", ["discard", "swap 2"], "swap 2"),
        ("2", ["swap 2", "shed 2"], "swap 2"),
        ("sh2", ["swap 2", "shed 2"], "shed 2"),
        ("s1.3", ["pass", "snap 0.3", "snap 1.3"], "snap 1.3"),
        ("look 3", ["pass", "look 0.3", "look 1.3"], "look 0.3"),
        ("", ["pass", "snap 0.3"], "pass"),
    ],
)
def test_short_forms_are_read(typed, legal, move):
    assert read_move(typed, legal) == move


@pytest.mark.parametrize(
    ("typed", "legal", "message"),
    [
        ("", ["draw", "call"], "Type a move"),
        ("2", ["draw", "take", "call"], "'2' is not a move"),
        ("swap", ["discard", "swap 1"], "Say which card, as in 'swap 1'"),
        ("s2", ["swap 2", "shed 2"], "Say which move: 'swap 2' or 'shed 2'"),
        ("swap 1.1", ["discard", "swap 1"], "'swap 1.1' is not a move"),
        ("snap 0.1", ["discard", "swap 1"], "'snap 0.1' is not a move"),
    ],
)
def test_anything_else_is_never_guessed(typed, legal, message):
    with pytest.raises(IllegalMove, match=message):
        read_move(typed, legal)


def test_moves_are_listed_by_verb():
    assert list_moves(["pass", "snap 0.0", "snap 1.2"]) == "pass (Enter), snap 0.0|1.2"


def test_a_round_shows_cards_only_when_the_rules_do(typing, capsys):
    typing()
    play([Idle()], seed=SEED)
    during, _, end = capsys.readouterr().out.rpartition("\n\n  Player 1 (")
    own, other = ([card for card in hand if card] for hand in Game(seed=SEED).hands)
    assert [during.count(card_words(card)) for card in own + other] == [0, 0, 1, 1, 0, 0, 0, 0]
    assert set(re.findall(r"\d\[(...)\]", during)) == {"###"}
    assert "  Player 1 drew a card.\n  Player 1 discarded the " in during
    assert [card.strip() for card in re.findall(r"\d\[(...)\]", end)] == other + own
    assert end.splitlines()[-1] == "The round is over. Scores: You: 43, Player 1: 32. Player 1 won."


def test_the_table_comes_before_the_first_snap_and_the_end_is_told_once(typing, capsys):
    typing()
    play([Idle()], seed=SEED)
    output = capsys.readouterr().out
    assert output.index("deck [###]") < output.index("You may snap") < output.index("Your turn")
    assert output.count("The round is over") == 1


def test_cabo_is_played_in_numbers_with_exchanges_and_late_calls(monkeypatch, capsys):
    lines = iter(["help", "draw", "shed 0", "1", "table", "call"])
    monkeypatch.setattr(builtins, "input", lambda prompt: next(lines))
    game = table("QS QH JK KS | AH 2H 3H JH", "8C 6C 5C", "cabo", call_when="after_turn")
    monkeypatch.setattr("cambio_env.play.terminal.Game", lambda *_, **__: game)
    play([Idle()], rules=game.rules, memory_aid=True)
    output = capsys.readouterr().out
    for expected in [
        "Cards count their number.\nPowers: 7 = peek, 8 = peek, 9 = spy, 10 = spy, 11 = blind, 12 = blind.",
        "Your turn: draw from the deck, or take the pile's top card.\n",
        "  You threw out a 12 from your slot 0.\n",
        "  0[   ]  1[  6]\n  2[  0]  3[ 13]\n\nTo call or pass: You\n\nYour turn is over. You may call Cambio.",
        "Scores: You: 24, Player 1: 0.",
    ]:
        assert expected in output


@pytest.mark.parametrize(("max_hand", "times"), [(5, 1), (6, 0)])
def test_a_person_whose_hand_is_full_is_told_why_they_cannot_snap(monkeypatch, capsys, max_hand, times):
    lines = iter(["snap 0.0", "quit"])
    monkeypatch.setattr(builtins, "input", lambda prompt: next(lines))
    play([Idle()], rules=Rules(max_hand=max_hand), seed=SEED)
    assert capsys.readouterr().out.count("You cannot snap: with 5 cards, you have no room for a forfeit.") == times


def test_the_memory_aid_keeps_known_cards_up(typing, capsys):
    typing("quit")
    play(seed=SEED, memory_aid=True)
    hand = Game(seed=SEED).hands[0]
    assert f"  0[###]  1[###]\n  2[{hand[2]:>3}]  3[{hand[3]:>3}]" in capsys.readouterr().out


def test_a_mistyped_move_is_asked_again_and_costs_nothing(typing, capsys):
    typing()
    play(seed=SEED)
    clean = capsys.readouterr().out
    typing("drow", "", "swap 1", "help", "table")
    play(seed=SEED)
    output = capsys.readouterr().out
    assert "'drow' is not a move that you can make now.\n[draw" in output
    assert (
        "Cards count their number, except: A = 1, J = 10, Q = 10, red king = -1, black king = 10, joker = 0." in output
    )
    assert output.partition("You called")[2] == clean.partition("You called")[2] != ""


@pytest.mark.parametrize("leaving", ["quit", " Q ", EOFError, KeyboardInterrupt])
def test_leaving_is_clean(typing, cambio, leaving):
    typing(leaving)
    code, output = cambio("--seed", "1")
    assert (code, output.splitlines()[-1]) == (0, "You left the table.")
    assert output.startswith("Cambio, seed 1. Player 1 is counter.")


def test_a_match_adds_up_its_rounds(typing, capsys):
    typing()
    play([Idle()], rules=Rules(max_rounds=3, score_limit=None), episode="match", seed=SEED)
    output = capsys.readouterr().out
    rounds = [list(map(int, pair)) for pair in re.findall(r"Scores: You: (-?\d+), Player 1: (-?\d+)", output)]
    own, other = map(sum, zip(*rounds, strict=True))
    assert len(rounds) == 3
    winner = "You" if own < other else "Player 1"
    assert output.endswith(f"Match totals: You: {own}, Player 1: {other}.\nThe match is over. {winner} won.\n")


@pytest.mark.parametrize(
    ("args", "seated"),
    [
        ("--against greedy random", "Player 1 is greedy, Player 2 is random."),
        ("--against random --against greedy", "Player 1 is random, Player 2 is greedy."),
        ("--against greedy --players 3 --rules stick", "Player 1 is greedy, Player 2 is greedy."),
    ],
)
def test_opponents_sit_in_the_order_named(typing, cambio, args, seated):
    typing()
    code, output = cambio(*args.split(), "--seed", "2")
    assert code == 0
    assert output.startswith(f"Cambio, seed 2. {seated}")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("--against conter", "Did you mean 'counter'"),
        ("--against greedy random --players 2", "2 opponents make a table of 3 players, not 2"),
        ("--against greedy random --against counter", "give --against once"),
        ("--against" + " random" * 6, "from 1 to 5 opponents"),
        ("--players 9", "from 2 to 6"),
        ("--seed -1", "seed must be from 0"),
    ],
)
def test_bad_arguments_give_one_line(cambio, args, message):
    code, output = cambio(*args.split())
    assert (code, output.count("\n")) == (2, 1)
    assert message in output


def test_an_opponents_name_cannot_steer_the_terminal(typing, capsys):
    opponent = Idle()
    opponent.name = "\x1b[2J"
    typing()
    play([opponent], None, None, seed=SEED)
    assert "is \\x1b[2J" in capsys.readouterr().out
