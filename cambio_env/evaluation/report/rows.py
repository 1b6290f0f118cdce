"""What every result offers: flat rows, and text."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from cambio_env.errors import check_choice
from cambio_env.evaluation.report.text import TEMPLATES, render
from cambio_env.files import printable
from cambio_env.version import __version__

Row: TypeAlias = dict[str, Any]
Tables: TypeAlias = dict[str, Iterable[Mapping[str, Any]]]


class Shown:
    """A result. Its text and its page come from the template that is named after its class."""

    def identities(self) -> dict[str, str | None]:
        """By each policy's name: its versioned name or its file's hash, or None for an object, which has neither."""
        raise NotImplementedError

    def provenance(self) -> dict[str, Any]:
        """What it takes to cite the figures."""
        identities = {printable(name): identity for name, identity in self.identities().items()}
        return {"package_version": __version__, "identities": identities}

    def tables(self) -> Tables:
        """By name, with the main one first."""
        raise NotImplementedError

    def rows(self, table: str | None = None) -> list[Row]:
        """The main table, or the one named, as `pandas.DataFrame` takes it."""
        tables = self.tables()
        main = next(iter(tables))
        table = main if table is None else check_choice("table", table, tables)
        release = {"package_version": __version__} if table == main else {}
        return [_flat(row) | release for row in tables[table]]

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
