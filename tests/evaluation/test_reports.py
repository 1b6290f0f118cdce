"""What a report says, as a new user reads it."""

import html
import itertools
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from cambio_env import Standings, evaluate, review, review_game, tournament, write_report
from cambio_env.evaluation.review.findings import Cost, Mistake, Verdict
from cambio_env.files import shipped, write_atomic
from tests.command import cambio
from tests.helpers import DATA, play, table

QUICK = {"reference": "counter", "effort": 0.05, "worst": 0}

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def page_of(found=None):
    if found is not None:
        write_report(found, "report.html")
    return html.unescape(Path("report.html").read_text(encoding="utf-8").replace("<wbr>", ""))


def headline(found=None):
    return re.search("<h1>(.*)</h1>", page_of(found))[1]


def test_a_runs_report_leads_with_what_was_printed_and_adds_its_checkpoints_as_a_curve():
    weak, strong = DATA / "policy_v1.onnx", shipped("policies") / "champion-v1/standard-2.onnx"
    for name, source in {"policy": strong, "checkpoints/step-1000": weak, "checkpoints/step-2500": strong}.items():
        write_atomic(f"run/{name}.onnx", source.read_bytes())
    ran = cambio("eval", "run", "--against", "random", "--deals", 10, "--forget", 0.5, "--report", "report.html")
    page = page_of()
    assert headline() == "run is ahead of random."
    assert f'</h1>\n<p class="lines summary">{ran.out.partition("note:")[0]}</p>' in page
    assert re.findall("<h2>(.*?)</h2>", page)[:2] == ["Strength over checkpoints", "How each policy plays"]
    margins = [evaluate(source, "random", deals=10, forget=0.5).margin for source in (weak, strong)]
    assert re.findall(r'<th scope="row">after ([\d,]+) decisions</th>\s*<td data-head="margin"><b>(.*?)</b>', page) == [
        ("1,000", f"{margins[0]:+.2f}"),
        ("2,500", f"{margins[1]:+.2f}"),
    ]
    assert page.partition("</figure>")[0].count("<circle") == 2


@pytest.mark.parametrize(("players", "share"), [(3, "33.3%"), (4, "25%")])
def test_a_larger_table_says_what_share_of_wins_is_even(players, share):
    result, standings = (
        evaluate("greedy", "counter", players, 2),
        tournament(["greedy", "counter"], players, 2, workers=1),
    )
    of_result = f"It plays alone against the {players - 1} others, so an even share of wins is {share}."
    of_pairings = (
        f"one policy plays alone against {players - 1} copies of the other, so an even share of wins is {share}."
    )
    assert (of_result in str(result), of_result in page_of(result)) == (True, True)
    assert (of_pairings in str(standings), of_pairings in page_of(standings)) == (True, True)
    assert "duels" not in str(standings)


def test_the_chart_of_hands_has_the_built_in_policies_and_each_runs_last_checkpoint():
    names = ["champion", *(f"run/checkpoints/step-{step}000000.onnx" for step in range(1, 11)), "counter", "mine.onnx"]
    result = evaluate("counter", "random", deals=4)
    page = page_of(Standings([replace(result, policy=a, against=b) for a, b in itertools.combinations(names, 2)]))
    drawn = re.findall("</svg>(.*)</li>", page.partition("Hand total by turn")[2])
    assert drawn == ["champion", *(f"run at {step}M" for step in (1, 4, 6, 9, 10)), "counter", "mine.onnx"]


@pytest.mark.parametrize(
    ("lost", "interval", "of_a_policy", "of_a_seat"),
    [
        (3.82, (2.82, 4.82), "loses 3.82 ± 1.00 points a round", "lost 3.8 ± 1.0 points"),
        (-3.82, (-4.82, -2.82), "gains 3.82 ± 1.00 points a round", "gained 3.8 ± 1.0 points"),
        (0.5, (-0.5, 1.5), "does not clearly lose points", "did not clearly lose points"),
        (0.0, (0.0, 0.0), "does not clearly lose points", "did not clearly lose points"),
    ],
)
def test_a_reviews_headline_states_only_what_its_interval_bears_out(lost, interval, of_a_policy, of_a_seat):
    costs = {"total": Cost(1, 1, lost, interval)}
    found = replace(review("counter", deals=2, **QUICK), costs=costs)
    assert headline(found) == f"counter {of_a_policy} by not playing as counter would."
    found = replace(review_game(table("AS 2S | 2H 3H", "4C"), **QUICK), costs={0: costs, 1: costs})
    assert headline(found) == f"By not playing as counter would, seat 0 {of_a_seat}, and seat 1 {of_a_seat}."


def test_the_worst_moves_are_in_the_browsers_words_and_name_the_players_as_their_positions_do():
    game = play(table("AS 2S | 2H 3H | 2D 3D", "QC 2C", first_player=1), "draw, swap 0")
    game.ask(1)
    game.play("pass")
    move = len(json.loads(game.record())["moves"]) - 1
    clear = Verdict(move, 1, "snap", "pass", "snap 0.0", 5.0, (4.0, 6.0))
    unclear = Verdict(move, 1, "snap", "snap 2.1", "pass", -1.0, (-3.0, 1.0))
    worst = [Mistake(verdict, "The position.", game.record()) for verdict in (clear, unclear)]
    found = replace(review_game(game, 1, **QUICK), worst=worst)
    for text in (str(found), page_of(found)):
        assert 'In them, "you" is seat 1, Player 1 is seat 2, and Player 2 is seat 0.' in text
        assert f"1. Move {move + 1}: No snap. Better: Snap your slot 0, by 5.0 ± 1.0 points." in text
        assert (
            f"2. Move {move + 1}: Snap Player 2's slot 1. counter prefers: No snap. It is not clearly better." in text
        )
