"""How compiled code calls the functions that are not kernels.

Numba would optimise each one and turn it into machine code, with all that it calls, and then do so again in each
caller. Here they stay as LLVM source until a kernel links them in, which about halves the wait at first use.
"""

import functools
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin


def link_into_callers(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """Let compiled code call `function`, with every argument given, by position."""
    source_for = functools.cache(functools.partial(_translate, function, options))

    class Typing(AbstractTemplate):
        key = function

        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            return None if keywords else source_for(tuple(map(_widened, arguments))).signature

    infer_global(function, types.Function(Typing))

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = source_for(signature.args)
        context.add_linking_libs([source.library])
        return context.call_internal(builder, source.fndesc, signature, arguments)


def _widened(argument: Any) -> Any:
    """One version of a function serves all sizes of signed integer."""
    plain = types.unliteral(argument)
    return types.int64 if plain in types.signed_domain else plain


def _translate(function: Callable[..., Any], options: dict[str, Any], arguments: tuple[Any, ...]) -> Any:
    flags: Any = compiler.Flags()
    cpu_target.options.parse_as_flags(flags, options | {"nopython": True, "no_cpython_wrapper": True})
    flags.no_compile = True
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = _SourceLibrary(target.codegen(), function.__qualname__)
    return compiler.compile_extra(typing, target, function, arguments, None, flags, {}, library)


class _SourceLibrary(JITCodeLibrary):
    """Leaves out the two costly stages. Should Numba rename them, compiling is slower and no less right."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
