"""The decorators of compiled code."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np

from cambio_env.compiler.cache import cache_for
from cambio_env.compiler.linking import KernelCompiler, link_into_callers

Array: TypeAlias = np.ndarray[Any, Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code allocates nothing, so reference counting (_nrt) would be pure cost.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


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
    built: Any = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    if built is not function:  # as it is under NUMBA_DISABLE_JIT
        built._cache = cache_for(function)  # what `cache=True` does, with a cache of our own
    return cast(Function, built)
