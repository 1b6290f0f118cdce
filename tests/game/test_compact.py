"""The compact game: what it shows, what it offers, and that it is the same game."""

import itertools
import random
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cambio_env import Batch, CambioError, Game, IllegalMove, Rules, named_observation, observation_layout
from cambio_env.encoding.layout import observation_bounds
from cambio_env.engine.play import settle
from cambio_env.engine.setup import Setup
from cambio_env.game.game import trajectory_of
from tests import reference
from tests.helpers import house_rules, moves, play, positions, random_game, table

SEEDS = given(st.integers(0, 2**32))
pytestmark = pytest.mark.filterwarnings("error")


def seen(game, seat):
    return [array.tolist() for array in game.observe(seat, "compact").values()]


def named(game, seat):
    return named_observation(game.observe(seat, "compact")["observation"], game.num_players, "compact")


def offers(game):
    mask = game.observe(game.current_player, "compact")["action_mask"]
    return [game.action_name(action, "compact") for action in mask.nonzero()[0]]


def test_hands_are_sorted_and_each_feature_has_its_value():
    game = play(table("2S 3S KH QS | AH 2H 3H 4H", "5C QD"), "draw")
    mean = (sum(Rules().values[kind] * count for kind, count in Rules().counts.items()) - 5 + 1 - 10 - 10) / 50
    expected = {
        "phase": 2 * np.eye(11)[1],
        **{"held_value": 10 / 40, "top_value": 5 / 40, "unseen_mean": mean / 40, "turns": 1 / 40, "unknown": 1},
        **{"drawn_gap": (10 - mean) / 5, "drawn_power": [0, 0, 1, 0], "drawn_last": 0, "call_lead": 0, "take_gap": 0},
        **{"seats.cards": [0.25, 0.25], "seats.unknown": [0.125, 0.25], "seats.turn": [0.5, 0]},
        "slots.known": [[0.5, 0, 0, 0.5], [0] * 4],
        "actions.offered": [0.5] * 5 + [0] * 4,
        "actions.twins": [1] + [0] * 8,
        "actions.swaps_unknown": [0, 0, 1, 1] + [0] * 5,
        "actions.swap_gap": np.array([0, 0, mean - 10, mean - 10, -11, 0, 0, 0, 0]) / 5,
    }
    for name, value in expected.items():
        np.testing.assert_allclose(named(game, 0)[name], value, atol=1e-6, err_msg=name)
    np.testing.assert_allclose(named(game, 0)["slots.estimate"][0] * 40, [10, mean, mean, -1], atol=1e-5)
    assert offers(game) == ["discard", *moves("swap", "3 0 1 2")]
    assert not named(game, 1)["actions.offered"].any()
    assert named(game, 1)["held_value"] == 0


def test_the_others_hands_are_sorted_from_the_best_up():
    game = play(
        table("2S 3S KH QS | 9H 2H 3H 4H", "5C 9C 6C JD"), "draw, discard, look 1.0, draw, discard, draw, discard"
    )
    assert offers(game)[:5] == ["pass", *moves("switch", "0.3 0.0 0.1 0.2")]
    assert offers(game)[5:] == moves("switch", "1.2 1.3 1.1 1.0")  # those that it kept, the one unseen, and the 9


def test_larger_numbers_count_round_and_a_user_can_ask_what_they_mean():
    game = play(table("2S 3S KH QS | AH 2H 3H 4H", "5C QD"), "close")
    assert [game.action_name(action, "compact") for action in range(9)] == ["draw", "take", "call"] * 3
    assert (game.action_id("call", "compact"), game.action_name("CALL", "compact")) == (2, "call")
    with pytest.raises(IllegalMove, match="actions run from 0 to 8"):
        game.action_name(9, "compact")
    with pytest.raises(IllegalMove, match="'discard' is not on offer"):
        game.action_id("discard", "compact")


def test_only_a_known_match_is_offered_to_snap_whatever_the_table_allows():
    game = table("5S 3S 5H QS | 5D 2H 3H 4H", "5C")
    game.ask(0)
    assert offers(game) == ["pass", "snap 0.2"]
    game.ask(1)
    assert offers(game) == ["pass"]


def test_a_move_is_left_when_all_the_listed_cards_are_named():
    game = play(table("2S | AH", "5C 9C 6C", exchange="matching"), "0: snap 0.0, draw")
    assert offers(game) == ["discard", "swap 1", "shed 1"]
    assert offers(play(game, "shed 1")) == ["swap 0"]


def is_guess(game, move):
    steps, slot = map(int, move.split()[1].split("."))
    card = game.view(game.current_player).hands[steps][slot]
    return card == "?" or reference.rank(card) != reference.rank(game.view(0).pile[-1])


def hand_named(game, move):
    return (game.current_player + int(move.split()[1].split(".")[0]) * ("." in move)) % game.num_players


@settings(max_examples=40)
@SEEDS
def test_every_legal_move_is_on_offer_but_for_guesses_and_unlisted_cards(seed):
    game, rng = random_game(seed, forget=0.1)
    low, high = observation_bounds(Setup.of(game.rules, game.num_players, obs_type="compact"))
    for _ in positions(game, rng):
        for seat in range(game.num_players):
            observation, mask = game.observe(seat, "compact").values()
            assert ((low <= observation) & (observation <= high)).all()
            assert mask.tolist() == (2 * named(game, seat)["actions.offered"]).tolist() == sorted(mask, reverse=True)
            assert mask.any() == (seat == game.current_player)
        if game.is_over:
            return
        offered = offers(game)
        wanted = [move for move in game.legal_moves() if not (move.startswith("snap") and is_guess(game, move))]
        assert len(set(offered)) == len(offered)
        assert set(offered) <= set(wanted)
        for move in set(wanted) - set(offered):
            beside = [
                each for each in offered if each[:4] == move[:4] and hand_named(game, each) == hand_named(game, move)
            ]
            assert len(beside) == game.rules.hand_size
        every_number = [game.action_name(action, "compact") for action in range(len(mask))]
        assert every_number == list(itertools.islice(itertools.cycle(offered), len(mask)))


@settings(max_examples=30)
@SEEDS
def test_the_sorting_leaks_nothing(seed):
    game, rng = random_game(seed, forget=0.1)
    for _ in positions(game, rng):
        if not game.is_over:
            seat = rng.choice([game.current_player, rng.randrange(game.num_players)])
            other = game.resample(seat, seed)
            assert seen(other, seat) == seen(game, seat)
            assert seat != game.current_player or offers(other) == offers(game)


def with_slots_mixed(game, rng):
    mixed = game.clone()
    state, slots = trajectory_of(mixed).state, game.rules.max_hand
    for seat in range(game.num_players):
        places = rng.sample(range(slots), slots)
        state["hands"][seat, places] = state["hands"][seat, :slots].copy()
        for index in np.flatnonzero(state["picked_seats"][: state["num_picked"]] == seat):
            state["picked_slots"][index] = places[state["picked_slots"][index]]
    settle(state)
    return mixed


@settings(max_examples=30)
@SEEDS
def test_positions_that_differ_only_in_their_slots_look_the_same(seed):
    game, rng = random_game(seed, forget=0.1)
    for _ in positions(game, rng):
        if not game.is_over:
            mixed = with_slots_mixed(game, rng)
            assert all(seen(mixed, seat) == seen(game, seat) for seat in range(game.num_players))


@settings(max_examples=20)
@SEEDS
def test_a_batch_plays_any_action_as_the_game_does(seed):
    rng = random.Random(seed)
    rules, players = house_rules(rng)
    batch = Batch(3, players, seed, rules=rules, obs_type="compact", illegal="raise", threads=1 + seed % 2)
    game = Game(rules, players, seed, snap_mask="remembered")
    while not game.is_over:
        assert [batch.observations[0].tolist(), batch.masks[0].tolist()] == seen(game, game.current_player)
        action = rng.randrange(batch.masks.shape[1])
        assert batch.action_name(0, action) == game.action_name(action, "compact")
        game.play(batch.action_name(0, action))
        batch.step([action] * 3)
        assert (batch.dones[0], batch.illegal.any()) == (game.is_over, False)
    assert (
        batch.rewards[0, 0] == pytest.approx((np.mean(game.scores[1:]) - game.scores[0]) / 20) or rules.reset_at_limit
    )


@pytest.mark.parametrize("action", [-1, 9])
def test_a_batch_refuses_an_action_out_of_range_before_any_game_moves(action):
    batch = Batch(2, seed=0, obs_type="compact")
    before = batch.observations.copy()
    with pytest.raises(IllegalMove, match=rf"action {action} in game 1: out of range \(actions are 0 to 8\)"):
        batch.step([0, action])
    assert (batch.observations == before).all()


def test_its_sizes_follow_hand_size():
    assert Batch(1, obs_type="compact").observations.shape == (1, 152)
    assert Batch(1, 3, rules=Rules(hand_size=2), obs_type="compact").masks.shape == (1, 7)
    assert observation_layout(obs_type="compact")["actions"] == slice(98, 152)
    with pytest.raises(CambioError, match="no compact observation for 3 players has 152 numbers"):
        named_observation(np.zeros(152), 3, "compact")


def test_it_is_frozen():
    batch, rng, checksum = Batch(64, 3, 0, obs_type="compact", episode="match", forget=0.1), np.random.default_rng(0), 0
    for _ in range(100):
        batch.step(rng.integers(13, size=64) % 5 * 3)
        checksum = zlib.crc32(np.rint(batch.observations.astype(float) * 997).astype(np.int64), checksum)
    assert checksum == 95119855
