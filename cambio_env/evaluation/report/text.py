"""Any result as plain text. The page is made from the same templates."""

import io
import re
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup
from rich.console import Console
from rich.table import Table

from cambio_env.evaluation.conditions import describe_conditions
from cambio_env.evaluation.runs import short_name, snapshot_of
from cambio_env.evaluation.stats import Interval, plus_minus
from cambio_env.files import printable


class Column(NamedTuple):
    key: str
    head: str = ""
    form: str = ""  # of its numbers, as `format` takes it. Without one, it holds text
    short_head: str = ""  # for where many columns stand side by side

    def interval(self, row: dict[str, Any]) -> Interval | None:
        return None if row.get(f"{self.key}_low") is None else (row[f"{self.key}_low"], row[f"{self.key}_high"])

    def text(self, row: dict[str, Any]) -> str:
        if (value := row.get(self.key)) is None:
            return ""
        return plus_minus(value, self.interval(row), self.form) if self.form else short_name(value)


def render(templates: jinja2.Environment, suffix: str, found: Any) -> str:
    names = [f"{kind.__name__}.jinja" for kind in type(found).__mro__]
    frame = {"base": f"base.{suffix}", "show": templates.get_template(f"parts.{suffix}").module}
    return templates.select_template(names).render(frame, found=found)


def _cited(name: str, identity: str | None) -> str:
    """A name, and what it stood for if that says more. The start of a hash tells files apart well enough."""
    if identity is None or identity == name:
        return name
    shortened = re.sub(r"(sha256:[0-9a-f]{12})[0-9a-f]+", r"\1", identity)
    return f"{name} ({shortened})"


def _aligned(rows: list[dict[str, Any]], columns: list[Column]) -> list[str]:
    table, text = Table(box=None, pad_edge=False), io.StringIO()
    for column in columns:
        table.add_column(printable(column.short_head or column.head), justify="right" if column.form else "left")
    for row in rows:
        table.add_row(*(printable(column.text(row)) for column in columns))
    # So wide that no figure is ever cut
    Console(file=text, width=10**6, color_system=None, force_jupyter=False, markup=False, emoji=False).print(table)
    return [line.rstrip() for line in text.getvalue().splitlines()]


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),  # Markup is a macro's output
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals.update(Column=Column, aligned=_aligned, describe_conditions=describe_conditions, figure=plus_minus)
TEMPLATES.globals.update(cited=_cited, snapshot_of=snapshot_of)
TEMPLATES.tests.update(checkpoint=snapshot_of)
TEMPLATES.filters.update(short_name=short_name)
