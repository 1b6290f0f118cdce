"""Whole games, by mouse, keyboard and touch."""

import re

import pytest
from playwright.sync_api import expect

from cambio_env import Game, Rules
from tests.web.browser.tab import DESKTOP, MARKUP, NARROW, PHONE, Tab
from tests.web.helpers import HANDS

STALE = "Sorry, the game has moved on since that was sent"


def test_a_round_by_mouse_then_its_record_downloaded_and_opened(visit, tmp_path):
    tab = visit(f"{HANDS} 4C KS")
    page = tab.page
    tab.deal()
    assert tab.face_up() == {"0.2": "5S", "0.3": "6S"}
    steps = [
        (tab.button("Ready"), "snap", {}),
        (tab.place("1.1"), "give", {}),
        (tab.place("0.3"), "turn", {}),
        (tab.place("deck"), "drawn", {}),
        (tab.place("pile"), "king", {}),
        (tab.place("1.2"), "king", {"1.2": "AH"}),
        (tab.place("0.2"), "snap", {}),
    ]
    for version, (target, kind, showing) in enumerate(steps, 1):
        target.click()
        assert (tab.prompt(version), tab.face_up()) == (kind, showing)
        if kind == "give":
            assert tab.places(".place:enabled") == ["0.0", "0.1", "0.2", "0.3"]
    while (kind := tab.prompt(version)) != "end":
        can_call = kind == "turn" and tab.button("Call Cambio").count()
        (tab.button("Call Cambio") if can_call else page.locator(".buttons .primary").first).click()
        version += 1
    game = tab.game
    truth = {f"{seat}.{slot}": card for seat, hand in enumerate(game.hands) for slot, card in enumerate(hand) if card}
    assert tab.face_up() == truth
    expect(page.locator(".badge.score")).to_have_text([str(score) for score in reversed(game.scores)])

    with page.expect_download() as download:
        page.get_by_label("Download round 1").click()
    download.value.save_as(tmp_path / "game.json")
    assert Game.replay((tmp_path / "game.json").read_text()).hands == game.hands
    page.get_by_role("link", name="New game").click()
    page.locator("input[type=file]").set_input_files(tmp_path / "game.json")
    page.get_by_label("To the end").click()
    expect(page.locator(".line")).to_contain_text("The round is over.")
    assert (tab.face_up(), tab.texts(".plate b")) == (truth, ["Ada", "You"])


def test_a_match_by_keyboard(visit):
    tab = visit(f"{HANDS} 4C 3D")
    tab.page.get_by_role("region", name="Play").get_by_label("Rules").select_option("stick")
    tab.page.get_by_label("Length").select_option("match")
    tab.button("Deal").press("Enter")
    version = 0
    for keys in ["Space", "Space", "d", "ArrowDown ArrowDown Enter", "0"]:
        tab.prompt(version)
        for key in keys.split():
            tab.press(key)
        version += 1
    assert tab.prompt(version)
    assert tab.own_moves == ["pass", "draw", "swap 1", "snap 0.0"]
    while (kind := tab.prompt(version)) != "end":
        can_call = tab.game.view(0).caller is None
        tab.press({"turn": "c" if can_call else "d", "drawn": "0", "over": "n", "looking": "g"}.get(kind, "Space"))
        version += 1
    expect(tab.page.locator(".sheet tbody tr")).to_have_count(5)
    assert tab.texts(".sheet tfoot td")[:2] == list(map(str, tab.game.totals))


def test_six_players_by_touch_fit_a_phone(visit):
    tab = visit(size=PHONE)
    tab.deal("random", count=5)
    version = 0
    while (kind := tab.prompt(version)) != "end":
        choices = tab.page.locator(".buttons .primary" if kind == "opening" else ".place:enabled, .buttons .primary")
        choices.first.tap()
        version += 1
    assert (tab.page.locator(".hand").count(), tab.layout_faults()) == (6, [])


@pytest.mark.parametrize(("waited_ms", "moves"), [(1499, [(0, "snap 0.0")]), (1500, [(1, "snap 0.3")])])
def test_the_race_goes_to_whoever_is_first(visit, waited_ms, moves):
    tab = visit(f"{HANDS} 2C")
    tab.join()
    tab.press("Space")
    assert tab.prompt(1) == "snap"
    tab.wait(waited_ms)
    tab.press("0")
    assert (tab.prompt(2), tab.moves) == ("turn", moves)


def test_an_unanswered_window_closes_and_a_relaxed_one_waits(visit):
    tab = visit(f"{HANDS} QC 3D")
    tab.join("ready")
    for version, waited_ms in [(1, 1500), (2, 1200)]:
        assert tab.prompt(version) == "snap"
        tab.wait(waited_ms)
    assert (tab.prompt(3), tab.moves) == ("turn", [(1, "pass"), (0, "pass")])

    tab.button("Settings").click()
    tab.page.get_by_label("Relaxed").check()
    tab.page.get_by_label("Memory aid").check()
    tab.button("Close").click()
    expect(tab.page.locator(".recalled")).to_have_count(2)
    for version in (4, 5):
        tab.press("d")
        tab.prompt(version)
    tab.wait(60_000)
    tab.press("h")
    expect(tab.page.locator(".advice")).to_contain_text("Champion: ")
    assert (tab.prompt(5), tab.moves[-1]) == ("snap", (0, "discard"))


def test_the_first_snap_window_is_explained_and_has_no_clock(visit):
    tab = visit(f"{HANDS} QC 3D", taught=False)
    assert tab.join("ready") == "lesson"
    assert tab.texts(".lesson, .note") == [
        "Snapping gets rid of a card: click one that matches the pile. For another player's, you give them one of "
        "yours. A wrong snap costs a forfeit: an extra card.",
        "No clock this first time. After it, you race the bots.",
    ]
    tab.wait(60_000)
    tab.press("g")
    assert (tab.prompt(1), len(tab.places(".place:enabled"))) == ("snap", 8)
    tab.wait(60_000)
    assert tab.page.locator(".countdown.running").count() == 0
    for version, key in enumerate(["Space", "d", "d"], 2):
        tab.press(key)
        kind = tab.prompt(version)
    assert (kind, tab.texts(".lesson"), tab.page.locator(".countdown.running").count()) == ("snap", [], 1)
    assert tab.own_moves == ["pass", "draw", "discard"]


def test_a_card_flies_from_the_deck_before_it_shows(visit):
    tab = visit(f"{HANDS} QC 3D", pace="0.5")
    tab.join("ready, pass")
    tab.page.evaluate("""() => new MutationObserver((changes) => {
        const flyer = changes.flatMap((change) => [...change.addedNodes]).find((node) => node.matches(".flyer"));
        if (flyer) window.flown = [flyer.firstChild.className, document.querySelectorAll(".held .card").length];
    }).observe(document.body, { childList: true })""")
    tab.press("d")
    assert (tab.prompt(3), tab.page.evaluate("window.flown")) == ("drawn", ["card back", 0])
    expect(tab.place("held")).to_have_attribute("aria-label", "Held card: the 3 of diamonds, worth 3")
    expect(tab.page.locator(".flyer")).to_have_count(0)


def test_a_reload_resumes_and_tabs_keep_their_own_games(visit, hall):
    first = visit(f"{HANDS} QC 3D")
    first.join("ready, pass, draw")
    with first.page.context.new_page() as page:
        second = Tab(page, hall)
        page.goto(first.page.url.partition("#")[0])
        second.deal(count=2)
        for tab in (first, second):
            tab.page.reload()
        assert (first.prompt(3), second.prompt(0)) == ("drawn", "opening")

        page.goto(first.page.url)
        second.prompt(3)
        first.press("d")
        assert first.prompt(4) == "snap"
        second.press("1")
        expect(page.get_by_role("alert")).to_contain_text("the game has moved on")
        assert second.prompt(4) == "snap"


def test_the_sheet_shows_the_fall_of_a_total_that_lands_on_the_limit(visit):
    tab = visit("QS QH KS KC | 6H 4H AH 2H | 9C 3C 3D 5C 5D")  # a kamikaze hand, so Ada scores 50 each time
    tab.hall.dealer.deal_after = lambda game: Game("cabo", 2, 0, tab.hall.dealer.cards, 0, totals=game.totals)
    assert tab.join("ready, call, next round, ready, call", ["casual"], rules="cabo", match=True) == "over"
    rows = [re.findall(r"[\w-]+", row) for row in tab.texts(".sheet :is(tbody, tfoot) tr")]
    assert rows == [["1", "0", "50"], ["2", "0", "50"], ["Limit", "-50"], ["Total", "0", "50"]]


def test_a_hand_that_is_snapped_away_is_not_shown_as_a_call(visit):
    tab = visit("6S | AH | 6C 9D")
    tab.hall.roster.rule_sets["one"] = Rules(hand_size=1, opening_peek=1)
    tab.join("ready, snap 0.0", rules="one")
    del tab.hall.roster.rule_sets["one"]
    tab.finish_round()
    assert tab.texts(".badge.called") == ["Out"]
    assert tab.texts(".note")[1].startswith("You ran out of cards, which counts as a call, and the hand was lowest")


def change_the_memory_aid(tab):
    tab.button("Settings").click()
    tab.page.get_by_label("Memory aid").check()
    tab.button("Close").click()
    tab.find(".recalled")


def test_settings_leave_a_hint_and_its_stopped_clock_alone(visit):
    tab = visit(f"{HANDS} 6C 3D", champion="counter")
    tab.join("ready")
    tab.press("h")
    tab.find(".advice")
    change_the_memory_aid(tab)
    tab.wait(60_000)
    assert (tab.texts(".advice"), tab.places(".pointed")) == (["Champion: Snap your slot 3"], ["0.3"])
    assert (tab.prompt(1), tab.page.locator(".countdown.running").count()) == ("snap", 0)


def test_play_again_takes_the_latest_settings(visit):
    tab = visit(f"{HANDS} QC 3D")
    tab.join("ready, pass, call, pass")
    old = tab.find(".wide")
    tab.button("Settings").click()
    tab.page.get_by_label("Relaxed").check()
    tab.button("Close").click()
    old.wait_for_element_state("hidden")
    tab.button("Play again").click()
    assert (tab.prompt(0), tab.table.comforts.relaxed) == ("opening", True)


def test_a_hint_shows_a_whole_exchange_and_settings_leave_the_ticks_alone(visit):
    tab = visit("2S 3S QS QH | 6H 4H AH 2H | 9C AC", champion="counter")
    tab.join("ready, draw", rules="cabo")
    tab.press("h")
    tab.find(".advice")
    assert tab.texts(".advice") == ["Champion: Swap your slots 2 and 3 together"]
    assert tab.places(".pointed") == ["0.2", "0.3"]
    tab.press("2")
    change_the_memory_aid(tab)
    for key in "3s":
        tab.press(key)
    tab.prompt(3)
    assert tab.own_moves == ["draw", "shed 2", "swap 3"]


def test_a_hint_to_exchange_unseen_cards_says_that_it_will_probably_fail(visit):
    tab = visit(f"{HANDS} 9C 4C", NARROW)
    tab.join("ready, draw", rules="cabo")
    tab.button("Hint").tap()
    tab.find(".advice")
    assert tab.texts(".advised p") == [
        "Champion: Swap your slots 0 and 1 together",
        "It will probably fail, but it is a way to see these cards. The others see them too.",
    ]
    assert tab.faults_by_size() == {}


def test_a_hint_points_at_both_cards_of_a_blind_switch(visit):
    tab = visit("2S 3S QS AS | 6H 4H AH 2H | 9C JD", champion="counter")
    assert tab.join("ready, pass, draw, discard") == "blind"
    tab.press("h")
    tab.find(".advice")
    assert tab.texts(".advice") == ["Champion: Switch your slot 2 with Ada's slot 2"]
    assert tab.places(".pointed") == ["0.2", "1.2"]


def test_a_full_hand_is_told_why_it_cannot_snap(visit):
    tab = visit("2S 3S 5S 6S | QH QS JH JS | 4C 4D 4H 4S 5D 5H 6D 6H 3D 3H", PHONE)
    tab.join("ready, snap 0.0, draw, discard, snap 0.0, snap 0.0, draw, discard", ["casual"], memory_aid=True)
    assert (tab.page.locator(".near .card").count(), tab.texts(".reminder")) == (7, [""])
    tab.press("0")
    assert tab.prompt(9) == "turn"
    assert tab.texts(".reminder") == ["You cannot snap: with 8 cards, you have no room for a forfeit."]
    assert tab.faults_by_size() == {}
    tab.finish_round()
    assert tab.texts(".reminder") == [""]


def test_with_no_animation_the_cards_of_a_wrong_exchange_still_show(visit):
    tab = visit(f"{HANDS} QC 3D", pace="0")
    tab.join("ready, draw", rules="cabo")
    for key in "03s":
        tab.press(key)
    tab.find('[data-mark="picked"]')
    tab.wait(380)
    tab.find('[data-mark="wrong"]')
    tab.wait(1500)
    assert (tab.face_up(), tab.page.locator(".flyer").count()) == ({"0.0": "2S", "0.3": "6S"}, 0)


def test_the_winner_of_a_match_stands_out_though_another_won_its_last_round(visit):
    tab = visit(f"{HANDS} QC 10D")
    tab.hall.dealer.standing = {"totals": [10, 95]}
    assert tab.join("ready, pass, call, pass", match=True) == "end"
    assert (tab.game.winners, tab.texts(".line")) == ([1], ["The match is over. You won."])
    assert (tab.texts(".seat.winner b"), tab.texts(".badge.score")) == (["You"], ["108", "36"])
    assert tab.texts(".sheet tfoot .won") == ["36"]
    assert tab.texts(".note") == [
        "Totals: You: 36, Ada: 108. Ada won in the last round.",
        "Hands: You: 16, Ada: 13.",
        "You called, and the hand was not lowest: 16 + 10 for the call = 26.",
    ]


def test_names_are_shown_as_text(visit):
    tab = visit()
    tab.deal("file-1")
    expect(tab.page.locator(".far .title")).to_have_text(MARKUP)
    assert tab.page.locator("main img").count() == 0
    tab.go("")
    expect(tab.page.locator(".unfinished")).to_contain_text(MARKUP)
    assert tab.page.locator("main img").count() == 0


def test_a_game_that_is_gone_says_so(visit):
    tab = visit()
    tab.go("table/0")
    expect(tab.page.locator(".lost")).to_contain_text("this table is gone")


def test_an_error_stays_while_the_clock_plays_on(visit):
    tab = visit(f"{HANDS} QC 3D")
    tab.join("ready")
    tab.table.play(1, "wait")  # as from another tab
    tab.wait(1500)
    assert tab.prompt(2) == "snap"
    tab.wait(1200)
    assert (tab.prompt(3), tab.texts("#alert:visible span")) == ("turn", [STALE])


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_an_exchange_in_cabo_is_chosen_and_then_confirmed(visit, size):
    tab = visit("QS 5S QH JK | 6H 4H AH 2H | KS 3C", size)
    tab.join(rules="cabo")
    assert tab.texts(".number") == ["13", "12", "0"]
    tab.button("Ready").click()
    assert tab.prompt(1) == "turn"
    tab.place("deck").click()
    assert tab.prompt(2) == "drawn"
    expect(tab.button("Swap")).to_be_disabled()
    for name in ("0.2", "0.1", "0.0", "0.1"):
        tab.place(name).click()
    assert tab.places('[aria-pressed="true"]') == ["0.0", "0.2"]
    assert tab.moves == [(0, "draw")]
    tab.press("s") if size is DESKTOP else tab.button("Swap 2 cards").click()
    assert tab.prompt(3) == "turn"
    assert tab.moves[1:3] == [(0, "shed 2"), (0, "swap 0")]
    expect(tab.page.locator("[aria-pressed]")).to_have_count(0)
