"""The one way to tell whether a user's code has changed, for runs, journals and the memory benchmark.

It errs one way: code that does the same may get another hash, as when a variable is renamed.
"""

import contextlib
import functools
import inspect
import os
import sys
import sysconfig
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any

from joblib.hashing import NumpyHasher

from cambio_env.agents.bytecode import closure, instructions, variables

_INSTALLED = [*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), str(Path(__file__).parents[1])]


def hash_of(thing: object, *, strict: bool = False) -> str:
    """Of a function, a class or an object: all that it holds, and the user's code that it reaches.

    A part that cannot be read, such as a lock, counts by its type. With `strict` it makes the hash unlike any other,
    since a player's weights may be in it.

    A player that is not callable is known by its attributes and its class's source alone, if it has both.
    Stored journals hold that hash, beside one of its moves.
    """
    if not callable(thing):
        with contextlib.suppress(Exception):
            return str(_Data().hash((thing, inspect.getsource(type(thing)))))
    return str(_Code(strict).hash(thing))


class _Data(NumpyHasher):
    """A tensor counts by its numbers, since its pickle holds its address."""

    def save(self, thing: Any) -> None:
        torch = sys.modules.get("torch")
        if torch is not None and isinstance(thing, torch.Tensor):
            numbers = thing.detach().cpu().contiguous().flatten().view(torch.uint8).numpy()
            thing = str(thing.dtype), list(thing.shape), numbers
        super().save(thing)


class _Code(_Data):
    """The user's functions and classes count by what they do, where a pickle would only name them."""

    def __init__(self, strict: bool) -> None:
        super().__init__()
        self._strict = strict
        self._met: dict[int, tuple[int, Any]] = {}  # by id: its number, and itself, so that the id stays its own

    def save(self, thing: Any) -> None:
        if id(thing) in self._met:  # code may refer to itself
            super().save(f"code {self._met[id(thing)][0]}")
        elif (parts := _parts(thing)) is not None:
            self._met[id(thing)] = len(self._met), thing
            super().save(parts)
        else:
            try:
                super().save(thing)
            except Exception:  # pickling can raise anything
                super().save(os.urandom(16) if self._strict else type(thing).__qualname__)


def _parts(thing: Any) -> list[Any] | None:
    """What a piece of code is made of. None for data, and for an installed class, which counts by its name."""
    if isinstance(thing, functools.partial):
        return [thing.func, list(thing.args), thing.keywords]
    if isinstance(thing, MethodType):
        return [thing.__func__, thing.__self__]
    if isinstance(thing, property):
        return [thing.fget, thing.fset]
    if isinstance(thing, frozenset):  # whose order differs from process to process
        return [set(thing)]
    if isinstance(thing, ModuleType):
        return [thing.__name__]
    if isinstance(thing, FunctionType):
        return _function_parts(thing)
    if isinstance(thing, type):
        return None if _is_installed_class(thing) else [thing.__name__, list(thing.__bases__), _members(thing)]
    wrapped = inspect.getattr_static(thing, "__wrapped__", None) if callable(thing) else None
    return None if wrapped is None else [thing.__wrapped__]


def _function_parts(function: FunctionType) -> list[Any]:
    """An installed function may be a decorator's, with the user's in its closure."""
    if _is_installed(function.__code__.co_filename):
        return [function.__globals__.get("__name__"), function.__code__.co_qualname, closure(function)]
    return [instructions(function.__code__), variables(function)]


def _members(kind: type) -> dict[str, Any]:
    """Without what Python notes about a class, such as its module, its first line and its annotations."""
    members = {name: getattr(each, "__func__", each) for name, each in vars(kind).items()}
    members.pop("__annotate_func__", None)
    members.pop("_abc_impl", None)
    return {name: each for name, each in members.items() if inspect.isfunction(each) or not name.startswith("__")}


def _is_installed_class(kind: type) -> bool:
    module = None if kind.__module__ == "__main__" else sys.modules.get(kind.__module__)
    return kind.__module__ in sys.builtin_module_names or _is_installed(getattr(module, "__file__", None) or "")


@functools.cache
def _is_installed(file: str) -> bool:
    in_a_library = "site-packages" in Path(file).parts or any(map(Path(file).is_relative_to, _INSTALLED))
    return in_a_library or file.startswith("<frozen")
