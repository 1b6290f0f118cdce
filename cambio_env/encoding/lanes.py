"""A whole number for each kind of card, which compiled code keeps in one vector register.

Numba would work through so short an array one number at a time. Uncompiled, lanes are NumPy arrays of int16, and that
defines what each operation means: those in `_OPERATIONS` go lane by lane. The right-hand side may be one number.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from cambio_env.engine.cards import NUM_KINDS
from cambio_env.engine.state import Array

Lanes: TypeAlias = Any


def load(by_kind: Array) -> Lanes:
    """From int8 or int16."""
    return by_kind.astype(np.int16)


def store(lanes: Lanes, unit: np.float32, by_kind: Array) -> None:
    by_kind[:] = lanes * unit


def total(lanes: Lanes) -> int:
    return int(lanes.sum(dtype=np.int16))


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
_LANE = ir.IntType(16)
_WIDTH = 16  # one lane is spare: for AVX-512, LLVM 22 aborts on a comparison whose width is not a power of two
_VECTOR = ir.VectorType(_LANE, _WIDTH)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


type_callable(load)(lambda _: lambda by_kind: _LANES)
type_callable(store)(lambda _: lambda lanes, unit, by_kind: types.none)
type_callable(total)(lambda _: lambda lanes: types.int64)


@lower_builtin(load, types.Array)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    by_kind = builder.load(_pointer(context, builder, signature.args[0], arguments[0]), align=1)
    return builder.sext(_kinds_only(builder, by_kind, _WIDTH), _VECTOR)


@lower_builtin(store, _LanesType, types.float32, types.Array)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    lanes, unit, by_kind = arguments
    units = _broadcast(builder, unit)
    scaled = _kinds_only(builder, builder.fmul(builder.sitofp(lanes, units.type), units), NUM_KINDS)
    builder.store(scaled, _pointer(context, builder, signature.args[2], by_kind), align=1)
    return context.get_dummy_value()


@lower_builtin(total, _LanesType)
def _total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    adding = ir.FunctionType(_LANE, [_VECTOR])
    add_up = cgutils.get_or_insert_function(builder.module, adding, f"llvm.vector.reduce.add.v{_WIDTH}i16")
    return builder.sext(builder.call(add_up, [_kinds_only(builder, arguments[0], _WIDTH)]), ir.IntType(64))


def _kinds_only(builder: Any, vector: Any, width: int) -> Any:
    """The kinds' lanes, then zeros up to `width`."""
    zeros, a_zero = vector.type(None), vector.type.count  # a shuffle numbers its second vector on from its first
    picks = [lane if lane < NUM_KINDS else a_zero for lane in range(width)]
    return builder.shuffle_vector(vector, zeros, ir.VectorType(cgutils.int32_t, width)(picks))


def _pointer(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(data, ir.VectorType(context.get_data_type(array_type.dtype), NUM_KINDS).as_pointer())


def _broadcast(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, _WIDTH)(None), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, _WIDTH)(None))


def _define(operation: Any) -> None:
    type_callable(operation)(lambda _: lambda left, right: _LANES if left == _LANES else None)

    @lower_builtin(operation, _LanesType, types.Any)
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = arguments
        if signature.args[1] != _LANES:
            right = _broadcast(builder, context.cast(builder, right, signature.args[1], types.int16))
        return builder.zext(_OPERATIONS[operation](builder, left, right), _VECTOR)


for _operation in _OPERATIONS:
    _define(_operation)
