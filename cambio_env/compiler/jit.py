"""The decorators of compiled code."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np

from cambio_env.compiler.cache import say_once
from cambio_env.compiler.internals import first_difference

if DIFFERENCE := first_difference():
    from cambio_env.compiler.plain import build_kernel, link_into_callers

    say_once(f"Numba {numba.__version__} {DIFFERENCE}, so every process compiles the plain way, which is slower")
else:
    from cambio_env.compiler.linking import build_kernel, link_into_callers

Array: TypeAlias = np.ndarray[Any, Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy"}


def compiled(function: Function) -> Function:
    """A function for compiled code to call. Called from Python, it runs as Python."""
    link_into_callers(function, _OPTIONS)
    return function


def inlined(function: Function) -> Function:
    """As `compiled`, but copied into each caller. That costs compile time, so it is for the hottest code alone."""
    link_into_callers(function, _OPTIONS | {"forceinline": True})
    return function


def by_record(versions: dict[np.dtype[Any], Function]) -> Function:
    """A function with a version for each kind of record that it is given first. Only that version is compiled."""
    by_fields = {frozenset(dtype.names or ()): version for dtype, version in versions.items()}

    def function(record: Any, *rest: Any) -> Any:
        return by_fields[frozenset(record.dtype.names)](record, *rest)

    link_into_callers(function, _OPTIONS | {"forceinline": True}, lambda record: by_fields[frozenset(record.fields)])
    return cast(Function, function)


def kernel(function: Function) -> Function:
    """A function built at its first call and cached on disk: an entry point from Python, or a large shared one."""
    return cast(Function, build_kernel(function, _OPTIONS | {"nogil": True}))
