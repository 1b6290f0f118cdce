"""Short vectors of whole numbers, which compiled code keeps in one SIMD register.

Numba would work through so short an array one number at a time. Uncompiled, a vector is a NumPy array of int16, which
defines what each operation means: those in `_OPERATIONS` act on each element. The right-hand side may be a number.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from cambio_env.compiler.jit import Array

Vector: TypeAlias = Any
LENGTH = 15  # a number for each kind of card


def load(array: Array) -> Vector:
    """From int8 or int16."""
    return array.astype(np.int16)


def store(vector: Vector, unit: np.float32, array: Array) -> None:
    array[:] = vector * unit


def total(vector: Vector) -> int:
    return int(vector.sum(dtype=np.int16))


# The rest is the same in LLVM's terms.

_OPERATIONS: dict[Any, Callable[..., Any]] = {
    operator.add: ir.IRBuilder.add,
    operator.iadd: ir.IRBuilder.add,
    operator.sub: ir.IRBuilder.sub,
    operator.mul: ir.IRBuilder.mul,
    operator.and_: ir.IRBuilder.and_,
    operator.or_: ir.IRBuilder.or_,
    operator.eq: lambda builder, left, right: builder.icmp_signed("==", left, right),
    operator.le: lambda builder, left, right: builder.icmp_signed("<=", left, right),
}
_ELEMENT = ir.IntType(16)
_WIDTH = 16  # one element is spare: for AVX-512, LLVM 22 aborts on a comparison whose width is not a power of two
_LLVM_VECTOR = ir.VectorType(_ELEMENT, _WIDTH)


class _VectorType(types.Type):
    pass


_NUMBA_VECTOR = _VectorType("vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _LLVM_VECTOR)


type_callable(load)(lambda _: lambda array: _NUMBA_VECTOR)
type_callable(store)(lambda _: lambda vector, unit, array: types.none)
type_callable(total)(lambda _: lambda vector: types.int64)


@lower_builtin(load, types.Array)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = builder.load(_pointer(context, builder, signature.args[0], arguments[0]), align=1)
    return builder.sext(_without_spare(builder, array, _WIDTH), _LLVM_VECTOR)


@lower_builtin(store, _VectorType, types.float32, types.Array)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector, unit, array = arguments
    units = _broadcast(builder, unit)
    scaled = _without_spare(builder, builder.fmul(builder.sitofp(vector, units.type), units), LENGTH)
    builder.store(scaled, _pointer(context, builder, signature.args[2], array), align=1)
    return context.get_dummy_value()


@lower_builtin(total, _VectorType)
def _total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    adding = ir.FunctionType(_ELEMENT, [_LLVM_VECTOR])
    add_up = cgutils.get_or_insert_function(builder.module, adding, f"llvm.vector.reduce.add.v{_WIDTH}i16")
    return builder.sext(builder.call(add_up, [_without_spare(builder, arguments[0], _WIDTH)]), ir.IntType(64))


def _without_spare(builder: Any, vector: Any, width: int) -> Any:
    """The first `LENGTH` elements, then zeros up to `width`."""
    zeros, a_zero = vector.type(None), vector.type.count  # a shuffle numbers its second vector on from its first
    picks = [element if element < LENGTH else a_zero for element in range(width)]
    return builder.shuffle_vector(vector, zeros, ir.VectorType(cgutils.int32_t, width)(picks))


def _pointer(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(data, ir.VectorType(context.get_data_type(array_type.dtype), LENGTH).as_pointer())


def _broadcast(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, _WIDTH)(None), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, _WIDTH)(None))


def _define(operation: Any) -> None:
    type_callable(operation)(lambda _: lambda left, right: _NUMBA_VECTOR if left == _NUMBA_VECTOR else None)

    @lower_builtin(operation, _VectorType, types.Any)
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = arguments
        if signature.args[1] != _NUMBA_VECTOR:
            right = _broadcast(builder, context.cast(builder, right, signature.args[1], types.int16))
        return builder.zext(_OPERATIONS[operation](builder, left, right), _LLVM_VECTOR)


for _operation in _OPERATIONS:
    _define(_operation)
