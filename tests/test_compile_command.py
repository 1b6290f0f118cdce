"""`cambio compile` leaves nothing to be compiled."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from cambio_env.compiler import cache
from tests.command import cambio


@pytest.mark.slow
def test_no_interface_needs_a_kernel_that_the_command_has_not_built():
    """In a new process, which has only the kernels that it has asked for, however full the cache is."""
    command = [sys.executable, "-m", "tests.after_compiling"]
    ran = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.splitlines() == [
        f"Everything is compiled for this kind of processor, in {cache.cache_root()}.",
        "never built: []",
        "built later: []",
    ]


def test_it_fails_if_the_code_cannot_be_kept(monkeypatch):
    monkeypatch.setattr("cambio_env.cli.warm_up.USES", [lambda: cache.failures.append("the disk is full"), None])
    monkeypatch.setattr(cache, "failures", [])
    assert cambio("compile") == (2, "", "error: the disk is full\n")


def test_it_fails_if_numba_is_not_as_expected(monkeypatch):
    monkeypatch.setattr("cambio_env.compiler.jit.DIFFERENCE", "lacks a part")
    ran = cambio("compile")
    assert (ran.code, ran.out) == (2, "")
    assert ran.err.startswith("error: compiled code cannot be kept, since Numba")


def test_it_fails_if_compiling_is_off():
    command, variables = [sys.executable, "-m", "cambio_env", "compile"], os.environ | {"NUMBA_DISABLE_JIT": "1"}
    ran = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (2, "error: NUMBA_DISABLE_JIT is set, so nothing is compiled: unset it\n")
