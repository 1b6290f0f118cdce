"""The 95% intervals cover the long-run value about 95% of the time."""

import numpy as np
import pytest

from cambio_env import Rules, evaluate, tournament
from cambio_env.evaluation.stats import Sums

SHORT = Rules(max_turns=2)


def coverage(intervals, truth):
    return np.mean([low <= truth <= high for low, high in intervals])


def test_margin_and_win_rate():
    truth = evaluate("counter", "greedy", deals=60_000, seed=1000, rules=SHORT)
    results = [evaluate("counter", "greedy", deals=40, seed=seed, rules=SHORT) for seed in range(600)]
    # Three standard deviations of a share of 600 either side of 95%.
    assert 0.923 < coverage([result.margin_ci for result in results], truth.margin) < 0.977
    assert 0.923 < coverage([result.win_rate_ci for result in results], truth.win_rate) < 0.977


def test_ratings():
    def ratings(deals, seed):
        standings = tournament(["counter", "greedy", "random"], 2, deals, seed, rules=SHORT, workers=1)
        return {rating.policy: rating for rating in standings.ratings}

    truth, samples = ratings(20_000, 1000), [ratings(80, seed) for seed in range(100)]
    covered = [coverage([sample[name].rating_ci for sample in samples], truth[name].rating) for name in truth]
    assert 0.9 < np.mean(covered) < 0.99


def test_exact_intervals():
    assert Sums.of(np.array([1.0, 2, 3, 6])).mean_interval() == pytest.approx((-0.4374, 6.4374), abs=1e-4)
    assert Sums.of(np.array([1.0, 2])).plus(Sums.of(np.array([3.0, 6]))) == (4, 12, 50)


def test_winning_every_game_leaves_room_for_doubt():
    assert Sums.of(np.ones(100)).rate_interval() == pytest.approx((0.9621, 1), abs=1e-4)
    assert Sums.of(np.zeros(100)).rate_interval() == pytest.approx((0, 0.0379), abs=1e-4)
