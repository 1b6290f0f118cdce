"""A processor instruction that Numba does not offer."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from cambio_env.compiler.jit import Array

_CACHE_LINE = 64


def prefetch(rows: Array, row: int) -> None:
    """A hint that this row will be needed soon. It may lie past the end."""


type_callable(prefetch)(lambda _: lambda rows, row: types.none)


@lower_builtin(prefetch, types.Array, types.Integer)
def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    rows = context.make_array(signature.args[0])(context, builder, arguments[0])
    size = builder.extract_value(rows.strides, 0)
    start = builder.gep(builder.bitcast(rows.data, cgutils.voidptr_t), [builder.mul(arguments[1], size)])
    to_write, keep, is_data = map(cgutils.int32_t, (0, 3, 1))
    with cgutils.for_range_slice(builder, size.type(0), size, size.type(_CACHE_LINE)) as (offset, _):
        given = [builder.gep(start, [offset]), to_write, keep, is_data]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in given])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), given)
    return context.get_dummy_value()
