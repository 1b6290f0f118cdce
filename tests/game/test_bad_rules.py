"""Rules and rule files: what is refused, with what message, and what is read all the same."""

import re

import numpy as np
import pytest

from cambio_env import CambioError, Game, Rules
from cambio_env.engine.cards import KINDS
from tests.helpers import DATA, only

CLEAN = (DATA / "rules_v1.toml").read_text()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"max_hands": 6}, "unknown field 'max_hands'. Did you mean 'max_hand'?"),
        ({"after_call": "lock"}, "unknown after_call 'lock'. Did you mean 'locked'?"),
        ({"snap": False}, "unknown snap False"),
        ({"take_discard": "yes"}, "take_discard should be a valid boolean, not 'yes'"),
        ({"max_hand": 9}, "max_hand should be less than or equal to 8, not 9"),
        ({"hand_size": 0}, "hand_size should be greater than or equal to 1"),
        ({"hand_size": 6, "max_hand": 5}, "hand_size (6) is above max_hand (5)"),
        ({"hand_size": 4.0}, "hand_size should be a valid integer"),
        ({"hand_size": True}, "hand_size should be a valid integer"),
        ({"opening_peek": 5}, "opening_peek (5) is above hand_size (4)"),
        ({"opening_peek": -1}, "opening_peek should be greater"),
        ({"max_turns": 0}, "max_turns should be greater"),
        ({"max_turns": 201}, "max_turns should be less than or equal to 200"),
        ({"max_rounds": 0}, "max_rounds should be greater"),
        ({"max_rounds": 1001}, "max_rounds should be less"),
        ({"score_limit": 0}, "score_limit should be greater"),
        ({"call_lost_points": 10**6 + 1}, "call_lost_points should be less"),
        ({"call_won_points": -(10**5000)}, "call_won_points should be greater"),
        ({"forfeit_cards": 3}, "forfeit_cards should be less"),
        ({"max_hand": 4}, "max_hand (4) leaves no room for forfeit_cards (1)"),
        ({"max_hand": 5, "forfeit_cards": 2}, "max_hand (5) leaves no room for forfeit_cards (2)"),
        ({"earliest_call": -1}, "earliest_call should be greater than or equal to 0"),
        ({"earliest_call": 41}, "earliest_call (41) is above max_turns (40)"),
        ({"call_when": "after"}, "unknown call_when 'after'"),
        ({"kamikaze_points": 0.5}, "kamikaze_points should be a valid integer"),
        ({"kamikaze_points": 10**6 + 1}, "kamikaze_points should be less"),
        ({"reset_at_limit": True, "score_limit": None}, "reset_at_limit needs a score_limit"),
        ({"values": {"A": 51}}, "values.A should be less than or equal to 50"),
        ({"values": {"A": -26}}, "values.A should be greater than or equal to -25"),
        ({"values": {"redking": 1}}, "values: unknown kind of card 'redking'. Did you mean 'red_king'?"),
        ({"values": {"a": 1, "A": 2}}, "values: kind A is given twice"),
        ({"values": [1, 2]}, "tables keyed by kind of card"),
        ({"powers": {"7": "peak"}}, "powers: unknown power 'peak'. Did you mean 'peek'?"),
        ({"counts": {"2": 9}}, "counts.2 should be less than or equal to 8"),
        ({"counts": only({"A": 8, "2": 8, "3": 1})}, "counts give a deck of 17 cards, which could run dry"),
    ],
)
def test_a_bad_field_is_refused_by_name(fields, message):
    with pytest.raises(CambioError, match=re.escape(message)) as refusal:
        Rules(**fields)
    assert "\n" not in str(refusal.value)


def test_the_limits_themselves_are_allowed():
    rules = Rules(snap="off", hand_size=8, opening_peek=8, max_turns=200, counts=only({"A": 8, "2": 8, "3": 2}))
    assert Game(rules).view(0).deck_size == 1
    assert Game(Rules(counts=dict.fromkeys(KINDS, 8)), 6).view(0).deck_size == 95
    with pytest.raises(CambioError, match="3 players with max_hand 8 need 26"):
        Game(rules, 3)


def test_numpy_numbers_and_other_spellings_are_read():
    given = Rules(max_turns=np.int64(5), snap=" OWN ", values={7: np.int8(1), "q": 2}, powers={"Joker": "SPY"})
    assert given == Rules(max_turns=5, snap="own", values={"7": 1, "Q": 2}, powers={"joker": "spy"})
    assert Game(" Stick").rules == Rules.preset("STICK") != Rules()


def test_rules_that_dodged_validation_do_not_reach_a_game():
    edited = Rules()
    with pytest.raises(TypeError, match="cannot be edited in place"):
        edited.counts["A"] = 200
    edited = edited.model_copy(update={"counts": {**edited.counts, "A": 200}})
    for rules, field in [(edited, "counts.A"), (Rules().model_copy(update={"max_hand": 99}), "max_hand")]:
        with pytest.raises(CambioError, match=f"{field} should be less"):
            Game(rules)


@pytest.mark.parametrize("reader", [Game, Rules.preset])
def test_an_unknown_preset_gets_the_nearest_name(reader):
    with pytest.raises(CambioError, match=r"unknown preset 'stik'\. Did you mean 'stick'"):
        reader("stik")


@pytest.mark.parametrize("reader", [Game, Rules.from_file])
@pytest.mark.parametrize("rules", [None, 10**6, ["stick"], {1: 2}])
def test_rules_of_the_wrong_type(reader, rules):
    with pytest.raises(CambioError, match=f"not {re.escape(repr(rules))}"):
        reader(rules)


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        re.sub(r'"\w+"|red_king|joker', lambda word: word[0].upper(), CLEAN).encode(),
        CLEAN.encode().ljust(64 * 1024),
    ],
    ids=["bom", "crlf", "cr", "utf-16", "utf-16-be", "upper case", "largest"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, data):
    path = tmp_path / "house"
    path.write_bytes(data)
    assert Game(path).rules == Game(str(path)).rules == Rules.from_file(DATA / "rules_v1.toml")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "the file sets no field"),
        (b"snap = own", "not valid TOML"),
        (b"max_turn = 3", "Did you mean 'max_turns'?"),
        (b'preset = "standart"', "Did you mean 'standard'?"),
        (b"preset = 3", "unknown preset 3"),
        (b'version = "1"', "version must be a whole number without quotes"),
        ("max_turns =\u00a03".encode(), "It contains a no-break space"),
        ("snap = \u201cown\u201d".encode(), "It contains curly quotes"),
        (b"```toml\nmax_turns = 3\n```", "It contains a Markdown fence"),
        (b"version = 2", "config version 2 is unknown"),
        (b"[rules]\nsnap = 'own'", "unknown field 'rules'"),
        (b"max_turns = 2020-01-01", "max_turns should be a valid integer"),
        (b"max_turns = 0x" + b"f" * 5000, "max_turns should be less"),
        (b"snap = 0x" + b"f" * 5000, "unknown snap"),
        (b"# caf\xe9", "byte 5 is not UTF-8"),
        (b"#" * (64 * 1024 + 1), "larger than the limit of 64 KiB"),
        (b"snap = " + b"[" * 8 + b"]" * 8, "nested more than 8 levels"),
        (b"snap = " + b"[" * 30_000, "nested more than 8 levels"),
        (b"a." * 500 + b"a = 1", "nested more than 8 levels"),
    ],
    ids=range(19),
)
def test_a_bad_file_is_refused_with_its_name(tmp_path, data, message):
    path = tmp_path / "house.toml"
    path.write_bytes(data)
    with pytest.raises(CambioError, match=f"{re.escape(str(path))}.*{re.escape(message)}"):
        Game(path)


@pytest.mark.parametrize(("name", "message"), [("gone.toml", "No such file"), ("", "Is a directory"), ("a\0", "null")])
def test_a_file_that_cannot_be_read(tmp_path, name, message):
    with pytest.raises(CambioError, match=f"cannot read .*{message}"):
        Game(tmp_path / name)


def test_the_reference_lists_every_field_and_the_example_file_loads(tmp_path):
    page, reference = ((DATA.parents[1] / "docs" / name).read_text("utf-8") for name in ("rules.md", "api.md"))
    assert [field for field in Rules.model_fields if f"| `{field}` |" not in reference] == []
    path = tmp_path / "house.toml"
    path.write_text(page.split("```toml\n")[1].split("```")[0])
    assert Game(path).rules.call_lost_points == 25
