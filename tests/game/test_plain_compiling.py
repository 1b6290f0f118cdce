"""If Numba's private parts are not as expected, its public ones give the same games."""

import ast
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from cambio_env.compiler import internals, linking

ROOT = Path(__file__).parents[2]
CHANGED = """
from numba.core.codegen import JITCodeLibrary
optimize = JITCodeLibrary._optimize_final_module
JITCodeLibrary._optimize_final_module = lambda library: optimize(library)
"""
CHECKSUM = """
import sys
from tests.game.test_batch import test_a_seed_gives_the_same_games_to_the_last_bit_in_every_release as check
check({"num_envs": 64}, 2537703223)
print("cambio_env.compiler.linking" in sys.modules)
"""


def test_the_installed_numba_is_as_expected():
    assert internals.first_difference() is None


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        (None, "lacks"),
        (lambda self, level: None, "has changed"),
        (lambda: None, "has changed"),
        (lambda self, level=3: None, None),
    ],
)
def test_a_part_that_is_gone_or_takes_other_arguments_is_noticed(changed, said, monkeypatch):
    monkeypatch.delattr("numba.core.compiler.CompilerBase._compile_bytecode")
    if changed:
        monkeypatch.setattr("numba.core.compiler.CompilerBase._compile_bytecode", changed, raising=False)
    assert internals.first_difference() == (said and f"{said} compiler:Compiler._compile_bytecode")


def test_all_that_linking_imports_from_numbas_core_is_expected():
    tree = ast.parse(Path(linking.__file__).read_text(encoding="utf-8"))
    expected = [f"numba.core.{name.replace(':', '.')}." for name in internals.EXPECTED]
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("numba.core"):
            for name in (f"{node.module}.{alias.name}." for alias in node.names):
                assert any(each.startswith(name) for each in expected), name


@pytest.mark.slow
def test_the_plain_way_says_so_in_one_line_and_gives_the_same_games():
    ran = subprocess.run([sys.executable, "-c", CHANGED + CHECKSUM], cwd=ROOT, capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == (
        "False\n",
        f"cambio-env: Numba {numba.__version__} has changed codegen:JITCodeLibrary._optimize_final_module, "
        "so every process compiles the plain way, which is slower.\n",
    )
