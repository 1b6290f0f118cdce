"""A run records its release and its code, and neither a resumption nor a comparison takes other code for it."""

import functools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from cambio_env import CambioError, __version__, compare, memory_benchmark, train
from tests.helpers import DATA
from tests.players import Idler
from tests.selfplay.helpers import TINY, UPDATE

pytestmark = pytest.mark.slow

QUICK = TINY | {"steps": UPDATE, "quiet": True}
BENCHMARK = QUICK | {"levels": ["easy"], "seeds": [0], "twins": False, "deals": 2, "out": "bench"}


def hurry(observations, actions, rewards, next_observations, dones, cost):
    return rewards - cost


def costing(cost):
    return functools.partial(hurry, cost=cost)


def cell(squash):
    class Cell(torch.nn.Module):
        def __init__(self, input_size, hidden_size):
            super().__init__()
            self.read = torch.nn.Linear(input_size, hidden_size)

        def forward(self, inputs, state):
            return squash(self.read(inputs) + state)

    return Cell


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def test_runs_whose_code_has_one_name_and_other_arguments_are_told_apart():
    runs = [
        train(out=name, shaping=costing(cost), seed=seed, **QUICK)
        for name, cost, seed in [("a", 0.0, 0), ("b", 0.5, 0), ("c", 0.0, 1)]
    ]
    found = compare(runs, deals=2)
    assert {group.name: group.runs for group in found.groups} == {
        "shaping=<partial> #1": ["a", "c"],
        "shaping=<partial> #2": ["b"],
    }
    assert found.notes[0].endswith("shaping=<partial> #1 is that of a, c; shaping=<partial> #2 is that of b")
    assert json.loads(Path("a/provenance.json").read_text())["package_versions"] == [__version__]

    before = contents("a")
    with pytest.raises(CambioError, match=r"cannot resume with another shaping: .* delete a.provenance\.json$"):
        train(out="a", resume=True, shaping=costing(0.5), steps=2 * UPDATE)
    assert contents("a") == before
    assert train(out="a", resume=True, shaping=costing(0.0), steps=2 * UPDATE, quiet=True).steps == 2 * UPDATE


class Dicer(Idler):
    def __init__(self, sides):
        self.sides = sides

    def reseed(self, seed):
        self.rng = np.random.default_rng(seed)


def test_runs_are_told_apart_by_what_their_files_and_objects_held():
    dicer, runs = Dicer(6), []
    for source, opponent in [("policy_v1", dicer), ("policy_v1", dicer), ("policy_v1", Dicer(8)), (None, dicer)]:
        shutil.copy(DATA / f"{source}.onnx" if source else runs[0].policy, "rival.onnx")
        runs.append(train(opponents=["rival.onnx", opponent], seed=len(runs), **QUICK))
    assert [list(group.margins) for group in compare(runs, deals=2).groups] == [[0, 1], [2], [3]]


class Counting:
    calls = 0

    def __call__(self, observations, actions, rewards, next_observations, dones):
        self.calls += 1
        return rewards


def test_code_that_counts_resumes_as_it_was_left_and_as_it_began():
    counting = Counting()
    train(out="run", shaping=counting, **QUICK)
    for updates, shaping in [(2, counting), (3, Counting())]:
        assert train(out="run", resume=True, shaping=shaping, steps=updates * UPDATE, quiet=True).finished


def test_the_benchmark_refuses_an_edited_cell_of_the_same_shapes():
    first, run = memory_benchmark(cell(torch.tanh), **BENCHMARK), Path("bench/easy-glimpse-0")
    policy, before = (run / "policy.onnx").read_bytes(), contents("bench")
    with pytest.raises(CambioError, match="cannot resume with another memory: its code"):
        memory_benchmark(cell(torch.sigmoid), resume=True, **BENCHMARK)
    assert contents("bench") == before

    (run / "provenance.json").unlink()  # as in a run of 0.2.0
    with pytest.raises(CambioError, match="cannot resume with another memory: with the run's weights, it does not"):
        memory_benchmark(cell(torch.sigmoid), resume=True, **BENCHMARK)
    assert memory_benchmark(cell(torch.tanh), resume=True, **BENCHMARK).margins == first.margins
    assert (run / "policy.onnx").read_bytes() == policy
    assert json.loads((run / "provenance.json").read_text())["package_versions"] == [None, __version__]


def test_a_tracker_hears_of_every_update_once_and_only_in_numbers():
    heard = []
    run = train(tracker=heard.append, checkpoint_steps=3 * UPDATE, quiet=True, **TINY)
    assert [(row["steps"], "entropy" in row, "margin" in row) for row in heard] == [
        (UPDATE * count, True, count >= 3) for count in (1, 2, 3, 4)
    ]
    assert {type(value) for row in heard for value in row.values()} == {int, float}
    assert heard[2:] == [{name: value for name, value in row.items() if value is not None} for row in run.rows()]


def test_a_tracker_that_fails_costs_one_warning_and_not_the_run():
    calls = []

    def offline(metrics):
        calls.append(metrics)
        raise ConnectionError("no route")

    with pytest.warns(UserWarning, match="^the tracker failed: ConnectionError: no route. The run goes on$") as caught:
        assert train(tracker=offline, quiet=True, **TINY).finished
    assert (len(caught), len(calls)) == (1, 4)
    with pytest.raises(CambioError, match="tracker must be a function of"):
        train(tracker="wandb")
