"""Nothing that a seat is told depends on what it cannot know."""

import json
import random
from dataclasses import replace

import pytest

from cambio_env import Game, Phase, Rules
from tests.helpers import (
    close_window,
    deck_of,
    every_card,
    house_rules,
    lively_move,
    perceived,
    play,
    play_on,
    positions,
    random_game,
    snapshot,
    table,
    with_reference,
)

PUBLISHED = ["standard", "stick", "cabo"]
MASKS = pytest.mark.parametrize("snap_mask", ["all", "remembered"])


def part_played(seed, snap_mask):
    """A game stopped before its end: a seat, its record, and the deck with the cards that the seat never saw mixed."""
    rng = random.Random(seed)
    rules, players = house_rules(rng) if seed % 3 else (Rules.preset(rng.choice(PUBLISHED)), seed % 5 + 2)
    game, model = with_reference(rules, players, rng, snap_mask, forget=0.2)
    for _ in range(rng.randrange(40)):
        move, ahead = lively_move(game, rng), game.clone()
        ahead.play(move)
        if ahead.is_over:
            break
        game.play(move)
        model.play(move)
    seat = rng.randrange(players)
    unseen = [card.name for card in model.dealt if seat not in card.shown_to]
    rng.shuffle(unseen)
    deck = [card.name if seat in card.shown_to else unseen.pop() for card in model.dealt]
    return seat, json.loads(game.record()), deck


def test_unseen_cards_change_nothing_that_a_seat_is_told_nor_who_is_asked():
    differing = 0
    for seed in range(50):
        seat, record, deck = part_played(seed, "all")
        one, other = (Game.replay(record | {"deck": cards}, moves=0) for cards in (record["deck"], deck))
        for step in record["moves"]:
            one.play(step["move"])
            other.play(step["move"])
            assert (one.current_player, one.legal_moves()) == (other.current_player, other.legal_moves())
            assert perceived(one, seat) == perceived(other, seat)
        assert one.history(seat) == other.history(seat)
        differing += one.hands != other.hands
    assert differing > 35


def test_unseen_cards_change_nothing_when_they_decide_who_else_is_asked():
    differently_asked = 0
    for seed in range(90):
        seat, record, deck = part_played(seed, "remembered")
        options = {"snap_mask": "remembered", "forget": record["forget"]}
        setup = Rules(**record["rules"]), record["num_players"], int(record["seed"])
        one, other = (Game(*setup, cards, record["first_player"], **options) for cards in (record["deck"], deck))
        for step in record["moves"]:
            differently_asked += one.current_player != other.current_player
            if seat not in (one.current_player, other.current_player) and not other.is_over:
                assert perceived(one, seat) == perceived(other, seat)
            if one.phase != Phase.SNAP or step["move"] != "pass" or step["seat"] == seat:
                while other.phase == Phase.SNAP and (other.current_player, other.phase) != (step["seat"], one.phase):
                    assert other.current_player != seat
                    other.play("pass")
                assert perceived(one, seat) == perceived(other, seat)
                other.play(step["move"])
            one.play(step["move"])
        if not other.is_over:
            assert one.history(seat) == other.history(seat)
    assert differently_asked > 10


@MASKS
def test_a_waiting_seat_cannot_tell_who_passed_or_whether_the_window_closed(snap_mask):
    closings = set()
    for seed in range(40):
        for game in positions(*random_game(seed, snap_mask=snap_mask)):
            if game.phase != Phase.SNAP:
                continue
            after = game.clone()
            after.play("pass")
            for seat in set(range(game.num_players)) - {game.current_player, after.current_player}:
                assert not game.observe(seat)["action_mask"].any()
                if not after.is_over:
                    assert perceived(game, seat) == perceived(after, seat)
                    closings.add(after.phase)
    assert closings == {Phase.SNAP, Phase.TURN}


def test_a_waiting_seat_cannot_tell_the_window_from_the_call_that_follows_it():
    game = play(table("AS | AH | AD", "5C 6C", call_when="after_turn"), "draw, discard, 2: pass")
    in_window = perceived(game, 2)
    assert play(game, "close").legal_moves() == ["call", "pass"]
    assert perceived(game, 2) == in_window


def test_naming_cards_for_an_exchange_does_not_tell_whether_they_match():
    deals = ("5S 5H 2S 3S | AH 2H 3H 4H", "5S 9H 2S 3S | AH 2H 3H 4H")
    one, other = (play(table(hands, "6C 7C", "cabo"), "draw, shed 0, shed 1") for hands in deals)
    for seat in range(2):
        assert (perceived(one, seat), one.history(seat)) == (perceived(other, seat), other.history(seat))


@MASKS
def test_others_passes_are_not_in_a_history(snap_mask):
    game = table("5S | 5H | 5D", "5C", snap_mask=snap_mask)
    before = game.history(0)
    assert play(game, "1: pass, 2: pass").history(0) == before


@MASKS
def test_resample_keeps_what_the_seat_knows_and_all_the_cards(snap_mask):
    phases, changed = set(), 0
    for seed in range(16):
        game, rng = random_game(seed, snap_mask=snap_mask, forget=0.1)
        for _ in positions(game, rng):
            if game.phase in phases and rng.random() > 0.1:
                continue
            seat, before = rng.randrange(game.num_players), snapshot(game)
            copy = game.resample(seat, seed)
            pairs = zip(copy.history(seat), game.history(seat), strict=True)
            assert all(event in (true, replace(true, card="?")) for event, true in pairs)
            if snap_mask == "all" or seat == game.current_player or game.phase not in (Phase.SNAP, Phase.TURN):
                assert perceived(copy, seat) == perceived(game, seat)
                assert (copy.current_player, copy.phase, copy.scores) == (game.current_player, game.phase, game.scores)
            elif copy.current_player not in (seat, None):
                assert perceived(copy, seat) == perceived(game, seat)
            assert (every_card(copy), snapshot(game)) == (every_card(game), before)
            phases.add(game.phase)
            changed += copy.hands != game.hands
    assert phases == set(Phase)
    assert changed > 15


def test_resample_owes_nothing_to_hidden_cards_luck_or_others_memories():
    in_windows = 0
    for seed in range(45):
        seat, record, deck = part_played(seed, "all")
        steps = [step | {"forgot": [at for at in step.get("forgot", []) if at[0] == seat]} for step in record["moves"]]
        one, other = Game.replay(record), Game.replay(record | {"deck": deck, "seed": "7", "moves": steps})
        in_windows += one.phase == Phase.SNAP
        assert play_on(one.resample(seat, 1)) == play_on(other.resample(seat, 1))
    assert in_windows > 12


def orders_after_resample(game, seat):
    return [close_window(game.resample(seat, seed)) for seed in range(40)]


def test_resample_owes_nothing_to_who_has_passed():
    one, other = (play(table("AS | AH | AD | AC", "5C"), script) for script in ("1: pass", "2: pass, 3: pass"))
    one.ask(0)
    other.ask(0)
    orders = orders_after_resample(one, 0)
    assert orders == orders_after_resample(other, 0)
    assert {len(order) for order in orders} == {1, 2, 3, 4}


def test_resample_owes_nothing_to_whether_a_seat_with_no_snap_has_been_skipped():
    orders = []
    for seed in range(8):
        game = table("AS | 5S | 5H | 5D", "5C", snap_mask="remembered", seed=seed)
        game.ask(1)
        orders.append([play_on(game.resample(0, fresh)) for fresh in range(2)])
    assert orders == [orders[0]] * 8


@pytest.mark.parametrize(("script", "times"), [("0: pass", 0), ("1: pass", 1), ("0: pass, draw, discard, 1: pass", 1)])
def test_resample_remembers_whether_the_seat_itself_has_passed(script, times):
    game = play(table("AS | AH | AD", "5C 6C"), script)
    game.ask(2)
    assert {order.count(0) for order in orders_after_resample(game, 0)} == {times}


def test_resample_draws_from_all_the_unseen_cards_and_follows_its_seed():
    game = table("AS 2S | AH 2H", "5C")
    drawn = {game.resample(0, seed).hands[1][0] for seed in range(500)}
    assert drawn == set(every_card(game)) - {"AS", "2S", "5C"}
    assert deck_of(game.resample(0, 3)) == deck_of(game.resample(0, 3)) != deck_of(game.resample(0, 4))


def test_a_resampled_history_does_not_hold_others_true_cards():
    history = play(table("AS | AH", "5C 6C", first_player=1), "draw").resample(0, 0).history(1)
    assert [event.card for event in history if event.card] == ["?", "?", "5C", "?"]


def test_resample_tells_a_waiting_seat_nothing_of_a_match_that_another_knows():
    asked, unasked = (table(f"AS | {card} | 2D", "5C", snap_mask="remembered", first_player=2) for card in ("5H", "6H"))
    assert (asked.current_player, unasked.current_player) == (1, 2)
    copies = [[game.resample(0, seed) for seed in range(120)] for game in (asked, unasked)]
    assert [play_on(copy.clone(), 3) for copy in copies[0]] == [play_on(copy.clone(), 3) for copy in copies[1]]
    assert 0 < sum(copy.hands[1][0][0] == "5" for copy in copies[0]) < 15  # three of the 52 unseen cards are fives
    assert {copy.phase for copy in copies[0]} == {Phase.SNAP, Phase.TURN}


def test_resample_reopens_no_window_that_the_seat_has_seen_closed():
    for script in ("1: snap 0.0, close", "1: pass, call"):
        game = play(table("AS 3S | 5H 3H | 2D 4D", "5C", snap_mask="remembered", first_player=1), script)
        assert {(copy.phase, copy.current_player) for copy in (game.resample(0, seed) for seed in range(60))} == {
            (Phase.TURN, game.current_player)
        }


def test_a_resampled_history_names_no_card_that_was_forgotten_and_dealt_anew():
    game = play(table("AS 2S | AH 2H", "JK JK", forget=[1.0, 0.0]), "take, swap 0, draw, discard, close")
    assert [event.card for event in game.history(0) if event.card] == [
        "AS",
        "2S",
        "?",
        "?",
        "JK",
        "JK",
        "AS",
        "?",
        "JK",
    ]
    copy = game.resample(0, 0)
    assert [event.card for event in copy.history(0) if event.card] == ["AS", "?", "?", "?", "?", "?", "AS", "?", "JK"]
    assert "You took a card from the pile." in copy.describe(0, memory=False)
    assert copy.resample(0, 1).history(0) == copy.history(0)


def test_a_seed_gives_the_same_deck_order_whatever_is_played_or_forgotten():
    rules = Rules(max_turns=3, score_limit=None)
    games = [Game(rules, 3, seed=9, first_player=way % 3, forget=way / 10) for way in range(6)]
    for _ in range(3):
        order = deck_of(games[0])
        for way, game in enumerate(games):
            for _ in positions(game, random.Random(way)):
                assert deck_of(game) == order[len(order) - game.view(0).deck_size :]
        assert len({tuple(game.scores) for game in games}) > 1
        games = [game.next_round() for game in games]
