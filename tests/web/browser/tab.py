"""A page, and what a test does with it."""

import contextlib
import json
from pathlib import Path

from cambio_env.play.web.forms import NewTable
from cambio_env.play.web.table import Sitting
from tests.web.helpers import quickest_move

DESKTOP, PHONE, NARROW, SIDEWAYS = (1280, 800), (360, 700), (320, 568), (667, 331)
SIZES = [NARROW, PHONE, SIDEWAYS, (568, 300), (844, 390), DESKTOP]
MARKUP = "<img src=x><b>bold"
INSTANT = "0.0"  # a pace that the menu lacks, at which nothing rests
PATIENCE_MS = 60_000
REPEAT_MS, LATE_MS = 500, 700  # how long the page settles after an answer, and after a clock has run out
RETRY_MS = 1000  # how often it tries a server that does not answer

LAYOUT_FAULTS = Path(__file__).with_name("layout_faults.js").read_text()
_START_OVER = """(prefs) => {
    localStorage.clear();
    for (const [name, value] of Object.entries(prefs)) localStorage.setItem(`cambio.${name}`, JSON.stringify(value));
    document.querySelector("main").replaceChildren();
    location.hash = location.hash === "#one" ? "#other" : "#one";
}"""


class Tab:
    def __init__(self, page, hall):
        self.page, self.hall = page, hall

    def start_over(self, size, prefs):
        if tuple(self.page.viewport_size.values()) != size:
            self.resize(size)
        self.page.evaluate(_START_OVER, prefs)
        self.press("Shift")  # the page remembers the last key
        self.wait(LATE_MS)
        self.find(".lobby")

    def resize(self, size):
        self.page.set_viewport_size({"width": size[0], "height": size[1]})

    def find(self, selector):
        """Waits for it. Playwright's own wait looks less and less often."""
        return self.page.wait_for_function("selector => document.querySelector(selector)", arg=selector).as_element()

    def wait(self, ms):
        self.page.clock.run_for(ms)

    def go(self, address):
        self.page.evaluate("address => { location.hash = address }", address)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def place(self, name):
        return self.page.locator(f'[data-place="{name}"]')

    def texts(self, selector):
        return self.page.locator(selector).all_inner_texts()

    def press(self, key):
        self.page.keyboard.press(key)

    def deal(self, opponent="expert", count=1):
        """From the lobby's form."""
        self.page.get_by_label("Opponent 1").select_option(opponent)
        self.page.get_by_role("radiogroup", name="Opponents").get_by_role("radio", name=str(count)).check()
        self.button("Deal").click()
        assert self.prompt(0) == "opening"

    def join(self, script="", opponents=("expert",), **form):
        """Open a table at which the moves of `script` have been made. Returns the kind of its prompt."""
        table = Sitting(NewTable(opponents=list(opponents), **form), self.hall.roster, self.hall.dealer)
        moves = script.split(", ") if script else []
        for version, move in enumerate(moves):
            table.play(version, move)
        self.go(f"table/{self.hall.tables.add(table)}")
        self.find(".game")
        return self.prompt(len(moves))

    def choose_file(self, name, text):
        self.page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "", "buffer": text.encode()})

    def open_record(self, name, record):
        self.choose_file(name, record)
        self.find("[data-step]")
        self.wait(REPEAT_MS)

    def finish_round(self):
        """Behind the page's back, which is quicker, and then show the result."""
        table, message = self.table, self.table.message()
        while message["prompt"]["kind"] not in ("over", "end"):
            message = table.play(message["version"], quickest_move(message))
        self.go(f"table/{self.key}?{message['version']}")
        return self.prompt(message["version"])

    def layout_faults(self):
        return self.page.evaluate(LAYOUT_FAULTS)

    def faults_by_size(self):
        found = {}
        for size in SIZES:
            self.resize(size)
            found[size] = self.layout_faults()
        return {size: faults for size, faults in found.items() if faults}

    def new_game(self):
        self.page.get_by_role("link", name="New game").click()
        self.find(".lobby")
        self.wait(REPEAT_MS)

    def unfinished(self):
        """The lobby's rows, without the times at which they were opened."""
        rows = self.texts(".unfinished li > :first-child")
        return [" ".join(row.partition(" Opened ")[0].split()) for row in rows]

    def alert(self):
        return self.find("#alert:not([hidden]) span").inner_text()

    @contextlib.contextmanager
    def holding(self, address):
        """Keeps the requests for this address waiting, as a slow server does. Gives a list of them."""
        held = []
        self.page.route(address, lambda route: held.append(route))
        try:
            yield held
        finally:
            self.page.unroute(address)  # which sends them on

    @contextlib.contextmanager
    def offline(self):
        self.page.context.set_offline(True)
        try:
            yield
        finally:
            self.page.context.set_offline(False)

    def shown(self, version):
        """The table as it is after the person's first `version` moves, which may not take an answer yet."""
        return self.find(f'.game[data-version="{version}"]')

    def prompt(self, version):
        """The kind of prompt that follows the person's first `version` moves, once the page has settled."""
        game = self.shown(version)
        for ms in (REPEAT_MS, LATE_MS - REPEAT_MS):
            if kind := game.get_attribute("data-prompt"):
                return kind
            self.wait(ms)
        return game.get_attribute("data-prompt")

    def face_up(self):
        script = "cards => Object.fromEntries(cards.map(card => [card.parentNode.dataset.place, card.dataset.face]))"
        return self.page.locator(".hand .face").evaluate_all(script)

    def places(self, selector):
        return sorted(self.page.locator(selector).evaluate_all("places => places.map(place => place.dataset.place)"))

    @property
    def key(self):
        return self.page.url.rpartition("/")[2].partition("?")[0]

    @property
    def table(self):
        return self.hall.tables[self.key]

    @property
    def game(self):
        return self.table._round.game

    @property
    def moves(self):
        return [(move["seat"], move["move"]) for move in json.loads(self.game.record())["moves"]]

    @property
    def own_moves(self):
        return [move for seat, move in self.moves if seat == 0]
