"""The whole table and its buttons are in view on every screen, and all text can be read."""

import pytest
from playwright.sync_api import expect

from tests.web.browser.tab import NARROW, PHONE, SIDEWAYS

NAMES = ["You", "Ada", "Ben", "Cleo", "Dev", "Eli"]


@pytest.mark.parametrize(("players", "rules"), [(2, "cabo"), (4, "stick"), (6, "standard")])
def test_a_warning_and_a_result_leave_the_table_in_view(visit, players, rules):
    tab = visit(size=PHONE)
    tab.join(opponents=["file-1"] if players == 2 else ["random"] * (players - 1), rules=rules, memory_aid=True)
    assert tab.page.locator(".prompt .notice").count() == (players == 2)
    assert tab.faults_by_size() == {}
    tab.finish_round()
    assert tab.faults_by_size() == {}


def test_a_match_of_six_shows_its_totals_and_its_replay_names_every_player(visit):
    tab = visit(size=SIDEWAYS)
    tab.join(opponents=["random", "expert", "expert", "expert", "expert"], match=True, memory_aid=True)
    table, message = tab.table, tab.table.message()
    while tab.game.view(0).caller is None:  # so that a bot calls
        offered = [offer["move"] for offer in message["prompt"]["offers"]]
        message = table.play(
            message["version"], next(move for move in ["pass", "discard", *offered] if move in offered)
        )
    tab.go(f"table/{tab.key}?called")
    tab.prompt(message["version"])
    assert (tab.page.locator(".board > :not(.near) .called:visible").count(), tab.faults_by_size()) == (1, {})
    tab.finish_round()
    assert tab.faults_by_size() == {}
    totals = ", ".join(f"{name}: {total}" for name, total in zip(NAMES, tab.game.totals, strict=True))
    for size in (NARROW, SIDEWAYS):
        tab.resize(size)
        expect(tab.page.get_by_text(f"Totals: {totals}.")).to_be_in_viewport(ratio=1)
    tab.button("Replay round 1").click()
    tab.find("[data-step]")
    tab.press("End")
    tab.find(".badge.score")
    assert (sorted(tab.texts(".title:visible")), tab.faults_by_size()) == ([*["Expert"] * 4, "Random"], {})


def test_the_sheet_has_room_for_six_totals_of_three_digits(visit):
    tab = visit(size=NARROW)
    tab.hall.dealer.standing = {"totals": [99] * 6}
    tab.join(opponents=["random"] * 5, match=True)
    tab.finish_round()
    assert min(tab.game.totals) >= 100
    assert tab.faults_by_size() == {}


@pytest.mark.parametrize(("players", "rules"), [(2, "cabo"), (6, "standard")])
def test_ranks_fit_their_cards_in_a_wider_font(visit, players, rules):
    tab = visit(size=PHONE)
    tab.join(opponents=["random"] * (players - 1), rules=rules, memory_aid=True)
    tab.page.evaluate("""() => {
        const sheet = new CSSStyleSheet();
        sheet.replaceSync('.card :is(.rank, .number) { font-family: "DejaVu Serif" !important; }');
        document.adoptedStyleSheets = [sheet];
    }""")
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
