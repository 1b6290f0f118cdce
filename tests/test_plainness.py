"""The package changes nothing around it, and keeps its special cases in one place."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import _cambio_command

ROOT = Path(__file__).parents[1]
USE = """
import os, sys, warnings
import gymnasium, pettingzoo
before = dict(os.environ), list(sys.path)
import cambio_env
print(cambio_env.evaluate("mine:First", "champion", deals=2).deals)
print((dict(os.environ), sys.path) == before)
"""
MINE = "class First:\n    def act_batch(self, observations, masks):\n        return masks.argmax(axis=1)\n"


def test_using_it_leaves_the_variables_and_the_import_path_as_they_were(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    variables = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    command = [sys.executable, "-P", "-c", USE]  # which leaves the working folder off the path
    ran = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=True)
    assert ran.stdout.split() == ["2", "True"]


def test_ctrl_c_while_the_package_is_imported_ends_the_command_quietly(monkeypatch):
    class Loading:
        @property
        def main(self):
            raise KeyboardInterrupt

    monkeypatch.setitem(sys.modules, "cambio_env.cli", Loading())
    with pytest.raises(SystemExit, match="130"):
        _cambio_command.main()


def test_few_lines_outside_the_encoders_know_of_the_compact_game():
    files = [path for path in (ROOT / "cambio_env").rglob("*.py") if path.parent.name != "encoding"]
    lines = [line for path in files for line in path.read_text(encoding="utf-8").splitlines()]
    assert len([line for line in lines if "compact" in line.lower()]) <= 15


def test_the_scripts_that_users_copy_import_only_public_modules():
    scripts = ROOT.glob("training/*.py")
    text = "\n".join(path.read_text(encoding="utf-8") for path in scripts)
    modules = set(re.findall(r"^\s*(?:from|import) (cambio_env[\w.]*)", text, re.MULTILINE))
    assert modules == {"cambio_env", "cambio_env.envs.sb3"}
