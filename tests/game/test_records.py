"""Records, replay, and chance supplied by the caller."""

import json
import re

import pytest

from cambio_env import CambioError, Game, Phase, Rules
from tests.helpers import (
    DATA,
    deck_of,
    every_card,
    game_in,
    hands_of,
    lively_move,
    only,
    play,
    play_on,
    random_game,
    snapshot,
    table,
)

STORED = (DATA / "record_v1.json").read_text()


def reseeded(record):
    return json.loads(record) | {"seed": "12345"}


@pytest.mark.parametrize("snap_mask", ["all", "remembered"])
def test_the_outcomes_and_not_the_seed_carry_a_record(snap_mask):
    fields = set()
    for seed in range(14):
        game, rng = random_game(seed, snap_mask=snap_mask, forget=0.2 * (seed % 2))
        if seed == 0:  # sure to reshuffle
            game = Game(Rules(counts=only({"2": 4, "7": 4, "J": 4}), max_hand=5), 2, seed, snap_mask=snap_mask)
        seen = []
        while not game.is_over:
            if game.phase == Phase.SNAP and rng.random() < 0.3:
                game.ask(rng.choice(game.askable()))
            seen.append(game.clone())
            game.play(lively_move(game, rng))
        record, stop = game.record(), rng.randrange(len(seen))
        replayed = Game.replay(reseeded(record))
        assert (snapshot(replayed), replayed.history(0)) == (snapshot(game), game.history(0))
        assert reseeded(replayed.record()) == reseeded(record)
        assert snapshot(Game.replay(reseeded(record), moves=stop)) == snapshot(seen[stop])
        fields.update(*json.loads(record)["moves"])
    assert fields >= {"forgot", "cards"}


@pytest.mark.parametrize("phase", Phase)
def test_an_unfinished_game_replays_with_the_luck_still_to_come(phase):
    game = game_in(phase)
    assert play_on(Game.replay(game.record())) == play_on(game)


@pytest.mark.parametrize("seat", range(3))
def test_a_record_keeps_who_is_being_asked(seat):
    game = table("AS | AH | AD", "5C")
    game.ask(seat)
    assert Game.replay(reseeded(game.record())).current_player == seat


def test_a_record_keeps_the_standing_and_leads_to_the_same_next_round():
    game = play(table("AS | 3H", "6C 5C", totals=[4, 9], rounds_played=2, seed=2**64 - 1), "call, draw, discard, close")
    replayed = Game.replay(game.record())
    assert replayed.totals == [-5, 12]
    assert play_on(replayed.next_round()) == play_on(game.next_round())


def test_supplied_cards_come_out_of_the_deck_and_into_the_record():
    game = table("AS | AH", "5C 6C 7C 8C", forfeit_cards=2)
    cards = every_card(game)
    game.ask(1)
    game.play("snap 0.0", cards=["JK", "qd"])
    game.play("draw", cards=["KH"])
    assert (hands_of(game), game.held, every_card(game)) == ("AS | AH JK QD", "KH", cards)
    replayed = Game.replay(game.record())
    assert (snapshot(replayed), deck_of(replayed)) == (snapshot(game), deck_of(game))
    assert game.history(0)[-1].card == "KH"


def test_supplied_cards_across_a_reshuffle():
    game = table(
        "AS | AH", "3S 3H 3D 3C 2S 4S", counts=only({"A": 2, "2": 1, "3": 4, "4": 1}), max_hand=3, forfeit_cards=2
    )
    play(game, "draw, discard, " * 4 + "0: pass")
    for cards in (["3D", "4S"], ["4S", "2S"]):  # the deck's last card comes first, and the pile's top stays
        with pytest.raises(CambioError, match="impossible deck"):
            game.play("snap 0.0", cards=cards)
    game.play("snap 0.0", cards=["4S", "3D"])
    assert hands_of(game) == hands_of(Game.replay(reseeded(game.record()))) == "AS | AH 4S 3D"


def test_a_resampled_game_has_no_record():
    with pytest.raises(CambioError, match="a resampled game has no record"):
        Game(seed=0).resample(0, 0).record()


@pytest.mark.parametrize(
    "form",
    [str, str.encode, json.loads, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda t: t.encode("utf-16")],
)
def test_the_stored_version_1_record(form):
    game = Game.replay(form(STORED))
    assert (hands_of(game), game.view(0).pile) == ("AH AS 2S | - 4S", ["3S", "JS", "6S"])
    assert (game.scores, game.winners, game.totals, game.view(0).caller) == ([4, 14], [0], [16, 11], 1)
    assert json.loads(game.record()) == as_written_now(STORED)


def as_written_now(stored):
    fields = json.loads(stored)
    return fields | {"version": 4, "rules": Rules().model_dump() | fields["rules"]}


def test_the_stored_version_2_record():
    stored = (DATA / "record_v2.json").read_text()
    game = Game.replay(stored)
    assert (hands_of(game), game.scores, game.totals) == ("- AS | 3S 4S", [0, 7], [10, 50])
    assert (json.loads(game.record()), json.loads(stored)["version"]) == (as_written_now(stored), 2)


def test_the_stored_version_3_record():
    stored = (DATA / "record_v3.json").read_text()
    game, labels = Game.replay(stored), {"players": ("Zoë", "<b>counter</b>"), "focus_seat": 1, "focus_move": 2}
    assert [json.loads(game.record(**labels)), json.loads(game.record())] == [*map(as_written_now, (stored, STORED))]
    assert json.loads(stored) == json.loads(STORED) | labels | {"version": 3, "players": ["Zoë", "<b>counter</b>"]}


def test_the_stored_version_4_record():
    stored = (DATA / "record_v4.json").read_text()
    labels = {"players": ["You", "Expert"], "fingerprints": [None, "836ee255f994fbca07dcf5ac48ff9754"], "focus_seat": 0}
    assert json.loads(stored) == json.loads(STORED) | labels | {"version": 4, "rules": json.loads(stored)["rules"]}
    assert json.loads(Game.replay(stored).record(**labels)) == as_written_now(stored)


def test_a_record_holds_only_the_labels_given():
    assert json.loads(Game.replay(STORED).record(focus_seat=0)) == as_written_now(STORED) | {"focus_seat": 0}


def test_the_stored_record_part_way():
    game = Game.replay(STORED, moves=3)
    assert (game.phase, game.held, hands_of(game.view(0))) == ("drawn", "JS", "? 3S | ? ?")


def test_the_stored_version_1_rule_file():
    assert Game(DATA / "rules_v1.toml").rules == Rules.preset(
        "stick",
        window_closes="never",
        forfeit_cards=2,
        call_lost_points=25,
        power_on_swap_out=True,
        score_limit=None,
        values={"red_king": 10, "10": -2},
        powers={"Q": "spy"},
        counts={"joker": 0},
    )
    game = Game(DATA / "rules_v1.toml", 2, 0, ["KH", "10S", "AS", "2S", "10H", "10D", "3H", "4H", "6C", "QC"], 0)
    assert play(game, "call, draw, discard").phase == "spy"
    assert play(game, "pass, close").scores == [36, 3]


def with_move(number, **changes):
    moves = json.loads(STORED)["moves"]
    moves[number - 1] |= changes
    return {"moves": moves}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 6}, "record version 6 is unknown: this release reads up to version 5"),
        ({"fingerprints": [None]}, "fingerprints has 1 names, but there are 2 seats"),
        ({"players": ["one"]}, "players has 1 names, but there are 2 seats"),
        ({"players": ["one", 2]}, "players.1 should be a valid string, not 2"),
        ({"focus_seat": 2}, "focus_seat must be from 0 to 1, not 2"),
        ({"focus_move": -1}, "focus_move must be from 0 to"),
        ({"dekc": []}, "unknown field 'dekc'. Did you mean 'deck'?"),
        ({"seed": "-1"}, "seed must be a whole number in quotes"),
        ({"seed": str(2**64)}, "seed must be from 0"),
        ({"rules": {"max_hand": 9}}, "max_hand"),
        ({"deck": ["AS"] * 3}, "impossible deck"),
        ({"to_move": 0}, "the round is over, but the record has seat 0 to move"),
        ({"forget": [0.0, 0.0]}, "move 3 of the record: seat 0 never forgets"),
        (with_move(3, seat=1), "move 3 of the record: seat 0 is to move, but the record has seat 1 to move"),
        (with_move(2, seat=0), "move 2 of the record: seat 0 cannot be asked"),
        (with_move(4, move="draw"), "move 4 of the record: 'draw' is not legal"),
        (with_move(3, cards=["AS"]), "move 3 of the record: impossible deck"),
        (with_move(3, forgot=[[0, 0, 2]]), "move 3 of the record: no card can be forgotten at 0.2"),
        (with_move(3, forgot=[[0, 9, 0]]), "move 3 of the record: seat must be from 0 to 1"),
        (with_move(4, forgot=[[0, 0, 1]]), "move 4 of the record: no card can be forgotten at 0.1"),
    ],
)
def test_a_damaged_record_is_refused(changes, message):
    with pytest.raises(CambioError, match=re.escape(message)):
        Game.replay(json.loads(STORED) | changes)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (STORED[:-20], "not valid JSON"),
        ("", "not valid JSON"),
        ("[]", "a game record is a JSON object"),
        (None, "a game record is a JSON object"),
        ("{}", "it has no version field"),
        ('{"version": 1}', "rules is missing"),
        (b"\x80", "byte 0 is not UTF-8"),
        ("[" * 100_000, "nested more than 8 levels"),
        (" " * (4 * 2**20 + 1), "larger than the limit of 4,096 KiB"),
    ],
    ids=range(9),
)
def test_what_is_no_record_is_refused(record, message):
    with pytest.raises(CambioError, match=message):
        Game.replay(record)
