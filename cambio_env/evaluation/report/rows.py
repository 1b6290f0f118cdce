"""What every result offers: flat rows, and text."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from cambio_env.errors import check_choice
from cambio_env.evaluation.report.text import TEMPLATES, render
from cambio_env.files import printable

Row: TypeAlias = dict[str, Any]
Tables: TypeAlias = dict[str, Iterable[Mapping[str, Any]]]


class Shown:
    """A result. Its text and its page come from the template that is named after its class."""

    def tables(self) -> Tables:
        """By name, with the main one first."""
        raise NotImplementedError

    def rows(self, table: str | None = None) -> list[Row]:
        """The main table, or the one named, as `pandas.DataFrame` takes it."""
        tables = self.tables()
        return list(map(_flat, tables[next(iter(tables)) if table is None else check_choice("table", table, tables)]))

    def __repr__(self) -> str:
        return render(TEMPLATES, "txt", self).rstrip()


def _flat(fields: Mapping[str, Any]) -> Row:
    """With plain values alone: an interval `x_ci` becomes `x_low` and `x_high`."""
    row: Row = {}
    for name, value in fields.items():
        if name.endswith("_ci"):
            row[f"{name[:-3]}_low"], row[f"{name[:-3]}_high"] = value or (None, None)
        else:
            row[name] = printable(value) if isinstance(value, str) else value
    return row
