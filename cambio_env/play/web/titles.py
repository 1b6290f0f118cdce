"""Short names for policy files, which all differ."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from cambio_env.files import printable


def short_names(paths: Sequence[str], taken: Collection[str] = ()) -> list[str]:
    """As little of each path's end as tells it from the others. One that is still alike, or `taken`, gets a number."""
    endings = [_endings(path) for path in paths]
    names: list[str] = []
    for own in endings:
        shared = {ending for other in endings if other != own for ending in other}
        name = stem = next((ending for ending in own if ending not in shared), own[-1])
        number = 1
        while name.lower() in map(str.lower, [*taken, *names]):
            number += 1
            name = f"{stem} ({number})"
        names.append(name)
    return names


def _endings(path: str) -> list[str]:
    """The shortest first: `policy`, `a/policy`, `runs/a/policy` and so on."""
    parts = Path(printable(os.path.abspath(os.path.expanduser(path)).removesuffix(".onnx"))).parts
    return [Path(*parts[start:]).as_posix() for start in reversed(range(len(parts)))]
