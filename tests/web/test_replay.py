"""Watching policies, and stepping through records."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from cambio_env import Game, compare, evaluate, load_policy, review, review_game, tournament
from cambio_env.agents.policy import as_batch
from cambio_env.evaluation.provenance import Provenance
from tests.command import cambio
from tests.helpers import DATA, play, table
from tests.web.helpers import HANDS, POLICY_FILE, Person, client_of, faces, make_hall


@pytest.fixture(scope="module")
def client():
    return client_of(make_hall(files=[POLICY_FILE]))


def opened(response):
    assert response.status_code == 201, response.text
    return f"/api/replays/{response.json()['key']}"


@pytest.fixture(scope="module")
def spying(client):
    """Two passes, and then seat 0 draws a 9 and spies."""
    game = play(table(HANDS, "QC 9D"), "draw, discard, look 1.1")
    return opened(client.post("/api/replays", content=game.record()))


def test_a_step_shows_all_cards_or_what_one_seat_knows(client, spying):
    def hands(step, **query):
        return faces(client.get(f"{spying}/steps/{step}", params=query).json()["scene"])

    assert hands(5) == HANDS
    assert hands(5, seat=0) == "? ? (5S) (6S) | ? (4H) ? ?"
    assert hands(4, seat=0) == "? ? (5S) (6S) | ? ? ? ?"
    assert hands(5, seat=1) == "? ? (AH) (2H) | ? ? ? ?"
    assert hands(5, seat=1, all_up=True) == "6H 4H AH 2H | 2S 3S 5S 6S"
    assert client.get(spying).json()["snap_passes"] == [True, True, False, False, False]


def test_moves_are_placed_and_told_from_the_chosen_seat(client, spying):
    before = client.get(f"{spying}/steps/4", params={"seat": 1}).json()
    assert before["next"] == {"move": "look 1.1", "label": "Look at Seat 1's slot 1", "place": "0.1", "mover": 1}
    after = client.get(f"{spying}/steps/5", params={"seat": 1, "since": 4}).json()
    assert (after["marks"], after["log"][-1]) == ({"0.1": "looked"}, "Seat 0 looked at Seat 1's slot 1.")
    assert after["text"].startswith("The record ends here")


def test_every_step_of_a_watched_game_has_the_movers_probabilities(client):
    path = opened(client.post("/api/watch", json={"players": ["champion", "expert", "random"]}))
    record, champion = client.get(f"{path}/record").json(), load_policy("champion", num_players=3)
    assert (Game.replay(record).is_over, record["players"]) == (True, ["Champion", "Expert", "Random"])
    for step, made in enumerate(record["moves"]):
        game, verdict = Game.replay(record, step), client.get(f"{path}/steps/{step}").json()["verdict"]
        legal, network = game.legal_moves(), champion.probabilities(*as_batch(game.observe(made["seat"])))[0]
        title, expected = [
            ("Champion", {move: network[game.action_id(move)] for move in legal}),
            ("Expert", {move: float(move == made["move"]) for move in legal}),
            ("Random", dict.fromkeys(legal, 1 / len(legal))),
        ][made["seat"]]
        assert verdict["by"] == title
        assert {row["move"]: row["probability"] for row in verdict["odds"]} == pytest.approx(expected, abs=1e-4)


def test_a_judge_that_does_not_fit_says_so_and_the_step_still_shows(client):
    path = opened(client.post("/api/watch", json={"players": ["casual"] * 3}))
    step = client.get(f"{path}/steps/0", params={"judge": "file-1"}).json()
    assert (step["verdict"]["odds"], len(step["scene"]["hands"])) == ([], 3)
    assert step["verdict"]["notices"] == ["No probabilities: policy_v1 can only play in a game for 2."]


def test_a_loss_kept_by_eval_opens_with_its_name_and_its_players(client, tmp_path):
    evaluate("greedy", against="counter", deals=20, save_games=tmp_path / "losses")
    file = min((tmp_path / "losses").iterdir())
    record = file.read_text()
    path = opened(client.post("/api/replays", params={"name": file.name}, content=record))
    end = client.get(f"{path}/steps/{len(json.loads(record)['moves'])}").json()
    assert end["scene"]["scores"] == Game.replay(record).scores
    summary, seat = client.get(path).json(), int(file.stem[-1])
    assert (summary["title"], summary["focus_seat"]) == (file.name, seat)
    assert [summary["seats"][at]["title"] for at in (seat, 1 - seat)] == ["greedy", "counter"]
    assert client.get(f"{path}/record").text == record
    for step, made in enumerate(json.loads(record)["moves"][:4]):
        verdict = client.get(f"{path}/steps/{step}").json()["verdict"]
        assert (verdict["by"], verdict["is_own"]) == ("greedy" if made["seat"] == seat else "counter", True)


@pytest.mark.parametrize(("name", "seat"), [("loss-03-seat-1.json", 1), ("loss-03-seat-5.json", None), ("", None)])
def test_a_record_with_no_names_opens_and_its_odds_are_not_passed_off_as_the_movers(client, name, seat):
    path = opened(client.post("/api/replays", params={"name": name}, content=Game(seed=0).record()))
    summary = client.get(path).json()
    assert (summary["title"], summary["focus_seat"]) == (name or "A record", seat)
    assert summary["seats"] == [{"name": "Seat 0", "title": ""}, {"name": "Seat 1", "title": ""}]
    verdict = client.get(f"{path}/steps/0").json()["verdict"]
    assert (verdict["by"], verdict["is_own"]) == ("policy_v1", False)


def test_a_records_names_load_nothing_and_long_ones_are_cut(client):
    record = Game(seed=0).record(players=["tests.players:Policy", "x" * 5000 + "/end"])
    path = opened(client.post("/api/replays", content=record))
    summary = client.get(path).json()
    assert [seat["title"] for seat in summary["seats"]] == ["tests.players:Policy", f"…{'x' * 75}/end"]
    assert client.get(f"{path}/steps/0").json()["verdict"]["by"] == "policy_v1"


def test_a_played_round_replays_under_its_players_names():
    person = Person(make_hall(), ["skilled"])
    person.finish_round()
    summary = person.client.get(opened(person.request("POST", "/rounds/1/replay"))).json()
    assert summary["seats"] == [{"name": "You", "title": ""}, {"name": "Ada", "title": "Skilled"}]
    record = person.request("GET", "/rounds/1/record").json()
    assert (record["players"], record["focus_seat"]) == (["You", "Skilled"], 0)
    assert (
        person.client.get(opened(person.client.post("/api/replays", json=record))).json()["seats"] == summary["seats"]
    )


def test_a_watched_round_keeps_its_names_when_it_is_opened_again(client):
    path = opened(client.post("/api/watch", json={"players": ["casual", "expert"]}))
    again = opened(client.post("/api/replays", content=client.get(f"{path}/record").text))
    assert client.get(again).json()["seats"] == [{"name": "Zoe", "title": "Casual"}, {"name": "Ada", "title": "Expert"}]


def verdict_on(seat, record, files=()):
    """On that seat's first move, from a server that offers these files."""
    client, movers = client_of(make_hall(files=files)), [move["seat"] for move in record["moves"]]
    path = opened(client.post("/api/replays", json=record))
    return client.get(f"{path}/steps/{movers.index(seat)}").json()["verdict"]


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """Two runs whose files have one name."""
    monkeypatch.chdir(tmp_path)
    for run, file in [("run a", POLICY_FILE), ("b", DATA / "policy_v2.onnx")]:
        (tmp_path / run).mkdir()
        shutil.copy(file, tmp_path / run / "policy.onnx")


def test_a_record_knows_its_policy_by_its_contents_and_says_when_another_stands_in(runs):
    person = Person(make_hall(files=["run a/policy.onnx"]), ["file-1"])
    person.finish_round()
    record = person.request("GET", "/rounds/1/record").json()
    shutil.copy("run a/policy.onnx", "renamed.onnx")
    assert verdict_on(1, record, ["b/policy.onnx", "renamed.onnx"])["is_own"]
    missing = "This server does not have Ada's policy, so policy stands in."
    as_version_3 = {name: value for name, value in record.items() if name != "fingerprints"} | {"version": 3}
    for each in (record, as_version_3):
        verdict = verdict_on(1, each, ["b/policy.onnx"])
        assert (verdict["is_own"], verdict["notices"][0]) == (False, missing)
    assert missing not in verdict_on(0, record, ["b/policy.onnx"])["notices"]


@pytest.mark.parametrize(
    ("players", "files", "title"),
    [
        (3, [POLICY_FILE], "Champion"),
        (3, [POLICY_FILE, "champion-v2"], "champion-v2"),
        (2, [POLICY_FILE, "champion-v2"], "policy_v1"),
    ],
)
def test_the_first_file_that_fits_the_table_stands_in_or_else_champion(players, files, title):
    game = Game(num_players=players, seed=0)
    mover = game.current_player
    game.play("pass")
    verdict = verdict_on(mover, json.loads(game.record()), files)
    assert verdict["notices"] == [f"This server does not have Seat {mover}'s policy, so {title} stands in."]
    assert (verdict["by"], sum(row["probability"] for row in verdict["odds"])) == (title, pytest.approx(1, abs=0.01))


@pytest.mark.parametrize("version", [3, 4])
def test_a_stored_record_knows_a_built_in_player(version):
    record = json.loads((DATA / "record_v4.json").read_text()) | {"version": version}
    verdict = verdict_on(1, record if version == 4 else record | {"fingerprints": None})
    assert (verdict["by"], verdict["is_own"]) == ("Expert", True)


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("eval 'run a' --against ./b/policy.onnx", ["run a", "./b/policy.onnx"]),
        ("""eval random --against '{"run a": 1, "greedy": 1}' """, ["run a"]),
        ("eval greedy --against champion-v1", ["champion-v1"]),
        ("review 'run a' --reference counter --effort 0.01", ["run a"]),
    ],
)
def test_the_command_that_is_printed_with_saved_games_shows_every_players_own_odds(runs, command, files):
    ran = cambio(*shlex.split(command), "--deals", 4, "--rules", "standard", "--save-games", "saved")
    advised = shlex.split(re.search("run `(.*)`", ran.err)[1])
    assert advised == ["cambio", "serve", *(word for file in files for word in ("--policy", file))]
    record = json.loads(min(Path("saved").iterdir()).read_text())
    assert [verdict_on(seat, record, files)["is_own"] for seat in (0, 1)] == [True, True]


def test_an_sb3_file_is_known_under_another_path(tmp_path):
    (record, *_) = evaluate(DATA / "sb3_mlp.zip", deals=4, save_games=tmp_path / "saved").saved
    record, files = json.loads(record.read_text()), [DATA / "sb3_card.zip", DATA / "sb3_mlp.zip"]
    copies = [str(shutil.copy(file, tmp_path)) for file in files]
    assert [verdict_on(record["focus_seat"], record, [copy])["is_own"] for copy in copies] == [False, True]


@pytest.mark.parametrize("query", ["6", "-1", "x", "2?since=3", "2?seat=2", "2?seat=-1", f"2?judge={POLICY_FILE}"])
def test_a_bad_step_is_refused(client, spying, query):
    refusal = client.get(f"{spying}/steps/{query}")
    assert (refusal.status_code, list(refusal.json())) == (400, ["error"])


def compared(folder):
    runs = [shutil.copytree(DATA / "run_v1", folder / name) for name in "ab"]
    for seed, run in enumerate(runs):
        recipe = run / "recipe.toml"
        recipe.write_text(re.sub(r"(?m)^seed = \d+", f"seed = {seed}", recipe.read_text()))
        (run / "metrics.csv").write_text("steps,margin,progress\n100,0,1\n")
        shutil.copy(POLICY_FILE, run / "policy.onnx")
    return compare(runs, deals=2).to_dict()


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        (lambda _: evaluate("greedy", deals=2).to_dict(), "the result of an evaluation"),
        (lambda _: json.loads((DATA / "result_v1.json").read_text()), "the result of an evaluation"),
        (lambda _: tournament(["greedy", "random"], deals=2).to_dict(), "the result of a tournament"),
        (lambda _: review("greedy", deals=2, reference="counter", effort=0.01).to_dict(), "the result of a review"),
        (lambda _: review_game(Game(seed=0), reference="counter").to_dict(), "the result of a review"),
        (compared, "the result of a comparison"),
        (lambda _: json.loads((DATA / "journal_v1.json").read_text()), "a tournament's journal"),
        (lambda _: Provenance().model_dump(), "a training run's provenance"),
    ],
    ids=range(8),
)
@pytest.mark.filterwarnings("ignore:.*trained under other rules")
def test_another_of_the_packages_files_is_called_what_it_is(client, tmp_path, fields, kind):
    refusal = client.post("/api/replays", content=json.dumps(fields(tmp_path))).json()
    assert refusal == {"error": f"this is {kind}, not a game record. `cambio eval --save-games` writes records"}


@pytest.mark.parametrize("name", ["journal_v2.jsonl", "transcript_v1.jsonl", "transcript_v3.jsonl", None])
def test_a_file_of_lines_is_called_what_it_is(client, tmp_path, name):
    tournament(["greedy", "random"], deals=2, journal=tmp_path / "journal")
    content = (DATA / name if name else tmp_path / "journal").read_bytes()
    refusal = client.post("/api/replays", content=content).json()["error"]
    assert refusal.startswith("this is a journal or a transcript, not a game record")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"version": 99}, "record version 99 is unknown"),
        ({"rules": "configs/rules/kings-ten.toml"}, "rules should be a valid dictionary"),
        ({"rules": {"preset": "configs/rules/kings-ten.toml"}}, "unknown preset"),
        ({"num_players": 10**12}, "num_players must be from 2 to 6"),
        ({"players": ["one"]}, "players has 1 names"),
        ({"moves": [{"seat": 0, "move": "give 1"}]}, "move 1 of the record"),
    ],
)
def test_a_bad_record_is_refused_with_the_reason(client, change, reason):
    refusal = client.post("/api/replays", json=json.loads(Game(seed=0).record()) | change)
    assert refusal.status_code == 400
    assert refusal.json()["error"].startswith(reason)
