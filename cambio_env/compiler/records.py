"""Parts of an observation, seen as records that share its memory.

The Python defines what each function means. Compiled, they check no bounds: Numba's own slices and views are slow.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from cambio_env.compiler.jit import Array


def records(vector: Array, start: int, count: int, dtype: np.dtype[Any]) -> Array:
    return np.frombuffer(vector, dtype, count, start * vector.itemsize)


def blank(rows: Array, first: int, count: int) -> Array:
    """Some of the rows, zeroed."""
    rows[first : first + count] = 0
    return rows[first : first + count]


def on_stack(dtype: np.dtype[Any]) -> Any:
    """A record to work in, with anything in it. It lasts until the function that asked for it returns."""
    return np.zeros(1, dtype)[0]


@type_callable(records)
def _type_records(context: Any) -> Any:
    def typer(vector: Any, start: Any, count: Any, dtype: Any) -> Any:
        fits = (vector.dtype, vector.ndim, vector.layout) == (types.float32, 1, "C")
        return types.Array(dtype.dtype, 1, "C", readonly=not vector.mutable) if fits else None

    return typer


type_callable(on_stack)(lambda _: lambda dtype: dtype.dtype)
type_callable(blank)(lambda _: lambda rows, first, count: rows if rows.layout == "C" else None)


@lower_builtin(records, types.Array, types.int64, types.int64, types.DType)
def _records(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _view(context, builder, signature, arguments)._getvalue()


@lower_builtin(blank, types.Array, types.int64, types.int64)
def _blank(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    view = _view(context, builder, signature, arguments)
    cgutils.memset(builder, view.data, builder.mul(view.nitems, view.itemsize), 0)
    return view._getvalue()


@lower_builtin(on_stack, types.DType)
def _on_stack(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    with builder.goto_entry_block():
        room = builder.alloca(context.get_data_type(signature.return_type))
    room.align = 8
    return room


def _view(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    source, start, count, *_ = arguments
    data = builder.gep(context.make_array(signature.args[0])(context, builder, source).data, [start])
    view = context.make_array(signature.return_type)(context, builder)
    size = cgutils.intp_t(signature.return_type.dtype.size)
    return context.populate_array(
        view, data=builder.bitcast(data, view.data.type), shape=[count], strides=[size], itemsize=size, meminfo=None
    )
