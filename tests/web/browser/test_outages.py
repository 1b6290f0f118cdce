"""Losing the connection, and getting it back."""

import pytest
from playwright.sync_api import expect

from cambio_env import Game
from tests.helpers import play, table
from tests.web.browser.tab import REPEAT_MS, RETRY_MS
from tests.web.helpers import HANDS

NO_ANSWER = "The server does not answer. Is `cambio serve` still running?"
GONE = "is gone: it was dropped, or the server restarted or needed its place"


@pytest.fixture
def replay(visit):
    tab = visit(champion="counter")
    record = play(table(HANDS, "QC 9D 8D"), "draw, discard, pass, draw, discard").record(focus_move=2)
    tab.open_record("game.json", record)
    tab.find('[aria-label="Review"] :is(.costly, p + p)')
    return tab


def failing(tab):
    return tab.page.expect_event("requestfailed")


def recover(tab):
    tab.wait(RETRY_MS)
    expect(tab.page.locator("#alert")).to_be_hidden()


def test_a_replay_stays_at_its_step_and_the_message_goes_by_itself(replay):
    with replay.offline():
        for _ in range(4):
            with failing(replay):
                replay.press("ArrowRight")
        with failing(replay):
            replay.page.get_by_label("Step", exact=True).fill("7")
        expect(replay.page.get_by_label("Step", exact=True)).to_have_value("2")
        assert replay.alert() == NO_ANSWER
    recover(replay)
    assert replay.texts(".counter") == ["2 / 9"]
    replay.press("ArrowRight")
    expect(replay.page.locator(".counter")).to_have_text("3 / 9")


def test_a_replay_that_cannot_go_on_stops_playing(replay):
    with replay.offline():
        replay.press("Space")
        assert (replay.alert(), replay.texts(".toggle, .counter")) == (NO_ANSWER, ["2 / 9", "Play"])
    replay.press("Space")
    replay.find('[data-step="9"]')
    expect(replay.page.locator("#alert")).to_be_hidden()


def test_a_seat_that_is_chosen_during_an_outage_is_shown_and_reviewed_after_it(replay):
    with replay.offline(), failing(replay):
        replay.page.get_by_label("Seat", exact=True).select_option("1")
        replay.alert()
    recover(replay)
    expect(replay.page.locator(".near .plate b")).to_have_text("Seat 1")
    expect(replay.page.get_by_role("region", name="Review")).to_contain_text("Seat 1's moves against Champion's")


def test_a_download_is_a_file_or_else_a_message(replay):
    with replay.page.expect_download() as download:
        replay.button("Download").click()
    assert download.value.suggested_filename == "cambio-game.json"
    assert Game.replay(download.value.path().read_text()).view(0).pile[-1] == "8D"
    replay.hall.replays.discard(replay.key)
    replay.wait(REPEAT_MS)
    replay.button("Download").click()
    assert (replay.alert(), replay.texts(".counter")) == (f"Sorry, this replay {GONE}", ["2 / 9"])


def test_the_download_of_a_round_that_is_gone_leaves_its_result_up(visit):
    tab = visit(f"{HANDS} QC 3D")
    tab.join("ready, pass, call, pass", match=True)
    tab.hall.tables.discard(tab.key)
    tab.button("Download round 1").click()
    assert (tab.alert(), tab.prompt(4)) == (f"Sorry, this table {GONE}", "over")


@pytest.mark.parametrize(("arrives", "version", "kind"), [(False, 2, "turn"), (True, 3, "drawn")])
def test_a_game_goes_on_from_where_the_server_has_it(visit, arrives, version, kind):
    tab = visit(f"{HANDS} QC 3D")
    tab.join("ready, pass")
    with tab.offline():
        tab.press("d")
        assert (tab.alert(), tab.texts(".line")) == (NO_ANSWER, ["Waiting for the server…"])
        if arrives:  # and only its answer was lost
            tab.table.play(2, "draw")
    recover(tab)
    tab.find(".buttons button")
    assert tab.prompt(version) == kind


def test_settings_and_a_change_of_screen_wait_for_the_server(visit):
    tab = visit(f"{HANDS} QC 3D")
    tab.join("ready, pass")
    tab.button("Settings").click()
    tab.page.get_by_label("Memory aid").check()
    with tab.offline():
        tab.button("Close").click()
        tab.alert()
    recover(tab)
    tab.find(".recalled")
    with tab.offline():
        tab.page.get_by_role("link", name="New game").click()
        tab.alert()
    recover(tab)
    expect(tab.page.locator(".unfinished li")).to_have_count(1)
