"""A batch's step on several threads: the same results, whichever helpers turn up."""

import math
import multiprocessing
import threading
import time
from concurrent.futures import Future, wait

import joblib
import numpy as np
import pytest

from cambio_env import Batch, IllegalMove
from cambio_env.batch import threads as threaded
from tests.game.test_batch import DRAW, PASS, contents
from tests.helpers import random_actions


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
@pytest.mark.parametrize("close_seconds", [math.inf, 0], ids=["helpers linger", "helpers leave"])
def test_threads_change_nothing(games, threads, close_seconds, monkeypatch):
    monkeypatch.setattr(threaded, "_CLOSE_SECONDS", close_seconds)
    keep_in_step(*twins(games, threads), 60)


def test_thousands_of_steps_back_to_back():
    one, many = twins(70, 2)
    for batch in (one, many):
        for actions in np.random.default_rng(0).integers(0, 20, (5000, 70)):
            batch.step(actions)
    assert contents(one) == contents(many)


def test_the_leader_does_it_all_if_no_helper_comes(monkeypatch):
    monkeypatch.setattr(threaded.ThreadPoolExecutor, "submit", lambda *_: Future())
    keep_in_step(*twins(101, 3), 10)


def test_one_helper_can_do_it_all():
    one, many = twins(101, 3)
    one.step([PASS] * 101)
    board = many._threaded._board
    board.actions[:] = PASS
    threaded._post(board)
    threaded._take_part(many._threaded._buffers, board, 2, 0)
    assert (contents(many), board.unfinished.tolist()) == (contents(one), [0])


def test_helpers_stop_when_the_steps_do():
    batch = Batch(64, 2, 0, threads=3)
    for _ in range(20):
        batch.step([DRAW] * 64)
    assert len(wait(batch._threaded._helpers.values(), timeout=30).done) == 2
    assert batch._threaded._failures == []


def test_a_helpers_failure_frees_the_leader_and_is_raised(monkeypatch):
    batch, posted = Batch(64, 2, 0, threads=2), threading.Event()
    board, deadline = batch._threaded._board, time.monotonic() + 30

    def take_part(buffers, board, member, patience):
        if member:
            posted.wait(30)
            raise IndexError("out of bounds")
        threaded._post(board)
        posted.set()
        while board.unfinished[0] and time.monotonic() < deadline:
            time.sleep(0.001)

    monkeypatch.setattr(threaded, "_take_part", take_part)
    with pytest.raises(IndexError, match="out of bounds"):
        batch.step([PASS] * 64)
    assert board.unfinished.tolist() == [0]


def test_the_callers_thread_loads_the_kernel_before_any_helper_starts(monkeypatch):
    batch, callers = Batch(64, 2, 0, threads=2), []
    monkeypatch.setattr(threaded, "_take_part", lambda *_: callers.append(threading.current_thread()))
    monkeypatch.setattr(threaded.ThreadedStep, "_call_helpers", lambda *_: callers.append("helpers"))
    batch.step([PASS] * 64)
    assert callers[:2] == [threading.current_thread(), "helpers"]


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


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_batch_plays_on_after_a_fork():
    one, many = twins(101, 2)
    keep_in_step(one, many, 20)
    child = multiprocessing.get_context("fork").Process(target=keep_in_step, args=(one, many, 20), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
