"""Files that are written again and again, while a viewer or a notebook may hold them open.

Windows lets nobody replace such a file, so its new version waits beside it as a stand-in: `policy.newer-1.onnx`.
The stand-in with the highest number is always the newest version, whenever the writer may have been killed.
"""

import contextlib
import glob
import os
import warnings
from pathlib import Path

from cambio_env.errors import FileHeld
from cambio_env.files import PathLike, as_path, patiently, write_atomic


def newest(path: PathLike) -> Path:
    """The file that has what `write_newest` last wrote for `path`."""
    path = as_path(path)
    waiting = _stand_ins(path)
    return waiting[max(waiting)] if waiting else path


def write_newest(path: PathLike, content: str | bytes) -> None:
    path = as_path(path)
    if waiting := _stand_ins(path):
        write_atomic(_stand_in(path, max(waiting) + 1), content)
        settle(path)
        return
    try:
        write_atomic(path, content)
    except FileHeld:
        write_atomic(_stand_in(path, 1), content)
        where = _stand_in(path, "N").name
        warnings.warn(f"another program has {path} open, so its newer version is kept as {where}", stacklevel=2)


def settle(path: Path) -> None:
    """Give the newest version its proper name, if nothing holds it or an older one."""
    waiting = _stand_ins(path)
    if not waiting:
        return
    last = waiting.pop(max(waiting))
    for older in waiting.values():
        with contextlib.suppress(OSError):
            older.unlink()
    if not any(older.exists() for older in waiting.values()):  # one that stayed would pass for the newest
        with contextlib.suppress(OSError):
            patiently(lambda: os.replace(last, path))


def _stand_in(path: Path, number: int | str) -> Path:
    return path.with_name(f"{path.stem}.newer-{number}{path.suffix}")


def _stand_ins(path: Path) -> dict[int, Path]:
    start = f"{path.stem}.newer-"
    found = path.parent.glob(f"{glob.escape(start)}*{glob.escape(path.suffix)}")
    numbers = {each.name.removeprefix(start).removesuffix(path.suffix): each for each in found}
    return {int(number): each for number, each in numbers.items() if number.isdecimal()}
