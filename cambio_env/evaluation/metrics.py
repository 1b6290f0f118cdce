"""Reading a run's `metrics.csv`, and naming what a spreadsheet has done to it."""

import contextlib
import csv
import io
import math
from pathlib import Path
from typing import Any

from cambio_env.errors import CambioError, brief
from cambio_env.files import decode, read_bytes

MAX_METRICS_BYTES = 64 * 2**20
_NEEDED = ("steps", "margin", "progress")


def read_metrics(path: Path) -> list[dict[str, Any]]:
    """A row of numbers for each checkpoint, with None in an empty cell."""
    content = read_bytes(path, MAX_METRICS_BYTES)
    try:
        return _rows(csv.reader(io.StringIO(decode(content))))
    except UnicodeDecodeError:
        raise CambioError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from None
    except (CambioError, csv.Error) as error:
        raise CambioError(f"{path}: {error}") from None


def _rows(lines: Any) -> list[dict[str, Any]]:
    heads, rows = next(lines, [""]), list[dict[str, Any]]()
    if other := [name for mark, name in {";": "semicolons", "\t": "tabs"}.items() if mark in "".join(heads)]:
        raise CambioError(f"its columns are separated by {other[0]}: save it with commas, and decimal points")
    if missing := [name for name in _NEEDED if name not in heads]:
        raise CambioError(f"its first line names no column {missing[0]}")
    for cells in filter(any, lines):
        if len(cells) != len(heads):
            raise CambioError(f"line {lines.line_num} has {len(cells)} cells, but there are {len(heads)} columns")
        rows.append({name: _number(name, cell, lines.line_num) for name, cell in zip(heads, cells, strict=True)})
        if len(rows) > 1 and rows[-1]["steps"] <= rows[-2]["steps"]:
            raise CambioError(f"steps do not rise at line {lines.line_num}: the rows were sorted, or steps rounded")
    if not rows:
        raise CambioError("it has no rows")
    return rows


def _number(name: str, cell: str, line: int) -> float | None:
    with contextlib.suppress(ValueError):
        if name not in _NEEDED:
            return float(cell) if cell else None
        if math.isfinite(number := float(cell)):
            return int(number) if name == "steps" else number
    hint = ": write it with a decimal point, and no commas" if "," in cell else ""
    raise CambioError(f"{name} on line {line} is {brief(cell)}, which is not a plain number{hint}")
