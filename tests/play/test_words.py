"""Narration and `Game.describe`."""

import numpy as np
import pytest

from cambio_env import CambioError, Event, Game, Phase, Rules
from cambio_env.game.narrate import narrate
from cambio_env.game.rulebook import card_rows, sections
from tests.helpers import play, table

NAMES = ["You", "Ann", "Bo"]
DECK = ["AS", "2S", "3S", "KH", "5H", "6H", "7H", "8H", "9C", "10D", "JK"]
AIM = (
    "You are one of 2 players in a round of Cambio. A hand scores the sum of its cards' values, and low is good. "
    "Aim for the largest margin: the other player's score less yours. "
    "The caller adds -10 if strictly lowest, and +10 otherwise.\n\n"
)


@pytest.mark.parametrize(
    ("event", "sentence"),
    [
        (Event("dealt", 0, ((0, 2),), "AS"), "You peeked at your slot 2: the Ace of spades."),
        (Event("dealt", 1, ((1, 2),), "?"), "Ann peeked at their slot 2."),
        (Event("starter", card="JK"), "The pile starts with a Joker."),
        (Event("lead", 2), "Bo will play first."),
        (Event("draw", 1, card="?"), "Ann drew a card."),
        (Event("take", 0, card="10D"), "You took the 10 of diamonds from the pile."),
        (Event("swap", 1, ((1, 0),), "QH"), "Ann put that card in their slot 0, throwing out the Queen of hearts."),
        (Event("look", 1, ((0, 3),), "?"), "Ann looked at your slot 3."),
        (Event("look", 0, ((2, 1),), "KC"), "You looked at Bo's slot 1: the King of clubs."),
        (Event("switch", 2, ((1, 0),)), "Bo picked Ann's slot 0 for a blind swap."),
        (Event("switch", 2, ((1, 0), (2, 4))), "Bo switched Ann's slot 0 with their slot 4."),
        (Event("snap", 1, ((0, 1),), "JS"), "Ann snapped your slot 1: the Jack of spades, a match."),
        (Event("forfeit", 0, ((0, 1), (0, 4))), "You took a forfeit, unseen, into your slot 1 and your slot 4."),
        (Event("give", 1, ((1, 3), (0, 1))), "Ann gave the card in their slot 3 to fill your slot 1."),
        (Event("shed", 2, ((2, 0),), "2C"), "Bo shed the 2 of clubs from their slot 0."),
        (Event("shed", 2, ((2, 0),)), "Bo named their slot 0 for an exchange."),
        (Event("shown", 1, ((1, 0),), "2C"), "Ann showed the 2 of clubs in their slot 0."),
        (Event("pass", 1, phase=Phase.TURN), "Ann did not call."),
        (Event("pass", 1, phase=Phase.KING), "Ann made no switch."),
        (Event("emptied", 1), "Ann ran out of cards, which counts as calling Cambio."),
        (Event("reshuffle"), "The pile, less its top card, was shuffled into a new deck."),
    ],
)
def test_an_event_is_one_sentence(event, sentence):
    assert narrate(event, NAMES) == sentence


def after_a_spy(**options):
    game = Game(deck=DECK, first_player=1, seed=0, snap_mask="remembered", **options)
    for move in ("draw", "discard", "look 1.0", "draw"):
        game.play(move)
    return game


def test_with_memory_it_says_what_the_seat_knows():
    assert after_a_spy().describe(0) == AIM + (
        "Your hand, worth about 14:\n"
        "- slot 0: unknown; seen by Player 1\n"
        "- slot 1: unknown\n"
        "- slot 2: the 3 of spades (worth 3)\n"
        "- slot 3: the King of hearts (worth -1)\n"
        "Player 1's hand, worth about 23:\n"
        "- slot 0: unknown\n"
        "- slot 1: unknown\n"
        "- slot 2: unknown; it was kept over a card worth 10; seen by Player 1\n"
        "- slot 3: unknown; it was kept over a card worth 10; seen by Player 1\n"
        "The pile's top card is the 10 of diamonds (worth 10).\n"
        "Cards in the deck: 43. Turns begun: 2.\n"
        "Held by you: a Joker (worth 0).\n"
        "Nobody has called.\n"
        "In the pile: 1 x 9, 1 x 10.\n"
        "Unseen, in the deck or unknown in a hand: 4 x Ace, 4 x 2, 3 x 3, 4 x 4, 4 x 5, 4 x 6, 4 x 7, 4 x 8, 3 x 9, "
        "3 x 10, 4 x Jack, 4 x Queen, 1 x red King, 2 x black King, 1 x Joker. Their mean value is 6.1.\n\n"
        "Swap a Joker (worth 0) into your hand, or discard it.\n"
        "In a move, 1.2 is Player 1's slot 2. Your own slot 2 is 0.2 or just 2, so `swap 2` and `snap 0.2` name one "
        "card.\n"
        "Legal moves: discard, swap 0, swap 1, swap 2, swap 3"
    )


def test_without_memory_it_says_what_has_happened():
    assert after_a_spy().describe(1, memory=False) == AIM + (
        "What has happened:\n"
        "- Player 1 peeked at their slot 2.\n"
        "- Player 1 peeked at their slot 3.\n"
        "- You peeked at your slot 2: the 7 of hearts.\n"
        "- You peeked at your slot 3: the 8 of hearts.\n"
        "- The pile starts with the 9 of clubs.\n"
        "- You will play first.\n"
        "- You drew the 10 of diamonds.\n"
        "- You discarded the 10 of diamonds.\n"
        "- You looked at Player 1's slot 0: the Ace of spades.\n"
        "- Player 1 drew a card.\n\n"
        "Your hand has cards in slots: 0, 1, 2, 3.\n"
        "Player 1's hand has cards in slots: 0, 1, 2, 3.\n"
        "The pile's top card is the 10 of diamonds (worth 10).\n"
        "Cards in the deck: 43. Turns begun: 2.\n"
        "Held by Player 1: a card.\n"
        "Nobody has called.\n\n"
        "You have no decision to make now. The turn is Player 1's."
    )


def test_it_follows_house_values_forgetting_and_the_result():
    assert "the King of hearts (worth 13)" in after_a_spy(rules=Rules(values={"red_king": 13})).describe(0)
    game = Game(deck=DECK, first_player=1, seed=0, snap_mask="remembered", forget=1)
    game.play("call")
    assert "spades" not in game.describe(0)
    game.play("draw")
    game.play("swap 0")
    assert game.describe(1).endswith("The round is over. Scores: You: 36, Player 1: 14. Player 1 won.")
    with pytest.raises(CambioError, match="seat must be from 0 to 1"):
        game.describe(2)


@pytest.mark.parametrize("memory", [True, False])
def test_another_deal_of_the_unseen_cards_reads_the_same(memory):
    def told(deck):
        game, texts = Game(deck=deck, first_player=1, seed=0), []
        for move in ("pass", "pass", "draw", "discard", "look 1.0", "pass", "pass", "draw"):
            game.play(move)
            texts.append(game.describe(0, memory))
        return texts

    assert told(DECK) == told(["9S", "10H", *DECK[2:4], "9H", "10C", "QD", "4C", *DECK[8:]])
    assert told(DECK) != told([*DECK[:2], "4S", *DECK[3:]])


def waits(game, seat):
    return game.current_player not in (seat, None)


@pytest.mark.parametrize(
    "rules",
    [
        Rules(snap_sheds=True),
        Rules.preset("stick", snap="any", take_discard=True),
        Rules(snap_sheds=True, exchange="matching", call_when="after_turn"),
    ],
)
def test_no_phase_leaks(rules, monkeypatch):
    monkeypatch.setattr("cambio_env.game.game.without_cards", lambda cards, past: past)  # the seat did see those
    rng, missing = np.random.default_rng(0), set(Phase)
    for seed in range(400):
        game = Game(rules, 3, seed, snap_mask="remembered", forget=0.05)
        while True:
            if game.phase in missing or rng.random() < 0.03:
                missing.discard(game.phase)
                for seat in range(3):
                    copies = (game.resample(seat, fresh) for fresh in range(seed, seed + 2000))
                    # A waiting seat's copy asks the window anew, and may then be waiting no longer.
                    other = next(copy for copy in copies if waits(copy, seat) == waits(game, seat))
                    assert [game.describe(seat), game.describe(seat, False)] == [
                        other.describe(seat),
                        other.describe(seat, False),
                    ]
            if game.is_over:
                break
            game.play(str(rng.choice(game.legal_moves())))
        if not missing:
            break
    assert not missing


def test_a_waiting_seat_cannot_tell_that_another_is_asked_to_snap():
    asked, not_asked = (
        Game(
            num_players=3,
            deck=[*DECK[:7], card, "4C", "4D", "4H", "4S", "9C"],
            first_player=2,
            seed=0,
            snap_mask="remembered",
        )
        for card in ("9H", "8H")
    )
    assert (asked.phase, not_asked.phase) == (Phase.SNAP, Phase.TURN)
    assert asked.describe(0) == not_asked.describe(0)


def test_cabo_is_described_in_numbers_and_an_exchange_is_explained():
    game = play(table("QS JH JK KS | AH 2H 3H JS", "8C 6C", "cabo"), "draw, shed 0")
    for expected in [
        "A caller who is lowest, even in a tie, scores just 0. "
        "Otherwise the lowest hand scores 0, and a caller adds 5.",
        "exactly two 12s and two 13s scores 0, and then every other hand scores 50.",
        "- slot 2: a 0\n- slot 3: a 13\n",
        "Held by you: a 6.\nNamed for an exchange: your slot 0.",
        "Go on with the exchange.\nTo replace several cards of one rank",
    ]:
        assert expected in game.describe(0)
    assert (
        "- Player 1 named their slot 1 too, but the cards do not match, so a 6 went on the pile.\n"
        "- Player 1 showed a 12 in their slot 0.\n"
        "- Player 1 showed an 11 in their slot 1.\n"
    ) in play(game, "swap 1").describe(1)


@pytest.mark.parametrize(
    ("change", "section", "words"),
    [
        ({"earliest_call": 3}, "Calling", "Nobody may call until all have had 3 turns."),
        ({"call_when": "after_turn"}, "Turn", "When your turn is over, you may call."),
        ({"exchange": "matching"}, "Turn", "several of yours, if they have one rank"),
        ({"scoring": "lowest_zero"}, "Calling", "even in a tie, scores just -10."),
        ({"kamikaze_points": 0}, "Calling", "two Queens and two Kings scores 0, and then every other hand scores 0."),
        ({"reset_at_limit": True}, "Match", "passes 100. A total of exactly 100 is halved. The lowest total wins."),
        ({"next_lead": "winner"}, "Match", "The winner of a round plays first in the next."),
    ],
)
def test_the_rule_book_tells_each_house_rule(change, section, words):
    assert words in sections(Rules(**change))[section]
    assert words not in sections(Rules())[section]


@pytest.mark.parametrize(
    ("deck", "preset", "script", "words"),
    [
        ("6C JC", "standard", "draw, discard", "The first `switch` only picks a card."),
        ("6C KC", "stick", "draw, discard, look 0.0, look 1.1", "To do so, name the second with `switch`."),
        ("4C", "standard", "0: snap 1.2", "The gap is Player 1's slot 2."),
        ("6C 7C", "standard", "draw, swap 1, draw, swap 3, close", "- slot 3: unknown; it replaced a card worth 5;"),
    ],
)
def test_it_tells_what_the_names_of_moves_and_cards_do_not(deck, preset, script, words):
    assert words in play(table("AS 2S 3S 8S | 2H 3H 4H 5H", deck, preset), script).describe(0)


@pytest.mark.parametrize(
    ("rules", "told_in"),
    [
        (Rules(), ["Snapping"]),
        (Rules(snap="off", exchange="matching"), ["Turn"]),
        (Rules(snap="off"), []),
        (Rules(counts={"red_king": 0}), []),
    ],
)
def test_the_rule_book_says_that_kings_match_where_it_matters(rules, told_in):
    assert [title for title, text in sections(rules).items() if "a red King matches a black King" in text] == told_in


def test_only_cabos_deck_goes_by_numbers():
    assert [row.cards for row in card_rows(Rules.preset("cabo"))] == [
        "2 x 0",
        *(f"4 x {n}" for n in range(1, 13)),
        "2 x 13",
    ]
    assert card_rows(Game("high-courts").rules)[0].cards == "4 x Ace"
