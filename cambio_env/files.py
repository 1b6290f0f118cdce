"""Reading users' files as editors save them, and writing files whole or not at all."""

import contextlib
import io
import json
import os
import re
import secrets
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias, TypeVar

from cambio_env.errors import CambioError, FileHeld, WriteError, WrongType, brief

PathLike: TypeAlias = str | os.PathLike[str]
Done = TypeVar("Done")

MAX_TOML_BYTES = 64 * 2**10
MAX_JSON_BYTES = 4 * 2**20
MAX_LINE_BYTES = 256 * 2**20
MAX_NESTING = 8
_CHUNK = 2**16
_PAUSE_SECONDS = 0.05
_READ_SECONDS = 1  # for which another program may hold a file while it reads it
_SCAN_SECONDS = 60  # and for which a virus scanner may hold a new one
_PASTED_MARKS = {"\u00a0": "a no-break space", "\u201c": "curly quotes", "```": "a Markdown fence"}
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def shipped(folder: str) -> Path:
    """Where a shipped folder lies: inside an installed package, or beside it in a clone.

    Args:
        folder: `"configs"` or `"policies"`.
    """
    package = Path(__file__).parent
    installed = package / "shipped" / folder
    return installed if installed.is_dir() else package.parent / folder


def as_path(path: PathLike) -> Path:
    """A user's path, with `~` as the home folder: no shell expands it in quotes, in a file or in Python."""
    if not isinstance(path, str | os.PathLike):
        raise WrongType(f"expected the path of a file, not {brief(path)}")
    found = Path(os.path.expanduser(os.fsdecode(path)))
    return found.absolute() if str(found).startswith("~") else found  # or a second call would expand `./~`


@contextlib.contextmanager
def _naming_failure(verb: str, path: PathLike) -> Iterator[None]:
    try:
        yield
    except CambioError:
        raise
    except (OSError, ValueError) as error:
        kind = WriteError if verb == "write" else CambioError
        is_folder = isinstance(error, PermissionError) and os.path.isdir(path)  # which is all that Windows says of one
        reason = "Is a directory" if is_folder else getattr(error, "strerror", error)
        raise kind(f"cannot {verb} {path}: {reason}") from None


def patiently(attempt: Callable[[], Done], seconds: float = _READ_SECONDS) -> Done:
    """Windows denies access to a file while another program has it open, which is mostly for a moment."""
    for _ in range(round(seconds / _PAUSE_SECONDS)):
        with contextlib.suppress(PermissionError):
            return attempt()
        time.sleep(_PAUSE_SECONDS)
    return attempt()


def read_bytes(path: PathLike, limit: int) -> bytes:
    place, data = as_path(path), bytearray()
    with _naming_failure("read", path), patiently(lambda: open(place, "rb")) as file:
        while len(data) <= limit and (chunk := file.read(_CHUNK)):  # a pipe or a device has no size to ask for
            data += chunk
    if len(data) > limit:
        raise CambioError(f"{path} is larger than the limit of {limit // 1024:,} KiB")
    return bytes(data)


def read_lines(path: Path) -> Iterator[bytes]:
    """For a file that grows, and so must open at any size. A line beyond the limit comes in parts."""
    with _naming_failure("read", path), patiently(lambda: open(path, "rb")) as file:
        yield from iter(lambda: file.readline(MAX_LINE_BYTES), b"")


def decode(data: bytes) -> str:
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()


def read_toml(path: PathLike) -> dict[str, Any]:
    data = read_bytes(path, MAX_TOML_BYTES)
    try:
        return _parse(lambda data: tomllib.loads(decode(data)), data, "TOML")
    except CambioError as error:
        raise CambioError(f"{path}: {error}") from None


def parse_json(text: str | bytes) -> Any:
    if len(text) > MAX_JSON_BYTES:
        raise CambioError(f"the JSON is larger than the limit of {MAX_JSON_BYTES // 1024:,} KiB")
    return _parse(json.loads, text.encode(errors="surrogatepass") if isinstance(text, str) else text, "JSON")


def _parse(loads: Callable[[bytes], Any], text: bytes, language: str) -> Any:
    too_deep = CambioError(f"nested more than {MAX_NESTING} levels deep")
    try:
        parsed = loads(text)
    except RecursionError:
        raise too_deep from None
    except UnicodeDecodeError as error:
        raise CambioError(f"byte {error.start} is not UTF-8 text: save the file as UTF-8") from None
    except ValueError as error:
        raise CambioError(f"not valid {language}: {error}{_pasted_hint(decode(text))}") from None
    if _nested_beyond(parsed, MAX_NESTING):
        raise too_deep
    return parsed


def _pasted_hint(text: str) -> str:
    """Names what a web page or a word processor leaves in text, and an editor does not show."""
    found = [name for mark, name in _PASTED_MARKS.items() if mark in text]
    return f". It contains {found[0]}" if found else ""


def _nested_beyond(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_nested_beyond(child, levels - 1) for child in children)


def write_atomic(path: PathLike, content: str | bytes) -> None:
    """Replace `path` in one step, so that a crash leaves either the old file or the new."""
    path = as_path(path)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")  # an earlier one may still be held
    with _naming_failure("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(partial, "wb") as file:
                _write_through(file, content)
            _replace(partial, path)
        finally:
            with contextlib.suppress(OSError):
                partial.unlink()


def _replace(partial: Path, path: Path) -> None:
    """Only a scanner can be in the way of a file that is new, and it will let go."""
    try:
        patiently(lambda: os.replace(partial, path), _READ_SECONDS if path.exists() else _SCAN_SECONDS)
    except PermissionError:
        if not path.is_file():
            raise
        with contextlib.suppress(OSError):
            if path.read_bytes() == partial.read_bytes():
                return
        raise FileHeld(f"cannot write {path}: it is read-only, or another program has it open") from None


def remove(path: Path) -> None:
    with _naming_failure("delete", path):
        patiently(lambda: path.unlink(missing_ok=True))


def temporary_folder() -> tempfile.TemporaryDirectory[str]:
    with _naming_failure("write", "a temporary folder"):
        return tempfile.TemporaryDirectory(ignore_cleanup_errors=True)  # a held file must not cost the result


def append_text(path: PathLike, text: str) -> None:
    """A crash may leave a part of `text`, which the file's reader must allow for."""
    with _naming_failure("write", path), patiently(lambda: open(as_path(path), "ab")) as file:
        _write_through(file, text)


def _write_through(file: BinaryIO, content: str | bytes) -> None:
    file.write(content.encode() if isinstance(content, str) else content)
    file.flush()
    os.fsync(file.fileno())


def printable(text: str) -> str:
    """One line that cannot steer a terminal. Control characters and the stray bytes of a file's name become escapes."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def last_part(name: str, longest: int) -> str:
    """Paths differ most at their ends, so a long one loses its start."""
    return name if len(name) <= longest else "…" + name[1 - longest :]


def check_new_file(path: PathLike, size: int = 0) -> None:
    """Fail before long work, rather than overwrite a file or find no place for its `size` bytes afterwards."""
    path = as_path(path)
    if os.path.lexists(path):
        raise CambioError(f"{path} exists already: choose another name")
    write_atomic(path, bytes(size))
    with _naming_failure("write", path):
        patiently(path.unlink, _SCAN_SECONDS)


def check_empty_folder(path: PathLike) -> None:
    path = as_path(path)
    if os.path.isdir(path) and os.listdir(path):
        raise CambioError(f"{path} is not empty: choose another folder")
    check_new_file(path / "probe")


@contextlib.contextmanager
def working_folder_importable() -> Iterator[None]:
    """Let a module in the working folder be imported, after all others, for this long and no longer."""
    folder = os.getcwd()
    with contextlib.ExitStack() as restore:
        if folder not in sys.path:
            sys.path.append(folder)
            restore.callback(sys.path.remove, folder)
        yield
