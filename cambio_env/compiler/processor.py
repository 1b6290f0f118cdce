"""Processor instructions that Numba does not offer. The Python defines what each one means."""

import platform
import threading
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from cambio_env.compiler.jit import Array

_CACHE_LINE = 64
_UNCOMPILED = threading.Lock()


def read(counters: Array, index: int) -> int:
    """Atomic, as are `write` and `add`: a thread that sees a change also sees all that its writer did before."""
    return int(counters[index])


def write(counters: Array, index: int, value: int) -> None:
    with _UNCOMPILED:
        counters[index] = value


def add(counters: Array, index: int, amount: int) -> int:
    """Returns the counter as it was before."""
    with _UNCOMPILED:
        counters[index] += amount
        return int(counters[index]) - amount


def pause() -> None:
    """A hint, in a loop that waits, to leave the core to whatever shares it."""


def prefetch(rows: Array, row: int) -> None:
    """A hint that this row will be needed soon. It may lie past the end."""


type_callable(read)(lambda _: lambda counters, index: types.int64)
type_callable(write)(lambda _: lambda counters, index, value: types.none)
type_callable(add)(lambda _: lambda counters, index, amount: types.int64)
type_callable(pause)(lambda _: lambda: types.none)
type_callable(prefetch)(lambda _: lambda rows, row: types.none)


@lower_builtin(read, types.Array, types.Integer)
def _read(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load_atomic(_counter(context, builder, signature, arguments), "seq_cst", align=8)


@lower_builtin(write, types.Array, types.Integer, types.Integer)
def _write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store_atomic(arguments[2], _counter(context, builder, signature, arguments), "seq_cst", align=8)
    return context.get_dummy_value()


@lower_builtin(add, types.Array, types.Integer, types.Integer)
def _add(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.atomic_rmw("add", _counter(context, builder, signature, arguments), arguments[2], "seq_cst")


def _counter(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    counters, index, *_ = arguments
    return builder.gep(context.make_array(signature.args[0])(context, builder, counters).data, [index])


@lower_builtin(pause)
def _pause(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    if platform.machine() in ("x86_64", "AMD64"):
        _call(builder, "llvm.x86.sse2.pause")
    return context.get_dummy_value()


@lower_builtin(prefetch, types.Array, types.Integer)
def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    rows = context.make_array(signature.args[0])(context, builder, arguments[0])
    size = builder.extract_value(rows.strides, 0)
    start = builder.gep(builder.bitcast(rows.data, cgutils.voidptr_t), [builder.mul(arguments[1], size)])
    to_write, keep, is_data = map(cgutils.int32_t, (0, 3, 1))
    with cgutils.for_range_slice(builder, size.type(0), size, size.type(_CACHE_LINE)) as (offset, _):
        _call(builder, "llvm.prefetch.p0", builder.gep(start, [offset]), to_write, keep, is_data)
    return context.get_dummy_value()


def _call(builder: Any, name: str, *arguments: Any) -> None:
    signature = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
    builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)
