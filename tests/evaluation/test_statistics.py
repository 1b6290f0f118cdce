"""The 95% intervals cover the long-run value about 95% of the time."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest

from cambio_env import Rules, Standings, __version__, evaluate, tournament, write_report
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


def standings_of(**wins):
    """From each of 40 deals' share of wins, by the two policies' letters."""
    played = evaluate("greedy", "random", deals=40)
    scores = {pair: replace(played.score, wins=Sums.of(won), wins_by_group=list(won)) for pair, won in wins.items()}
    return Standings([replace(played, policy=one, against=other, score=scores[one + other]) for one, other in wins])


ALL, HALF, MOST = np.ones(40), np.full(40, 0.5), np.arange(40) % 4 / 3


def test_a_policy_that_wins_every_game_has_no_highest_rating(tmp_path):
    standings = standings_of(ab=ALL)
    fewest = 40 * standings.played[0].win_rate_ci[0]
    low = pytest.approx(200 * math.log10((fewest + 0.5) / (40 - fewest + 0.5)))
    assert standings.ratings[0].rating_ci == (low, math.inf)
    assert "\n1. a    +382 (+188 or more)\n2. b    -382 (-188 or less)\n" in str(standings)
    assert json.loads(json.dumps(standings.to_dict(), allow_nan=False))["ratings"][0]["rating_ci"] == [low, None]
    assert (
        standings.to_csv()
        .splitlines()[1]
        .endswith(",inf,1,standard rules,2,round,0.0 0.0,0,,greedy,random,1," + __version__)
    )
    write_report(standings, tmp_path / "report.html")
    assert "<b>+382</b> <small>(+188 or more)<" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("wins", "open_ends"),
    [
        ({"ab": ALL, "ac": ALL, "bc": MOST}, {"a": math.inf}),
        ({"ab": MOST, "ac": ALL, "bc": ALL}, {"c": -math.inf}),
        ({"ab": ALL, "ac": ALL, "bc": ALL}, {"a": math.inf, "c": -math.inf}),
        ({"ab": MOST, "ac": ALL, "bc": MOST}, {}),
        ({"ab": HALF}, {}),
    ],
)
def test_an_interval_is_open_only_where_the_games_set_no_limit_and_is_never_a_point(wins, open_ends):
    ratings = standings_of(**wins).ratings
    assert {name: end for name, _, ends in ratings for end in ends if math.isinf(end)} == open_ends
    assert all(low + 1 < rating < high - 1 for _, rating, (low, high) in ratings)
