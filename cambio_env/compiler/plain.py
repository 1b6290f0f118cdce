"""What `linking` does, by Numba's public decorators alone. It is slower to build and to run, and keeps no cache."""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import overload


def link_into_callers(
    function: Callable[..., Any], options: Any, version_for: Callable[[Any], Any] | None = None
) -> None:
    @overload(function, jit_options=options, strict=False)
    def version(*arguments: Any) -> Any:
        return version_for(arguments[0]) if version_for else function


def build_kernel(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    return numba.njit(**options)(function)
