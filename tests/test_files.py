"""Paths and fields as users give them."""

import os
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pytest

from cambio_env import CambioError, Game, Rules
from cambio_env.files import as_path, check_empty_folder, check_new_file, write_atomic
from cambio_env.settings import Settings


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("home", "work"):
        (tmp_path / name).mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "work")
    yield tmp_path / "home"
    assert list((tmp_path / "work").iterdir()) == []


def test_a_tilde_is_the_home_folder(home):
    write_atomic("~/mine/rules.toml", "hand_size = 3")
    assert (home / "mine/rules.toml").read_text() == "hand_size = 3"
    assert Game("~/mine/rules.toml").rules == Rules(hand_size=3)
    with pytest.raises(CambioError, match="exists already"):
        check_new_file("~/mine/rules.toml")
    with pytest.raises(CambioError, match="is not empty"):
        check_empty_folder("~/mine")


@pytest.mark.parametrize("name", ["./~/file", "~nobody-of-this-name"])
def test_a_tilde_that_names_no_home_stays(home, name):
    assert as_path(as_path(name)) == home.parent / "work" / name


@pytest.mark.parametrize(("path", "message"), [(3, "expected the path of a file"), ("a\0b", "cannot write .*null")])
def test_what_is_no_path_is_refused(path, message):
    with pytest.raises(CambioError, match=message):
        write_atomic(path, "")


class Fields(Settings):
    file: str | None = None
    files: list[str] | None = None
    sizes: list[int] | None = None
    weights: dict[str, float] | None = None
    pair: tuple[int, int] | None = None


@pytest.mark.parametrize(
    ("field", "given", "kept"),
    [
        ("file", Path("runs/mine"), f"runs{os.sep}mine"),
        ("file", Path("champion"), f".{os.sep}champion"),
        ("files", ("counter", Path("~/mine.onnx")), ["counter", f"~{os.sep}mine.onnx"]),
        ("sizes", np.array([8, 4]), [8, 4]),
        ("sizes", [np.int64(8)], [8]),
        ("weights", MappingProxyType({Path("runs/mine"): np.float32(0.5)}), {f"runs{os.sep}mine": 0.5}),
    ],
)
def test_fields_take_pythons_other_forms(field, given, kept):
    fields = Fields(pair=(1, 2), **{field: given})
    assert (getattr(fields, field), fields.pair) == (kept, (1, 2))


@pytest.mark.parametrize("files", ["counter", {"counter"}, (1,)])
def test_fields_still_refuse_other_things(files):
    with pytest.raises(CambioError, match=r"^files.* should be a valid"):
        Fields(files=files)
