"""`compare`: groups by recipe, intervals over seeds, and a word when those are too few."""

import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from cambio_env import CambioError, compare, evaluate
from cambio_env.evaluation.stats import Sums, difference_interval
from cambio_env.files import write_atomic
from cambio_env.selfplay.run.planning import stored_recipe
from tests.command import cambio
from tests.helpers import DATA

RELEASED = tomllib.loads((DATA / "run_v1/recipe.toml").read_text())


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(seed, margins, steps=(100, 200), progress=1.0, **changes):
    """The folder of a run that logged these margins; or, given one, 0 and then that."""
    folder, margins = Path(f"run-{len(list(Path().glob('run-*')))}"), [0, margins] if np.isscalar(margins) else margins
    write_atomic(folder / "recipe.toml", tomli_w.dumps(RELEASED | {"seed": seed} | changes))
    rows = [f"{step},{margin},{progress * step / steps[-1]}\n" for step, margin in zip(steps, margins, strict=True)]
    write_atomic(folder / "metrics.csv", "steps,margin,progress\n" + "".join(rows))
    return folder


def seeds(margins, **changes):
    return [run(seed, margin, **changes) for seed, margin in enumerate(margins)]


def test_groups_are_named_by_what_differs_and_compared_over_seeds():
    runs = seeds([1, 2, 3]) + seeds([5, 6, 7], width=16) + seeds([1, 3, 2], opponents=["counter"])
    assert cambio("compare", *runs).out.splitlines() == [
        "recipe                           seeds   margin",
        "width=8, opponents=['random']    3       +2.00 ± 2.48",
        "width=16, opponents=['random']   3       +6.00 ± 2.48",
        "width=8, opponents=['counter']   3       +2.00 ± 2.48",
        "",
        "recipe                           baseline                         difference     verdict",
        "width=16, opponents=['random']   width=8, opponents=['random']    +4.00 ± 2.27   better",
        "width=8, opponents=['counter']   width=8, opponents=['random']    +0.00 ± 2.27   could be the seeds",
        "width=8, opponents=['counter']   width=16, opponents=['random']   -4.00 ± 2.27   worse",
        "",
        "Margins are against counter, as each run last logged them: per match, 2 players, stick rules, "
        "forget 0.1, 0.1. Each ± is a 95% interval over seeds.",
        "note: the intervals are not widened for their number: about 1 in 20 misses by chance",
    ]


@given(*[st.lists(st.integers(-50, 50), min_size=2, max_size=6, unique=True)] * 2)
def test_a_difference_has_welchs_interval(one, other):
    expected = scipy.stats.ttest_ind(one, other, equal_var=False).confidence_interval()
    assert difference_interval(Sums.of(np.array(one)), Sums.of(np.array(other))) == pytest.approx(tuple(expected))


def test_seeds_that_all_agree_leave_no_doubt():
    assert compare(seeds([1] * 3) + seeds([2] * 3, depth=1)).differences[0][2:] == (1, (1, 1), "better")


@pytest.mark.parametrize(("margins", "has_interval"), [([9], False), ([9, 9.01], True)])
def test_too_few_seeds_get_no_verdict(margins, has_interval):
    found = json.loads(cambio("compare", *seeds([1, 1.1, 1.2]), *seeds(margins, depth=1), "--json").out)
    (difference,) = found["differences"]
    assert (difference["verdict"], difference["difference_ci"] is not None) == ("too few seeds", has_interval)
    assert found["notes"] == ["too few seeds for depth=1. A verdict needs 3 on each side"]


def test_runs_with_one_seed_count_once():
    found = compare([run(0, 1), run(0, 3), run(1, 4), run(2, 6, progress=0.5)])
    assert (found.groups[0].name, found.groups[0].margins, found.differences) == ("all runs", {0: 2, 1: 4, 2: 6}, [])
    assert found.notes == [
        "runs with the same seed count as one, by their mean, in all runs. Vary --seed",
        "not finished, and so compared early: run-3",
    ]


def test_runs_of_different_games_are_flagged():
    found = compare([run(0, 1), run(0, 2, rules=RELEASED["rules"] | {"earliest_call": 2})])
    assert [group.name for group in found.groups] == ["rules.earliest_call=0", "rules.earliest_call=2"]
    assert found.notes[-1].startswith("each run is measured in its own game")


def test_a_released_run_groups_with_one_of_today():
    """If this fails, a recipe has a new field: give its default to the fields in evaluation/runs.py."""
    old, new = seeds([1, 2])
    write_atomic(new / "recipe.toml", stored_recipe(new / "recipe.toml").to_toml())
    assert [group.name for group in compare([old, new]).groups] == ["all runs"]


def test_the_curve_spans_what_every_seed_covers_and_the_report_draws_it():
    runs = [run(0, [0, 4, 8], (100, 300, 500)), run(1, [1, 9], (200, 400)), run(0, 1, network="<b>:Net")]
    assert compare(runs).groups[0].curve == [(200, 1.5, 1, 2), (300, 4.5, 4, 5), (400, 7.5, 6, 9)]
    assert cambio("compare", *runs, "--report", "report.html").code == 0
    page = Path("report.html").read_text(encoding="utf-8")
    assert (page.count("<polygon"), page.count("<polyline"), "<b>" in page) == (2, 2, False)
    assert "<li>Too few seeds for network=none and for network=&lt;b&gt;:Net." in page


def test_with_deals_each_policy_is_measured_on_those_of_its_seed():
    runs = seeds([50, 50], rules="standard", episode="round")
    for folder in runs:
        shutil.copy(DATA / "policy_v1.onnx", folder / "policy.onnx")
    expected = {seed: evaluate(runs[seed], deals=4, seed=seed, forget=0.1).margin for seed in (0, 1)}
    assert compare(runs, deals=4).groups[0].margins == expected


def test_it_needs_no_torch():
    code = "import sys, cambio_env; cambio_env.compare(sys.argv[1:]); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, *seeds([1, 2])]).returncode == 0


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("metrics.csv", None, "run-1 has no metrics.csv"),
        ("metrics.csv", "steps,margin,progress\n", "must have rows with numbers"),
        ("metrics.csv", "steps,margin,progress\n1,nan,1\n", "must have rows with numbers"),
        ("metrics.csv", "steps,margin,progress\n2,1,1\n1,1,1\n", "in order of steps"),
        ("metrics.csv", "steps;margin;progress\n1;1;1\n", "must have rows with numbers"),
        ("recipe.toml", "seed = ", "not valid TOML"),
        ("recipe.toml", "width = 8", "recipe.toml: seed must be a whole number"),
        ("recipe.toml", "version = 2", "config version 2 is unknown"),
    ],
)
def test_a_damaged_run_is_named(name, text, message):
    runs = seeds([1, 2])
    (runs[1] / name).unlink()
    if text is not None:
        write_atomic(runs[1] / name, text)
    with pytest.raises(CambioError, match=message):
        compare(runs)


@pytest.mark.parametrize(
    ("runs", "message"),
    [("run-0", "must be a list"), (["run-0"], "must be from 2 to 200"), (["run-0", "./run-0/"], "is given twice")],
)
def test_bad_lists(runs, message):
    run(0, 1)
    with pytest.raises(CambioError, match=message):
        compare(runs)
