"""Where Windows' shells, pipes and processes differ, by simulation. scripts/test-windows tries the real ones."""

import ctypes
import errno
import io
import os
import signal
import subprocess
import threading
from concurrent.futures import Future
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest

from cambio_env import CambioError, Game, load_policy, train
from cambio_env.cli import streams
from cambio_env.evaluation import workers

ROOT = Path(__file__).parents[1]


def pretend(monkeypatch, platform):
    for module in (streams, workers):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform=platform))


@pytest.mark.parametrize(
    ("platform", "folder", "shown"),
    [
        ("win32", r"runs\run-1", "runs/run-1"),
        ("win32", r"C:\My runs\it's", '"C:/My runs/it\'s"'),
        ("win32", r"runs\a&b", '"runs/a&b"'),
        ("linux", "my runs/a&b", "'my runs/a&b'"),
    ],
)
def test_a_printed_command_suits_the_systems_shells(monkeypatch, platform, folder, shown):
    pretend(monkeypatch, platform)
    assert streams.command_line("cambio", "--out", folder) == f"cambio --out {shown}"


@pytest.mark.parametrize("load", [load_policy, Game, train])
def test_a_name_with_a_slash_is_a_path_though_the_separator_is_a_backslash(monkeypatch, load):
    monkeypatch.setattr(os, "sep", "\\")
    with pytest.raises(CambioError, match=r"^cannot read absent.mine: No such file"):
        load("absent/mine")


class Invalid(io.FileIO):
    def write(self, data):
        raise OSError(errno.EINVAL, "Invalid argument")


class InvalidOutlet(streams._Outlet, Invalid):
    pass


def test_an_invalid_write_means_a_closed_pipe_only_if_it_is_to_a_pipe(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with InvalidOutlet(writer, "w") as pipe:
        assert pipe.write(b"lost") == 4
    with InvalidOutlet(tmp_path / "file", "w") as file, pytest.raises(CambioError, match="Invalid argument"):
        file.write(b"lost")


def test_workers_start_while_the_console_ignores_ctrl_c(monkeypatch):
    pretend(monkeypatch, "win32")
    ignores = []
    kernel = SimpleNamespace(SetConsoleCtrlHandler=lambda handler, ignore: ignores.append(ignore))
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel), raising=False)
    with workers.ctrl_c_ignored():
        assert ignores == [True]
    assert ignores == [True, False]


def test_a_worker_ignores_ctrl_c_and_ends_with_a_parent_whose_number_it_keeps(monkeypatch):
    pretend(monkeypatch, "win32")
    parent_is_gone, ended = threading.Event(), Future()
    monkeypatch.setattr("multiprocessing.parent_process", lambda: SimpleNamespace(join=parent_is_gone.wait))
    exit = SimpleNamespace(_exit=lambda _: ended.set_result(parent_is_gone.is_set()), getppid=lambda: 7)
    monkeypatch.setattr(workers, "os", exit)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    workers.follow(7)
    assert signal.signal(signal.SIGINT, previous) == signal.SIG_IGN
    parent_is_gone.set()
    assert ended.result(60)


def test_no_wait_for_a_worker_is_endless(monkeypatch):
    future, timeouts = Future(), []

    def wait(_, timeout):
        timeouts.append(timeout)
        if len(timeouts) == 2:
            future.set_result("done")

    monkeypatch.setattr(workers, "wait", wait)
    assert (workers.result_of(future), timeouts) == ("done", [0.2, 0.2])


def test_ctrl_c_cancels_no_message_to_or_from_a_worker(monkeypatch):
    def unless_in_the_main_thread(*message):
        if threading.current_thread() is threading.main_thread():
            raise InterruptedError
        return "answer"

    pretend(monkeypatch, "win32")
    pipe = mock.Mock(**{f"{name}.side_effect": unless_in_the_main_thread for name in ("send", "recv")})
    steady = workers.steady(pipe)
    steady.send("question")
    assert (steady.recv(), pipe.send.call_args.args) == ("answer", ("question",))


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="it needs a clone, and Git")
def test_a_clone_on_windows_has_the_same_bytes():
    for name in ("scripts/venv.sh", "scripts/test", "tests/data/record_v1.json"):
        stored, checked_out = (
            subprocess.check_output(["git", "-c", "core.autocrlf=true", "cat-file", how, f"HEAD:{name}"], cwd=ROOT)
            for how in ("-p", "--filters")
        )
        assert checked_out == stored
