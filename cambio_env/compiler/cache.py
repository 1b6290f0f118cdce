"""A disk cache for kernels that cannot go stale or mix them up, and whose failure costs only time.

Numba's own cache notices an edit only in the file that defines a function, and numbers its files in an index, over
which processes can race. Here there is no index. Each version of a kernel is one file, named after all that decides its
code, so whoever writes a name writes the same thing. That needs no lock, and no order of writes.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^ *from cambio_env\.([\w.]+) import", re.MULTILINE)
_COMPILING = "compiling for first use, which takes some seconds"
_REMEDY = "set NUMBA_CACHE_DIR to a writable folder to keep it"
_SEAL_SIZE = hashlib.sha256().digest_size

failures: list[str] = []  # for each kernel that this process compiled and could not save, the reason


class KernelCache:
    """What a Numba dispatcher asks before it compiles, and tells afterwards."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.cache_path = _cache_folder(Path(function.__code__.co_filename))

    def load_overload(self, arguments: Any, context: Any) -> Any:
        context.refresh()
        try:
            code = _read_sealed(self._path(arguments, context))
            return numba.core.compiler.CompileResult._rebuild(context, *pickle.loads(code))
        except OSError:  # it is not there or, on Windows or a network, is being replaced
            pass
        except Exception:
            say_once("the compile cache has a damaged file, which will be replaced")
        say_once(f"{_COMPILING}; {'later starts are quick' if _can_write(self.cache_path) else _REMEDY}")
        return None

    def save_overload(self, arguments: Any, compiled: Any) -> None:
        try:
            if compiled.library.has_dynamic_globals:
                raise ValueError("it holds addresses of this process")
            code = numba.core.serialize.dumps(compiled._reduce())
            _write_sealed(self._path(arguments, compiled.target_context), code)
        except Exception as error:
            reason = getattr(error, "strerror", None) or error
            failures.append(f"cannot save the compiled code in {cache_root()} ({reason}); {_REMEDY}")
            if _can_write(self.cache_path):  # or else the notice of compiling has said so
                say_once(failures[-1])

    def _path(self, arguments: Any, context: Any) -> Path:
        function, processor = self._function, context.codegen().magic_tuple()
        types = [str(each) for each in arguments]  # a record's has all its fields
        key = repr((function.__module__, function.__qualname__, types, processor))
        return self.cache_path / f"{function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.nbc"


def _seal(path: Path, code: bytes) -> bytes:
    """What a file begins with. It shows that the code is whole, and was written for this name."""
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + code).digest()


def _read_sealed(path: Path) -> bytes:
    content = path.read_bytes()
    seal, code = content[:_SEAL_SIZE], content[_SEAL_SIZE:]
    if seal != _seal(path, code):
        raise ValueError(f"{path} is damaged")
    return code


def _write_sealed(path: Path, code: bytes) -> None:
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")  # machines that share a folder may share process ids
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        partial.write_bytes(_seal(path, code) + code)
        os.replace(partial, path)
    except OSError:
        if not _is_sound(path):  # Windows will not replace a file that another process has saved, and a third reads
            raise
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def _is_sound(path: Path) -> bool:
    try:
        _read_sealed(path)
    except (OSError, ValueError):
        return False
    return True


def _can_write(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


@functools.cache
def say_once(message: str) -> None:
    with contextlib.suppress(OSError):  # standard error may be on the same full disk, or a closed pipe
        print(f"cambio-env: {message}.", file=sys.stderr)


@functools.cache
def cache_root() -> Path:
    """The user's cache folder. It may be read-only, as in an image."""
    base = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.path.expanduser(base), "cambio-env").absolute()


@functools.cache
def _cache_folder(module: Path) -> Path:
    """It is named after the tools that compile, and the contents of the module and of all that it imports."""
    tools = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, os.environ.get("NUMBA_BOUNDSCHECK")
    digest = hashlib.sha256(repr(tools).encode())
    for source in sorted(_with_imports(module)):
        digest.update(_read(source))
    return cache_root() / digest.hexdigest()[:16]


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
