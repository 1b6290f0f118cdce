"""Whatever is written both in Python and for LLVM gives the same either way."""

import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cambio_env.compiler.jit import compiled
from cambio_env.compiler.processor import prefetch
from cambio_env.compiler.records import blank, on_stack, records
from cambio_env.compiler.simd import load, store, total
from cambio_env.engine.cards import NUM_KINDS
from cambio_env.engine.state import record

PAIR = record(("first", "f4"), ("second", "f4"))


@numba.njit
def lane_sums(small, large, number, out):
    left, right = load(small), load(large)
    store(left - right, np.float32(0.25), out[1 : 1 + NUM_KINDS])
    added = left + 1
    added += right
    tests = total(left == right), total(left <= number), total(left * (right <= 0))
    return total(added), total(left * right), total(right & number), total(left | right), tests


@given(
    arrays(np.int8, NUM_KINDS),
    arrays(np.int16, NUM_KINDS, elements=st.integers(-(2**13), 2**13)),
    st.integers(-(2**15), 2**15 - 1),
)
def test_simd_vectors(small, large, number):
    fast, plain = np.full((2, NUM_KINDS + 2), 9, np.float32)
    assert lane_sums(small, large, number, fast) == lane_sums.py_func(small, large, number, plain)
    assert fast.tolist() == plain.tolist() == [9, *((small - large) / 4), 9]


@numba.njit
def mark_pairs(vector):
    pairs = records(vector, 1, 4, PAIR)
    middle = blank(pairs, 1, 2)
    middle[1].second = -1
    return len(pairs), len(middle), pairs[3].first


def test_records():
    for mark in (mark_pairs, mark_pairs.py_func):
        vector = np.arange(10, dtype=np.float32)
        assert mark(vector) == (4, 2, 7)
        assert vector.tolist() == [0, 1, 2, 0, 0, 0, -1, 7, 8, 9]


@numba.njit
def swap_on_stack(first, second):
    one, other = on_stack(PAIR), on_stack(PAIR)
    one.first, one.second, other.first, other.second = first, second, second, first
    return one.first, one.second, other.first, other.second


def test_records_on_the_stack_are_apart():
    assert swap_on_stack(1, 2) == swap_on_stack.py_func(1, 2) == (1, 2, 2, 1)


@numba.njit
def fetch(rows):
    prefetch(rows, 3)
    return rows.sum()


def test_a_prefetch_past_the_end_changes_nothing():
    assert [run(np.arange(3)) for run in (fetch, fetch.py_func)] == [3, 3]


@compiled
def shifted(number, places):
    return number << places


def test_a_compiled_function_takes_a_small_integer_as_a_full_one():
    assert numba.njit(lambda small: shifted(small[0], 40))(np.array([-3], np.int8)) == -3 << 40
