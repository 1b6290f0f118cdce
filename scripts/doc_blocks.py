"""Generated parts of the docs. Each lies between `<!-- NAME -->` and `<!-- /NAME -->`."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from cambio_env.files import write_atomic

ROOT = Path(__file__).parents[1]


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [" | ".join(map(str, row)) for row in (heads, *rows)]
    return "\n".join([f"| {lines[0]} |", "|---" * len(heads) + "|", *(f"| {line} |" for line in lines[1:])])


def with_block(page: str, name: str, content: str) -> str:
    pattern = re.compile(rf"(<!-- {name} -->\n).*?(<!-- /{name} -->)", re.DOTALL)
    if not pattern.search(page):
        raise SystemExit(f"error: the page has no block named {name}")
    return pattern.sub(lambda found: f"{found[1]}{content}\n{found[2]}", page)


def write_block(path: str, name: str, content: str) -> None:
    write_atomic(ROOT / path, with_block((ROOT / path).read_text(encoding="utf-8"), name, content))
