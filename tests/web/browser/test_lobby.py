"""The start page: its list of unfinished games, and its refusals."""

import pytest
from playwright.sync_api import expect

from cambio_env.play.web.store import ABANDONED_AFTER_S, Store
from tests.helpers import DATA
from tests.web.browser.tab import DESKTOP, MARKUP, NARROW, REPEAT_MS
from tests.web.helpers import HANDS, Person

CARDS = f"{HANDS} QC 3D"
MATCH = "A match against Expert, standard rules"
HIDE = """(hidden) => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


def seeing_the_end(tab):
    return tab.page.expect_response("**/seen")


def test_the_lobby_leads_back_to_unfinished_games_only(visit):
    tab = visit(CARDS)
    with seeing_the_end(tab):
        tab.join("ready, pass, call, pass")
    tab.new_game()
    tab.join("ready, pass, draw", match=True)
    address = tab.page.url
    tab.new_game()
    assert tab.unfinished() == [f"{MATCH} Round 1. You: 0, Ada: 0."]
    tab.page.get_by_role("link", name="Back to game").click()
    assert (tab.prompt(3), tab.page.url) == ("drawn", address)

    tab.hall.tables._items.clear()  # as after a restart
    tab.new_game()
    assert (tab.unfinished(), tab.page.get_by_role("alert").count()) == ([], 0)


def test_finished_games_do_not_push_a_match_off_the_list(visit):
    tab = visit(CARDS)
    tab.join(match=True)
    for _ in range(8):
        finished = Person(tab.hall)
        finished.play("ready, pass, call, pass")
        with seeing_the_end(tab):
            tab.go(f"table/{finished.path.rpartition('/')[2]}")
    tab.new_game()
    assert tab.unfinished() == [f"{MATCH} Not begun."]


@pytest.mark.parametrize("size", [DESKTOP, NARROW], ids=["desktop", "phone"])
def test_nine_games_leave_the_form_in_reach_and_can_be_told_apart_and_dropped(visit, size):
    tab = visit(CARDS, size)
    deal_at, keys = tab.button("Deal").bounding_box()["y"], []
    for _ in range(9):
        tab.join()
        keys.insert(0, tab.key)
        tab.wait(1000)
        tab.new_game()
    assert tab.button("Deal").bounding_box()["y"] <= deal_at
    expect(tab.page.get_by_label("Opponent 1")).to_be_in_viewport(ratio=1)
    assert (len(set(tab.texts(".unfinished li"))), tab.layout_faults()) == (9, [])

    tab.button("Drop").nth(7).click()
    expect(tab.page.locator(".unfinished li").nth(7)).to_contain_text("Dropped")
    assert set(keys) - tab.hall.tables._items.keys() == {keys[7]}
    tab.page.reload()
    expect(tab.page.locator(".unfinished li")).to_have_count(8)


def test_a_game_that_has_begun_is_dropped_only_after_a_question(visit):
    tab = visit(CARDS)
    tab.join("ready", match=True)
    tab.new_game()
    for answer, left in [("Close", 1), ("Drop it", 0)]:
        tab.button("Drop").click()
        tab.button(answer).click()
        expect(tab.page.locator("dialog")).to_have_count(0)
        expect(tab.button("Drop")).to_have_count(left)
        assert len(tab.hall.tables._items) == left
        tab.wait(REPEAT_MS)


def test_a_match_that_is_left_while_its_last_turns_play_is_listed_until_its_result_is_seen(visit):
    tab = visit(f"{HANDS} 10D", pace="0")
    tab.hall.dealer.standing = {"totals": [99, 0]}
    tab.join("ready", rules="cabo", match=True)
    tab.press("c")
    tab.find(".shout:not(:empty)")
    assert tab.game.match_is_over
    tab.new_game()
    tab.wait(60_000)
    tab.page.reload()
    tab.find(".lobby")
    assert tab.unfinished() == ["A match against Expert, cabo rules It has ended."]
    with seeing_the_end(tab):
        tab.page.get_by_role("link", name="See the result").click()
        assert (tab.prompt(2), tab.texts(".line")) == ("end", ["The match is over. Ada won."])
    tab.new_game()
    assert tab.unfinished() == []


def test_a_result_in_a_hidden_tab_has_not_been_seen(visit):
    tab = visit(CARDS)
    with tab.holding("**/seen") as held:
        tab.page.evaluate(HIDE, True)
        tab.join("ready, pass, call, pass")
        tab.page.evaluate("fetch('/api/menu').then(() => null)")  # which an earlier request would have beaten
        before = len(held)
        with tab.page.expect_request("**/seen"):
            tab.page.evaluate(HIDE, False)
    assert before == 0


def test_loading_the_lobby_does_not_count_as_playing_its_games(visit):
    tab, now = visit(CARDS), [0]
    tab.hall.tables = Store("table", 2, lambda: now[0])
    for _ in range(2):
        tab.join()
        tab.new_game()
    tab.button("Deal").click()
    assert tab.alert() == "Sorry, all 2 tables are in play: finish or drop one, or leave one for 10 minutes"
    now[0] = ABANDONED_AFTER_S
    tab.page.reload()
    tab.deal()
    assert len(tab.hall.tables._items) == 2


def test_a_message_keeps_the_case_of_a_files_name_and_calls_a_result_what_it_is(visit):
    tab = visit()
    result = "this is the result of an evaluation, not a game record. `cambio eval --save-games` writes records"
    too_large = "it is larger than the limit of 1024 KiB."
    for text, reason in [(" " * (2**20 + 1), too_large), ((DATA / "result_v1.json").read_text(), result)]:
        tab.choose_file("myRun.json", text)
        assert tab.alert() == f"Cannot open myRun.json: {reason}"
        tab.button("Dismiss").click()
    tab.page.get_by_label("Opponent 1").select_option("file-1")
    tab.page.get_by_role("radiogroup", name="Opponents").get_by_role("radio", name="2").check()
    tab.button("Deal").click()
    assert tab.alert() == f"Sorry, {MARKUP} can only play in a game for 2"
    first_letter = "words => getComputedStyle(words, '::first-letter').textTransform"
    assert tab.find("#alert span").evaluate(first_letter) == "none"
