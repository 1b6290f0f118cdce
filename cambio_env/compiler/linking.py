"""How a kernel is put together from the functions that it calls.

Numba would turn each function into machine code, with all that it calls, and then do so again in each caller. Here
they stay as LLVM source until a kernel links them in and optimises the whole, which is quicker to build and to run.
That takes private parts of Numba: list each in `internals`, so that `plain` stands in if it changes.
"""

import functools
import zlib
from collections.abc import Callable
from typing import Any

import numba
from llvmlite.binding import Linkage
from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from cambio_env.compiler.cache import KernelCache

# Compiled code allocates nothing, so reference counting (_nrt) would be pure cost.
_LEAN: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True}
# Numba's passes for what compiled code here never has. Each costs time in every function, even with nothing to do.
_IDLE_PASSES = {
    *("with_lifting", "inline_closure_likes", "make_function_op_code_to_jit_function"),  # `with`, inner functions
    *("inline_inlinables", "find_literally", "literal_unroll", "LiteralPropagation"),  # Numba's own directives
    *("rewrite_semantic_constants", "dead_branch_prune"),  # branches on a type
    *("nopython_rewrites", "dump_parfor_diagnostics"),  # array expressions, parallel loops
}


def link_into_callers(
    function: Callable[..., Any], options: dict[str, Any], version_for: Callable[[Any], Any] | None = None
) -> None:
    """Let compiled code call `function`, with every argument given, by position.

    `version_for` is given the type of the first argument, and returns what to compile in its place.
    """

    @functools.cache
    def source_for(arguments: tuple[Any, ...]) -> Any:
        return _translate(version_for(arguments[0]) if version_for else function, options, arguments)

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


def build_kernel(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    built: Any = numba.njit(pipeline_class=_KernelCompiler, **options | _LEAN)(function)
    if built is not function:  # as it is under NUMBA_DISABLE_JIT
        built._cache = KernelCache(function)  # what `cache=True` does, with a cache of our own
    return built


def _widened(argument: Any) -> Any:
    """One version of a function serves all sizes of signed integer."""
    plain = types.unliteral(argument)
    return types.int64 if plain in types.signed_domain else plain


def _translate(function: Callable[..., Any], options: dict[str, Any], arguments: tuple[Any, ...]) -> Any:
    flags: Any = compiler.Flags()
    cpu_target.options.parse_as_flags(flags, options | _LEAN | {"nopython": True, "no_cpython_wrapper": True})
    flags.no_compile = True
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = _SourceLibrary(target.codegen(), function.__qualname__)
    return compiler.compile_extra(typing, target, function, arguments, None, flags, {}, library, _LeanCompiler)


class _LeanCompiler(compiler.Compiler):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [(stage, about) for stage, about in pipeline.passes if stage.name() not in _IDLE_PASSES]
        pipeline.finalize()
        return [pipeline]


class _SourceLibrary(JITCodeLibrary):
    """Leaves out the two costly stages."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelCompiler(_LeanCompiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)

    def _compile_bytecode(self) -> Any:
        # Numba tells records apart in a symbol's name by counters, which could agree in code cached by two processes.
        self.state.func_id.unique_id = zlib.crc32(repr(self.state.args).encode())
        return super()._compile_bytecode()


class _KernelLibrary(JITCodeLibrary):
    """Keeps its copies of other functions to itself, so that LLVM may inline them and simplify their calls."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        super()._optimize_final_module()
