"""The whole table and its buttons are in view on every screen, and all text can be read."""

import pytest

from tests.web.browser.tab import NARROW, PHONE


@pytest.mark.parametrize(("players", "rules"), [(2, "cabo"), (4, "stick"), (6, "standard")])
def test_a_warning_and_a_result_leave_the_table_in_view(visit, players, rules):
    tab = visit(size=PHONE)
    tab.join(opponents=["file-1"] if players == 2 else ["random"] * (players - 1), rules=rules, memory_aid=True)
    assert tab.page.locator(".prompt .notice").count() == (players == 2)
    assert tab.faults_by_size() == {}
    tab.finish_round()
    assert tab.faults_by_size() == {}


def test_the_lesson_and_a_forfeit_leave_the_table_in_view(visit):
    tab = visit("2S 3S 5S 6S | 6H 4H AH 2H | QC 3D 4D", PHONE, taught=False)
    tab.join("ready, snap 1.0, draw, discard", memory_aid=True)
    assert (len(tab.texts(".lesson")), tab.page.locator(".near .card").count()) == (1, 5)
    assert tab.faults_by_size() == {}


def test_the_lobby_and_an_error_can_be_read(visit):
    tab = visit(size=NARROW)
    tab.page.get_by_label("Opponent 1").select_option("file-1")
    tab.page.get_by_label("Rules").first.select_option("tiny")
    tab.button("Deal").click()
    tab.find("#alert:not([hidden])")
    assert tab.layout_faults() == []
