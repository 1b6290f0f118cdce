"""Every kind of result as text, as rows and as a page."""

import csv
import io
import json
import re
import unicodedata
from dataclasses import replace
from pathlib import Path

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cambio_env import CambioError, Standings, __version__, evaluate, review, review_game, tournament, write_report
from cambio_env.evaluation.stats import Sums
from cambio_env.files import printable
from cambio_env.selfplay.exploit import Exploit
from tests.command import cambio
from tests.players import Caller

NASTY = "\x1b[2J[red]<i>{{1}}:cat:\r\n\x9b\u202e"
ESCAPED = r"\x1b[2J[red]<i>{{1}}:cat:\r\n\x9b\u202e"
TABLES = {
    "result": ["result", "behaviour", "hands"],
    "standings": ["pairings", "ratings", "behaviour", "hands"],
    "review": ["costs", "worst"],
    "game": ["moves", "costs", "worst"],
    "exploit": ["result"],
}


@pytest.fixture(scope="module")
def found():
    policy, quick = Caller(), {"reference": "counter", "effort": 0.05, "worst": 1}
    policy.name = NASTY
    reviewed = review(policy, deals=20, **quick)
    return {
        "result": reviewed.result,
        "standings": tournament([policy, "counter"], deals=20, workers=1),
        "review": reviewed,
        "game": review_game(json.loads(reviewed.worst[0].record) | {"players": [NASTY] * 2}, **quick),
        "exploit": Exploit(reviewed.result.reversed(), 1.0, 100, NASTY),
    }


def controls_in(text):
    return {char for char in text if unicodedata.category(char) in ("Cc", "Cf", "Cs")} - {"\n"}


@pytest.mark.parametrize("kind", TABLES)
def test_a_notebook_shows_what_print_shows_and_names_stay_text(found, kind, tmp_path):
    text = str(found[kind])
    write_report(found[kind], tmp_path / "report.html")
    page = (tmp_path / "report.html").read_bytes().decode().replace("<wbr>", "")
    assert (repr(found[kind]), ESCAPED in text, controls_in(text + page)) == (text, True, set())
    assert ("<i>" in page, ESCAPED.replace("<i>", "&lt;i&gt;") in page) == (False, True)


@pytest.mark.parametrize(("kind", "table"), [(kind, table) for kind in TABLES for table in TABLES[kind]])
def test_rows_are_flat(found, kind, table):
    rows = found[kind].rows(table)
    assert {type(value) for row in rows for value in row.values()} <= {str, int, float, type(None)}
    frame = pandas.DataFrame(rows)
    assert (frame.shape, controls_in(frame.to_csv(lineterminator="\n"))) == ((len(rows), len(rows[0])), set())
    assert (rows == found[kind].rows()) == (table == TABLES[kind][0])


def test_rows_hold_the_figures():
    result, standings = evaluate("counter", "greedy", deals=20), tournament(["counter", "greedy"], deals=20, workers=1)
    expected = {"policy": "counter", "against": "greedy", "deals": 20, "margin": result.margin}
    expected |= {"margin_low": result.margin_ci[0], "margin_high": result.margin_ci[1], "win_rate": result.win_rate}
    expected |= {"win_rate_low": result.win_rate_ci[0], "win_rate_high": result.win_rate_ci[1], "seed": 0, "notes": ""}
    expected |= {"rules": "standard rules", "num_players": 2, "episode": "round", "forget": "0.0 0.0"}
    expected |= {"policy_id": "counter", "against_id": "greedy", "deterministic": 1, "package_version": __version__}
    _, rating, (low, high) = standings.ratings[0]
    rated = {"policy": "counter", "rating": rating, "rating_low": low, "rating_high": high}
    assert (result.rows(), standings.rows("ratings")[0]) == ([expected], rated)
    assert standings.rows()[0] == expected | rated | {"version": 1}
    with pytest.raises(CambioError, match="Did you mean 'ratings'"):
        standings.rows("rating")


def test_standings_in_words():
    assert str(tournament(["greedy", "counter"], deals=20, seed=3, workers=1)).splitlines() == [
        "2 players, standard rules, 20 deals of one round. Each ± or range is a 95% interval.",
        "",
        "Ratings",
        "A rating comes from wins, as in Elo. Higher is better, 0 is average, and a lead of 100 wins 64% of duels.",
        "policy         rating",
        "1. counter  +126 ± 62",
        "2. greedy   -126 ± 62",
        "",
        "Head to head",
        "Each policy's margin against each opponent, in points per round. Above zero is ahead.",
        "policy          v counter       v greedy",
        "1. counter                 +11.75 ± 4.43",
        "2. greedy   -11.75 ± 4.43",
    ]


def test_a_csv_has_one_line_for_each_row_and_no_control_character(found):
    text = found["standings"].to_csv()
    assert [row["policy"] for row in csv.DictReader(io.StringIO(text))] == [ESCAPED, "counter"]
    assert (text.count("\n"), controls_in(text)) == (3, set())


def test_an_error_cannot_steer_the_terminal():
    with pytest.raises(OSError, match="2J") as caught:  # for the system's own words
        Path("\x1b[2J.onnx").read_bytes()
    assert cambio("eval", "\x1b[2J.onnx").err == f"error: cannot read \\x1b[2J.onnx: {caught.value.strerror}\n"


@given(st.text(st.characters(exclude_categories=["Cf"])))
def test_printable_text_is_one_plain_line_and_other_text_is_left_alone(text):
    shown = printable(text)
    assert (controls_in(shown), len(f"a{shown}b".splitlines()), printable(shown)) == (set(), 1, shown)
    assert shown == text or not text.isprintable()


def with_margins(result, *sums):
    return replace(result, score=replace(result.score, margins=Sums(*sums)))


def test_a_page_says_who_came_first(tmp_path):
    def headline(results):
        write_report(results, tmp_path / "report.html")
        return re.search("<h1>(.*)</h1>", (tmp_path / "report.html").read_text(encoding="utf-8"))[1]

    result, level = evaluate("counter", "greedy", deals=200), evaluate("greedy", "greedy", deals=20)
    assert headline(result) == "counter is ahead of greedy."
    assert headline(result.reversed()) == "greedy is behind counter."
    assert headline(Standings([result])) == "counter came first."
    assert headline(Standings([replace(level, policy="a", against="b")])) == "a came first, but not clearly ahead of b."


@pytest.mark.parametrize(
    ("sums", "bound", "said"),
    [
        ((100, 9, 4400), -1.23, "counter: no weakness found, which does not prove that it has none."),
        ((100, 0, 0), 0, "counter: no weakness found, which does not prove that it has none."),
        ((100, 500, 12400), 3.02, "counter: a lower bound on what can be won from it is +3.02 points per round."),
    ],
)
def test_exploits_bound_is_the_low_end_of_its_interval(sums, bound, said):
    found = Exploit(with_margins(evaluate("greedy", deals=2), *sums), 2.0, 1000, None, 1000)
    assert found.to_dict()["lower_bound"] == found.rows()[0]["lower_bound"] == pytest.approx(bound, abs=0.005)
    assert str(found).splitlines()[3:] == ["", said, "It took 2.0 minutes of training (1,000 decisions), from scratch."]
