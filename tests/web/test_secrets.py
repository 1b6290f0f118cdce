"""What is sent while a person plays cannot depend on what their seat cannot know. Answers are compared as bytes."""

import json
import random

import pytest

from cambio_env import Game
from tests.web.helpers import Person, make_hall


def ask_everything(person, memory_aid):
    person.reload()
    person.set_comforts(memory_aid=memory_aid)
    person.hint()
    person.request("GET", "/rounds/1/record")
    person.request("POST", "/rounds/1/replay")
    person.request("GET", "/standing")
    person.request("POST", "/moves", json={"version": person.message["version"], "move": "snap 9.9"})


def transcript(cards, script, seed, opponents=("expert", "expert")):
    person = Person(make_hall(cards, seed), opponents)
    for number, move in enumerate(script.split(", ")):
        ask_everything(person, memory_aid=number % 2 == 0)
        person.play(move)
    ask_everything(person, memory_aid=True)
    return person.received


def test_the_pause_is_the_same_whether_or_not_a_bot_knows_a_match():
    script = "ready, snap 0.2, draw, discard"
    knows = transcript("2S 3S 5S 6S | 6H 4H 5H 3H | AD 2D 5D 3D | 5C 3C", script, seed=0)
    does_not = transcript("KH JK 5S 6S | 7H 8H 9H QH | JD QD 8D 9D | 5C 3C", script, seed=1)
    assert knows == does_not


@pytest.mark.parametrize("seed", range(1, 5))
def test_the_order_of_hidden_passes_leaves_no_trace(seed):
    cards, script = "2S 3S 5S 6S | 6H 4H AH 2H | AD 2D 6D 4D | QC 3C", "ready, wait, pass, draw, discard, wait"
    assert transcript(cards, script, seed) == transcript(cards, script, seed=0)


def play_at_random(hall, players, rules, seed):
    """Against `random`, whose moves depend only on public facts and its own seed."""
    person, rng = Person(hall, ["random"] * (players - 1), rules=rules, memory_aid=seed % 2 == 0), random.Random(seed)
    while person.kind != "end":
        person.hint()
        timer = person.message["prompt"]["timer"]
        person.play(timer["move"] if timer and rng.random() < 0.5 else rng.choice(person.offered))
    return person


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("players", "rules"), [(2, "standard"), (6, "standard"), (4, "stick"), (3, "cabo")])
def test_a_whole_round_is_sent_the_same_with_every_unseen_card_changed(players, rules, seed):
    first = play_at_random(make_hall("", seed), players, rules, seed)
    deck = json.loads(first.game.record())["deck"]
    seen = {event.card for event in first.game.history(0) if event.kind != "reveal"}
    unseen = [card for card in deck if card not in seen]
    others = iter(unseen[2:] + unseen[:2])
    changed = [card if card in seen else next(others) for card in deck]
    second = play_at_random(make_hall(" ".join(changed), seed), players, rules, seed)

    assert first.game.hands != second.game.hands
    assert first.received[:-1] == second.received[:-1]
    assert first.message["frames"][:-1] == second.message["frames"][:-1]  # the last turns all the cards up


def test_a_finished_rounds_record_does_not_tell_the_next_deal():
    person = Person(make_hall(), match=True)
    person.finish_round()
    person.play("next round")
    record = person.request("GET", "/rounds/1/record").json()
    assert record["seed"] != json.loads(person.game.record())["seed"]
    assert Game.replay(record).next_round().hands != person.game.hands
    assert person.request("GET", "/rounds/2/record").json() == {"error": "round 2 is not finished, so it has no record"}
