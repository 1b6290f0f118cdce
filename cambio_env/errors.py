"""The errors that bad input raises, and the checks shared by every entry point."""

import contextlib
import difflib
import importlib.util
import numbers
import reprlib
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, TypeGuard

import numpy as np


class CambioError(ValueError):
    """Input that cannot be used. The message names the cause."""

    result: Any = None  # what had been measured when it was raised, if anything


class WrongType(CambioError, TypeError):
    """A value of the wrong type."""


class IllegalMove(CambioError):
    """A move that the rules do not allow now."""


class WriteError(CambioError):
    """A file that cannot be written, as on a full disk."""


class FileHeld(WriteError):
    """A file that cannot be replaced, as on Windows while another program has it open."""


class MissingExtra(CambioError, ImportError):
    """An optional dependency is not installed."""


@contextlib.contextmanager
def keeping(finished: Callable[[], Any]) -> Iterator[None]:
    """Whatever stops the work, Ctrl-C included, leaves with what `finished` returns as its `result`."""
    try:
        yield
    except BaseException as error:
        error.result = result = finished()  # type: ignore[attr-defined]
        if result is not None:
            error.add_note("The error's `result` has the work that was finished.")
        raise


def brief(value: object) -> str:
    """A value as it appears in a message: quoted, and cut if long."""
    shortener = reprlib.Repr()
    shortener.maxstring = 80
    try:
        return shortener.repr(value)
    except ValueError:  # Python refuses to print a number of thousands of digits
        return "a huge number"


def unknown(what: str, name: object, valid: Collection[str]) -> CambioError:
    """The error for a name that does not exist, pointing to the nearest that does."""
    by_lower = {option.lower(): option for option in valid}
    text = name[:100] if isinstance(name, str) else brief(name)
    nearest = difflib.get_close_matches(text.lower(), by_lower, n=1, cutoff=0.4)
    hint = f" Did you mean {by_lower[nearest[0]]!r}?" if nearest else ""
    listing = f" Valid: {', '.join(valid)}." if len(valid) <= 12 or not nearest else ""
    return CambioError(f"unknown {what} {brief(name)}.{hint}{listing}")


def check_choice(what: str, value: object, valid: Collection[str]) -> str:
    """One of `valid`, given in any letter case."""
    choice = value.strip().lower() if isinstance(value, str) else None
    if choice is None or choice not in valid:
        raise unknown(what, value, valid)
    return choice


def check_int(what: str, value: object, low: int, high: int) -> int:
    """A whole number from `low` to `high`, inclusive."""
    if type(value) is not int:
        if isinstance(value, bool) or not isinstance(value, numbers.Integral):
            raise WrongType(f"{what} must be a whole number, not {brief(value)}")
        value = int(value)
    if not low <= value <= high:
        raise CambioError(f"{what} must be from {low} to {high}, not {brief(value)}")
    return value


def check_flag(what: str, value: object) -> bool:
    """True or False. Text such as "false" would count as true."""
    if not isinstance(value, bool | np.bool_) and value not in (0, 1):
        raise WrongType(f"{what} must be True or False, not {brief(value)}")
    return bool(value)


def is_list(value: object) -> TypeGuard[Sequence[Any]]:
    """Whether a value holds items in order, as a list, a tuple or an array does, and is not text."""
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray)


def require_extra(extra: str, *modules: str) -> None:
    """Fail with one line, naming the extra, if any of its modules is absent."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise MissingExtra(f"this needs {module}: install cambio-env with its extra, as cambio-env[{extra}]")


def require_training() -> None:
    require_extra("train", "torch", "onnx", "onnxscript", "tensorboard", "matplotlib", "tomli_w", "psutil")
