"""Running the `cambio` command in this process, through the same entry point as a shell."""

import contextlib
import io
import sys
import warnings
from typing import NamedTuple
from unittest import mock

from cambio_env.cli import main


class Ran(NamedTuple):
    code: int
    out: str
    err: str


def cambio(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["cambio", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        warnings.catch_warnings(),
    ):
        try:
            main()
        except SystemExit as stop:
            return Ran(stop.code, out.getvalue(), err.getvalue())
    raise AssertionError("main() always exits")
