"""Windows lets nobody replace or delete a file that is open. On other systems, these tests pretend so."""

import contextlib
import errno
import os
import shutil
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import common
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3 import PPO

from cambio_env import CambioError, exploit, files, load_policy, train
from cambio_env.envs.sb3 import CambioVecEnv, MarginCallback
from cambio_env.evaluation.runs import read_run
from cambio_env.files import append_text, check_new_file, read_bytes, write_atomic
from cambio_env.stand_ins import newest, settle, write_newest
from tests.processes import IS_WINDOWS
from tests.selfplay.helpers import TINY, UPDATE

REWRITTEN = ["checkpoint.npz", "metrics.csv", "policy.onnx"]
RUN = TINY | {"checkpoint_steps": 1, "quiet": True}


def denied():
    return PermissionError(errno.EACCES, "Access is denied")


class Holder:
    """Another program. `waits` counts the pauses that were made for it, none of which takes any time."""

    def __init__(self):
        self.files, self.waits, self.lets_go_after = {}, 0, None

    def hold(self, path):
        if (path := Path(path).absolute()) not in self.files:
            self.files[path] = path.open("rb")

    def let_go(self):
        while self.files:
            self.files.popitem()[1].close()

    def sleep(self, _):
        self.waits += 1
        if self.waits == self.lets_go_after:
            self.let_go()

    def guarding(self, change):
        def guarded(*paths, **options):
            if any(Path(path).absolute() in self.files for path in paths):
                raise denied()
            return change(*paths, **options)

        return guarded


@contextlib.contextmanager
def another_program():
    holder = Holder()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "time", SimpleNamespace(sleep=holder.sleep))
        for name in [] if IS_WINDOWS else ["replace", "unlink"]:
            patch.setattr(os, name, holder.guarding(getattr(os, name)))
        try:
            yield holder
        finally:
            holder.let_go()


@pytest.fixture
def other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with another_program() as holder:
        yield holder


def test_a_file_that_is_held_for_a_moment_is_waited_for(other):
    write_atomic("file", "old")
    other.hold("file")
    other.lets_go_after = 3
    write_atomic("file", "new")
    assert (Path("file").read_text(), os.listdir(), other.waits) == ("new", ["file"], 3)


def test_a_file_that_stays_held_is_named_unless_it_is_right_already(other):
    write_atomic("file", "old")
    other.hold("file")
    write_atomic("file", "old")
    with pytest.raises(CambioError, match=r"^cannot write file: it is read-only, or another program has it open$"):
        write_atomic("file", "new")
    assert (Path("file").read_text(), os.listdir()) == ("old", ["file"])


@pytest.mark.filterwarnings("ignore:another program")
def test_a_scanner_may_hold_each_new_file_for_long(other, monkeypatch):
    write = files._write_through

    def scanned(file, content):
        write(file, content)
        other.hold(file.name)
        other.lets_go_after = other.waits + 200

    monkeypatch.setattr(files, "_write_through", scanned)
    check_new_file("file")
    for text in ("first", "second", "third"):
        write_newest("file", text)
        assert newest("file").read_text() == text


def test_reading_and_appending_wait_for_a_file_that_cannot_be_opened_yet(other, monkeypatch):
    write_atomic("file", "old")

    def every_third_time(*arguments):
        if other.waits % 3 < 2:
            raise denied()
        other.waits += 1
        return open(*arguments)

    monkeypatch.setattr(files, "open", every_third_time, raising=False)
    append_text("file", " and new")
    assert (read_bytes("file", 100), list(files.read_lines(Path("file")))) == (b"old and new", [b"old and new"])


def test_a_folder_is_named_as_one_though_windows_only_denies_access(other, monkeypatch):
    def deny(*_):
        raise denied()

    monkeypatch.setattr(files, "open", deny, raising=False)
    os.mkdir("folder")
    with pytest.raises(CambioError, match=r"^cannot read folder: Is a directory$"):
        read_bytes("folder", 100)


@pytest.mark.filterwarnings("ignore:another program")
@given(st.lists(st.sampled_from(["write", "hold the newest", "hold the proper", "let go", "settle"]), max_size=12))
def test_the_newest_version_is_found_whatever_is_held(tmp_path_factory, events):
    path, written = tmp_path_factory.mktemp("held") / "policy[1].onnx", 0
    with another_program() as other:
        write_newest(path, "0")
        for event in events:
            if event == "write":
                write_newest(path, str(written := written + 1))
            elif event.startswith("hold"):
                other.hold(newest(path) if event == "hold the newest" else path)
            else:
                other.let_go() if event == "let go" else settle(path)
            assert newest(path).read_text() == str(written)
    settle(path)
    assert (list(path.parent.iterdir()), path.read_text()) == ([path], str(written))


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return train(out=tmp_path_factory.mktemp("undisturbed"), **RUN)


@pytest.mark.slow
def test_a_run_whose_every_file_is_held_loses_nothing(other, undisturbed):
    def hold_all(*_):
        for path in Path("run").rglob("[!.]*.*"):
            other.hold(path)

    with pytest.warns(UserWarning, match="another program has .* open") as caught:
        train(out="run", callback=lambda row, _: hold_all() or row["steps"] < 2 * UPDATE, **RUN)
    assert sorted(str(each.message).split()[-1] for each in caught) == [
        name.replace(".", ".newer-N.") for name in REWRITTEN
    ]
    hold_all()
    with pytest.warns(UserWarning, match=r"another program has .*curve\.png open"):
        run = train(out="run", resume=True, callback=hold_all, quiet=True)
    assert run.policy.read_bytes() == load_policy("run").model == undisturbed.policy.read_bytes()
    assert [row["steps"] for row in run.rows()] == list(read_run("run").steps) == [UPDATE * n for n in (1, 2, 3, 4)]
    other.let_go()
    assert train(out="run", resume=True, quiet=True).policy.read_bytes() == undisturbed.policy.read_bytes()
    assert sorted(os.listdir("run")) == sorted(os.listdir(undisturbed.folder))


@pytest.mark.slow
def test_resuming_names_a_held_snapshot_of_lost_training(other, undisturbed):
    shutil.copytree(undisturbed.folder, "run")
    for name in ("checkpoints/step-000000999999.onnx", ".policy.onnx.1.partial"):
        Path("run", name).touch()
        other.hold(Path("run", name))
    with pytest.raises(CambioError, match=r"^cannot delete .*step-000000999999\.onnx"):
        train(out="run", resume=True, quiet=True)


@pytest.mark.slow
def test_a_held_file_does_not_cost_the_best_response(other, monkeypatch):
    def measure(*arguments):
        other.hold("response.onnx")
        return SimpleNamespace(margin=margins.pop() if margins else 0)

    margins = [1]  # so the first trial is the best, and not the last, which is saved before they are measured
    monkeypatch.setattr("cambio_env.selfplay.exploit.evaluate_under", measure)
    with pytest.warns(UserWarning, match=r"kept as response\.newer-N\.onnx"):
        found = exploit("greedy", deals=2, out="response.onnx", **TINY)
    assert load_policy("response.newer-1.onnx").metadata.training["steps"] == found.best_at == UPDATE


@pytest.mark.slow
def test_a_held_file_does_not_end_sb3s_training(other):
    callback = MarginCallback("best.onnx", deals=2, verbose=0)
    Path("best.onnx").touch()
    other.hold("best.onnx")
    with pytest.warns(UserWarning, match=r"kept as best\.newer-N\.onnx"):
        PPO("MlpPolicy", CambioVecEnv(1, obs_type="compact"), n_steps=8, batch_size=8).learn(8, callback)
    assert load_policy("best.newer-1.onnx").metadata.training["steps"] == 8
    other.let_go()
    os.unlink("best.onnx")
    with pytest.raises(CambioError, match=r"best\.newer-1\.onnx exists already"):
        MarginCallback("best.onnx")


def test_a_training_script_keeps_its_rows_while_a_spreadsheet_has_their_file(tmp_path):
    log = common.ProgressFile(tmp_path / "progress.csv")
    with mock.patch.object(Path, "open", side_effect=denied()), pytest.warns(UserWarning, match="Access is denied"):
        log.add({"steps": 1})
    log.add({"steps": 2})
    log.add({"steps": 3})
    assert (tmp_path / "progress.csv").read_text().split() == ["steps", "1", "2", "3"]
