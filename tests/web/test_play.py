"""Playing through the server's routes: what shows when, the race, matches and hints."""

import json
import random

import numpy as np
import pytest

from cambio_env import Game, Rules, load_policy
from cambio_env.agents.loading import load
from cambio_env.agents.policy import Policy, as_batch
from cambio_env.play.web.roster import LEVELS, Roster
from tests.web.helpers import HANDS, POLICY_FILE, Person, client_of, faces, make_hall

FACE_DOWN = "? ? ? ? | ? ? ? ?"


def person_at(cards, script=None, **form):
    person = Person(make_hall(f"{HANDS} {cards}"), **form)
    if script:
        person.play(script)
    return person


def recorded(person):
    return [(move["seat"], move["move"]) for move in json.loads(person.game.record())["moves"]]


def flights(frame):
    return [(flight["from"], flight["to"], flight["card"] and flight["card"]["face"]) for flight in frame["flights"]]


def test_the_opening_cards_show_until_the_person_is_ready():
    person = person_at("QC")
    assert (faces(person.message["scene"]), person.offered) == ("? ? 5S 6S | ? ? ? ?", ["ready"])
    assert faces(person.play("ready")["scene"]) == FACE_DOWN
    assert person.message["log"] == ["The pile starts with the Queen of clubs.", "You will play first."]


def test_a_spied_card_shows_until_it_is_taken_in_and_the_log_does_not_keep_it():
    person = person_at("QC 9D", "ready, pass, draw, discard, look 1.1")
    assert (person.kind, faces(person.reload()["scene"])) == ("looking", "? ? ? ? | ? 4H ? ?")
    assert person.message["prompt"]["timer"]["move"] == "ready"
    assert faces(person.play("ready")["scene"]) == FACE_DOWN
    assert person.message["log"][2:] == [
        "You drew a card.",
        "You discarded the 9 of diamonds.",
        "You looked at Ada's slot 1.",
    ]


def test_the_memory_aid_shows_what_was_seen_and_can_be_put_away():
    person = person_at("QC 9D", "ready, pass, draw, discard, look 1.1, ready")
    assert faces(person.set_comforts(memory_aid=True)["scene"]) == "? ? (5S) (6S) | ? (4H) ? ?"
    assert person.message["log"][-1] == "You looked at Ada's slot 1: the 4 of hearts."
    assert faces(person.set_comforts(memory_aid=False)["scene"]) == FACE_DOWN


def test_a_kings_card_shows_until_the_choice_is_made():
    person = person_at("QC KS", "ready, pass, draw, discard, look 1.0")
    assert (faces(person.message["scene"]), person.message["scene"]["picked"]) == ("? ? ? ? | 6H ? ? ?", ["1.0"])
    (frame,) = person.play("switch 0.1")["frames"]
    assert (flights(frame), faces(frame["scene"])) == ([("1.0", "0.1", None), ("0.1", "1.0", None)], FACE_DOWN)


def test_a_wrong_snap_shows_for_one_frame_and_the_forfeit_lies_beside_the_hand():
    person = person_at("QC", "ready, snap 1.0")
    (frame,) = person.message["frames"]
    assert (faces(frame["scene"]), frame["marks"]) == ("? ? ? ? ? | 6H ? ? ?", {"1.0": "wrong"})
    assert flights(frame) == [("deck", "0.4", None)]
    assert faces(person.message["scene"]) == "? ? ? ? ? | ? ? ? ?"


def test_each_move_is_offered_at_its_place():
    person = person_at("QC 9D", "ready, pass")
    places = {offer["move"]: offer["place"] for offer in person.message["prompt"]["offers"]}
    assert places == {"draw": "deck", "take": "pile", "call": None}
    places = {offer["move"]: offer["place"] for offer in person.play("draw")["prompt"]["offers"]}
    assert places == {"discard": "pile"} | {f"swap {slot}": f"0.{slot}" for slot in range(4)}
    assert flights(person.play("swap 1")["frames"][0]) == [("held", "0.1", None), ("0.1", "pile", "3S")]


def test_a_snap_before_the_delay_beats_the_bot():
    person = person_at("2C", "ready", bot_delay_ms=700)
    assert person.message["prompt"]["timer"] == {"move": "wait", "from_ms": 0, "to_ms": 700, "total_ms": 1900}
    person.play("snap 0.0")
    assert recorded(person) == [(0, "snap 0.0")]


def test_the_bot_snaps_first_once_its_delay_is_up():
    person = person_at("2C", "ready, wait")
    assert (recorded(person), person.kind) == ([(1, "snap 0.3")], "turn")


def test_a_late_snap_still_counts_if_the_bots_passed_and_the_record_has_that_order():
    person = person_at("5C", "ready, wait", bot_delay_ms=700)
    assert person.message["prompt"]["timer"] == {"move": "pass", "from_ms": 700, "to_ms": 1900, "total_ms": 1900}
    assert person.message["frames"] == []
    person.play("snap 0.2")
    assert recorded(person) == [(1, "pass"), (0, "snap 0.2")]
    assert Game.replay(person.game.record()).hands == person.game.hands


def test_the_next_window_is_a_new_race():
    person = person_at("QC 3D", "ready, wait, pass, draw, discard")
    assert person.message["prompt"]["timer"]["move"] == "wait"


def test_relaxed_mode_waits_for_the_person():
    person = person_at("2C", "ready", relaxed=True)
    assert (person.kind, person.message["prompt"]["timer"]) == ("snap", None)
    assert person.request("POST", "/moves", json={"version": 1, "move": "wait"}).status_code == 400
    person.play("pass")
    assert recorded(person) == [(0, "pass"), (1, "snap 0.3")]


@pytest.mark.parametrize("rules", Roster().rule_sets)
@pytest.mark.parametrize("opponents", [["expert"], ["beginner", "casual", "skilled", "expert", "random"]])
def test_any_shipped_rules_play_to_the_end(rules, opponents):
    hall, rng = make_hall(seed=3), random.Random(0)
    if hall.roster.rule_sets[rules].num_cards < 50 and len(opponents) > 1:
        refusal = client_of(hall).post("/api/tables", json={"opponents": opponents, "rules": rules})
        assert refusal.json() == {"error": f"the {rules} rules have too few cards for 6 players"}
        return
    person = Person(hall, opponents, rules=rules)
    while person.kind != "end":
        timer = person.message["prompt"]["timer"]
        person.play(timer["move"] if timer and rng.random() < 0.7 else rng.choice(person.offered))
    replayed = Game.replay(person.request("GET", "/rounds/1/record").text)
    assert (replayed.rules, replayed.scores) == (hall.roster.rule_sets[rules], person.message["scene"]["scores"])


def test_a_match_keeps_a_sheet_and_moves_the_lead_on():
    person = Person(make_hall(seed=1), ["expert", "casual"], rules="stick", match=True)
    while person.finish_round()["prompt"]["kind"] == "over":
        person.play("next round")
    records = [person.request("GET", f"/rounds/{number}/record").json() for number in range(1, 6)]
    scores = [Game.replay(record).scores for record in records]
    sheet = person.message["sheet"]
    assert [played["scores"] for played in sheet["rounds"]] == scores
    assert sheet["totals"] == [sum(column) for column in zip(*scores, strict=True)]
    assert [(record["first_player"] - records[0]["first_player"]) % 3 for record in records] == [0, 1, 2, 0, 1]
    assert person.message["prompt"]["text"].startswith("The match is over.")


def test_levels_forget_at_their_own_rates_and_the_person_never_does():
    person = Person(make_hall(), ["beginner", "champion"])
    assert json.loads(person.game.record())["forget"] == [0, LEVELS["beginner"].forget, 0]


def test_a_hint_is_champions_view_of_the_persons_observation():
    person = Person(make_hall(f"{HANDS} QC 9D", champion="champion-v1"))
    person.play("ready, pass, draw")
    chances = load_policy("champion-v1").probabilities(*as_batch(person.game.observe(0)))[0]
    odds = person.hint().json()["odds"]
    assert odds[0]["move"] == person.game.action_name(int(chances.argmax()))
    expected = {move: chances[person.game.action_id(move)] for move in person.offered}
    assert {row["move"]: row["probability"] for row in odds} == pytest.approx(expected, abs=1e-4)
    assert person.reload()["version"] == 3


def test_champion_under_other_rules_comes_with_its_warning():
    warning = "Champion did not learn this kind of game, and may play it badly."
    person = Person(make_hall(f"{HANDS} QC", champion="champion-v1"), ["champion"], rules="costly-call")
    assert person.play("ready")["notices"] == person.hint().json()["notices"] == [warning]


def test_rules_that_champion_cannot_fit_are_refused_in_words():
    hall = make_hall(champion="champion-v1")
    hall.roster.rule_sets["small"] = Rules(max_hand=6)
    reason = "Champion can only play with as many cards as it learnt to hold"
    assert client_of(hall).post("/api/tables", json={"opponents": ["champion"], "rules": "small"}).json() == {
        "error": reason
    }
    person = Person(hall, rules="small")
    person.play("ready")
    assert person.hint().json() == {"error": reason}


def test_a_policy_file_plays_only_at_its_own_table_size():
    hall = make_hall(files=[POLICY_FILE])
    assert Person(hall, ["file-1"]).finish_round()["seats"][1] == {"name": "Ada", "title": "policy_v1"}
    refusal = client_of(hall).post("/api/tables", json={"opponents": ["file-1", "file-1"]})
    assert refusal.json()["error"] == "policy_v1 can only play in a game for 2"


def test_the_memory_champions_limits_are_told_in_a_players_words():
    person = Person(make_hall(), ["champion-memory"], rules="cabo")
    assert person.message["notices"] == ["Memory champion did not learn this kind of game, and may play it badly."]
    refusal = person.client.post("/api/tables", json={"opponents": ["champion-memory", "casual"]})
    assert refusal.json() == {"error": "Memory champion can only play in a game for 2"}


def test_a_failing_policy_stops_the_game_and_is_named():
    class Broken(Policy):
        def act(self, observed):
            raise RuntimeError("no")

    person = person_at("QC", "ready")
    person.table._bots.players[0] = load(Broken()).sit(person.table.lineup.setup)
    assert person.play("wait")["prompt"]["text"] == "The game cannot go on: policy Broken failed: RuntimeError: no"
    assert person.offered == []


def test_two_tables_do_not_interfere():
    hall = make_hall()
    first = Person(hall)
    second = Person(hall, client=first.client)
    before = second.message
    first.set_comforts(memory_aid=True)
    first.finish_round()
    assert second.reload() == before


def holding_in_cabo():
    person = Person(make_hall("5S 5H 5D QS | 6H 4H AH 2H | 9C 3C 6C"), rules="cabo")
    person.play("ready, draw")
    return person


def test_an_exchange_is_sent_whole_and_acted_out():
    person = holding_in_cabo()
    assert [offer["gather"] for offer in person.message["prompt"]["offers"]] == [None, *(f"shed {k}" for k in range(4))]
    frames = person.request("POST", "/moves", json={"version": 2, "move": "shed 2, shed 0, swap 1"}).json()["frames"]
    flights = [[(flight["from"], flight["to"]) for flight in frame["flights"]] for frame in frames[:3]]
    assert flights == [[], [], [("0.2", "pile"), ("0.0", "pile"), ("held", "0.1"), ("0.1", "pile")]]
    assert (frames[1]["scene"]["picked"], faces(frames[2]["scene"])) == (["0.2", "0.0"], "- ? - ? | ? ? ? ?")


def test_a_wrong_exchange_shows_its_cards_for_one_frame():
    answer = holding_in_cabo().request("POST", "/moves", json={"version": 2, "move": "shed 0, swap 3"}).json()
    assert [faces(frame["scene"])[:9] for frame in answer["frames"][1:3]] == ["5S ? ? QS", "? ? ? ? |"]
    assert answer["frames"][1]["marks"] == {"0.0": "wrong", "0.3": "wrong"}


@pytest.mark.parametrize(
    ("rules", "script", "move", "shown", "text"),
    [
        ("cabo", "ready, draw", "shed 0, swap 3", "2S ? ? 6S | ? ? ? ?", "Remember these cards."),
        ("standard", "ready", "snap 1.0", "? ? ? ? ? | 6H ? ? ?", "Remember this card."),
    ],
)
def test_in_relaxed_mode_the_cards_of_a_mistake_wait(rules, script, move, shown, text):
    person = person_at("QC 3D", script, rules=rules, relaxed=True)
    person.request("POST", "/moves", json={"version": person.message["version"], "move": move})
    prompt = person.reload()["prompt"]
    assert (faces(person.message["scene"]), prompt["text"], prompt["timer"]) == (shown, text, None)
    assert set(faces(person.play("ready")["scene"])) == set("? |")


def test_a_hint_is_a_whole_exchange_and_changes_nothing():
    person = Person(make_hall("2S 3S QS QH | 6H 4H AH 2H | 9C AC", champion="counter"), rules="cabo")
    person.play("ready, draw")
    before, hint = person.game.record(), person.hint().json()
    assert (hint["label"], hint["places"], hint["caveat"]) == ("Swap your slots 2 and 3 together", ["0.2", "0.3"], None)
    assert person.game.record() == before


class Fond(Policy):
    """Plays the first of its moves that is legal."""

    def __init__(self, rules, moves):
        self.actions = [Game(rules).action_id(move) for move in moves.split(", ")]

    def act(self, observed):
        return next(action for action in self.actions if observed["action_mask"][action])

    def probabilities(self, observations, masks):
        return np.eye(masks.shape[1])[[self.act({"action_mask": mask}) for mask in masks]]


SEEING = "but it is a way to see these cards. The others see them too."
GUESS = "It will probably fail, but it is a way to see the card, at the cost of a forfeit."
SWITCH = ("Switch your slot 2 with Ada's slot 1", "0.2 1.1", None)


@pytest.mark.parametrize(
    ("rules", "cards", "script", "moves", "expected"),
    [
        (
            *("cabo", "9C 4C", "ready, draw", "shed 0, swap 1"),
            ("Swap your slots 0 and 1 together", "0.0 0.1", f"It will probably fail, {SEEING}"),
        ),
        (
            *("cabo", "9C 4C", "ready, draw", "shed 2, swap 0"),
            ("Swap your slots 2 and 0 together", "0.2 0.0", f"It will probably fail, {SEEING}"),
        ),
        (
            *("cabo", "9C 4C", "ready, draw", "shed 3, shed 2, swap 0"),
            ("Swap your slots 3, 2 and 0 together", "0.3 0.2 0.0", f"It will fail, {SEEING}"),
        ),
        ("cabo", "9C 4C", "ready, draw", "swap 0", ("Swap into your slot 0", "0.0", None)),
        ("standard", "2C", "ready", "snap 0.0", ("Snap your slot 0", "0.0", GUESS)),  # though it would be right
        ("standard", "5C", "ready", "snap 0.2", ("Snap your slot 2", "0.2", None)),
        ("standard", "9C JD", "ready, pass, draw, discard", "switch 0.2, switch 1.1", SWITCH),
        ("standard", "9C JD", "ready, pass, draw, discard, switch 0.2", "switch 1.1", SWITCH),
        ("standard", "9C KS", "ready, pass, draw, discard, look 0.2", "switch 1.1", SWITCH),
        ("standard", "9C KS", "ready, pass, draw, discard", "look 1.1", ("Look at Ada's slot 1", "1.1", None)),
        ("standard", "9C JD", "ready, pass, draw, discard", "pass", ("No switch", "", None)),
    ],
)
def test_a_hint_names_every_card_of_its_move_and_owns_up_to_a_guess(rules, cards, script, moves, expected):
    person = Person(make_hall(f"{HANDS} {cards}", champion=Fond(rules, moves)), rules=rules)
    person.play(script)
    hint = person.hint().json()
    assert (hint["label"], " ".join(hint["places"]), hint["caveat"]) == expected


@pytest.mark.parametrize(
    ("changes", "script", "reason"),
    [
        ({"max_hand": 5}, "ready, snap 0.0", "with 5 cards, you have no room for a forfeit"),
        ({"max_hand": 7, "forfeit_cards": 2}, "ready, snap 0.0", "with 6 cards, you have no room for a forfeit"),
        ({"after_call": "stops"}, "ready, pass, call", "under these rules, a caller may not"),
        ({"after_call": "locked"}, "ready, pass, call", "under these rules, a caller may not"),
        ({"max_hand": 6}, "ready, snap 0.0", None),
        ({}, "ready, pass, call", None),
        ({"snap": "off", "max_hand": 4}, "ready, draw", None),
    ],
)
def test_a_person_who_can_no_longer_snap_is_told_why(changes, script, reason):
    hall = make_hall(f"{HANDS} QC 10D")
    hall.roster.rule_sets["house"] = Rules(**changes)
    person = Person(hall, rules="house")
    assert person.play(script)["frames"][0]["reminder"] == (reason and f"You cannot snap: {reason}.")


def test_a_game_stands_in_the_lobby_until_its_end_has_been_seen():
    person = person_at("QC 3D")
    progress = []
    for script in ("ready", "pass, call", "pass"):
        progress.append(person.request("GET", "/standing").json()["unfinished"]["progress"])
        person.play(script)
    assert progress == ["Not begun.", "Turns so far: 0.", "Turns so far: 2."]
    assert person.request("GET", "/standing").json()["unfinished"] == {
        "title": "A round against Expert, standard rules",
        "progress": "It has ended.",
        "is_begun": True,
        "is_over": True,
    }
    person.request("POST", "/seen")
    assert person.request("GET", "/standing").json() == {"unfinished": None}


@pytest.mark.parametrize(
    "move",
    ["shed 0", "shed 0, swap 0", "shed 0, shed 0, swap 1", "shed 0, discard", "shed 5, swap 0", "swap 0, swap 1"],
)
def test_a_malformed_exchange_changes_nothing(move):
    person = holding_in_cabo()
    before = person.message
    assert "not a move that you can make" in person.request("POST", "/moves", json={"version": 2, "move": move}).text
    assert person.reload() == before | {"frames": []}


def test_a_call_after_the_turn_has_its_own_prompt():
    person = Person(make_hall(f"{HANDS} QC 10C"), rules="call-after-turn")
    prompt = person.play("ready, pass, draw, discard, pass, pass")["prompt"]
    assert (prompt["kind"], [offer["label"] for offer in prompt["offers"]]) == ("call", ["Call Cambio", "No call"])
