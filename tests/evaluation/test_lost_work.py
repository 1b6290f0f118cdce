"""Figures that have been measured outlive a failure, Ctrl-C, a full disk and a read-only folder."""

import errno
import json
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from cambio_env import (
    CambioError,
    PolicyError,
    Standings,
    TextPolicy,
    evaluate,
    exploit,
    files,
    tournament,
    write_report,
)
from tests import players
from tests.command import cambio
from tests.players import Broken
from tests.selfplay.helpers import TINY

BOTS = ["random", "greedy", "counter"]

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.fixture
def refuse_writes(monkeypatch):
    """Makes the disk refuse a write, if `when` is true of the file's path and the content."""
    write = files._write_through

    def refuse(when, number=errno.ENOSPC):
        def refusing(file, content):
            if when(str(file.name), content):
                raise OSError(number, os.strerror(number))
            write(file, content)

        monkeypatch.setattr(files, "_write_through", refusing)

    return refuse


@pytest.mark.parametrize("workers", [1, 2])
def test_a_tournament_that_fails_has_its_finished_pairings(workers):
    with pytest.raises(PolicyError) as caught:
        tournament([*BOTS, Broken()], deals=4, workers=workers)
    standings = caught.value.result
    assert standings.played == [evaluate("random", against, deals=4) for against in BOTS[1:]]
    assert standings.notes[0] == "only 2 of the 6 pairings were finished"
    assert f"note: {standings.notes[0]}" in str(standings)


@pytest.mark.parametrize("stop", [KeyboardInterrupt, SystemExit, MemoryError])
def test_whatever_stops_the_games_has_what_was_finished(stop):
    def progress(done, total):
        raise stop

    with pytest.raises(stop) as caught:
        tournament(BOTS, deals=4, workers=1, progress=progress)
    assert caught.value.result.played == [evaluate("random", "greedy", deals=4)]
    with pytest.raises(stop) as caught:
        evaluate("greedy", deals=1001, progress=progress)
    assert caught.value.result == evaluate("greedy", deals=1000)


def test_pairings_that_share_no_policy_have_figures_and_no_ratings():
    result = evaluate("counter", "greedy", deals=4)
    standings = Standings([result, replace(result, policy="a", against="b", opponents=["b"])], unfinished=4)
    write_report(standings, "report.html")
    assert (standings.ratings, standings.to_dict()["ratings"], len(standings.rows())) == ([], [], 4)
    assert standings.notes[1].startswith("there are no ratings")
    assert f"{result.margin:+.2f} ±" in str(standings)
    assert "<h1>This tournament was not finished.</h1>" in Path("report.html").read_text(encoding="utf-8")


def test_the_command_prints_the_finished_pairings(monkeypatch):
    monkeypatch.setattr(players, "model", TextPolicy(lambda prompt: 1 / 0), raising=False)
    ran = cambio("tournament", "greedy", "counter", "tests.players:model", "--deals", 2, "--workers", 1, "--json")
    assert (ran.code, len(json.loads(ran.out)["pairings"])) == (2, 2)
    assert ran.err.splitlines()[0] == "Stopped after 1 of 3 pairings. These are their figures."


def test_a_tournament_in_a_read_only_folder_plays_and_says_that_it_cannot_resume(refuse_writes):
    command = ["tournament", *BOTS, "--deals", 2, "--workers", 1]
    expected = cambio(*command).out
    refuse_writes(lambda *_: True, errno.EROFS)
    ran = cambio(*command)
    assert (ran.code, ran.out) == (0, expected)
    assert "Read-only file system. The tournament is played, but cannot resume." in ran.err
    assert cambio(*command, "--journal", "kept")[:] == (2, "", "error: cannot write kept: Read-only file system\n")


def test_a_journal_on_a_full_disk_costs_one_warning_and_catches_up_when_there_is_room(refuse_writes):
    finished = []
    refuse_writes(lambda path, content: content and len(finished) < 3)
    with pytest.warns(UserWarning, match="No space left on device. The tournament goes on") as caught:
        found = tournament(BOTS, deals=2, workers=1, journal="kept", progress=lambda *told: finished.append(told))
    assert (len(caught), found) == (1, tournament(BOTS, deals=2, workers=1))
    assert len(Path("kept").read_text().splitlines()) == 1 + 3


@pytest.mark.parametrize(
    "command",
    [["eval", "greedy", "--deals", 10], ["review", "greedy", "--reference", "counter", "--deals", 4, "--effort", 0.02]],
)
def test_games_that_cannot_be_saved_cost_neither_the_figures_nor_the_report(refuse_writes, command):
    expected = cambio(*command).out
    refuse_writes(lambda path, content: content and "worst" in path)
    ran = cambio(*command, "--save-games", "worst", "--report", "report.html")
    assert (ran.code, ran.out, Path("report.html").exists()) == (2, expected, True)
    assert (ran.err.startswith("error: cannot write worst"), ran.err.count("\n")) == (True, 1)


def test_exploit_finds_a_full_disk_before_it_trains(refuse_writes):
    spent = []
    refuse_writes(lambda path, content: content and "response" in path)
    with pytest.raises(CambioError, match=r"cannot write response\.onnx: No space left"):
        exploit("greedy", deals=2, out="response.onnx", progress=spent.append, **TINY)
    assert (spent, os.listdir()) == ([], [])


@pytest.mark.parametrize("command", [["exploit", "greedy"], ["eval", "greedy", "--workers", 2]])
def test_no_room_for_a_temporary_folder_is_named(command, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "gone")
    with pytest.raises(FileNotFoundError) as caught:  # for the system's own words
        tempfile.mkdtemp()
    assert cambio(*command)[:] == (2, "", f"error: cannot write a temporary folder: {caught.value.strerror}\n")


@pytest.mark.slow
def test_a_disk_that_fills_up_under_exploit_does_not_cost_the_result(refuse_writes):
    spent = [0]
    refuse_writes(lambda path, content: spent[-1] >= 0.5)
    with (
        pytest.warns(UserWarning, match="No space left on device. Training stops here"),
        pytest.raises(CambioError, match=r"cannot write response\.onnx: No space left") as caught,
    ):
        exploit("greedy", deals=2, out="response.onnx", progress=spent.append, **TINY)
    assert (caught.value.result.steps, caught.value.result.result.deals) == (TINY["steps"] // 2, 2)
