"""A disk cache for kernels that cannot go stale, and whose failure costs only time.

Numba's own cache notices an edit only in the file that defines a function, not in the files that it calls into.
So each kernel is cached in a folder named after the contents of its module and of all that the module imports.
"""

import contextlib
import functools
import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, NullCache

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from cambio_env\.([\w.]+) import", re.MULTILINE)
_COMPILING = "compiling for first use, which takes some seconds"
_REMEDY = "set NUMBA_CACHE_DIR to a writable folder to keep it"


def cache_for(function: Callable[..., Any]) -> FunctionCache | NullCache:
    folder = _cache_folder(Path(function.__code__.co_filename))
    if folder is None:
        return _NoCache()
    config: Any = numba.config
    configured, config.CACHE_DIR = config.CACHE_DIR, folder  # Numba reads it once, as it makes the cache
    try:
        cache = _DiskCache(function)
    except RuntimeError:  # Numba found nowhere to write
        return _NoCache()
    finally:
        config.CACHE_DIR = configured
    # If it cannot make the folder, Numba picks another, which would go stale.
    return cache if Path(cache.cache_path).is_relative_to(folder) else _NoCache()


class _NoCache(NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _say_once(f"{_COMPILING}; {_REMEDY}")


class _DiskCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            found = super().load_overload(sig, target_context)
        except Exception:  # a damaged pickle can raise anything
            _say_once("the compile cache has a damaged file, which will be replaced")
            self._discard()
            found = None
        if found is None:
            _say_once(f"{_COMPILING}; later starts are quick")
        return found

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception as error:  # it reads the index too, which may be damaged
            reason = getattr(error, "strerror", None) or type(error).__name__
            _say_once(f"cannot save the compiled code in {_cache_root()} ({reason}); {_REMEDY}")

    def _discard(self) -> None:
        """Every file of this kernel, since a new index would give their names to other code."""
        for path in Path(self.cache_path).glob(f"{self._impl.filename_base}.*nb[ic]"):
            with contextlib.suppress(OSError):
                path.unlink()


@functools.cache
def _say_once(message: str) -> None:
    with contextlib.suppress(OSError):  # standard error may be on the same full disk, or a closed pipe
        print(f"cambio-env: {message}.", file=sys.stderr)


@functools.cache
def _cache_root() -> Path | None:
    """The user's cache folder, or None if it cannot be written."""
    base = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    root = Path(os.path.expanduser(base), "cambio-env")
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
