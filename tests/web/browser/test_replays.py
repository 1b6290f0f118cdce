"""Watching, opening records, and reviewing a round."""

import pytest
from playwright.sync_api import expect

from tests.helpers import play, table
from tests.web.browser.tab import DESKTOP, MARKUP, PHONE, REPEAT_MS
from tests.web.helpers import BLUNDER_CARDS, BLUNDERS, HANDS

RINGS = {"blue": "rgb(127, 216, 255)", "green": "rgb(182, 243, 106)"}


def review_after_blunders(tab, **form):
    tab.join(BLUNDERS, **form)
    tab.finish_round()
    tab.button("Review").click()
    tab.wait(REPEAT_MS)


def test_a_watched_game_runs_to_its_end_and_steps_back(visit):
    tab = visit(HANDS)
    page = tab.page
    page.get_by_label("Player 1").select_option("casual")
    tab.button("Watch").click()
    expect(page.locator(".line")).to_contain_text("The round is over.")
    expect(page.locator(".note").first).to_contain_text("Hands: Zoe: ")
    tab.press("Home")
    tab.find('[data-step="0"]')
    tab.press("ArrowRight")
    expect(page.locator(".line")).to_contain_text("Zoe to move.")
    expect(page.locator(".odds .made b")).to_have_text("100%")
    page.get_by_label("Seat", exact=True).select_option("1")
    expect(page.locator(".near .plate b")).to_have_text("Ada")
    page.get_by_label("Show all cards").uncheck()
    expect(page.locator(".recalled")).to_have_count(2)
    page.reload()
    expect(page.locator(".recalled")).to_have_count(2)
    assert tab.face_up() == {"0.2": "AH", "0.3": "2H"}


def test_with_no_animation_a_watched_round_goes_at_a_pace_that_can_be_read(visit):
    tab = visit(f"{HANDS} QC 3D", pace="0")
    tab.open_record("game.json", play(table(HANDS, "QC 9D"), "draw, discard").record(focus_move=2))
    tab.button("Play").click()
    tab.wait(350)
    tab.find(".held .card")
    tab.wait(520)
    tab.find('[data-step="3"]')
    tab.wait(380 + 350 - 1)
    tab.button("Pause").click()
    assert (tab.texts(".counter"), tab.page.locator(".held .card").count()) == (["3 / 4"], 1)


def test_a_saved_loss_opens_under_its_name_from_the_evaluated_seat(visit):
    tab = visit()
    game = play(table(HANDS, "QC 9D"), "draw, discard, look 1.1")
    tab.open_record(f"{MARKUP}.json", game.record(players=[f"{MARKUP}!", "greedy"], focus_seat=1, focus_move=3))
    assert tab.texts(".source, .counter") == [f"{MARKUP}.json", "3 / 5"]
    assert tab.texts(".plate > :is(b, .title)") == ["Seat 0", f"{MARKUP}!", "Seat 1", "greedy"]
    assert (tab.face_up(), tab.page.locator("main img").count()) == ({"0.2": "AH", "0.3": "2H"}, 0)
    stand_in = f"How often {MARKUP} would make each move, knowing what Seat 0 knew:"  # the server's own file
    assert tab.texts('[aria-label="Probabilities"] .quiet') == [stand_in]


def test_the_keys_step_whichever_control_was_used_last(visit):
    tab = visit(champion="counter")
    tab.open_record("game.json", play(table(HANDS, "QC 9D 8D"), "draw, discard, pass, draw, discard").record())
    labels = ["Skip passes in snap windows", "Seat", "Policy", "Animation", "Step"]
    controls = [tab.page.get_by_label(label, exact=True) for label in labels]
    controls[0].click()
    for step, control in enumerate(controls, 1):
        control.focus()
        tab.press("ArrowRight")
        tab.find(f'[data-step="{step}"]')
    assert [control.input_value() for control in controls[1:]] == ["0", "", "1.6", "5"]
    tab.button("Step back").click()
    tab.press("Space")
    tab.find('[data-step="9"]')


def test_one_click_reviews_your_moves_and_shows_the_better_one_on_the_table(visit):
    tab = visit(BLUNDER_CARDS, champion="counter")
    review_after_blunders(tab)
    tab.find(".note.better")
    assert tab.texts(".line, .costly .moves") == [
        "You to move. Next: Call Cambio.",
        "Call Cambio\nBetter: Draw",
        "No snap\nBetter: Snap your slot 3",
    ]
    assert (tab.places(".place.better"), tab.face_up()) == (["deck"], {"0.2": "QD", "0.3": "6S", "1.0": "JK"})
    tab.page.locator(".costly button").last.click()
    tab.find('[data-step="0"]')
    assert (tab.places(".place.better"), tab.face_up()) == (["0.3"], {"0.2": "JK", "0.3": "6S"})
    assert tab.texts(".note.better")[0].startswith("Better: Snap your slot 3, by about ")
    assert tab.texts(".plot") == ["No curve: Champion has no value output."]


def test_the_curve_is_marked_follows_the_step_and_fits_a_phone(visit):
    tab = visit(BLUNDER_CARDS, PHONE)
    served = {"by": "Champion", "notices": []}
    points = [(0, 2.0, False), (2, -1.5, False), (4, -10.0, True)]
    served["curve"] = [{"step": step, "margin": margin, "is_result": is_last} for step, margin, is_last in points]
    moves = {"played": {"label": "Draw", "place": "deck"}, "better": {"label": "Take", "places": ["pile"]}}
    served["disputed"] = [moves | {"step": 2, "lost": 4, "give_or_take": 1, "is_clear": True, "rank": 1}]
    tab.page.route("**/review?*", lambda route: route.fulfill(json=served), times=1)
    tab.open_record("game.json", play(table(HANDS, "QC 9D"), "draw, discard").record())
    assert tab.find("polyline").get_attribute("points") == f"0,20 50,{650 / 15} 100,100"
    assert tab.texts(".axis span, .readout") == ["Expected margin +2.0", "+5", "\N{MINUS SIGN}10"]
    tab.button("Costly move 1").tap()
    tab.find('[data-step="2"]')
    assert tab.texts(".readout") == ["Expected margin \N{MINUS SIGN}1.5"]
    assert tab.texts(".note") == ["Better: Take, by about 4.0 ± 1.0 points."]
    assert (tab.places(".place.pointed"), tab.places(".place.better"), tab.layout_faults()) == (["deck"], ["pile"], [])


def test_a_long_review_leaves_the_log_in_view_and_marks_a_discard_on_the_card_in_hand(visit):
    tab = visit()
    moves = {
        "played": {"label": "Swap into their slot 2"},
        "better": {"move": "discard", "label": "Discard", "places": ["pile"]},
    }
    costly = [moves | {"step": 3, "lost": 4, "give_or_take": 1, "is_clear": True, "rank": rank} for rank in range(1, 6)]
    served = {"by": "Champion", "notices": [], "curve": None, "disputed": costly}
    tab.page.route("**/review?*", lambda route: route.fulfill(json=served), times=1)
    tab.open_record("game.json", play(table(HANDS, "QC 9D"), "draw, swap 2").record(focus_move=3))
    tag = tab.find(".place.better").evaluate("place => getComputedStyle(place, '::after').content")
    assert (tab.places(".place.better"), tag) == (["held"], '"Discard"')
    for size in (DESKTOP, (1024, 700)):
        tab.resize(size)
        expect(tab.page.locator(".log li").first).to_be_in_viewport(ratio=1)
    assert tab.faults_by_size() == {}


def rings(tab):
    """By place, the colours that are drawn around it."""
    script = """places => places.map((place) => {
        place.getAnimations().forEach((transition) => transition.finish());
        return [place.dataset.place, getComputedStyle(place).boxShadow];
    })"""
    shadows = tab.page.locator(".place").evaluate_all(script)
    found = {place: [name for name, colour in RINGS.items() if colour in shadow] for place, shadow in shadows}
    return {place: colours for place, colours in found.items() if colours}


@pytest.mark.parametrize(
    ("played", "better", "places", "expected"),
    [
        ("discard", "swap 2", ["0.2"], {"held": ["blue"], "0.2": ["green"]}),
        ("swap 2", "discard", ["pile"], {"held": ["green"], "0.2": ["blue"]}),
        ("swap 2", "swap 3", ["0.2", "0.3"], {"0.2": ["blue", "green"], "0.3": ["green"]}),
    ],
)
def test_the_rings_of_a_move_and_a_better_one_are_drawn(visit, played, better, places, expected):
    tab = visit()
    moves = {"played": {"label": played}, "better": {"move": better, "label": better, "places": places}}
    costly = moves | {"step": 3, "lost": 4, "give_or_take": 1, "is_clear": True, "rank": 1}
    served = {"by": "Champion", "notices": [], "curve": None, "disputed": [costly]}
    tab.page.route("**/review?*", lambda route: route.fulfill(json=served), times=1)
    tab.open_record("game.json", play(table(HANDS, "QC 9D"), f"draw, {played}").record(focus_move=3))
    tab.find(".place.better")
    assert rings(tab) == expected


def test_champion_stands_in_where_the_served_policy_cannot_play(visit):
    tab = visit(champion="counter")
    tab.open_record("three.json", play(table(f"{HANDS} | AD 2D 5D 3D", "QC 9D"), "draw, discard").record(focus_move=4))
    assert tab.texts('[aria-label="Probabilities"] p') == [
        "This server does not have Seat 0's policy, so Champion stands in.",
        "How often Champion would make each move, knowing what Seat 0 knew:",
    ]
    assert tab.texts(".odds b") == ["100%"]


def test_a_match_can_be_gone_back_to_and_shows_no_review_while_a_round_is_in_play(visit):
    tab = visit(BLUNDER_CARDS)
    review_after_blunders(tab, match=True)
    tab.find("polyline")
    assert tab.faults_by_size() == {}
    tab.page.get_by_role("link", name="Back to game").click()
    version = tab.find("[data-version]").get_attribute("data-version")
    assert tab.prompt(version) == "over"
    tab.press("n")
    assert tab.prompt(int(version) + 1) == "opening"
    tab.button("Replay round 1").click()
    expect(tab.page.locator(".plot")).to_have_text("No review: a review has to wait until the round in play is over.")
    assert tab.page.locator("polyline, .costly, .better, .readout b").count() == 0
