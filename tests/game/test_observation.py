"""The observation's layout, and the exact value of each feature."""

import random

import numpy as np
import pytest

from cambio_env import Game, Phase, Rules, named_observation, observation_layout
from cambio_env.encoding.layout import observation_bounds
from cambio_env.engine.cards import KINDS
from cambio_env.engine.setup import Setup
from tests.helpers import assert_features, features, only, play, positions, random_game, table

HANDS = "AS 9S KH 5S | 2H 3H 5H 4H"
DECK_POINTS = 318


def by_kind(counts, rest=0):
    return np.array([counts.get(kind, rest) for kind in KINDS])


def by_slot(*hands):
    return np.array([[*hand, *[np.zeros_like(hands[0][0])] * (8 - len(hand))] for hand in hands])


def test_every_feature_at_the_first_turn():
    game = play(table(HANDS, "5C", totals=[30, -20], rounds_played=3), "close")
    mean = (DECK_POINTS - (-1 + 5 + 5)) / 51 / 10
    values = by_slot([mean, mean, -0.1, 0.5], [mean] * 4)
    estimates = values.copy()
    estimates[1, 2:4] = (DECK_POINTS - (-1 + 4 * 5)) / 49 / 10  # seat 1 has seen these two, and snapped no 5
    own, other, nobody = np.eye(6)[0], np.eye(6)[1], np.zeros(6)
    expected = {
        "phase": np.eye(11)[0],
        "top": by_kind({"5": 1}),
        "top_value": 0.5,
        "unseen": by_kind({"5": 2, "red_king": 1, "black_king": 2, "joker": 2}, rest=4) / 4,
        "unseen_mean": mean,
        "own_known": by_kind({"5": 1, "red_king": 1}) / 4,
        "turns_left": 1,
        "deck_size": 45 / 50,
        "round": 0.3,
        "seats.cards": [1, 1],
        "seats.unknown": [0.5, 1],
        "seats.unseen_by_holder": [0.5, 0.5],
        "seats.hand_value": values.sum(1),
        "seats.hand_estimate": estimates.sum(1),
        "seats.turn": [1, 0],
        "seats.total": [0.3, -0.2],
        "slots.occupied": by_slot([1] * 4, [1] * 4),
        "slots.known": by_slot([0, 0, 1, 1], []),
        "slots.kind": by_slot([by_kind({}), by_kind({}), by_kind({"red_king": 1}), by_kind({"5": 1})], []),
        "slots.value": values,
        "slots.estimate": estimates,
        "slots.matches_pile": by_slot([0, 0, 0, 1], []),
        "slots.unseen_twins": by_slot([0, 0, 3 / 4, 2 / 4], []),
        "slots.seen_by": by_slot([nobody, nobody, own, own], [nobody, nobody, other, other]),
    }
    assert_features(game, 0, dict.fromkeys(features(game, 0), 0) | expected)


def test_the_drawn_card_is_in_the_movers_observation_only():
    game = play(table(HANDS, "5C KS"), "draw")
    public = {"phase": np.eye(11)[1], "holding": 1, "turns": 0.05, "turns_left": 79 / 80, "deck_size": 44 / 50}
    held = {"held": by_kind({"black_king": 1}), "held_value": 1, "slots.matches_held": by_slot([0, 0, 1, 0], [])}
    assert_features(game, 0, public | held | {"unseen_mean": (DECK_POINTS - 19) / 500, "seats.turn": [1, 0]})
    assert_features(game, 1, public | dict.fromkeys(held, 0) | {"seats.turn": [0, 1]})


def test_a_taken_card_is_in_everybodys_and_can_leave_the_pile_empty():
    held = {"held": by_kind({"5": 1}), "held_value": 0.5, "slots.matches_held": by_slot([0, 0, 1, 0], [])}
    assert_features(play(table(HANDS, "5C"), "take"), 1, held | {"top": 0, "top_value": 0, "slots.matches_pile": 0})


def test_twins_count_by_rank():
    game = play(table("KS KH 5S | KD 2H 3H", "6C 9C", opening_peek=3), "draw, discard, look 1.0")
    expected = {
        "own_known": by_kind({"black_king": 1, "red_king": 1, "5": 1}) / 4,
        "others_known": by_kind({"red_king": 1}) / 4,
        "slots.own_twins": by_slot([1, 1, 0], [2]),
        "slots.others_twins": by_slot([1, 1, 0], [0]),
        "slots.unseen_twins": by_slot([1, 1, 3], [1]) / 4,
    }
    assert_features(game, 0, expected)


def test_age_counts_from_the_last_showing():
    game = play(table("AS 2S | AH 2H", "6C 3C 9C 4C"), "draw, discard, draw, discard, look 1.1, draw")
    assert_features(game, 0, {"slots.age": by_slot([3, 1], [3, 3]) / 20, "turns": 3 / 20})


def test_the_caller_and_the_last_turns():
    game = play(table("AS | 2H | 3D | 4C", "6C 3C 5C", first_player=1, max_turns=1), "call")
    turns = {"seats.caller": [0, 0, 0, 1], "seats.last_turn": [1, 1, 1, 0], "seats.turn": [1, 0, 0, 0]}
    assert_features(game, 2, turns | {"called": 1, "turns_left": 0.75})
    play(game, "draw, discard")
    assert_features(game, 2, {"seats.last_turn": [0, 1, 1, 0], "seats.turn": [0, 1, 0, 0]})


def test_a_player_with_no_cards_is_owed_no_turn():
    game = play(table("AS | 2H | 3D | 4C", "6C 3C"), "call, draw, discard, 2: snap 0.0")
    assert_features(game, 0, {"seats.last_turn": [0, 0, 0, 1], "seats.cards": [0.25, 0.25, 0, 0.25]})


@pytest.mark.parametrize("script", ["draw, discard, switch 1.2", "0: snap 1.2"])
def test_picked_marks_a_powers_first_card_or_the_gap_to_fill(script):
    game = play(table(HANDS, "5C JC"), script)
    assert_features(game, 1, {"slots.picked": by_slot([0, 0, 1], []), "seats.picked": [1, 0]})


def test_a_forgotten_card_is_unseen_again_but_still_shown():
    game = play(table("AS 2S | AH 2H", "6C", forget=1), "call")
    expected = {"slots.known": 0, "unseen_mean": (DECK_POINTS - 6) / 530, "seats.unseen_by_holder": 0}
    assert_features(game, 0, expected)


def test_the_observation_agrees_with_the_view_and_the_mask_with_the_legal_moves():
    for seed in range(12):
        game, rng = random_game(seed, forget=0.1)
        players = game.num_players
        for _ in positions(game, rng):
            seat = rng.randrange(players)
            view, named, mask = game.view(seat), features(game, seat), game.observe(seat)["action_mask"]
            legal = game.legal_moves() if seat == game.current_player else []
            assert [game.action_name(number) for number in mask.nonzero()[0]] == legal
            assert named["phase"].tolist() == [phase == view.phase for phase in Phase]
            assert named["slots.known"].tolist() == [[card not in (None, "?") for card in hand] for hand in view.hands]
            assert named["slots.seen_by"].tolist() == [
                [[other in seen for other in range(6)] for seen in hand] for hand in view.seen_by
            ]
            unknown = sum(hand.count("?") for hand in [*view.hands, [view.held]])
            assert named["unseen"].sum() * 4 == view.deck_size + unknown


@pytest.mark.parametrize("value", [-25, 50])
@pytest.mark.parametrize(
    ("players", "counts"), [(6, dict.fromkeys(KINDS, 8)), (2, only({"red_king": 8, "black_king": 8, "A": 2}))]
)
def test_observations_stay_in_bounds_under_extreme_rules(players, counts, value):
    values = dict.fromkeys(KINDS, value)
    rules = Rules(values=values, counts=counts, snap="off", hand_size=8, opening_peek=8, max_turns=200, max_rounds=1000)
    game = Game(rules, players, 0, totals=[10**9, -(10**9)] * (players // 2), rounds_played=999)
    low, high = observation_bounds(Setup.of(rules, players))
    rng, observations = random.Random(0), []
    while not game.is_over:
        legal = game.legal_moves()
        if legal[-1] == "call":
            legal = ["call"] if game.view(0).turns == 200 * players - 1 else ["draw"]
        game.play("discard" if "discard" in legal else rng.choice(legal))
        observations.append(game.observe(0)["observation"])
    assert game.view(0).turns == 201 * players - 1
    assert np.all(low <= np.min(observations, axis=0))
    assert np.all(np.max(observations, axis=0) <= high)


def test_observations_stay_in_bounds_under_random_rules():
    for seed in range(40):
        game, rng = random_game(seed)
        low, high = observation_bounds(Setup.of(game.rules, game.num_players))
        observations = np.array([game.observe(0)["observation"] for _ in positions(game, rng)])
        assert np.all((low <= observations) & (observations <= high))


@pytest.mark.parametrize(("players", "max_hand"), [(2, 8), (6, 8), (3, 5)])
def test_the_layout_tiles_the_vector(players, max_hand):
    rules = Rules(max_hand=max_hand)
    observed = Game(rules, players, 0).observe(0)
    places = np.arange(len(observed["observation"]))
    assert (observed["observation"].dtype, observed["action_mask"].dtype) == (np.float32, np.int8)
    assert np.concatenate([places[part] for part in observation_layout(rules, players).values()]).tolist() == [*places]
    assert sorted(np.concatenate([part.ravel() for part in named_observation(places, players).values()])) == [*places]
    assert named_observation(np.stack([places] * 7), players)["slots.kind"].shape == (7, players, max_hand, 15)


def test_the_layout_is_frozen():
    starts = {name: int(part.min()) for name, part in named_observation(np.arange(711), 2).items()}
    assert len(Game().observe(0)["observation"]) == 711
    assert " ".join(f"{name}:{start}" for name, start in starts.items()) == (
        "phase:0 holding:11 held:12 held_value:27 top:28 top_value:43 unseen:44 unseen_mean:59 own_known:60 "
        "others_known:75 called:90 turns:91 turns_left:92 deck_size:93 round:94 "
        "seats.cards:95 seats.unknown:96 seats.unseen_by_holder:97 seats.hand_value:98 seats.hand_estimate:99 "
        "seats.turn:100 seats.caller:101 seats.last_turn:102 seats.picked:103 seats.last_left:104 "
        "seats.last_thrown:105 seats.total:106 "
        "slots.occupied:119 slots.known:120 slots.kind:121 slots.value:136 slots.estimate:137 slots.matches_pile:138 "
        "slots.matches_held:139 slots.own_twins:140 slots.others_twins:141 slots.unseen_twins:142 slots.seen_by:143 "
        "slots.picked:149 slots.swapped_in:150 slots.displaced:151 slots.has_ceiling:152 slots.ceiling:153 "
        "slots.traded:154 slots.age:155"
    )


@pytest.mark.parametrize(("players", "max_hand", "count"), [(2, 8, 77), (6, 8, 173), (3, 5, 65)])
def test_action_numbers_are_frozen(players, max_hand, count):
    game, slots = Game(Rules(max_hand=max_hand), players), range(max_hand)
    names = ["draw", "take", "call", "discard", "pass"]
    names += [f"{verb} {slot}" for verb in ("swap", "give", "shed") for slot in slots]
    names += [f"{verb} {s}.{slot}" for verb in ("look", "switch", "snap") for s in range(players) for slot in slots]
    assert len(game.observe(0)["action_mask"]) == count
    assert [game.action_name(number) for number in range(count)] == names
    assert [game.action_id(name) for name in names] == list(range(count))
