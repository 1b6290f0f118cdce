"""The parts of an HTML page. Whatever is given as text is escaped."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path


def page(title: str, sections: Iterable[str]) -> str:
    return (
        f'<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>{escape(title)}</title>'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<style>{Path(__file__).with_name('report.css').read_text()}</style>"
        f"<h1>{escape(title)}</h1>{''.join(sections)}</html>\n"
    )


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def heading(title: str, text: str) -> str:
    return f"<h2>{escape(title)}</h2>{paragraph(text)}"


def folded(summary: str, text: str) -> str:
    return f"<details><summary>{escape(summary)}</summary><pre>{escape(text)}</pre></details>"


def notes(texts: Iterable[str]) -> str:
    items = "".join(f"<li>{escape(text[:1].upper() + text[1:])}</li>" for text in dict.fromkeys(texts))
    return f'<ul class="notes" aria-label="Notes">{items}</ul>' if items else ""


def table(kind: str, heads: Iterable[str], rows: Iterable[tuple[str, Iterable[str]]]) -> str:
    """Each row is its name, as text, and its cells, as HTML."""
    head = "".join(f'<th scope="col">{escape(text)}</th>' for text in heads)
    body = "".join(f'<tr><th scope="row">{escape(name)}</th>{"".join(cells)}</tr>' for name, cells in rows)
    return (
        f'<div class="scroll"><table class="{kind}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'
    )


def text_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the heads."""
    return table("", rows[0], [(name, [f"<td>{escape(cell)}</td>" for cell in cells]) for name, *cells in rows[1:]])
