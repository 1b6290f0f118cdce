"""The command in a process of its own: closed pipes, signals and lost workers."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from joblib.externals.loky.backend.queues import Queue

import cambio_env
from tests.command import cambio
from tests.processes import KILLED, kill, needs_sigterm, press_ctrl_c, started, still_running, terminate

ROOT = Path(__file__).parents[1]
STUCK_IN_A_WORKER = """
import os, pathlib, threading

class Stuck:
    def act(self, observed):
        pathlib.Path(f"{os.getppid()}-{os.getpid()}.stuck").touch()
        threading.Event().wait(1000)
"""
STUCK = """
import itertools, signal, threading
import cambio_env

calls = itertools.count()

def reply(prompt):
    if next(calls) == 40:
        signal.raise_signal(signal.SIGINT)  # in this thread, which need not be the main one
        threading.Event().wait(1000)
    legal = prompt.rpartition("Legal moves: ")[2].split(", ")
    return "call" if "call" in legal else legal[0]

model = cambio_env.TextPolicy(reply, concurrency={concurrency})
"""


def finish(folder, *arguments, meanwhile=lambda _: None, **streams):
    """The pipes close only once the workers have ended too."""
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONIOENCODING": "utf-8:strict"}
    command = [sys.executable, "-B", "-m", "cambio_env", *arguments]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    with started(command, **streams, cwd=folder, env=environment, encoding="utf-8") as process:
        meanwhile(process)
        out, err = process.communicate(timeout=500)  # it may have to compile
    return process.returncode, out, [line for line in (err or "").splitlines() if not line.startswith("cambio-env:")]


def test_a_closed_pipe_loses_no_report(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        ran = finish(tmp_path, "eval", "greedy", "--deals", "2", "--report", "r.html", stdout=closed)
    assert (ran, os.listdir(tmp_path)) == ((0, None, []), ["r.html"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /dev/full")
def test_output_to_a_full_disk_is_an_error_that_loses_no_report(tmp_path):
    options = ["--deals", "2", "--workers", "1", "--report", "r.html"]
    with open("/dev/full", "wb") as full:
        ran = finish(tmp_path, "tournament", "greedy", "random", *options, stdout=full)
    assert ran == (2, None, ["error: cannot write to standard output: No space left on device"])
    assert (tmp_path / "r.html").is_file()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_that_is_not_utf8_is_printed(tmp_path):
    name = os.fsdecode(b"caf\xe9.onnx")
    (tmp_path / name).write_bytes((ROOT / "tests/data/policy_v1.onnx").read_bytes())
    code, out, err = finish(tmp_path, "eval", name, "--deals", "2")
    assert (code, out.split()[0], err) == (0, r"caf\udce9.onnx", [])


@pytest.mark.parametrize(
    ("stop", "target", "code", "said"),
    [
        pytest.param(terminate, "parent", 143, ["Stopped."], marks=needs_sigterm),
        (press_ctrl_c, "parent", 130, ["Stopped."]),
        (kill, "parent", KILLED, None),
        (kill, "worker", 2, ["error: a worker process crashed or was killed"]),
    ],
)
def test_a_signal_ends_a_tournament_and_its_workers(tmp_path, stop, target, code, said):
    def stop_once_stuck(process):
        while not (stuck := list(tmp_path.glob("*.stuck"))):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        pids["parent"], pids["worker"] = map(int, stuck[0].stem.split("-"))
        stop(pids[target])

    pids, arguments = {}, ["tournament", "random", "mine:Stuck", "--deals", "2", "--workers", "2"]
    (tmp_path / "mine.py").write_text(STUCK_IN_A_WORKER)
    found, _, err = finish(tmp_path, *arguments, meanwhile=stop_once_stuck)
    assert found == code
    assert said is None or [line.partition(": if")[0] for line in err] == said
    assert still_running(pids.values()) == []


def test_a_tournament_leaves_no_thread_for_the_exit_to_cut_short(monkeypatch):
    def feed_and_linger(*arguments):
        feeders.append(threading.current_thread())
        feed(*arguments)
        time.sleep(0.3)

    feeders, feed = [], Queue._feed
    monkeypatch.setattr(Queue, "_feed", staticmethod(feed_and_linger))
    cambio_env.tournament(["random", "greedy"], deals=2, workers=2)
    assert [feeder.is_alive() for feeder in feeders] == [False]


@pytest.mark.parametrize("concurrency", [1, 2])
def test_ctrl_c_prints_the_finished_deals_and_waits_for_no_stuck_call(tmp_path, concurrency):
    (tmp_path / "mine.py").write_text(STUCK.format(concurrency=concurrency))
    code, out, err = finish(tmp_path, "eval", "mine:model", "--json")
    assert (code, err) == (130, [f"Stopped after {json.loads(out)['deals']} deals. These are their figures."])


def plainly():
    signal.raise_signal(signal.SIGINT)


def in_an_extension():
    try:
        plainly()
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None


def in_a_callback():
    ctypes.CFUNCTYPE(None)(plainly)()
    for _ in range(3000):
        time.sleep(0.01)


@pytest.mark.parametrize("interrupt", [plainly, in_an_extension, in_a_callback])
def test_ctrl_c_while_the_command_loads(monkeypatch, interrupt):
    class Loading:
        app = property(lambda _: interrupt())

    monkeypatch.setitem(sys.modules, "cambio_env.cli.commands", Loading())
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert cambio("rules") == (130, "", "")
    finally:
        signal.signal(signal.SIGINT, previous)
