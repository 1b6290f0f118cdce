"""Making the other scripts' environments, on any system. It needs nothing installed, and starts under an old Python.

python scripts/environment.py FOLDER EXTRAS [MORE FOR PIP]   make an environment, if need be
python scripts/environment.py --torch                        give the `python` on the PATH a torch
"""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any, NoReturn

ROOT = Path(__file__).resolve().parents[1]
NEED_TORCH = {"train", "bench", "minari", "rllib", "tianshou", "torchrl", "trl"}

_IS_SUPPORTED = "import sys; print((3, 11) <= sys.version_info < (3, 15))"
_IS_VENV = "import sys; print(sys.prefix != sys.base_prefix)"
_TORCH_VERSION = "import importlib.metadata; print(importlib.metadata.version('torch'))"
# The second is pip's wording when its configuration has a constraint on torch.
_NO_SUCH_TORCH = ("No matching distribution found for torch", "Cannot install torch")


def begin() -> None:
    """Work in the project's root, and leave Ctrl-C to the command under way, which may have a run to save."""
    os.chdir(ROOT)
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda *_: None)


def located(program: str) -> str:
    """Windows would look beside this Python before it looks on the PATH."""
    return shutil.which(program) or program


def run(program: str, *arguments: str, **options: Any) -> None:
    """A command that fails ends the script, with its exit code."""
    if code := subprocess.run([located(program), *arguments], **options).returncode:
        sys.exit(code if code > 0 else 128 - code)


def ask(python: str, code: str) -> str:
    """What the code prints, which is nothing if it fails."""
    return subprocess.run([located(python), "-c", code], capture_output=True, text=True).stdout.strip()


def programs_in(folder: str) -> Path:
    return Path(folder, "Scripts" if sys.platform == "win32" else "bin")


def use_venv(folder: str, extras: str, *more_for_pip: str) -> None:
    """Make the environment if need be, and put it first on the PATH."""
    stamp, constraints = Path(folder, f".installed-{extras}"), Path(folder, "constraints-torch.txt")
    if not any(programs_in(folder).glob("pip*")):
        _make_venv(folder)
    os.environ["PATH"] = f"{programs_in(folder).absolute()}{os.pathsep}{os.environ['PATH']}"
    project = (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == project:
        return
    _say(f"Installing cambio-env[{extras}] into {folder}. pip downloads the dependencies: some hundreds of MB.")
    constraints.write_text("")
    if NEED_TORCH & set(extras.split(",")):
        install_torch()
        constraints.write_text(f"torch=={_usable_torch('python')}\n")  # so that no package swaps it for a larger one
    wanted = ["--constraint", str(constraints), "--editable", f".[{extras}]", *more_for_pip]
    run("python", "-m", "pip", "install", "--quiet", *wanted)
    stamp.write_bytes(project)


def _make_venv(folder: str) -> None:
    python = os.environ.get("PYTHON") or sys.executable
    if not shutil.which(python) or ask(python, _IS_SUPPORTED) != "True":
        _fail("cambio-env needs Python 3.11 to 3.14: set PYTHON to one")
    # The other environments are for measuring, and stay isolated. One venv cannot see another's packages.
    if folder == ".venv" and ask(python, _IS_VENV) == "False" and _usable_torch(python):
        _say(f"{python} has torch, so {folder} will share its packages.")
        run(python, "-m", "venv", "--system-site-packages", folder)
    else:
        run(python, "-m", "venv", folder)


def install_torch() -> None:
    """Give `python` a torch, by the smallest download that will do."""
    if found := _usable_torch("python"):
        _say(f"Using torch {found}, which is already installed.")
        return
    pinned, lowest, size = _pinned_torch(), _lowest_torch(), "a few hundred MB at most"
    if sys.platform == "linux":
        _say(f"Looking for the CPU build of torch {pinned}: {size}.")
        if _try_torch(f"torch=={pinned}+cpu"):
            return
        _say(
            "pip's index has none. To get it, press Ctrl-C and set PIP_EXTRA_INDEX_URL to the CPU index on "
            "PyTorch's install page."
        )
        size = "SEVERAL GB, with its CUDA libraries"
    _say(f"Downloading torch {pinned}: {size}.")
    if _try_torch(f"torch=={pinned}"):
        return
    _say(f"There is no torch {pinned} for this machine. Downloading the newest from {lowest} on instead: {size}.")
    if not _try_torch(f"torch>={lowest}"):
        _fail(
            f"pip finds no torch {lowest} or later: it is offline, or there is none for this machine and Python.\n"
            "Everything but training works without torch: pip install ."
        )


def _try_torch(requirement: str) -> bool:
    """False if pip finds no such version. Any other failure is no reason to try another, and exits."""
    command = [located("python"), "-m", "pip", "install", "--quiet", requirement]
    ran = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if ran.returncode and not any(words in ran.stderr for words in _NO_SUCH_TORCH):
        _say(ran.stdout + ran.stderr)
        sys.exit(1)
    return ran.returncode == 0


def _usable_torch(python: str) -> str | None:
    """The version of its torch, if it has one that pyproject.toml allows."""
    found = ask(python, _TORCH_VERSION)
    return found if _release(found) >= _release(_lowest_torch()) else None


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:2]]


def _pinned_torch() -> str:
    return re.findall(r"(?m)^torch==(\S+)", (ROOT / "scripts/torch-pin.txt").read_text(encoding="utf-8"))[0]


def _lowest_torch() -> str:
    return re.findall(r'"torch>=([\d.]+)', (ROOT / "pyproject.toml").read_text(encoding="utf-8"))[0]


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _fail(message: str) -> NoReturn:
    _say(f"error: {message}")
    sys.exit(2)


if __name__ == "__main__":
    begin()
    if sys.argv[1:] == ["--torch"]:
        install_torch()
    else:
        use_venv(*sys.argv[1:])
