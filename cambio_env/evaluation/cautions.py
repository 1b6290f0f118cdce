"""Keeping the warnings that policies give as they load, for a report to repeat."""

import contextlib
import warnings
from collections.abc import Iterator


@contextlib.contextmanager
def kept_warnings() -> Iterator[list[str]]:
    """The list is filled on the way out, when the warnings are also passed on."""
    kept: list[str] = []
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            yield kept
    finally:
        for text, warning in {str(warning.message): warning for warning in caught}.items():
            kept += [text] * (warning.category is UserWarning)
            warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
