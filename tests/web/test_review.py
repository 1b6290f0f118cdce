"""The review and the curve of a replay, and when they are held back."""

import json

import pytest

from cambio_env import Game, load_policy, review_game
from cambio_env.agents.policy import as_batch
from cambio_env.play.web import replay
from tests.helpers import play, table
from tests.web.helpers import BLUNDER_CARDS, BLUNDERS, HANDS, Person, client_of, make_hall

HELD_BACK = {"error": "a review has to wait until the round in play is over"}


def after_blunders(champion, **form):
    person = Person(make_hall(BLUNDER_CARDS, champion=champion), **form)
    person.play(BLUNDERS)
    person.finish_round()
    return person


def review_path(person, number=1):
    return f"/api/replays/{person.request('POST', f'/rounds/{number}/replay').json()['key']}/review"


def reviewed(client, game, seat=0):
    key = client.post("/api/replays", content=game.record()).json()["key"]
    return client.get(f"/api/replays/{key}/review", params={"seat": seat})


def test_the_costliest_moves_are_those_of_the_packages_review_and_have_places():
    person = after_blunders("counter")
    review = person.client.get(review_path(person)).json()
    found = review_game(person.game, 0, reference="counter", effort=0.25)
    expected = {each.move: round(each.points_lost, 1) for each in found.moves if each.better != each.played}
    fresh = {verdict.move: round(verdict.points_lost, 1) for verdict, *_ in found.worst}
    assert not fresh.items() <= expected.items()
    expected |= fresh  # the marked moves do not show the values that marked them
    assert {move["step"]: move["lost"] for move in review["disputed"]} == expected
    marked = {move["rank"]: (move["played"], move["better"]) for move in review["disputed"] if move["is_clear"]}
    assert {rank: [(move["label"], move["place"]) for move in pair] for rank, pair in marked.items()} == {
        1: [("Call Cambio", None), ("Draw", "deck")],
        2: [("No snap", None), ("Snap your slot 3", "0.3")],
    }
    assert [move["rank"] for move in review["disputed"] if not move["is_clear"]] == [None, None]
    assert (review["by"], review["curve"]) == ("Champion", None)  # a heuristic has no value output


def test_a_mark_is_only_for_a_cost_shown_to_be_above_zero_and_marks_go_by_the_figures_shown():
    client, marks = client_of(make_hall(champion="counter")), 0
    policy = load_policy("greedy")
    for seed in range(12):
        game = Game(seed=seed)
        while not game.is_over:
            game.play(policy.act(game.observe(game.current_player)))
        disputed = reviewed(client, game).json()["disputed"]
        marked = sorted((move for move in disputed if move["rank"]), key=lambda move: move["rank"])
        assert all(move["lost"] > move["give_or_take"] for move in marked)
        assert [move["lost"] for move in marked] == sorted((move["lost"] for move in marked), reverse=True)
        marks += len(marked)
    assert marks > 12


def test_the_curve_is_the_champions_value_at_each_choice_and_then_the_result():
    person, champion = after_blunders("champion"), load_policy("champion")
    record = json.loads(person.game.record())
    *expected, result = person.client.get(review_path(person)).json()["curve"]
    # The first pass was a choice, with a 6 known and a 6 on the pile. The others were not.
    assert [record["moves"][point["step"]] for point in expected] == [
        {"seat": 0, "move": move} for move in ("pass", "draw", "swap 2", "call")
    ]
    for point in expected:
        (value,) = champion.values(*as_batch(Game.replay(record, point["step"]).observe(0)))
        assert point["margin"] == pytest.approx(value, abs=0.051)
    own, other = person.game.scores
    assert result == {"step": len(record["moves"]), "margin": other - own, "is_result": True}


@pytest.mark.parametrize(("champion", "part"), [("champion", "curve"), ("counter", "disputed")])
def test_a_review_is_the_same_whatever_the_seat_had_not_seen(champion, part):
    client, script = client_of(make_hall(champion=champion)), "0: pass, draw, swap 2"
    deals = ["2S 3S JK 6S | 4H 4D AH 2H", "KS QS JK 6S | JH 9D 8H 7H"]
    first, second = (reviewed(client, play(table(hands, "6C QD"), script)) for hands in deals)
    assert first.json()[part]
    assert first.content == second.content


def test_another_seats_places_count_from_that_seat():
    game = play(table("2S 3S 5S 6S | 4H 4D JK 2H | AD 2D 5D 3D", "9C QD", first_player=1), "draw, swap 2")
    (move,) = reviewed(client_of(make_hall(champion="counter")), game, seat=1).json()["disputed"]
    assert move["played"] == {"move": "swap 2", "label": "Swap into their slot 2", "place": "0.2"}


def test_a_better_blind_switch_has_both_its_cards():
    game = play(table("2S 3S 5S 6S | 4H 4D QH AH", "9C JD", first_player=1), "draw, discard, pass")
    disputed = reviewed(client_of(make_hall(champion="counter")), game, seat=1).json()["disputed"]
    (better,) = [move["better"] for move in disputed if move["played"]["label"] == "No switch"]
    assert (better["label"], better["places"]) == ("Switch their slot 2 with Seat 0's slot 2", ["0.2", "1.2"])


def test_a_seat_with_no_moves_a_missing_seat_and_unfit_rules_are_answered_in_words():
    client = client_of(make_hall())
    assert reviewed(client, Game(seed=0)).json() == {"curve": [], "disputed": [], "by": "Champion", "notices": []}
    assert reviewed(client, Game(seed=0), seat=2).json() == {"error": "seat must be from 0 to 1, not 2"}
    refusal = reviewed(client_of(make_hall(champion="champion-v1")), table(HANDS, "QC", max_hand=6)).json()
    assert refusal["error"] == "Champion can only play with as many cards as it learnt to hold"


def test_no_round_of_a_match_is_reviewed_while_a_later_one_is_in_play():
    person = after_blunders("counter", match=True)
    opened_before = review_path(person)
    review = person.client.get(opened_before).json()
    for script in ("next round", "ready"):
        person.play(script)
        for path in (opened_before, review_path(person), f"{review_path(person)}?seat=1"):
            assert person.client.get(path).json() == HELD_BACK
        assert person.request("POST", "/rounds/2/replay").status_code == 400
    person.finish_round()
    assert person.client.get(opened_before).json() == review


def test_a_review_is_held_back_if_a_round_is_dealt_while_it_is_made(monkeypatch):
    person = after_blunders("counter", match=True)
    monkeypatch.setattr(replay, "review", lambda *_: person.table.play(person.message["version"], "next round"))
    assert person.client.get(review_path(person)).json() == HELD_BACK
