"""A batch never overwrites an array that its caller still holds."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from cambio_env import Batch, CambioError
from tests.helpers import random_actions

NAMES = "observations", "masks", "seats", "rewards", "dones", "illegal"
WAYS_TO_HOLD = {
    "itself": lambda array: array,
    "a view": lambda array: array[1:],
    "a view of a view": lambda array: array.reshape(-1)[::2],
    "a tensor": torch.from_numpy,
    "DLPack": np.from_dlpack,
    "a buffer": memoryview,
}


def address(array):
    return array.__array_interface__["data"][0]


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.sampled_from(["summary", "compact"]), st.sampled_from([1, 2]))
def test_whatever_is_held_keeps_its_value_and_the_batch_plays_on_alike(seed, obs_type, threads):
    rng, held = np.random.default_rng(seed), []
    batch, twin = (Batch(4, seed=seed, obs_type=obs_type, threads=threads, in_place=each) for each in (False, True))
    for step in range(40):
        for name in rng.choice(NAMES, rng.integers(4)):
            holder = WAYS_TO_HOLD[rng.choice([*WAYS_TO_HOLD])](getattr(batch, name))
            held.append((holder, holder.tolist()))
        actions = random_actions(twin, rng)
        for each in (batch, twin):
            each.reset() if step == 25 else each.step(actions)
        assert all(np.array_equal(getattr(batch, name), getattr(twin, name)) for name in NAMES)
        assert all(holder.tolist() == value for holder, value in held)
        held = [each for each in held if rng.random() < 0.6]


def test_a_list_of_twenty_observations_holds_twenty_values():
    batch, rng, kept = Batch(8, seed=0), np.random.default_rng(0), []
    for _ in range(20):
        kept.append(batch.observations)
        batch.step(random_actions(batch, rng))
    assert len({each.tobytes() for each in kept}) == 20


@pytest.mark.parametrize(
    ("holds_the_last", "in_place", "arrays"), [(False, False, 1), (True, False, 2), (True, True, 1)]
)
def test_it_needs_no_more_arrays_than_are_held(holds_the_last, in_place, arrays):
    batch, rng, addresses = Batch(8, seed=0, in_place=in_place), np.random.default_rng(0), set()
    for _ in range(10):
        last = batch.observations if holds_the_last else None
        batch.step(random_actions(batch, rng))
        addresses.add(address(batch.observations))
        assert (last is batch.observations) == in_place
    assert len(addresses) == arrays


def test_in_place_is_true_or_false():
    with pytest.raises(CambioError, match="in_place must be True or False, not 'no'"):
        Batch(1, in_place="no")
