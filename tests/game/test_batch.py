"""Batch: its games, its rewards, and what it does with bad actions."""

import random
import zlib

import numpy as np
import pytest

from cambio_env import Batch, CambioError, Game, IllegalMove, Rules
from cambio_env.engine.cards import KINDS
from tests.helpers import Episode, house_rules, lively_move

DRAW, TAKE, CALL, DISCARD, PASS = range(5)


def contents(batch):
    arrays = batch.observations, batch.masks, batch.seats, batch.rewards, batch.dones, batch.illegal
    return [array.tobytes() for array in arrays]


def assert_shows(batch, row, game):
    observed = game.observe(game.current_player)
    assert batch.seats[row] == game.current_player
    assert np.array_equal(batch.observations[row], observed["observation"])
    assert np.array_equal(batch.masks[row], observed["action_mask"])


@pytest.mark.parametrize("illegal", ["terminate", "random"])
@pytest.mark.parametrize("reward", ["margin", "win"])
@pytest.mark.parametrize("episode", ["round", "match"])
def test_a_batch_plays_and_pays_as_single_episodes_do(episode, reward, illegal):
    rng, ended, offences = random.Random(f"{episode} {reward} {illegal}"), 0, 0
    for snap_mask in ("all", "remembered"):
        rules, players = house_rules(rng)
        options = {"episode": episode, "reward": reward, "illegal": illegal, "snap_mask": snap_mask, "forget": 0.1}
        batch = Batch(2, players, [3, 2**64 - 1], rules=rules, **options)
        singles = [Episode(seed, rules=rules, num_players=players, **options) for seed in (3, 2**64 - 1)]
        for _ in range(250):
            names = [lively_move(single.game, rng) if rng.random() > 0.01 else "shed 0" for single in singles]
            batch.step([singles[0].game.action_id(name) for name in names])
            for row, single in enumerate(singles):
                offended = single.play(names[row])
                assert batch.rewards[row].tolist() == single.rewards
                assert (batch.dones[row], batch.illegal[row]) == (single.done, offended)
                ended, offences = ended + (single.done and not offended), offences + offended
                if single.done:
                    single.restart()
                assert_shows(batch, row, single.game)
    assert ended > 0
    assert offences > 0


@pytest.mark.parametrize("reward", ["margin", "win"])
@pytest.mark.parametrize("episode", ["round", "match"])
def test_rewards_follow_from_the_games_scores(episode, reward):
    rules, winner_counts = Rules(max_turns=2, max_rounds=3, score_limit=9, values=dict.fromkeys(KINDS, 1)), set()
    for seed in range(12):
        batch, rng = Batch(1, 3, seed, rules=rules, episode=episode, reward=reward), random.Random(seed)
        game, done = Game(rules, 3, seed), False
        while not done:
            assert_shows(batch, 0, game)
            action = game.action_id(lively_move(game, rng))
            game.play(action)
            batch.step([action])
            done, expected = game.is_over and (episode == "round" or game.match_is_over), [0, 0, 0]
            if game.is_over and reward == "margin":
                expected = [((sum(game.scores) - own) / 2 - own) / 20 for own in game.scores]
            if done:
                count = game.totals.count(min(game.totals))
                winner_counts.add(count)
                if reward == "win":
                    expected = [{1: 1, 2: 0.25, 3: 0}[count] if t == min(game.totals) else -0.5 for t in game.totals]
            assert (batch.rewards[0].tolist(), batch.dones[0]) == (pytest.approx(expected), done)
            game = game.next_round() if game.is_over and not done else game
    assert winner_counts >= {1, 2}


def level_batch(players, preset="standard", max_rounds=2, **options):
    """Every hand totals 8, and no decision comes but a turn's. Returns the batch and its seats from the lead on."""
    level = {"values": dict.fromkeys(KINDS, 2), "powers": dict.fromkeys(KINDS, "none")}
    batch = Batch(1, players, 0, rules=Rules.preset(preset, snap="off", max_rounds=max_rounds, **level), **options)
    return batch, np.roll(range(players), -batch.seats[0])


def call_at_once(batch):
    for action in [CALL] + [DRAW, DISCARD] * (batch.num_players - 1):
        assert not batch.illegal[0]
        batch.step([action])
    return batch.rewards[0]


@pytest.mark.parametrize(
    ("players", "preset", "reward", "paid"),
    [
        (2, "standard", "margin", [-0.5, 0.5]),
        (3, "standard", "margin", [-0.5, 0.25, 0.25]),
        (2, "standard", "win", [-1, 1]),
        (4, "standard", "win", [-1 / 3, 1 / 9, 1 / 9, 1 / 9]),
        (2, "stick", "margin", [0, 0]),
        (2, "stick", "win", [-1, 1]),
    ],
)
def test_the_rewards_of_a_round(players, preset, reward, paid):
    batch, order = level_batch(players, preset, reward=reward)
    assert call_at_once(batch)[order].tolist() == pytest.approx(paid)
    assert batch.dones[0]
    batch.step([DRAW])
    assert (batch.rewards.any(), batch.dones[0]) == (False, False)


@pytest.mark.parametrize(
    ("players", "reward", "first", "second"),
    [(2, "margin", [-0.5, 0.5], [0.5, -0.5]), (2, "win", [0, 0], [0, 0]), (3, "win", [0, 0, 0], [-0.5, -0.5, 1])],
)
def test_the_rewards_of_a_match(players, reward, first, second):
    batch, order = level_batch(players, episode="match", reward=reward)
    assert (call_at_once(batch)[order].tolist(), batch.dones[0]) == (first, False)
    assert (call_at_once(batch)[order].tolist(), batch.dones[0]) == (second, True)


@pytest.mark.parametrize(
    ("players", "options", "worst"),
    [
        (2, {}, -(80 + 2 + 10) / 20),  # eight tens against two red Kings, and a lost call
        (3, {}, -(80 + 1 + 10) / 20),
        (2, {"rules": "stick", "episode": "match"}, -5 * (80 + 2) / 20),
        (3, {"reward": "win"}, -0.5),
    ],
)
def test_terminate_pays_the_offender_the_worst(players, options, worst):
    batch = Batch(2, players, 0, **options)
    offender = batch.seats[0]
    batch.step([DRAW, PASS])
    paid = [worst if seat == offender else -worst / (players - 1) for seat in range(players)]
    assert batch.rewards.tolist() == [pytest.approx(paid), [0] * players]
    assert batch.dones.tolist() == batch.illegal.tolist() == [True, False]


def test_terminate_counts_only_the_rounds_left():
    batch, _ = level_batch(2, max_rounds=3, episode="match")
    call_at_once(batch)
    offender = batch.seats[0]
    batch.step([PASS])
    assert batch.rewards[0, offender] == pytest.approx(-2 * (16 + 10) / 20)


def test_random_plays_each_legal_move_as_often():
    batch = Batch(900, 2, 0, rules=Rules(snap="off"), illegal="random")
    batch.step([PASS] * 900)
    assert (batch.illegal.all(), batch.dones.any(), batch.rewards.any()) == (True, False, False)
    called, drew = batch.masks[:, DRAW].sum(), batch.masks[:, DISCARD].sum()
    assert [called, drew] == [pytest.approx(300, abs=45)] * 2  # three standard deviations


@pytest.mark.parametrize(
    ("actions", "illegal", "error", "message"),
    [
        ([PASS, DRAW], "raise", IllegalMove, "action 0 in game 1: 'draw' is not legal"),
        ([PASS, 77], "terminate", IllegalMove, "action 77 in game 1: out of range"),
        ([PASS, -1], "random", IllegalMove, "action -1 in game 1: out of range"),
        (np.array([PASS, 2**64 - 1], np.uint64), "random", IllegalMove, "in game 1: out of range"),
        ([PASS], "terminate", CambioError, r"shape \(2,\), not \(1,\)"),
        ([[PASS], [PASS]], "terminate", CambioError, r"shape \(2,\), not \(2, 1\)"),
        (PASS, "terminate", CambioError, r"shape \(2,\), not \(\)"),
        ([PASS, [PASS]], "terminate", TypeError, "an array of 2 whole numbers"),
        ([4.0, 4.0], "terminate", TypeError, "whole numbers, not of type float64"),
        ([True, True], "terminate", TypeError, "whole numbers, not of type bool"),
        (["pass", "pass"], "terminate", TypeError, "whole numbers"),
        ([PASS, None], "terminate", TypeError, "whole numbers"),
    ],
)
def test_refused_actions_change_nothing(actions, illegal, error, message):
    batch, untouched = (Batch(2, 2, 0, illegal=illegal) for _ in range(2))
    with pytest.raises(error, match=message):
        batch.step(actions)
    for _ in range(2):
        assert contents(batch) == contents(untouched)
        batch.step([PASS, PASS])
        untouched.step([PASS, PASS])


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.uint64, ">i8"])
def test_any_integer_array_will_do(dtype):
    batch, plain = Batch(2, 2, 0), Batch(2, 2, 0)
    batch.step(np.array([[PASS, 0], [61, 0]], dtype)[:, 0])
    plain.step([PASS, 61])
    assert contents(batch) == contents(plain)


@pytest.mark.parametrize(
    ("options", "checksum"),
    [
        ({"num_envs": 64}, 2537703223),
        ({"num_envs": 2100, "num_players": 3, "rules": "stick", "reward": "win"}, 3248705812),
        ({"num_envs": 64, "num_players": 6, "episode": "match", "snap_mask": "remembered", "forget": 0.1}, 608837079),
    ],
)
def test_a_seed_gives_the_same_games_to_the_last_bit_in_every_release(options, checksum):
    batch, found = Batch(seed=0, **options), 0
    for step in range(200):
        batch.step((batch.masks * (1 + (np.arange(batch.masks.shape[1]) + 3) * (step + 5) * 7919 % 101)).argmax(axis=1))
        found = zlib.crc32(b"".join(contents(batch)), found)
    assert found == checksum


def test_in_place_buffers_are_reused_and_reset_deals_as_a_new_batch_does():
    batch = Batch(64, 2, 5, in_place=True)
    buffer, dealt = batch.observations, contents(batch)
    assert len({row.tobytes() for row in buffer}) > 55
    batch.step([DRAW] * 64)
    batch.reset(5)
    assert (batch.observations is buffer, contents(batch)) == (True, dealt)
    batch.reset()
    following = Batch(64, 2, 5)
    following.step([DRAW] * 64)
    assert contents(batch)[:3] == contents(following)[:3] != dealt[:3]


def test_a_subclass_may_hand_out_copies():
    class Copying(Batch):
        observations = property(lambda self: super().observations.copy())

    copying, plain = Copying(2, 2, 0), Batch(2, 2, 0)
    for batch in (copying, plain):
        batch.reset(1)
        batch.step([PASS, PASS])
        batch.step([PASS, PASS])
    assert contents(copying) == contents(plain)


def test_the_tally():
    batch, order = level_batch(3)
    call_at_once(batch)
    counted = {name: counts[0, order].tolist() for name, counts in batch.take_tally().items() if counts.any()}
    assert counted == {"rounds": [1, 1, 1], "turns": [3, 3, 3], "calls": [1, 0, 0], "turns_before_call": [1, 0, 0]}
    assert not batch.take_tally()["rounds"].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_envs": 0}, "num_envs must be from 1"),
        ({"num_envs": 2.0}, "num_envs must be a whole number"),
        ({"threads": 0}, "threads must be from 1"),
        ({"seed": [1, 2, 3]}, "expected one seed or 2"),
        ({"seed": [1, -2]}, "seed must be from 0"),
        ({"seed": [1, [2]]}, "seed must be a whole number"),
        ({"episode": "mach"}, "Did you mean 'match'"),
        ({"reward": "wins"}, "Did you mean 'win'"),
        ({"illegal": "rase"}, "Did you mean 'raise'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(CambioError, match=message):
        Batch(**{"num_envs": 2} | options)
