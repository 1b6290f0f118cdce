"""`compare`: groups by recipe, intervals over seeds, and a word when those are too few."""

import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas
import pytest
import scipy.stats
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from cambio_env import CambioError, __version__, compare, evaluate, write_report
from cambio_env.evaluation.runs import read_run
from cambio_env.evaluation.stats import Sums, difference_interval
from cambio_env.files import write_atomic
from cambio_env.selfplay.run.planning import stored_recipe
from tests.command import cambio
from tests.helpers import DATA

RELEASED = tomllib.loads((DATA / "run_v1/recipe.toml").read_text())

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.fixture
def as_logged(monkeypatch):
    """For exact figures, each run's policy is taken to play as its log ends."""

    def measured(setup, folder, against, deals, seed):
        return SimpleNamespace(margin=read_run(folder).margins[-1], deals=1000, setup=setup, ids=[None, against])

    monkeypatch.setattr("cambio_env.evaluation.compare.evaluate_under", measured)


def run(seed, margins, steps=(100, 200), progress=1.0, **changes):
    """The folder of a run that logged these margins; or, given one, 0 and then that."""
    folder, margins = Path(f"run-{len(list(Path().glob('run-*')))}"), [0, margins] if np.isscalar(margins) else margins
    write_atomic(folder / "recipe.toml", tomli_w.dumps(RELEASED | {"seed": seed} | changes))
    rows = [f"{step},{margin},{progress * step / steps[-1]}\n" for step, margin in zip(steps, margins, strict=True)]
    write_atomic(folder / "metrics.csv", "steps,margin,progress\n" + "".join(rows))
    shutil.copy(DATA / "policy_v1.onnx", folder / "policy.onnx")
    return folder


def seeds(margins, **changes):
    return [run(seed, margin, **changes) for seed, margin in enumerate(margins)]


def test_groups_are_named_by_what_differs_and_compared_over_seeds(as_logged):
    runs = seeds([1, 2, 3]) + seeds([5, 6, 7], width=16) + seeds([1, 3, 2], opponents=["counter"])
    assert cambio("compare", *runs).out.splitlines() == [
        "Margins are against counter, on fresh deals: 1,000 for each run, per match, 2 players, stick rules, "
        "forget 0.1, 0.1. Each ± is a 95% interval over seeds.",
        "note: the intervals are not widened for their number: about 1 in 20 misses by chance",
        "",
        "At the end of training",
        "recipe                          seeds        margin",
        "width=8, opponents=['random']       3  +2.00 ± 2.48",
        "width=16, opponents=['random']      3  +6.00 ± 2.48",
        "width=8, opponents=['counter']      3  +2.00 ± 2.48",
        "",
        "Differences",
        "recipe                          baseline                          difference  verdict",
        "width=16, opponents=['random']  width=8, opponents=['random']   +4.00 ± 2.27  better",
        "width=8, opponents=['counter']  width=8, opponents=['random']   +0.00 ± 2.27  could be the seeds",
        "width=8, opponents=['counter']  width=16, opponents=['random']  -4.00 ± 2.27  worse",
    ]


@given(*[st.lists(st.integers(-50, 50), min_size=2, max_size=6, unique=True)] * 2)
def test_a_difference_has_welchs_interval(one, other):
    expected = scipy.stats.ttest_ind(one, other, equal_var=False).confidence_interval()
    assert difference_interval(Sums.of(np.array(one)), Sums.of(np.array(other))) == pytest.approx(tuple(expected))


def test_seeds_that_all_agree_leave_no_doubt(as_logged):
    assert compare(seeds([1] * 3) + seeds([2] * 3, depth=1)).differences[0][2:] == (1, (1, 1), "better")


@pytest.mark.parametrize(("margins", "has_interval"), [([9], False), ([9, 9.01], True)])
def test_too_few_seeds_get_no_verdict(as_logged, margins, has_interval):
    found = json.loads(cambio("compare", *seeds([1, 1.1, 1.2]), *seeds(margins, depth=1), "--json").out)
    (difference,) = found["differences"]
    assert (difference["verdict"], difference["difference_ci"] is not None) == ("too few seeds", has_interval)
    assert found["notes"] == ["too few seeds for depth=1. A verdict needs 3 on each side"]


def test_runs_with_one_seed_count_once(as_logged):
    found = compare([run(0, 1), run(0, 3), run(1, 4), run(2, 6, progress=0.5)])
    assert (found.groups[0].name, found.groups[0].margins, found.differences) == ("all runs", {0: 2, 1: 4, 2: 6}, [])
    assert found.notes == [
        "runs with the same seed count as one, by their mean, in all runs. Vary --seed",
        "not finished, and so compared early: run-3",
    ]


def test_runs_of_different_games_are_flagged(as_logged):
    found = compare([run(0, 1), run(0, 2, rules=RELEASED["rules"] | {"earliest_call": 2})])
    assert [group.name for group in found.groups] == ["rules.earliest_call=0", "rules.earliest_call=2"]
    assert found.notes[-1].startswith("each run is measured in its own game")


@pytest.mark.parametrize(
    ("shaping", "groups", "note"),
    [
        ("<partial>", ["shaping=<partial> #1", "shaping=<partial> #2"], "one name is not known to stand for the same"),
        ("<lambda>", ["shaping=<lambda> #1", "shaping=<lambda> #2"], "one name is not known to stand for the same"),
        ("mine:hurry", ["all runs"], "grouped by the names of their code alone, since they recorded no more: run-0, "),
    ],
)
def test_released_runs_share_a_group_only_if_their_code_has_a_name(as_logged, shaping, groups, note):
    found = compare(seeds([1, 2], shaping=shaping))
    assert ([group.name for group in found.groups], found.notes[0][: len(note)]) == (groups, note)


def test_a_released_run_groups_with_one_of_today(as_logged):
    """If this fails, a recipe has a new field: give its default to the fields in evaluation/runs.py."""
    old, new = seeds([1, 2])
    write_atomic(new / "recipe.toml", stored_recipe(new / "recipe.toml").to_toml())
    assert [group.name for group in compare([old, new]).groups] == ["all runs"]


def test_the_curve_spans_what_every_seed_covers_and_the_report_draws_it(as_logged):
    runs = [run(0, [0, 4, 8], (100, 300, 500)), run(1, [1, 9], (200, 400)), run(0, 1, network="<b>:Net")]
    assert compare(runs).groups[0].curve == [(200, 1.5, 1, 2), (300, 4.5, 4, 5), (400, 7.5, 6, 9)]
    assert cambio("compare", *runs, "--report", "report.html").code == 0
    page = Path("report.html").read_text(encoding="utf-8")
    assert (page.count("<polygon"), page.count("<polyline"), "<b>:" in page) == (2, 2, False)
    assert "<li>Note: too few seeds for network=none and for network=&lt;b&gt;:Net." in page


def test_each_policy_is_measured_on_the_deals_of_its_seed_and_not_read_from_its_log(monkeypatch):
    monkeypatch.setattr("cambio_env.evaluation.duel.ROUNDS_PER_MATCH", 2500)
    runs = seeds([50, 50], rules="standard")
    for deals, played in [(None, 4), (3, 3)]:
        table = {"forget": 0.1, "episode": "match"}
        expected = {seed: evaluate(runs[seed], deals=played, seed=seed, **table).margin for seed in (0, 1)}
        assert compare(runs, deals).groups[0].margins == expected


@pytest.mark.parametrize(
    "change",
    [{"threads": 4}, {"checkpoint_seconds": 1.0}, {"checkpoint_steps": 9}, {"eval_deals": 7}, {"minutes": 9.0}],
)
def test_what_does_not_bear_on_learning_splits_no_group(as_logged, change):
    assert [group.name for group in compare([run(0, 1), run(1, 2, **change)]).groups] == ["all runs"]


@pytest.mark.parametrize(
    ("other", "headline"),
    [([5, 6, 7], "width=16 came first."), ([1, 2, 4], "width=16 came first, but that could be the luck of the seeds.")],
)
def test_the_report_says_which_recipe_came_first(as_logged, other, headline):
    write_report(compare(seeds([1, 2, 3]) + seeds(other, width=16)), "report.html")
    assert f"<h1>{headline}</h1>" in Path("report.html").read_text(encoding="utf-8")


def test_rows_go_into_pandas(as_logged):
    found = compare([*seeds([1, 3]), run(0, 5, width=16)])
    groups, differences, by_seed, curves = (
        pandas.DataFrame(found.rows(name)) for name in (None, "differences", "seeds", "curves")
    )
    assert groups.fillna(0).round(2).to_dict("list") == {
        "group": ["width=8", "width=16"],
        "seeds": [2, 1],
        "margin": [2, 5],
        "margin_low": [-10.71, 0],
        "margin_high": [14.71, 0],
        "package_version": [__version__] * 2,
    }
    assert (differences.difference.tolist(), by_seed.margin.tolist()) == ([3], [1, 3, 5])
    assert curves.iloc[1].tolist() == ["width=8", 200, 2, 1, 3]
    assert repr(found) == str(found)


def test_a_log_that_a_spreadsheet_has_only_saved_again_is_read(as_logged):
    runs = seeds([1, 2])
    saved = '"steps","margin","progress","kl"\r\n1.0E+02,0,0.5,\r\n2.0E+02,7,1,0.1\r\n,,,\r\n'
    write_atomic(runs[1] / "metrics.csv", saved.encode("utf-8-sig"))
    assert compare(runs).groups[0].curve == [(100, 0, 0, 0), (200, 4, 1, 7)]


def test_it_needs_no_torch():
    code = "import sys, cambio_env; cambio_env.compare(sys.argv[1:], 2); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, *seeds([1, 2])]).returncode == 0


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("metrics.csv", None, "run-1 has no metrics.csv"),
        ("policy.onnx", None, "run-1 has no policy.onnx"),
        ("metrics.csv", "steps,margin,progress\n", "metrics.csv: it has no rows"),
        ("metrics.csv", "", "its first line names no column steps"),
        ("metrics.csv", "steps,progress\n1,1\n", "its first line names no column margin"),
        ("metrics.csv", "steps,margin,progress\n1,nan,1\n", "margin on line 2 is 'nan', which is not a plain number$"),
        ("metrics.csv", "steps,margin,progress\n1,1,100%\n", "progress on line 2 is '100%'"),
        (
            "metrics.csv",
            'steps,margin,progress\n1,"1,5",1\n',
            "'1,5', .*: write it with a decimal point, and no commas",
        ),
        ("metrics.csv", "steps,margin,progress\n1,1,5,1\n", "line 2 has 4 cells, but there are 3 columns"),
        ("metrics.csv", "steps,margin,progress\n2,1,1\n1,1,1\n", "steps do not rise at line 3: the rows were sorted"),
        ("metrics.csv", "steps;margin;progress\n1;1,5;1\n", "its columns are separated by semicolons"),
        ("metrics.csv", "steps\tmargin\tprogress\n".encode("utf-16"), "its columns are separated by tabs"),
        ("metrics.csv", "steps,margin,progress,é\n".encode("cp1252"), "is not UTF-8 text: save it as CSV UTF-8"),
        ("provenance.json", "[]", "provenance.json: it is not a JSON object"),
        ("provenance.json", '{"version": 2}', "provenance version 2 is unknown"),
        ("provenance.json", '{"version": 1, "code": 3}', "code should be a valid dictionary"),
        ("recipe.toml", "seed = ", "not valid TOML"),
        ("recipe.toml", "width = 8", "recipe.toml: seed must be a whole number"),
        ("recipe.toml", "version = 2", "config version 2 is unknown"),
    ],
)
def test_a_damaged_run_is_named(name, text, message):
    runs = seeds([1, 2])
    (runs[1] / name).unlink(missing_ok=True)
    if text is not None:
        write_atomic(runs[1] / name, text)
    with pytest.raises(CambioError, match=message):
        compare(runs)


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ("run-0", "must be a list"),
        ({"run-0": "a", "run-1": "b"}, "must be a list"),
        (["run-0"], "must be from 2 to 200"),
        (["run-0", "./run-0/"], "is given twice"),
    ],
)
def test_bad_lists(runs, message):
    run(0, 1)
    with pytest.raises(CambioError, match=message):
        compare(runs)
