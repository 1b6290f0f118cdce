"""One server and one browser for all these tests, and a page for each kind of device: opening one takes a second.

They are skipped if `chromium` is not on `PATH`.
"""

import shutil
from dataclasses import replace

import pytest

from cambio_env.play.web.routes import MAX_TABLES
from cambio_env.play.web.store import Store
from tests.web.browser.tab import DESKTOP, INSTANT, MARKUP, PATIENCE_MS, Tab
from tests.web.helpers import POLICY_FILE, StackedDealer, crown, make_hall, running

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@pytest.fixture(scope="package")
def hall():
    hall = make_hall(files=[POLICY_FILE])
    hall.roster.players["file-1"] = replace(hall.roster.players["file-1"], title=MARKUP, about=MARKUP)
    return hall


@pytest.fixture(scope="package")
def faults():
    return []


@pytest.fixture(scope="package")
def tab_for(hall, faults):
    from playwright.sync_api import expect, sync_playwright

    def tab_for(touch):
        if touch not in tabs:
            context = browser.new_context(has_touch=touch, is_mobile=touch)
            context.set_default_timeout(PATIENCE_MS)
            context.on("weberror", lambda error: faults.append(error.error))
            context.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
            context.clock.install(time=0)
            context.clock.pause_at(3600)
            tabs[touch] = Tab(context.new_page(), hall)
            tabs[touch].page.goto(address)
        return tabs[touch]

    if BROWSER is None:
        pytest.skip("browser tests need chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    tabs = {}
    with running(hall) as address, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=BROWSER, args=["--disable-gpu"])
        yield tab_for
        browser.close()


@pytest.fixture
def visit(tab_for, hall, faults):
    """Shows the lobby afresh. Afterwards, no script may have failed, and nothing been asked of another server."""

    def visit(cards="", size=DESKTOP, *, pace=INSTANT, taught=True, champion="champion"):
        tab = tab_for(touch=size != DESKTOP)
        tab.start_over(size, {"pace": pace, "taught.snap": taught})
        hall.dealer, hall.tables = StackedDealer(cards), Store("table", MAX_TABLES)
        crown(hall, champion)
        return tab

    faults.clear()
    yield visit
    assert faults == []
