"""Numba decorators, with a disk cache that cannot go stale.

Numba's own cache notices an edit only in the file that defines a function, not in the files that it calls into.
So each kernel is cached in a folder named after the contents of its module and of all that the module imports.
"""

import functools
import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from cambio_env.compiler.linking import KernelCompiler, link_into_callers

Array: TypeAlias = np.ndarray[Any, Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from cambio_env\.([\w.]+) import", re.MULTILINE)

# Compiled code allocates nothing, so reference counting (_nrt) would be pure cost.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """A function for compiled code to call. Called from Python, it runs as Python."""
    link_into_callers(function, _OPTIONS)
    return function


def inlined(function: Function) -> Function:
    """As `compiled`, but copied into each caller. That costs compile time, so it is for the hottest code alone."""
    link_into_callers(function, _OPTIONS | {"forceinline": True})
    return function


def kernel(function: Function) -> Function:
    """A function built at its first call and cached on disk: an entry point from Python, or a large shared one."""
    folder = _cache_folder(Path(function.__code__.co_filename))
    config: Any = numba.config
    configured, config.CACHE_DIR = config.CACHE_DIR, folder or ""  # Numba reads it once, as it decorates
    try:
        build = numba.njit(cache=folder is not None, nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)
        return cast(Function, build(function))
    finally:
        config.CACHE_DIR = configured


@functools.cache
def _cache_root() -> Path | None:
    """The user's cache folder, or None if it cannot be written."""
    base = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    root = Path(base, "cambio-env")
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        return None
    return root


@functools.cache
def _cache_folder(module: Path) -> str | None:
    root = _cache_root()
    if root is None:
        return None
    digest = hashlib.sha256(f"{numba.__version__} {os.environ.get('NUMBA_BOUNDSCHECK')}".encode())
    for source in sorted(_with_imports(module)):
        digest.update(_read(source))
    return str(root / digest.hexdigest()[:16])


def _with_imports(module: Path) -> set[Path]:
    """A source file and all those of this package that it imports, however indirectly."""
    found, pending = set(), [module]
    while pending:
        source = pending.pop()
        if source not in found:
            found.add(source)
            for name in _IMPORT.findall(_read(source)):
                path = _PACKAGE.joinpath(*name.decode().split("."))
                pending += path.glob("*.py") if path.is_dir() else [path.with_suffix(".py")]
    return found


_read = functools.cache(Path.read_bytes)


class _CompileNotice(event.Listener):
    """Says once why the first call is slow. Numba sends this event only when its cache has missed."""

    told = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.told and compiling.data["dispatcher"].py_func.__module__.startswith("cambio_env."):
            self.told = True
            later = "later starts are quick" if _cache_root() else "set NUMBA_CACHE_DIR to a writable folder to keep it"
            print(f"cambio-env: compiling for first use, which takes some seconds; {later}.", file=sys.stderr)

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
