"""A glimpse tells what a seat has just perceived: all of it, once, and nothing else."""

import random
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cambio_env import Batch, CambioError, Game, Phase, named_observation, observation_layout
from cambio_env.encoding.layout import LAYOUTS, layout_for_sizes, observation_bounds
from cambio_env.engine.cards import KINDS, kind_of_face, parse_card
from cambio_env.engine.moves import moves_for
from cambio_env.engine.setup import Setup
from tests.game.test_no_leak import part_played
from tests.helpers import Episode, house_rules, lively_move, only, play, positions, random_game, table

SEEDS = st.integers(0, 10**6)


def documented_tracker():
    page, names = (Path(__file__).parents[2] / "docs/observation.md").read_text(encoding="utf-8"), {"np": np}
    exec(re.search(r"^def track\(.*?(?=\n\n\n)", page, re.DOTALL | re.MULTILINE)[0], names)
    return names["track"]


def glimpse(game, seat, obs_type="glimpse"):
    return named_observation(game.observe(seat, obs_type)["observation"], game.num_players, obs_type)


def kind(card):
    return kind_of_face(parse_card(card))


def known_kinds(view):
    return [[-1 if card in (None, "?") else kind(card) for card in hand] for hand in view.hands]


def as_kinds(one_hots):
    return np.where(one_hots.any(axis=-1), one_hots.argmax(axis=-1), -1).tolist()


def told(game, seat):
    """The faces and the moves in a glimpse, by place."""
    seen, faces, moved = glimpse(game, seat), {}, {}
    for place in map(tuple, np.argwhere(seen["slots.occupied"]).tolist()):
        if seen["slots.kind"][place].any():
            faces[place] = KINDS[seen["slots.kind"][place].argmax()]
        origin = tuple(as_kinds(seen[f"slots.from_{part}"][place]) for part in ("seat", "slot"))
        if origin != place:
            moved[place] = None if origin == (-1, -1) else origin
    return faces, moved


def rounds(seed, **options):
    game, rng = random_game(seed, **options)
    while True:
        yield from positions(game, rng)
        if game.match_is_over:
            return
        game = game.next_round()


@settings(max_examples=40)
@given(SEEDS)
def test_the_documented_tracker_recovers_all_that_a_seat_knows(seed):
    track, known = documented_tracker(), {}
    for game in rounds(seed):
        for seat in range(game.num_players):  # of a waiting seat too, for which nothing is kept
            seen = glimpse(game, seat)
            now = track(known.get(seat, np.zeros_like(seen["slots.kind"])), seen)
            assert (
                as_kinds(now) == known_kinds(game.view(seat)) == as_kinds(glimpse(game, seat, "recall")["slots.kind"])
            )
            if seat == game.current_player:
                known[seat] = now


@settings(max_examples=40)
@given(SEEDS)
def test_a_face_is_told_only_after_a_new_showing(seed):
    since, held = {}, {}
    for game in positions(*random_game(seed)):
        if (seat := game.current_player) is not None:
            history, seen = game.history(seat), glimpse(game, seat)
            cards = [event.card for event in history[since.get(seat, 0) :]] + [held.get(seat)]
            shown = Counter(kind(card) for card in cards if card not in (None, "?"))
            assert Counter(np.nonzero(seen["slots.kind"])[2].tolist()) <= shown
            since[seat], held[seat] = len(history), game.view(seat).held


@settings(max_examples=40)
@given(SEEDS)
def test_unseen_cards_change_no_glimpse(seed):
    seat, record, deck = part_played(seed, "all")
    one, other = (Game.replay(record | {"deck": cards}, moves=0) for cards in (record["deck"], deck))
    for step in record["moves"]:
        for game in (one, other):
            game.play(step["move"])
        for obs_type in ("glimpse", "recall"):
            assert np.array_equal(*(game.observe(seat, obs_type)["observation"] for game in (one, other)))


@settings(max_examples=25)
@given(SEEDS)
def test_others_passes_and_forgetting_change_no_glimpse(seed):
    forgetful = positions(*random_game(seed, forget=1.0))
    for game, twin in zip(positions(*random_game(seed)), forgetful, strict=True):
        low, high = observation_bounds(Setup.of(game.rules, game.num_players, obs_type="glimpse"))
        passed = game.clone()
        if game.phase == Phase.SNAP:
            passed.play("pass")
        for seat in range(game.num_players):
            seen = game.observe(seat, "glimpse")["observation"]
            assert ((low <= seen) & (seen <= high)).all()
            assert np.array_equal(seen, twin.observe(seat, "glimpse")["observation"])
            if seat not in (game.current_player, passed.current_player) and not passed.is_over:
                assert np.array_equal(seen, passed.observe(seat, "glimpse")["observation"])


def test_a_round_glimpse_by_glimpse():
    game = table("AS 2S 3S 4S | AH 2H 5H 6H", "10C 7C JC 9D", snap="off")
    assert told(game, 0) == ({(0, 2): "3", (0, 3): "4"}, {(seat, slot): None for seat in (0, 1) for slot in range(4)})
    assert (glimpse(game, 0)["new_round"], as_kinds(glimpse(game, 0)["piled"])) == (1, kind("10C"))
    assert told(play(game, "draw"), 0) == ({}, {})
    assert (glimpse(game, 0)["new_round"], as_kinds(glimpse(game, 0)["held"])) == (0, kind("7C"))
    play(game, "discard, look 0.0")
    assert glimpse(game, 1)["slots.seen_by"][1, 0].tolist() == [0, 1, 0, 0, 0, 0]
    play(game, "draw, discard, switch 0.1, switch 1.0")
    assert told(game, 0) == ({(1, 1): "A"}, {(0, 0): (1, 1), (1, 1): (0, 0)})
    assert np.flatnonzero(glimpse(game, 0)["piled"]).tolist() == [kind("JC")]
    play(game, "draw, swap 3, take, swap 2")
    assert told(game, 0) == ({(0, 3): "9", (1, 2): "4"}, {(0, 3): None, (1, 2): None})
    seen = glimpse(game, 0)
    assert (np.flatnonzero(seen["piled"]).tolist(), as_kinds(seen["taken"])) == ([3, 4], kind("4S"))
    assert seen["slots.value"][0, :4].tolist() == pytest.approx([0, 0, 0, 0.9])


def test_a_card_that_has_been_through_the_deck_cannot_be_followed():
    """Seat 0's card is thrown, shuffled and drawn by another seat, all between two of its decisions."""
    came_back = 0
    for seed in range(12):
        options = {"snap": "off", "max_hand": 1, "counts": only({"A": 1, "2": 1, "3": 1, "4": 1, "5": 1}), "seed": seed}
        game = play(table("AS | 2S | 3S", "4S 5S", **options), "draw, swap 0, draw, swap 0, draw, swap 0")
        came_back += game.hands[2] == ["AS"]
        assert told(game, 0) == ({(0, 0): "5"}, {(0, 0): None, (1, 0): None, (2, 0): None})
        assert glimpse(game, 0)["slots.seen_by"][:, 0, :3].tolist() == [[0, 0, 0], [0, 1, 0], [0, 0, 1]]
        assert glimpse(game, 0)["reshuffled"] == 1
    assert came_back


@pytest.mark.parametrize("obs_type", ["glimpse", "recall"])
@pytest.mark.parametrize("threads", [1, 2])
def test_a_batch_shows_what_single_matches_do(obs_type, threads):
    rng = random.Random(obs_type)
    for _ in range(3):
        (rules, players), options = house_rules(rng), {"episode": "match", "obs_type": obs_type}
        options["forget"] = 0.2 * (obs_type == "recall")
        batch = Batch(2, players, [1, 2], rules=rules, threads=threads, **options)
        singles = [Episode(seed, rules=rules, num_players=players, **options) for seed in (1, 2)]
        for _ in range(120):
            expected = [each.game.observe(each.game.current_player, obs_type)["observation"] for each in singles]
            assert np.array_equal(batch.observations, expected)
            actions = [single.game.action_id(lively_move(single.game, rng)) for single in singles]
            batch.step(actions)
            for single, action in zip(singles, actions, strict=True):
                single.play(action)
                if single.done:
                    single.restart()


def test_the_sizes_tell_the_layout():
    for obs_type in ("summary", "glimpse"):
        for players in range(2, 7):
            for max_hand in range(1, 9):
                sizes = LAYOUTS[obs_type].size(players, max_hand), len(moves_for(players, max_hand))
                assert layout_for_sizes(*sizes) == (obs_type, players, max_hand)
    assert observation_layout(obs_type="glimpse") == observation_layout(obs_type="recall")
    assert observation_layout(obs_type="glimpse")["slots"] == slice(93, 701)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Batch(obs_type="glimpse", snap_mask="remembered"), "would do the remembering"),
        (lambda: Game(snap_mask="remembered").observe(0, "glimpse"), "would do the remembering"),
        (lambda: Game().observe(0, "glimps"), "Did you mean 'glimpse'"),
        (lambda: named_observation(Game().observe(0)["observation"], 2, "glimpse"), "no glimpse observation for 2"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(CambioError, match=message):
        make()
