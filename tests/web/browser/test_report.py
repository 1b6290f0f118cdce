"""A report can be read on a phone, however long its names."""

import itertools
from dataclasses import replace
from pathlib import Path

import pytest

from cambio_env import Standings, evaluate, review, review_game, write_report
from cambio_env.evaluation.checkpoints import RunResult
from cambio_env.evaluation.compare import Comparison, Difference, Group, Point

RUN = "runs/2026-sweep/a_very_long_name_of_a_run_with_no_place_to_break_it_entropy_002_width_192_seed_1"
RECIPES = [
    f"entropy={entropy}, network=my_package.networks.attention:TwoTowersWithSharedEmbedding" for entropy in (0, 1)
]
FAULTS = Path(__file__).with_name("report_faults.js").read_text()


def standings(count):
    names = [RUN, "counter", *(f"{RUN}/checkpoints/step-{step}000000.onnx" for step in range(1, count - 1))]
    results = itertools.cycle(evaluate("counter", against, deals=40) for against in ("greedy", "random"))
    return Standings([replace(next(results), policy=a, against=b) for a, b in itertools.combinations(names, 2)])


def comparison():
    curves = [[Point(step * 5e5, step - 9 + i, step - 10 + i, step - 7 + i) for step in range(1, 14)] for i in (0, 2)]
    groups = [Group(name, [RUN], {0: 4.0}, 4.0, (3.0, 5.0), curve) for name, curve in zip(RECIPES, curves, strict=True)]
    differences = [Difference(*RECIPES[::-1], 0.0, (-1.0, 1.0), "could be the seeds")]
    return Comparison(
        groups, differences, [f"not finished, and so compared early: {RUN}"], "Margins are against counter."
    )


def of_a_run():
    result = replace(evaluate("greedy", "champion", 4, deals=10), policy=RUN)
    return RunResult(result, {step * 1_700_000: result for step in range(1, 11)})


def policy_review():
    found = review("greedy", reference="counter", deals=4, effort=0.05, worst=2)
    return replace(found, result=replace(found.result, policy=RUN))


def game_review():
    found = review_game(policy_review().worst[0].record, reference="counter", effort=0.05, worst=2)
    return replace(found, players=[RUN, RUN])


REPORTS = {
    "result": lambda: replace(evaluate("random", deals=40), policy=RUN),
    "run": of_a_run,
    "few": lambda: standings(5),
    "many": lambda: standings(12),
    "comparison": comparison,
    "review": policy_review,
    "game": game_review,
}


@pytest.mark.parametrize("kind", REPORTS)
def test_all_of_a_report_is_in_view_and_can_be_read(tab_for, tmp_path, kind):
    write_report(REPORTS[kind](), tmp_path / "report.html")
    with tab_for(touch=True).page.context.new_page() as page:
        page.set_content((tmp_path / "report.html").read_text(encoding="utf-8"))
        page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        for width in (360, 1100):
            page.set_viewport_size({"width": width, "height": 740})
            assert page.evaluate(FAULTS, width) == []
        assert "a higher margin is better" in page.locator(".key").inner_text()
