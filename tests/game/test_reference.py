"""The engine against the reference model, move by move."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cambio_env import Phase, Rules
from tests import reference
from tests.helpers import COMPILED, every_card, house_rules, lively_move, only, with_reference


def assert_same(game, model):
    assert (game.current_player, game.phase) == (model.player, model.phase)
    assert sorted(game.legal_moves()) == sorted(model.legal)
    assert game.hands == [[card and card.name for card in hand] for hand in model.hands]
    assert game.held == (model.held and model.held.name)
    assert (game.scores, game.winners) == (model.scores, model.winners)
    assert game.askable() == (model.askable if game.phase == Phase.SNAP else [])
    for seat in model.seats:
        expected, view = model.view(seat), game.view(seat)
        assert {name: getattr(view, name) for name in expected} == expected


def assert_same_match(game, model, before, lead):
    totals = reference.totals_after(model.rules, before, model.scores)
    assert (game.totals, game.match_is_over) == (totals, reference.match_is_over(model.rules, totals, 1))
    if sum(totals) != sum(before) + sum(model.scores):
        model.seen.add("total falls")
    if not game.match_is_over:
        view = game.next_round().view(0)
        assert (view.totals, view.turn) == (totals, reference.next_lead(model.rules, lead, model.winners, totals))


def compare(rules, players, rng, snap_mask="all", forget=0.0):
    """Play one round in both. Returns what came up in it."""
    totals = [rng.choice([0, (rules.score_limit or 0) - rng.randrange(4)]) for _ in range(players)]
    game, model = with_reference(rules, players, rng, snap_mask, forget, totals)
    lead = model.due
    cards = sorted(reference.all_cards(rules.counts))
    # A turn takes at most 6 moves and its sheds. In its window each seat stops once, and each card can be snapped
    # and replaced.
    most_moves = (rules.max_turns + 2) * players * (6 + players + (1 + 2 * players) * rules.max_hand)
    for _ in range(most_moves):
        assert_same(game, model)
        assert every_card(game) == cards
        if game.is_over:
            assert_same_match(game, model, totals, lead)
            return model.seen
        move = lively_move(game, rng)
        game.play(move)
        model.play(move)
    pytest.fail("the round did not end")


@settings(max_examples=60 if COMPILED else 12)
@given(
    st.randoms(use_true_random=False).map(house_rules),
    st.integers(0, 2**32),
    st.sampled_from(["all", "remembered"]),
    st.sampled_from([0.0, 0.3, 1.0]),
)
def test_agrees_under_any_house_rules(house, seed, snap_mask, forget):
    compare(*house, random.Random(seed), snap_mask, forget)


def test_agrees_in_every_kind_of_situation():
    seen = set()
    for seed in range(80 if COMPILED else 30):
        rng = random.Random(seed)
        seen |= compare(*house_rules(rng), rng, "remembered" if seed % 4 == 3 else "all", 0.2)
    tight = Rules(counts=only({"2": 4, "3": 4, "J": 4}), max_hand=5, hand_size=3, forfeit_cards=2, max_turns=6)
    for seed in range(20 if COMPILED else 8):
        seen |= compare(tight, 2, random.Random(seed))
    locked = Rules.preset("stick", after_call="locked", counts=only({"J": 8, "Q": 8}), max_hand=5)
    for seed in range(4):  # after a call, there is nobody to swap with
        seen |= compare(locked.replace(snap="off", call_when="after_turn"), 2, random.Random(seed))
    courts = {"Q": 5, "red_king": 2, "black_king": 3}
    boxed = Rules.preset("cabo", counts=only(courts), max_hand=4, max_turns=1, call_when="after_turn")
    for seed in range(20):
        seen |= compare(boxed, 2, random.Random(seed))
    assert seen == {
        *("right exchange", "wrong exchange", "call after a turn", "kamikaze", "total falls"),
        *("right snap", "wrong snap", "give", "shed", "asked again", "empty hand", "skipped turn", "switch"),
        *("reshuffle", "reshuffle in a forfeit", "power not offered", "forgetting", "turn cap", "tie-break"),
    }


@pytest.mark.parametrize("players", range(2, 7))
@pytest.mark.parametrize("preset", ["standard", "stick", "cabo"])
def test_agrees_under_the_presets(preset, players):
    for seed in range(2 if COMPILED else 1):
        compare(Rules.preset(preset, max_turns=10 if COMPILED else 2), players, random.Random(seed))
