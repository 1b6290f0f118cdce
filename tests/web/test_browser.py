"""Whole games in headless Chromium. The page's clock is stopped, and moves only when a test moves it."""

import json
import shutil
from dataclasses import replace

import pytest

from cambio_env import Game
from tests.web.helpers import HANDS, POLICY_FILE, StackedDealer, make_hall, running

playwright = pytest.importorskip("playwright.sync_api", reason="browser tests need cambio-env[dev]")
expect = playwright.expect

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(BROWSER is None, reason="browser tests need chromium on PATH")

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
MARKUP = "<img src=x><b>bold"
PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def hall():
    hall = make_hall(files=[POLICY_FILE])
    hall.roster.players["file-1"] = replace(hall.roster.players["file-1"], title=MARKUP, about=MARKUP)
    return hall


@pytest.fixture(scope="module")
def address(hall):
    with running(hall) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=BROWSER, args=["--disable-gpu"])
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, address, hall):
    """Opens the lobby. Afterwards, no script may have failed, and nothing may have been asked of another server."""
    contexts, faults = [], []

    def visit(cards="", device=DESKTOP, pace="0"):
        hall.dealer = StackedDealer(cards)
        stored = {"origin": address.rstrip("/"), "localStorage": [{"name": "cambio.pace", "value": f'"{pace}"'}]}
        context = browser.new_context(**device, storage_state={"origins": [stored]})
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        context.clock.install(time=0)
        context.clock.pause_at(3600)
        page = context.new_page()
        page.goto(address)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def place(page, name):
    return page.locator(f'[data-place="{name}"]')


def prompt(page, version):
    """The kind of prompt that follows the person's first `version` moves, once it shows."""
    return page.wait_for_selector(f'.game[data-version="{version}"]:not([data-prompt=""])').get_attribute("data-prompt")


def face_up(page):
    script = "cards => Object.fromEntries(cards.map(card => [card.parentNode.dataset.place, card.dataset.face]))"
    return page.locator(".hand .face").evaluate_all(script)


def lit(page):
    return sorted(page.locator(".place:enabled").evaluate_all("places => places.map(place => place.dataset.place)"))


def deal(page, opponent="expert", count=1):
    page.get_by_label("Opponent 1").select_option(opponent)
    page.get_by_role("radiogroup", name="Opponents").get_by_role("radio", name=str(count)).check()
    button(page, "Deal").click()
    assert prompt(page, 0) == "opening"


def game_of(page, hall):
    return hall.tables[page.url.rpartition("/")[2]]._round.game


def moves_of(page, hall):
    return [(move["seat"], move["move"]) for move in json.loads(game_of(page, hall).record())["moves"]]


def test_a_round_by_mouse_then_its_record_downloaded_and_opened(visit, hall, tmp_path):
    page = visit(f"{HANDS} 4C KS")
    deal(page)
    assert face_up(page) == {"0.2": "5S", "0.3": "6S"}
    steps = [
        (button(page, "Ready"), "snap", {}),
        (place(page, "1.1"), "give", {}),
        (place(page, "0.3"), "turn", {}),
        (place(page, "deck"), "drawn", {}),
        (place(page, "pile"), "king", {}),
        (place(page, "1.2"), "king", {"1.2": "AH"}),
        (place(page, "0.2"), "snap", {}),
    ]
    for version, (target, kind, showing) in enumerate(steps, 1):
        target.click()
        assert (prompt(page, version), face_up(page)) == (kind, showing)
        if kind == "give":
            assert lit(page) == ["0.0", "0.1", "0.2", "0.3"]
    while (kind := prompt(page, version)) != "end":
        can_call = kind == "turn" and button(page, "Call Cambio").count()
        (button(page, "Call Cambio") if can_call else page.locator(".buttons .primary").first).click()
        version += 1
    game = game_of(page, hall)
    truth = {f"{seat}.{slot}": card for seat, hand in enumerate(game.hands) for slot, card in enumerate(hand) if card}
    assert face_up(page) == truth
    expect(page.locator(".badge.score")).to_have_text([str(score) for score in reversed(game.scores)])

    with page.expect_download() as download:
        page.get_by_label("Download round 1").click()
    download.value.save_as(tmp_path / "game.json")
    assert Game.replay((tmp_path / "game.json").read_text()).hands == game.hands
    page.get_by_role("link", name="New game").click()
    page.locator("input[type=file]").set_input_files(tmp_path / "game.json")
    page.get_by_label("To the end").click()
    expect(page.locator(".line")).to_contain_text("The round is over.")
    assert face_up(page) == truth


def test_a_match_by_keyboard(visit, hall):
    page = visit(f"{HANDS} 4C 3D")
    page.get_by_role("region", name="Play").get_by_label("Rules").select_option("stick")
    page.get_by_label("Length").select_option("match")
    button(page, "Deal").press("Enter")
    version = 0
    for keys in ["Space", "Space", "d", "ArrowDown ArrowDown Enter", "0"]:
        prompt(page, version)
        for key in keys.split():
            page.keyboard.press(key)
        version += 1
    assert prompt(page, version)
    assert [move for seat, move in moves_of(page, hall) if seat == 0] == ["pass", "draw", "swap 1", "snap 0.0"]
    while (kind := prompt(page, version)) != "end":
        can_call = game_of(page, hall).view(0).caller is None
        page.keyboard.press({"turn": "c" if can_call else "d", "drawn": "0"}.get(kind, "Space"))
        version += 1
    expect(page.locator(".sheet tbody tr")).to_have_count(5)
    assert page.locator(".sheet tfoot td").all_inner_texts()[:2] == list(map(str, game_of(page, hall).totals))


def test_six_players_by_touch_fit_a_phone(visit):
    page = visit(device=PHONE)
    deal(page, "random", count=5)
    version = 0
    while (kind := prompt(page, version)) != "end":
        choices = page.locator(".buttons .primary" if kind == "opening" else ".place:enabled, .buttons .primary")
        choices.first.tap()
        version += 1
    boxes = page.locator(".place").evaluate_all("places => places.map(place => place.getBoundingClientRect().toJSON())")
    assert page.locator(".hand").count() == 6
    assert [
        box for box in boxes if box["left"] < 0 or box["right"] > 360 or box["top"] < 0 or box["bottom"] > 700
    ] == []
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize(("waited_ms", "moves"), [(1499, [(0, "snap 0.0")]), (1500, [(1, "snap 0.3")])])
def test_the_race_goes_to_whoever_is_first(visit, hall, waited_ms, moves):
    page = visit(f"{HANDS} 2C")
    deal(page)
    page.keyboard.press("Space")
    assert prompt(page, 1) == "snap"
    page.clock.run_for(waited_ms)
    page.keyboard.press("0")
    assert (prompt(page, 2), moves_of(page, hall)) == ("turn", moves)


def test_an_unanswered_window_closes_and_a_relaxed_one_waits(visit, hall):
    page = visit(f"{HANDS} QC 3D")
    deal(page)
    page.keyboard.press("Space")
    for version, waited_ms in [(1, 1500), (2, 1200)]:
        assert prompt(page, version) == "snap"
        page.clock.run_for(waited_ms)
    assert (prompt(page, 3), moves_of(page, hall)) == ("turn", [(1, "pass"), (0, "pass")])

    button(page, "Settings").click()
    page.get_by_label("Relaxed").check()
    page.get_by_label("Memory aid").check()
    button(page, "Close").click()
    expect(page.locator(".recalled")).to_have_count(2)
    for version in (4, 5):
        page.keyboard.press("d")
        prompt(page, version)
    page.clock.run_for(60_000)
    page.keyboard.press("h")
    expect(page.locator(".advice")).to_contain_text("Champion: ")
    assert (prompt(page, 5), moves_of(page, hall)[-1]) == ("snap", (0, "discard"))


def test_a_card_flies_from_the_deck_before_it_shows(visit):
    page = visit(f"{HANDS} QC 3D", pace="1")
    deal(page)
    for version in (1, 2):
        page.keyboard.press("Space")
        prompt(page, version)
    page.evaluate("""() => new MutationObserver((changes) => {
        const flyer = changes.flatMap((change) => [...change.addedNodes]).find((node) => node.matches(".flyer"));
        if (flyer) window.flown = [flyer.firstChild.className, document.querySelectorAll(".held .card").length];
    }).observe(document.body, { childList: true })""")
    page.keyboard.press("d")
    assert (prompt(page, 3), page.evaluate("window.flown")) == ("drawn", ["card back", 0])
    expect(place(page, "held")).to_have_attribute("aria-label", "Held card: the 3 of diamonds, worth 3")
    expect(page.locator(".flyer")).to_have_count(0)


def test_a_reload_resumes_and_tabs_keep_their_own_games(visit, address):
    first = visit(f"{HANDS} QC 3D")
    deal(first)
    second = first.context.new_page()
    second.goto(address)
    deal(second, count=2)
    for version, key in enumerate(["Space", "Space", "d"], 1):
        first.keyboard.press(key)
        prompt(first, version)
    for page in (first, second):
        page.reload()
    assert (prompt(first, 3), prompt(second, 0)) == ("drawn", "opening")

    second.goto(first.url)
    prompt(second, 3)
    first.keyboard.press("d")
    assert prompt(first, 4) == "snap"
    second.keyboard.press("1")
    expect(second.get_by_role("alert")).to_contain_text("the game has moved on")
    assert prompt(second, 4) == "snap"


def test_a_watched_game_runs_to_its_end_and_steps_back(visit):
    page = visit(HANDS)
    page.get_by_label("Player 1").select_option("casual")
    button(page, "Watch").click()
    expect(page.locator(".line")).to_contain_text("The round is over.")
    page.keyboard.press("Home")
    page.wait_for_selector('[data-step="0"]')
    page.keyboard.press("ArrowRight")
    expect(page.locator(".line")).to_contain_text("Zoe to move.")
    expect(page.locator(".odds .made b")).to_have_text("100%")
    page.get_by_label("Cards").select_option("1")
    expect(page.locator(".near .plate b")).to_have_text("Ada")
    page.reload()
    expect(page.locator(".recalled")).to_have_count(2)
    assert face_up(page) == {"0.2": "AH", "0.3": "2H"}


def test_names_are_shown_as_text(visit):
    page = visit()
    deal(page, "file-1")
    expect(page.locator(".far .title")).to_have_text(MARKUP)
    assert page.locator("main img").count() == 0


def test_a_game_that_is_gone_says_so(visit, address):
    page = visit()
    page.goto(f"{address}#table/0")
    expect(page.locator(".lost")).to_contain_text("this table is gone")


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_an_exchange_in_cabo_is_chosen_and_then_confirmed(visit, hall, device):
    page = visit("QS 5S QH JK | 6H 4H AH 2H | KS 3C", device)
    page.get_by_label("Rules").first.select_option("cabo")
    deal(page)
    assert page.locator(".number").all_inner_texts() == ["13", "12", "0"]
    button(page, "Ready").click()
    assert prompt(page, 1) == "turn"
    place(page, "deck").click()
    assert prompt(page, 2) == "drawn"
    expect(button(page, "Swap")).to_be_disabled()
    for name in ("0.2", "0.1", "0.0", "0.1"):
        place(page, name).click()
    expect(page.locator('[aria-pressed="true"]')).to_have_count(2)
    assert moves_of(page, hall) == [(0, "draw")]
    page.keyboard.press("s") if device is DESKTOP else button(page, "Swap 2 cards").click()
    assert prompt(page, 3) == "turn"
    assert moves_of(page, hall)[1:3] == [(0, "shed 2"), (0, "swap 0")]
    expect(page.locator("[aria-pressed]")).to_have_count(0)
