"""A click or a key that was meant for one question must not answer the next."""

import itertools

import pytest

from tests.web.browser.tab import DESKTOP, LATE_MS, NARROW, PHONE, REPEAT_MS, SIDEWAYS
from tests.web.helpers import HANDS

CARDS = f"{HANDS} QC 3D"
LAYOUTS = [NARROW, SIDEWAYS, (568, 300), DESKTOP]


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


@pytest.mark.parametrize("by_key", [False, True])
def test_ready_twice_leaves_the_lesson_up_and_unlearnt(visit, by_key):
    tab = visit(CARDS, PHONE, taught=False)
    tab.join()
    point = centre(tab.button("Ready"))
    for _ in range(3):
        tab.press("Space") if by_key else click(tab, point)
        tab.shown(1)
        tab.wait(600)
    assert_still_asks(tab, 1, "lesson")
    tab.page.reload()
    assert_still_asks(tab, 1, "lesson")


def test_space_twice_on_the_button_that_deals_leaves_the_opening_cards_up(visit):
    tab = visit(CARDS)
    tab.join("ready, pass, call, pass", match=True)
    tab.button("Review").press("Shift+Tab")
    for _ in range(2):
        tab.press("Space")
        tab.shown(5)
        tab.wait(600)
    assert_still_asks(tab, 5, "opening")
    assert tab.texts(".buttons kbd") == ["R"]
    tab.press("r")
    assert tab.prompt(6) == "snap"


@pytest.mark.parametrize(
    ("script", "form", "kind"),
    [
        ("ready, pass, call, pass", {"match": True}, "over"),
        ("ready, pass, call, pass", {}, "end"),
        ("ready, snap 1.0", {"relaxed": True}, "looking"),
    ],
)
def test_no_key_that_answers_a_question_dismisses_what_must_be_read(visit, script, form, kind):
    tab = visit(CARDS)
    tab.join(script, **form)
    for key in ["Space", "Enter", *"dtcs0123"]:
        tab.press(key)
        tab.wait(600)
    assert_still_asks(tab, len(script.split(", ")), kind)


def buttons_by_size(tab, selector):
    script = "buttons => buttons.map((button) => [button.innerText, button.getBoundingClientRect().toJSON()])"
    found = {}
    for size in LAYOUTS:
        tab.resize(size)
        found[size] = tab.page.locator(selector).evaluate_all(script)
        assert found[size]
    return found


def shared_spots(earlier, later, axes=(("left", "right"), ("top", "bottom"))):
    return [
        (size, first, second)
        for size in LAYOUTS
        for (first, one), (second, other) in itertools.product(earlier[size], later[size])
        if all(one[low] < other[high] and other[low] < one[high] for low, high in axes)
    ]


def test_no_button_that_dismisses_what_must_be_read_lies_where_the_last_answer_did(visit):
    def after(script, selector=".buttons button", taught=True, **form):
        tab = visit(f"{HANDS} QC 7D", PHONE, taught=taught)
        tab.join(script, **form)
        return buttons_by_size(tab, selector)

    answering = ".buttons .primary, .place:enabled"
    answers = [after(script, answering) for script in ("ready", "ready, pass", "ready, pass, draw")]
    opening, lesson, look = after(""), after("ready", taught=False), after("ready, pass, draw, discard, look 0.0")
    results = [after("ready, pass, call, pass", match=match) for match in (True, False)]
    tab = visit(size=PHONE)
    tab.join()
    tab.new_game()
    back, deal = buttons_by_size(tab, ".unfinished a"), buttons_by_size(tab, "button.start")
    sequels = [
        ([opening], [lesson]),
        (answers, [look, *results]),
        ([look], results),
        (results, [opening]),
        ([back], [opening, lesson, look, *results]),
    ]
    assert [spot for each in sequels for pair in itertools.product(*each) for spot in shared_spots(*pair)] == []
    assert shared_spots(deal, opening, [("left", "right")]) == []  # however far the lobby is scrolled


@pytest.mark.parametrize("slow", ["**/api/tables", "**/api/menu?*"], ids=["dealing", "loading"])
def test_deal_twice_on_a_slow_server_is_one_game(visit, slow):
    tab = visit(CARDS)
    point = centre(tab.button("Deal"))
    with tab.holding(slow) as held:
        with tab.page.expect_request(slow):
            click(tab, point)
        for _ in range(2):
            tab.wait(600)
            click(tab, point)
            tab.press("Enter")
        assert held[1:] == []
    assert (tab.prompt(0), len(tab.hall.tables._items)) == ("opening", 1)


def test_a_screen_that_is_being_left_takes_no_other_button_or_key(visit):
    tab = visit(CARDS)
    tab.join("ready, pass, call, pass", match=True)
    table, points = tab.table, [centre(tab.button(name)) for name in ("Review", "Replay round 1", "Next round")]
    with tab.holding("**/replay") as held:
        for point in points:
            click(tab, point)
            tab.wait(600)
        tab.press("n")
        assert held[1:] == []
    tab.find("[data-step]")
    assert table.message()["version"] == 4


def test_a_slow_answer_does_not_fetch_back_a_person_who_has_gone_elsewhere(visit):
    tab = visit(CARDS)
    tab.join("ready, pass, call, pass")
    answer = tab.page.expect_event("requestfinished", lambda request: request.url.endswith("/replay"))
    with answer, tab.holding("**/replay"):
        tab.button("Replay").click()
        tab.new_game()
    tab.button("Read").first.click()
    assert (tab.texts("dialog h2"), tab.key) == (["Rules"], "#")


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
    [("ready, wait", 1200, "deck", "turn"), ("ready, pass, draw, discard, look 0.0", 2500, "0.0", "snap")],
    ids=["window", "look"],
)
def test_an_answer_that_comes_just_too_late_is_dropped(visit, script, clock_ms, target, kind):
    tab = visit(f"{HANDS} QC 7D")
    tab.join(script)
    version, point = len(script.split(", ")) + 1, centre(tab.place(target))
    tab.wait(clock_ms)
    tab.shown(version)
    assert covers_a_button(tab, point)
    tab.wait(LATE_MS - 1)
    click(tab, point)
    tab.press("Space")
    tab.wait(1)
    click(tab, point, 2)
    assert_still_asks(tab, version, kind)


@pytest.mark.parametrize("how", ["tap", "press across the end", "key"])
def test_the_rules_open_just_after_a_clock_has_run_out(visit, how):
    tab = visit(CARDS, NARROW if how == "tap" else DESKTOP)
    tab.join("ready, wait")
    point = centre(tab.button("Rules"))
    if how == "press across the end":
        tab.page.mouse.move(*point)
        tab.page.mouse.down()
    tab.wait(1200)
    tab.shown(3)
    if how == "tap":
        click(tab, point)
    elif how == "key":
        tab.page.locator(".brand").press("Tab")
        tab.press("Enter")
    else:
        tab.page.mouse.up()
    assert tab.find("dialog h2").inner_text() == "Rules"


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
