"""How the scripts make their environment and get torch, with a pip that downloads nothing."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from scripts import environment
from tests.processes import IS_WINDOWS

CPU, PIN, RANGE = "torch==2.13.0+cpu", "torch==2.13.0", "torch>=2.9"
PROJECT = f"--constraint {Path('.venv/constraints-torch.txt')} --editable .[train]"


class Python:
    """It has no packages but a torch, perhaps. Its pip has only those in `offered`, each with its version."""

    def __init__(self, system, offered, torch):
        self.system, self.offered, self.torch, self.calls = system, offered, torch, []

    def run(self, command, **options):
        match command[1:]:
            case ["-m", "venv", *arguments]:
                self.calls.append(" ".join(["venv", *arguments]))
                pip = Path(arguments[-1], "Scripts/pip.exe" if self.system == "win32" else "bin/pip")
                pip.parent.mkdir(parents=True)
                pip.touch()
            case ["-m", "pip", "install", "--quiet", *arguments]:
                self.calls.append(" ".join(arguments))
                if arguments[0].startswith("torch"):
                    return self.install(arguments[0])
            case ["-c", code]:
                return self.answer(code)
        return subprocess.CompletedProcess(command, 0, "", "")

    def install(self, requirement):
        if requirement not in self.offered:
            return subprocess.CompletedProcess([], 1, "", f"ERROR: No matching distribution found for {requirement}")
        if self.offered[requirement] == "full":
            return subprocess.CompletedProcess([], 1, "", "No space left on device")
        self.torch = self.offered[requirement]
        return subprocess.CompletedProcess([], 0, "", "")

    def answer(self, code):
        """A real Python runs it, outside any venv, and sees no package but the torch."""
        if self.torch:
            Path("torch-0.dist-info").mkdir(exist_ok=True)
            Path("torch-0.dist-info/METADATA").write_text(f"Version: {self.torch}\n")
        return subprocess.run([sys._base_executable, "-E", "-S", "-c", code], capture_output=True, text=True)


@pytest.fixture
def set_up(tmp_path, monkeypatch, capsys):
    """Gives the exit code, the calls of venv and pip, and what the user was told."""
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/torch-pin.txt").write_text(f"# a comment\n{PIN}\n")
    (tmp_path / "pyproject.toml").write_text(f'train = ["{RANGE}"]\nrllib = ["{RANGE}"]\n')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(environment, "ROOT", tmp_path)
    monkeypatch.setenv("PATH", os.environ["PATH"])
    monkeypatch.delenv("PYTHON", raising=False)

    def twice(system, offered, installed=None):
        python, code = Python(system, offered, installed), 0
        monkeypatch.setattr(environment, "subprocess", python)
        monkeypatch.setattr(environment, "sys", SimpleNamespace(**vars(sys) | {"platform": system}))
        try:
            environment.use_venv(".venv", "train")
            environment.use_venv(".venv", "train")
        except SystemExit as stop:
            code = stop.code
        return code, python.calls, capsys.readouterr().err

    return twice


@pytest.mark.parametrize(
    ("system", "installed", "version", "tried", "told"),
    [
        ("linux", None, "2.13.0+cpu", [CPU], "the CPU build of torch 2.13.0"),
        ("linux", "2.8.0", "2.13.0+cpu", [CPU], "the CPU build of torch 2.13.0"),
        ("linux", None, "2.13.0", [CPU, PIN], "Downloading torch 2.13.0: SEVERAL GB"),
        ("win32", None, "2.13.0", [PIN], "Downloading torch 2.13.0: a few hundred MB"),
        ("darwin", None, "2.13.0", [PIN], "Downloading torch 2.13.0: a few hundred MB"),
        ("darwin", None, "2.11.0", [PIN, RANGE], "no torch 2.13.0 for this machine. Downloading the newest from 2.9"),
    ],
)
def test_the_smallest_download_is_announced_and_taken(set_up, tmp_path, system, installed, version, tried, told):
    code, calls, said = set_up(system, {tried[-1]: version}, installed)
    assert (code, calls) == (0, ["venv .venv", *tried, PROJECT])
    assert told in said
    assert (tmp_path / ".venv/constraints-torch.txt").read_text() == f"torch=={version}\n"
    programs = tmp_path / ".venv" / ("Scripts" if system == "win32" else "bin")
    assert os.environ["PATH"].startswith(f"{programs}{os.pathsep}")


def test_a_torch_that_is_there_is_used(set_up):
    code, calls, said = set_up("linux", {}, installed="2.10.1+cu128")
    assert (code, calls) == (0, ["venv --system-site-packages .venv", PROJECT])
    assert "Using torch 2.10.1+cu128" in said


@pytest.mark.parametrize(
    ("offered", "code", "tried", "told"),
    [({}, 2, [CPU, PIN, RANGE], "finds no torch 2.9 or later"), ({CPU: "full"}, 1, [CPU], "No space left on device")],
)
def test_a_failure_is_named_and_stops_the_script(set_up, offered, code, tried, told):
    found, calls, said = set_up("linux", offered)
    assert (found, calls) == (code, ["venv .venv", *tried])
    assert told in said


def test_a_python_that_is_not_there_is_named(set_up, monkeypatch):
    monkeypatch.setenv("PYTHON", "no-such-python")
    assert set_up("linux", {}) == (2, [], "error: cambio-env needs Python 3.11 to 3.14: set PYTHON to one\n")


def test_a_command_that_fails_ends_the_script_with_its_code():
    with pytest.raises(SystemExit, match="7"):
        environment.run(sys.executable, "-c", "raise SystemExit(7)")


@pytest.mark.skipif(IS_WINDOWS, reason="a shell script")
def test_the_shell_scripts_get_the_same_environment():
    script = 'set -euo pipefail; . scripts/venv.sh; use_venv .venv-x train more; echo "$PATH"'
    variables = os.environ | {"PYTHON": "echo", "PWD": str(root := environment.ROOT)}
    called, path = subprocess.check_output(["bash", "-c", script], cwd=root, env=variables, text=True).splitlines()
    assert called == f"{root}/scripts/environment.py .venv-x train more"
    assert path.startswith(f"{root}/.venv-x/bin:{root}/.venv-x/Scripts:")
