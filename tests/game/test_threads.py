"""A batch's step on several threads: the same results."""

import multiprocessing

import joblib
import numpy as np
import pytest

from cambio_env import Batch, IllegalMove
from cambio_env.batch import threads as threaded
from tests.game.test_batch import DRAW, PASS, contents
from tests.helpers import random_actions
from tests.processes import needs_fork


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 4)


def twins(games, threads):
    return [Batch(games, 3, 1, illegal="random", forget=0.1, threads=count) for count in (1, threads)]


def keep_in_step(one, many, steps):
    rng = np.random.default_rng(0)
    for step in range(steps):
        actions = random_actions(one, rng) * (step % 9 > 0)
        one.step(actions)
        many.step(actions)
        assert contents(one) == contents(many)


@pytest.mark.parametrize(("games", "threads"), [(33, 2), (2, 5), (101, 3), (700, 4)])
def test_threads_change_nothing(games, threads):
    keep_in_step(*twins(games, threads), 60)


def test_thousands_of_steps_back_to_back():
    one, many = twins(70, 2)
    for batch in (one, many):
        for actions in np.random.default_rng(0).integers(0, 20, (5000, 70)):
            batch.step(actions)
    assert contents(one) == contents(many)


def test_another_threads_failure_is_raised(monkeypatch):
    monkeypatch.setattr("cambio_env.envs.batch.step_and_encode", lambda first, *_: [None][first])
    with pytest.raises(IndexError):
        Batch(64, 2, 0, threads=2).step([PASS] * 64)


@pytest.mark.parametrize(("wanted", "used"), [(1, 1), (3, 3), (4, 4), (256, 4)])
def test_no_more_threads_than_cores(wanted, used):
    assert threaded.usable_threads(wanted) == used


def test_a_refused_action_moves_no_game():
    batch, untouched = (Batch(64, 2, 0, illegal="raise", threads=count) for count in (2, 1))
    with pytest.raises(IllegalMove, match="in game 63"):
        batch.step([PASS] * 63 + [DRAW])
    batch.step([PASS] * 64)
    untouched.step([PASS] * 64)
    assert contents(batch) == contents(untouched)


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_batch_plays_on_after_a_fork():
    one, many = twins(101, 2)
    keep_in_step(one, many, 20)
    child = multiprocessing.get_context("fork").Process(target=keep_in_step, args=(one, many, 20), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
