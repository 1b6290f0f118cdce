"""How scripts/venv.sh gets torch, with a pip that downloads nothing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="a shell script")

# A Python with no packages but those in `site`. Its pip has only the versions in $OFFERED, as REQUIREMENT/VERSION.
PYTHON = r"""#!/usr/bin/env bash
case "$1 $2" in
    "-m venv")
        echo "${*:2}" >>calls
        mkdir -p .venv/bin && cp "$0" .venv/bin/python && cp "$0" .venv/bin/pip ;;
    "-m pip")
        echo "${*:5}" >>calls
        [[ $5 == torch* ]] || exit 0
        for offer in $OFFERED; do
            [ "${offer%/*}" = "$5" ] || continue
            [ "${offer#*/}" != full ] || { echo "No space left on device" >&2; exit 1; }
            mkdir -p site/torch-0.dist-info
            echo "Version: ${offer#*/}" >site/torch-0.dist-info/METADATA
            exit 0
        done
        echo "ERROR: No matching distribution found for $5" >&2
        exit 1 ;;
    *) PYTHONPATH=site exec "$REAL" -S "$@" ;;
esac
"""
CPU, PIN, RANGE = "torch==2.13.0+cpu", "torch==2.13.0", "torch>=2.9"
PROJECT = "--constraint .venv/constraints-torch.txt --editable .[train]"


def set_up(folder, system, offered, installed=None):
    """The exit code, the calls of venv and pip, and what the user was told."""
    files = {
        "scripts/torch-pin.txt": f"# a comment\n{PIN}\n",
        "pyproject.toml": f'train = ["{RANGE}"]\nrllib = ["{RANGE}"]\n',
        "bin/python3": PYTHON,
        "bin/uname": f"#!/bin/sh\necho {system}\n",
    } | ({"site/torch-0.dist-info/METADATA": f"Version: {installed}\n"} if installed else {})
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    shutil.copy(Path(__file__).parents[1] / "scripts/venv.sh", folder / "scripts")
    variables = {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}", "OFFERED": offered, "REAL": sys._base_executable}
    script = "set -euo pipefail; . scripts/venv.sh; use_venv .venv train; use_venv .venv train"
    ran = subprocess.run(["bash", "-c", script], cwd=folder, env=variables, capture_output=True, text=True)
    return ran.returncode, (folder / "calls").read_text().splitlines(), ran.stderr


@pytest.mark.parametrize(
    ("system", "installed", "version", "tried", "told"),
    [
        ("Linux", None, "2.13.0+cpu", [CPU], "the CPU build of torch 2.13.0"),
        ("Linux", "2.8.0", "2.13.0+cpu", [CPU], "the CPU build of torch 2.13.0"),
        ("Linux", None, "2.13.0", [CPU, PIN], "Downloading torch 2.13.0: SEVERAL GB"),
        ("Darwin", None, "2.13.0", [PIN], "Downloading torch 2.13.0: a few hundred MB"),
        ("Darwin", None, "2.11.0", [PIN, RANGE], "no torch 2.13.0 for this machine. Downloading the newest from 2.9"),
    ],
)
def test_the_smallest_download_is_announced_and_taken(tmp_path, system, installed, version, tried, told):
    code, calls, said = set_up(tmp_path, system, f"{tried[-1]}/{version}", installed)
    assert (code, calls) == (0, ["venv .venv", *tried, PROJECT])
    assert told in said
    assert (tmp_path / ".venv/constraints-torch.txt").read_text() == f"torch=={version}\n"


def test_a_torch_that_is_there_is_used(tmp_path):
    code, calls, said = set_up(tmp_path, "Linux", "", installed="2.10.1+cu128")
    assert (code, calls) == (0, ["venv --system-site-packages .venv", PROJECT])
    assert "Using torch 2.10.1+cu128" in said


@pytest.mark.parametrize(
    ("offered", "code", "tried", "told"),
    [("", 2, [CPU, PIN, RANGE], "finds no torch 2.9 or later"), (f"{CPU}/full", 1, [CPU], "No space left on device")],
)
def test_a_failure_is_named_and_stops_the_script(tmp_path, offered, code, tried, told):
    found, calls, said = set_up(tmp_path, "Linux", offered)
    assert (found, calls) == (code, ["venv .venv", *tried])
    assert told in said
