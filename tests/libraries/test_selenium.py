"""The browser table's taps and layout in Firefox and WebKitGTK, on a small phone's screen.

It needs `firefox-esr`, `geckodriver`, `WebKitWebDriver` and `xvfb-run` on `PATH`. Their clocks cannot be stopped from
outside, so the page's timers are replaced by ones that run out when a test says so.
"""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from cambio_env.play.web.forms import NewTable
from cambio_env.play.web.table import Sitting
from tests.web.browser.tab import INSTANT, LAYOUT_FAULTS, NARROW, PATIENCE_MS, SIZES
from tests.web.helpers import HANDS, StackedDealer, make_hall, quickest_move, running

CARDS = f"{HANDS} QC 3D"
QUIET = {  # so that Firefox asks nothing of any other server
    "app.normandy.enabled": False,
    "app.update.enabled": False,
    "browser.region.update.enabled": False,
    "browser.region.network.url": "",
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
}
PREPARE = """
const [timers, { pace, taught }] = [new Map(), arguments[0]];
let [now, count] = [0, 0];
localStorage.clear();
localStorage["cambio.pace"] = JSON.stringify(pace);
localStorage["cambio.taught.snap"] = taught;
window.setTimeout = (action, ms) => (timers.set(++count, { action, due: now + ms }), count);
window.clearTimeout = (id) => timers.delete(id);
window.advance = (ms) => {
    now += ms;
    for (const [id, { action, due }] of [...timers]) if (due <= now && timers.delete(id)) action();
};
window.faults = [];
addEventListener("error", (event) => faults.push(event.message));
addEventListener("pointerdown", (event) => (window.pointerType = event.pointerType));
"""


def program(name):
    path = shutil.which(name)
    assert path, f"these tests need {name} on PATH"
    return path


class Phone:
    def __init__(self, driver, hall, address):
        self.driver, self.hall, self.address = driver, hall, address
        self.run = driver.execute_script

    def visit(self, cards="", *, taught=True):
        self.hall.dealer = StackedDealer(cards)
        self.driver.get("about:blank")
        self.driver.get(self.address)
        self.resize(NARROW)
        self.find(".lobby")
        self.run(PREPARE, {"pace": INSTANT, "taught": taught})

    def until(self, condition):
        return WebDriverWait(self.driver, PATIENCE_MS / 1000, 0.05).until(lambda _: condition())

    def find(self, selector):
        return self.until(lambda: self.driver.find_element(By.CSS_SELECTOR, selector))

    def wait(self, ms):
        self.run("advance(arguments[0])", ms)

    def join(self, script="", opponents=("expert",), *, to_the_end=False, **form):
        table = Sitting(NewTable(opponents=list(opponents), **form), self.hall.roster, self.hall.dealer)
        message = table.message()
        for move in filter(None, script.split(", ")):
            message = table.play(message["version"], move)
        while to_the_end and message["prompt"]["kind"] not in ("over", "end"):
            message = table.play(message["version"], quickest_move(message))
        self.run("location.hash = arguments[0]", f"table/{self.hall.tables.add(table)}")
        return self.prompt(message["version"])

    def prompt(self, version, after_ms=600):
        game = self.find(f'.game[data-version="{version}"]')
        self.wait(after_ms)
        return game.get_attribute("data-prompt")

    def spot(self, name):
        """The middle of the card at this place, or of the button or link with these words."""
        path = f'//*[@data-place="{name}"] | //*[self::button or self::a][text()="{name}"]'
        element = self.until(lambda: self.driver.find_element(By.XPATH, path))
        script = "arguments[0].scrollIntoView({ block: 'nearest' }); return arguments[0].getBoundingClientRect()"
        box = self.run(f"{script}.toJSON()", element)
        return round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)

    def tap(self, spot):
        actions = ActionBuilder(self.driver, PointerInput("touch", "finger"), duration=0)
        actions.pointer_action.move_to_location(*spot).pointer_down().pointer_up()
        actions.perform()

    def faults_by_size(self):
        found = {}
        for size in SIZES:
            self.resize(size)
            found[size] = self.run(f"return (\n{LAYOUT_FAULTS})()")
        return {size: faults for size, faults in found.items() if faults}

    def resize(self, size):
        self.set_viewport(*size)
        self.until(lambda: tuple(self.run("return [innerWidth, innerHeight]")) == size)


class Firefox(Phone):
    pointer_type = "touch"

    @staticmethod
    def start():
        options = webdriver.FirefoxOptions()
        options.binary_location, options.enable_bidi = program("firefox-esr"), True
        options.add_argument("--headless")
        for name, value in (QUIET | {"dom.w3c_touch_events.enabled": 1, "ui.useOverlayScrollbars": 1}).items():
            options.set_preference(name, value)
        return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))

    def set_viewport(self, width, height):
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, {"width": width, "height": height})


class WebKit(Phone):
    pointer_type = "mouse"  # its driver presses the mouse for a finger
    zoom = 2  # since its window cannot be as narrow as a phone

    @classmethod
    def start(cls):
        variables = os.environ | {"GDK_DPI_SCALE": str(cls.zoom)}
        return webdriver.WebKitGTK(service=webdriver.WebKitGTKService(program("WebKitWebDriver"), env=variables))

    def set_viewport(self, width, height):
        toolbar = self.driver.get_window_size()["height"] - self.zoom * self.run("return innerHeight")
        self.driver.set_window_size(self.zoom * width, self.zoom * height + toolbar)

    def tap(self, spot):
        super().tap([self.zoom * coordinate for coordinate in spot])


@pytest.fixture(scope="module", params=[Firefox, WebKit])
def browser(request):
    hall = make_hall(champion="counter")
    with running(hall) as address, request.param.start() as driver:
        yield request.param(driver, hall, address)


@pytest.fixture
def phone(browser):
    yield browser
    assert browser.run("return faults") == []


def test_a_round_by_taps_from_the_lobby_to_its_replay(phone):
    phone.visit(f"{HANDS} 4C 3D")
    phone.tap(phone.spot("Deal"))
    assert (phone.prompt(0), phone.run("return pointerType")) == ("opening", phone.pointer_type)
    steps = [("Ready", "snap"), ("1.1", "give"), ("0.3", "turn"), ("deck", "drawn"), ("0.2", "snap")]
    for version, (name, kind) in enumerate(steps, 1):
        phone.tap(phone.spot(name))
        assert phone.prompt(version) == kind
    while kind != "end":
        phone.tap(phone.spot({"snap": "No snap", "turn": "Call Cambio"}[kind]))
        version += 1
        kind = phone.prompt(version)
    phone.tap(phone.spot("Replay"))
    phone.find('[data-step="0"]')
    phone.wait(600)
    phone.tap(phone.spot("»"))
    phone.find(".badge.score")
    assert phone.faults_by_size() == {}


def test_a_second_tap_answers_no_other_question_and_dismisses_no_lesson(phone):
    phone.visit(CARDS, taught=False)
    phone.join()
    ready = phone.spot("Ready")
    for _ in range(2):
        phone.tap(ready)
        assert phone.prompt(1) == "lesson"
    phone.tap(phone.spot("Got it"))
    phone.until(lambda: not phone.driver.find_elements(By.CLASS_NAME, "lesson"))
    assert phone.prompt(1) == "snap"
    for version, name in enumerate(["No snap", "deck"], 2):
        phone.tap(phone.spot(name))
        phone.prompt(version)
    card = phone.spot("0.0")
    phone.tap(card)
    assert phone.prompt(4, 499) == ""
    phone.tap(card)
    assert phone.prompt(4) == "snap"


def test_just_after_a_clock_runs_out_a_tap_misses_the_deck_but_opens_the_rules(phone):
    phone.visit(CARDS)
    phone.join("ready, wait")
    phone.wait(600)
    assert phone.prompt(3, 0) == ""
    for name in ("deck", "Rules"):
        phone.tap(phone.spot(name))
    assert (phone.find("dialog h2").text, phone.prompt(3, 700)) == ("Rules", "turn")


def test_cards_are_ticked_for_an_exchange(phone):
    phone.visit("QS 5S QH JK | 6H 4H AH 2H | KS 3C")
    phone.join("ready, draw", rules="cabo")
    for name in ("0.2", "0.0"):
        phone.tap(phone.spot(name))
        phone.find(f'[data-place="{name}"][aria-pressed="true"]')
    phone.tap(phone.spot("Swap 2 cards"))
    assert (phone.prompt(3), len(phone.driver.find_elements(By.CSS_SELECTOR, ".near .card"))) == ("turn", 3)


def test_a_game_is_dropped_from_the_lobby(phone):
    phone.visit(CARDS)
    phone.join("ready, pass")
    for name in ("New game", "Drop", "Drop it"):
        phone.tap(phone.spot(name))
        phone.wait(600)
    assert phone.find('.unfinished [role="status"]').text == "Dropped"
    assert phone.faults_by_size() == {}


@pytest.mark.parametrize(
    ("script", "form", "kind"),
    [
        ("", {"rules": "cabo", "opponents": ["expert"] * 3}, "opening"),
        ("ready", {}, "lesson"),
        ("", {"opponents": ["expert"] * 5, "match": True, "to_the_end": True}, "over"),
    ],
)
def test_the_table_fits_every_screen(phone, script, form, kind):
    phone.visit(taught=False)
    assert (phone.join(script, **form), phone.faults_by_size()) == (kind, {})
