"""A user's code has one hash, which changes with what the code does and with nothing else."""

import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cambio_env.agents.hashing import hash_of

CODE = """
import argparse, dataclasses, functools, threading
import numpy as np
import torch

SCALE, CONFIG, LOCK, LOG = 2.0, {"cost": 0.1, "seed": 0}, threading.Lock(), []
ARGS, TABLE = argparse.Namespace(bonus=0.5, seed=0), np.arange(3)
torch.manual_seed(0)
CRITIC = torch.nn.Linear(2, 1).to(torch.bfloat16)

@functools.cache
def helper(x):
    return x + 1 if x in {"a", "b", "c"} else helper(x - 1)

@torch.no_grad()
def judged(x):
    return CRITIC(x) * 3

def shaping(rewards, cost, floor=-1):
    # a comment
    with LOCK:
        LOG.append(len(LOG))
    return [helper(each) * SCALE - CONFIG["cost"] + ARGS.bonus + TABLE.sum() + judged(each) for each in rewards]

def made(weight):
    return lambda rewards: np.tanh(rewards) * weight

class Base(torch.nn.Module):
    size = 8

    @staticmethod
    def squash(x):
        return x.tanh()

    @property
    def gain(self):
        return 1.5

class Cell(Base):
    def __init__(self):
        super().__init__()

    def forward(self, x):
        return self.squash(x) + x

@dataclasses.dataclass
class Shaper:
    rate: float

    def __call__(self, rewards):
        return rewards - self.rate

EVERYTHING = functools.partial(shaping, cost=0.25, parts=[made(7), Cell, Shaper(0.3), Shaper(0.6).__call__])
"""


def hashed(code, module="__main__"):
    """As in a notebook, it has no file."""
    names = {"__name__": module}
    exec(compile(code, "<cell>", "exec"), names)
    return hash_of(names["EVERYTHING"])


def edited(old, new):
    assert CODE.count(old) == 1
    return CODE.replace(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("cost=0.25", "cost=0.26"),
        ("floor=-1", "floor=-2"),
        ("made(7)", "made(8)"),
        ("np.tanh", "np.sin"),
        ("= 2.0,", "= 3.0,"),
        ('"cost": 0.1', '"cost": 0.2'),
        ("bonus=0.5", "bonus=0.4"),
        ("arange(3)", "arange(4)"),
        ("manual_seed(0)", "manual_seed(1)"),
        ("x + 1", "x + 2"),
        ("(x) * 3", "(x) * 4"),
        ("size = 8", "size = 9"),
        ("x.tanh()", "x.sigmoid()"),
        ("1.5", "1.6"),
        ("(x) + x", "(x) - x"),
        ("Shaper(0.3)", "Shaper(0.4)"),
        ("Shaper(0.6)", "Shaper(0.7)"),
        ("- self.rate", "+ self.rate"),
    ],
)
def test_a_change_to_what_it_does_changes_the_hash(old, new):
    assert hashed(edited(old, new)) != hashed(CODE)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# a comment", '"""A docstring."""\n\n'),
        ('"seed": 0', '"seed": 1'),
        ("seed=0", "seed=1"),
        ("Lock(), []", "Lock(), [1, 2]"),
        ("class Cell(Base):", 'def unused():\n    pass\n\nclass Cell(Base):\n    """Mine."""'),
    ],
)
def test_nothing_else_does(old, new):
    assert hashed(edited(old, new)) == hashed(CODE)


def test_it_is_the_same_in_another_process_and_once_a_script_is_imported(tmp_path):
    (tmp_path / "mine.py").write_text(CODE)
    code = "import sys; sys.path.append(sys.argv[1]); import mine; from cambio_env.agents.hashing import hash_of; "
    command = [sys.executable, "-c", code + "print(hash_of(mine.EVERYTHING))", tmp_path]
    printed = subprocess.check_output(command, text=True, env=os.environ | {"PYTHONHASHSEED": "1"})
    assert printed.strip() == hashed(CODE)


VALUES = st.recursive(st.integers() | st.text(max_size=3), lambda inner: st.lists(inner, max_size=3), max_leaves=5)


@given(VALUES, VALUES)
def test_closures_have_one_hash_just_if_they_hold_one_value(one, other):
    def holding(value):
        return lambda: value

    assert (hash_of(holding(one)) == hash_of(holding(other))) == (one == other)
