"""The compile cache and its notice, on a tiny kernel in a copy of the decorators."""

import ast
import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cambio_env.compiler import cache, internals, jit, linking, plain

PACKAGE = Path(jit.__file__).parents[1]
NOTICE = "cambio-env: compiling for first use, which takes some seconds; "
DAMAGED = "cambio-env: the compile cache has a damaged file, which will be replaced."
HEAD = "from cambio_env.compiler.jit import compiled, kernel\n"
SOURCES = {
    "__init__": "",
    "compiler/__init__": "",
    "compiler/leaf": HEAD + "@compiled\ndef leaf(): return 1\n",
    "compiler/middle": HEAD + "from cambio_env.compiler.leaf import leaf\n@compiled\ndef middle(): return leaf()\n",
    "compiler/top": HEAD
    + "from cambio_env.compiler.middle import middle\n"
    + "@kernel\ndef once(): return middle()\n@kernel\ndef twice(): return 2 * middle()\n",
    "compiler/field": HEAD + "@kernel\ndef last(rows): return rows[0].last\n",
}
# Two records that differ only in where a field lies, as the engine's two do.
RECORDS = """
import numpy as np
from cambio_env.compiler.field import last
short, long = np.array([(1,)], [("last", "i8")]), np.array([(0, 2)], [("first", "i8"), ("last", "i8")])
"""
# Each file that a job would put in the cache is kept back, and its move is printed.
HOLDING_WRITES = """
import os
def hold(source, target):
    os.rename(source, f"{source}.held")
    print(f"{source}.held", target, sep="|")
os.replace = hold
"""
# As permissions would, but for root too.
READ_ONLY = """
import os, sys
def refuse(event, arguments):
    if event == "os.mkdir" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        raise PermissionError(13, "Read-only file system")
sys.addaudithook(refuse)
"""
BOTH = "from cambio_env.compiler.top import *; print(once(), twice())"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "cambio_env" / "compiler").mkdir(parents=True)
    for module in (cache, internals, jit, linking, plain):
        shutil.copy(module.__file__, tmp_path / "cambio_env" / "compiler")
    for name, source in SOURCES.items():
        (tmp_path / "cambio_env" / f"{name}.py").write_text(source)
    return tmp_path


def run(project, code=BOTH, **variables):
    """What the code prints, and its lines on stderr."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment = inherited | {"XDG_CACHE_HOME": str(project / "cache")} | variables
    command = [sys.executable, "-B", "-c", code]
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True, check=True)
    return done.stdout.strip(), done.stderr.splitlines()


def test_one_notice_when_cold_none_when_warm_and_an_edit_two_imports_away_is_noticed(project):
    cold, root = [NOTICE + "later starts are quick."], project / "cache" / "cambio-env"
    assert run(project) == ("1 2", cold)
    (project / "cambio_env" / "compiler" / "unrelated.py").write_text("VALUE = 1\n")
    assert run(project) == ("1 2", [])
    assert len(list(root.iterdir())) == 1
    (project / "cambio_env" / "compiler" / "leaf.py").write_text(SOURCES["compiler/leaf"].replace("1", "5"))
    assert run(project) == ("5 10", cold)
    assert len(list(root.iterdir())) == 2


def test_a_cache_folder_that_cannot_be_written_costs_only_time(project):
    blocked = project / "a_file"  # permissions would not stop root
    blocked.touch()
    notice = NOTICE + "set NUMBA_CACHE_DIR to a writable folder to keep it."
    assert run(project, NUMBA_CACHE_DIR=str(blocked)) == ("1 2", [notice])
    assert list(project.rglob("*.nbc")) == []


def test_a_read_only_cache_serves_a_package_that_has_moved(project):
    run(project)
    (project / "image").mkdir()
    shutil.copytree(project / "cambio_env", project / "image" / "cambio_env", copy_function=shutil.copy)
    assert run(project / "image", READ_ONLY + BOTH, NUMBA_CACHE_DIR=str(project / "cache")) == ("1 2", [])


def test_two_first_jobs_leave_a_sound_cache_in_whatever_order_their_writes_land(project):
    jobs = [run(project, RECORDS + HOLDING_WRITES + f"last({rows})")[0].splitlines() for rows in ("short", "long")]
    assert all(jobs)
    for turns in set(itertools.permutations([0] * len(jobs[0]) + [1] * len(jobs[1]))):
        writes = [iter(job) for job in jobs]
        for job in turns:
            shutil.copy(*next(writes[job]).split("|"))
        assert run(project, RECORDS + "print(last(short), last(long))") == ("1 2", [])


def test_a_file_under_anothers_name_is_never_run(project):
    both = RECORDS + "print(last(short), last(long))"
    run(project, both)
    one, other = project.rglob("*.nbc")
    shutil.copy(one, other)
    assert run(project, both) == ("1 2", [DAMAGED, NOTICE + "later starts are quick."])


def test_losing_the_race_to_save_is_no_failure(project):
    """Windows refuses to replace the winner's file while it is being read."""
    beaten = (
        "import os, shutil\ndef replace(*paths): shutil.copy(*paths); raise PermissionError\nos.replace = replace\n"
    )
    assert run(project, beaten + BOTH) == ("1 2", [NOTICE + "later starts are quick."])
    assert [path.suffix for path in project.glob("cache/*/*/*")] == [".nbc", ".nbc"]


def test_each_processor_has_its_own_code(project):
    run(project)
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    assert run(project, **generic) == ("1 2", [NOTICE + "later starts are quick."])
    assert len(list(project.rglob("*.nbc"))) == 4


def test_damaged_files_are_compiled_again(project):
    run(project)
    cut, holed = project.rglob("*.nbc")
    cut.write_bytes(cut.read_bytes()[:100])
    holed.write_bytes(holed.read_bytes().replace(b"NumbaEnv", bytes(8), 1))  # which would still unpickle
    assert run(project) == ("1 2", [DAMAGED, NOTICE + "later starts are quick."])
    assert run(project) == ("1 2", [])


def test_a_full_disk_costs_only_time(project):
    pytest.importorskip("resource")
    no_room = "import numba, resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)); "
    printed, said = run(project, no_room + BOTH)
    assert (printed, said[1:]) == (
        "1 2",
        [
            f"cambio-env: cannot save the compiled code in {project / 'cache/cambio-env'} (File too large); "
            "set NUMBA_CACHE_DIR to a writable folder to keep it."
        ],
    )


def test_no_other_folder_stands_in_for_one_that_cannot_be_made(project):
    block = "import pathlib; from cambio_env.compiler import cache; "
    block += "cache.cache_root().mkdir(parents=True); "
    block += "pathlib.Path(cache._cache_folder(cache._PACKAGE / 'compiler/top.py')).touch(); "
    notice = NOTICE + "set NUMBA_CACHE_DIR to a writable folder to keep it."
    assert run(project, block + "from cambio_env.compiler.top import *; print(once())") == ("1", [notice])
    assert list(project.rglob("*.nbc")) == []


def test_the_users_own_numba_code_is_left_alone(project):
    code = "import numba, cambio_env.compiler.top; made = {}; exec('def f(): return 7', made); "
    assert run(project, code + "print(numba.njit(made['f'])())") == ("7", [])


def test_the_cache_key_covers_every_source_that_a_kernels_module_imports():
    modules = [path for path in PACKAGE.rglob("*.py") if "\n@kernel\n" in path.read_text()]
    assert PACKAGE / "batch" / "kernels.py" in modules
    for module in modules:
        covered = cache._with_imports(module)
        for node in (node for source in covered for node in ast.walk(ast.parse(source.read_text()))):
            is_import = isinstance(node, ast.Import | ast.ImportFrom)
            for name in [getattr(node, "module", None) or alias.name for alias in node.names] if is_import else []:
                path = PACKAGE.parent.joinpath(*name.split("."))
                if name.startswith("cambio_env"):
                    assert {path.with_suffix(".py"), path / "__init__.py"} & covered, f"{module} misses {name}"


def test_importing_the_package_loads_neither_torch_nor_numba(tmp_path):
    code = "import sys, cambio_env; print(sorted({'torch', 'numba'} & set(sys.modules)))"
    assert run(tmp_path, code, PYTHONPATH=str(PACKAGE.parent)) == ("[]", [])
