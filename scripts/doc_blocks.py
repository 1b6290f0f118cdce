"""The parts of the docs that scripts write or read. Each lies between `<!-- NAME -->` and `<!-- /NAME -->`."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from cambio_env.files import write_atomic

ROOT = Path(__file__).parents[1]


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [" | ".join(map(str, row)) for row in (heads, *rows)]
    return "\n".join([f"| {lines[0]} |", "|---" * len(heads) + "|", *(f"| {line} |" for line in lines[1:])])


def _block(page: str, name: str) -> re.Match[str]:
    found = re.search(rf"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)", page, re.DOTALL)
    if not found:
        raise SystemExit(f"error: the page has no block named {name}")
    return found


def with_block(page: str, name: str, content: str) -> str:
    start, end = _block(page, name).span()
    return f"{page[:start]}{content}\n{page[end:]}"


def read_rows(path: str, name: str) -> list[dict[str, str]]:
    """The rows of a block that holds a table, each by column heading."""
    lines = _block((ROOT / path).read_text(encoding="utf-8"), name)[0].splitlines()
    heads, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(heads, row, strict=True)) for row in rows]


def write_block(path: str, name: str, content: str) -> None:
    write_atomic(ROOT / path, with_block((ROOT / path).read_text(encoding="utf-8"), name, content))
