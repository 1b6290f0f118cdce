"""A click or a key that was meant for one question must not answer the next."""

import pytest

from tests.web.browser.tab import DESKTOP, LATE_MS, PHONE, REPEAT_MS, SIDEWAYS
from tests.web.helpers import HANDS

CARDS = f"{HANDS} QC 3D"


def centre(locator):
    box = locator.bounding_box()
    return [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]


def click(tab, point, count=1):
    """One click. A `count` of 2 makes it the second of a double click."""
    if tab.page.viewport_size["width"] != DESKTOP[0]:
        tab.page.touchscreen.tap(*point)
        return
    tab.page.mouse.move(*point)
    tab.page.mouse.down(click_count=count)
    tab.page.mouse.up(click_count=count)


def covers_a_button(tab, point):
    script = """(buttons, [x, y]) => buttons.map((button) => button.getBoundingClientRect())
        .some((box) => box.left < x && x < box.right && box.top < y && y < box.bottom)"""
    return tab.page.locator(".stage button").evaluate_all(script, point)


def assert_still_asks(tab, version, kind):
    """An answer withdraws the prompt at once, so a slip cannot be hiding on its way to the server."""
    assert (tab.prompt(version), tab.table.message()["version"]) == (kind, version)


@pytest.mark.parametrize(("size", "gap_ms", "count"), [(DESKTOP, 499, 1), (DESKTOP, 900, 2), (PHONE, 499, 1)])
@pytest.mark.parametrize(
    ("script", "target", "kind"),
    [("ready, pass, draw, discard", "No snap", "snap"), ("ready, pass, draw", "0.0", "snap")],
    ids=["pass", "swap"],
)
def test_a_double_click_is_one_answer(visit, script, target, kind, size, gap_ms, count):
    tab = visit(f"{CARDS} 10D", size)
    tab.join(script)
    version, point = len(script.split(", ")) + 1, centre(tab.place(target) if "." in target else tab.button(target))
    click(tab, point)
    tab.shown(version)
    assert covers_a_button(tab, point)
    tab.wait(gap_ms)
    click(tab, point, count)
    assert_still_asks(tab, version, kind)


@pytest.mark.parametrize("size", [PHONE, SIDEWAYS])
@pytest.mark.parametrize(
    ("rules", "script", "kind"),
    [("standard", "ready", "turn"), ("call-after-turn", "ready, pass, draw, discard", "call")],
)
def test_a_slow_second_tap_on_a_pass_finds_nothing_there(visit, rules, script, kind, size):
    tab = visit(CARDS, size)
    tab.join(script, rules=rules)
    version, point = len(script.split(", ")) + 1, centre(tab.button("No snap"))
    click(tab, point)
    tab.shown(version)
    tab.wait(650)
    click(tab, point)
    assert_still_asks(tab, version, kind)


def test_neighbouring_cards_are_ticked_however_quickly_and_close_together(visit):
    tab = visit(CARDS, SIDEWAYS)
    tab.join("ready, draw", rules="cabo")
    (left, y), (right, _) = centre(tab.place("0.0")), centre(tab.place("0.1"))
    gap = (left + right) / 2
    for x, ticked in [(gap - 12, ["0.0"]), (gap + 12, ["0.0", "0.1"]), (right, ["0.0", "0.1"])]:
        click(tab, (x, y))
        assert tab.places('[aria-pressed="true"]') == ticked


def test_a_double_click_does_not_skip_the_next_rounds_opening_cards(visit):
    tab = visit(CARDS)
    tab.join("ready, pass, call, pass", match=True)
    point = centre(tab.button("Next round"))
    click(tab, point)
    tab.shown(5)
    click(tab, centre(tab.button("Ready")), 2)
    assert_still_asks(tab, 5, "opening")


def test_a_double_click_deals_one_game_and_ticks_a_card_once(visit):
    tab = visit("QS 5S QH JK | 6H 4H AH 2H | KS 3C")
    tab.page.get_by_label("Rules").first.select_option("cabo")
    tab.button("Deal").dblclick()
    for version, key in enumerate(["Space", "d"]):
        tab.prompt(version)
        tab.press(key)
    tab.prompt(2)
    tab.place("0.1").dblclick()
    assert (tab.places('[aria-pressed="true"]'), len(tab.hall.tables._items)) == (["0.1"], 1)


def test_a_double_click_does_not_go_through_a_dialog(visit):
    tab = visit(CARDS)
    tab.join("ready", relaxed=True)
    tab.button("Rules").click()
    click(tab, centre(tab.button("Close")))
    click(tab, centre(tab.place("1.1")), 2)
    assert_still_asks(tab, 1, "snap")


@pytest.mark.parametrize(
    ("script", "clock_ms", "target", "kind"),
    [("ready, wait", 1200, "deck", "turn"), ("ready, pass, draw, discard, look 0.0", 2500, "Got it", "snap")],
    ids=["window", "look"],
)
def test_an_answer_that_comes_just_too_late_is_dropped(visit, script, clock_ms, target, kind):
    tab = visit(f"{HANDS} QC 7D")
    tab.join(script)
    version, point = len(script.split(", ")) + 1, centre(tab.place(target) if target == "deck" else tab.button(target))
    tab.wait(clock_ms)
    tab.shown(version)
    assert covers_a_button(tab, point)
    tab.wait(LATE_MS - 1)
    click(tab, point)
    tab.press("Space")
    tab.wait(1)
    click(tab, point, 2)
    assert_still_asks(tab, version, kind)


def test_a_press_that_outlasts_its_window_snaps_nothing_in_the_next(visit):
    tab = visit(f"{HANDS} QC 3D 10D")
    tab.join("ready, pass, draw, discard, wait")
    tab.page.mouse.move(*centre(tab.place("0.0")))
    tab.page.mouse.down()
    tab.wait(1200)
    assert tab.prompt(6) == "snap"
    tab.page.mouse.up()
    assert_still_asks(tab, 6, "snap")


def test_a_press_across_the_bots_delay_still_counts(visit):
    tab = visit(CARDS)
    tab.join("ready")
    tab.page.mouse.move(*centre(tab.button("No snap")))
    tab.page.mouse.down()
    tab.wait(1500)
    tab.shown(2)
    tab.page.mouse.up()
    assert (tab.prompt(3), tab.own_moves) == ("turn", ["pass"])


def test_a_key_struck_twice_is_one_answer_and_another_key_need_not_wait(visit):
    tab = visit(CARDS)
    tab.join("ready, pass")
    for version, key in [(3, "d"), (4, "1")]:
        tab.press(key)
        tab.shown(version)
        tab.wait(REPEAT_MS - 1)
        tab.press(key)
    assert_still_asks(tab, 4, "snap")
    assert tab.own_moves == ["pass", "draw", "swap 1"]


def test_moving_the_mouse_away_ends_the_wait_and_only_then_does_the_race_start(visit):
    tab = visit(CARDS)
    tab.join("ready, pass, draw")
    click(tab, centre(tab.place("0.0")))
    tab.shown(4)
    assert (tab.places(".place:enabled"), tab.page.locator(".countdown.running").count()) == ([], 0)
    tab.page.mouse.move(*centre(tab.place("0.1")))
    assert (len(tab.places(".place:enabled")), tab.page.locator(".countdown.running").count()) == (8, 1)


@pytest.mark.parametrize("by_mouse", [True, False])
def test_space_passes_after_a_hint(visit, by_mouse):
    tab = visit(CARDS)
    tab.join("ready")
    if by_mouse:
        tab.button("Hint").click()
    else:
        tab.button("No snap").press("Tab")
        tab.press("Enter")
    tab.find(".advice")
    tab.press("Space")
    assert (tab.prompt(2), tab.own_moves) == ("turn", ["pass"])


def test_space_presses_a_button_that_tab_led_to(visit):
    tab = visit(CARDS)
    tab.join("ready")
    tab.button("No snap").press("Tab")
    tab.press("Space")
    tab.find(".advice")
    assert_still_asks(tab, 1, "snap")


@pytest.mark.parametrize(("key", "move"), [("Tab", "snap 0.1"), ("ArrowDown", "pass")])
def test_space_chooses_a_card_only_if_tab_led_to_it(visit, key, move):
    tab = visit(CARDS)
    tab.join("ready")
    tab.place("0.0").press(key)
    tab.press("Space")
    tab.prompt(2)
    assert tab.own_moves == [move]


def test_space_follows_a_link_that_tab_led_to(visit):
    tab = visit(CARDS)
    tab.join("ready")
    table = tab.table
    tab.button("Settings").press("Tab")
    tab.press("Space")
    tab.find(".lobby")
    assert table.message()["version"] == 1
