"""Bad requests, limits, and the `serve` command."""

import importlib.util
import mimetypes
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from cambio_env.play.web import server
from cambio_env.play.web.app import STATIC
from cambio_env.play.web.roster import Roster
from cambio_env.play.web.routes import MAX_TABLES, MAX_UPLOAD_BYTES
from cambio_env.play.web.store import ABANDONED_AFTER_S, Full, NotFound, Store
from tests.command import cambio
from tests.web.helpers import ADDRESS, HANDS, POLICY_FILE, Person, client_of, make_hall


@pytest.fixture(scope="module")
def client():
    return client_of(make_hall())


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ('{"version": 1, "move": "pass"}', 409),  # the last move again
        ('{"version": 0, "move": "draw"}', 409),
        ('{"version": 3, "move": "draw"}', 409),
        ('{"version": 2, "move": "discard"}', 400),
        ('{"version": 2, "move": "wait"}', 400),
        ('{"version": 2, "move": "ready"}', 400),
        ('{"version": 2, "move": "next round"}', 400),
        ('{"version": 2, "move": 0}', 400),
        ('{"version": 2, "move": "\\ud800"}', 400),
        ('{"version": 2, "move": "draw", "\\ud800": 1}', 400),
        ('{"version": "2", "move": "draw"}', 400),
        ('{"version": 2, "move": "draw", "cards": ["JK"]}', 400),
        ('{"move": "draw"}', 400),
        ('["draw"]', 400),
        pytest.param("[" * 100_000, 400, id="deep"),
        (b"\xff", 400),
        ("", 400),
    ],
)
def test_a_stale_repeated_or_malformed_move_changes_nothing(body, status):
    person = Person(make_hall(f"{HANDS} QC"))
    person.play("ready, pass")
    before = person.reload(), person.game.record()
    refusal = person.request("POST", "/moves", content=body)
    assert (refusal.status_code, list(refusal.json())) == (status, ["error"])
    assert (person.reload(), person.game.record()) == before


@pytest.mark.parametrize(
    ("form", "reason"),
    [
        ({"opponents": [POLICY_FILE]}, "unknown player"),
        ({"opponents": ["tests.players:Policy"]}, "unknown player"),
        ({"opponents": ["expert"], "rules": "configs/rules/kings-ten.toml"}, "unknown rule set"),
        ({"opponents": []}, "opponents"),
        ({"opponents": ["expert"] * 6}, "opponents"),
        ({"opponents": ["expert"], "bot_delay_ms": 0}, "bot_delay_ms"),
        ({"opponents": ["expert"], "seed": 1}, "unknown field"),
    ],
)
def test_a_new_table_can_only_pick_from_the_menu(client, form, reason):
    refusal = client.post("/api/tables", json=form)
    assert refusal.status_code == 400
    assert refusal.json()["error"].startswith(reason)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"origin": ADDRESS}, 200),
        ({"host": "localhost:9000", "origin": "http://localhost:9000"}, 200),
        ({"host": "other.example:8765"}, 403),
        ({"host": "localhost.other.example"}, 403),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:9000"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(client, headers, status):
    assert client.get("/", headers=headers).status_code == status
    watch = client.post("/api/watch", json={"players": ["random"] * 2}, headers=headers)
    assert watch.status_code == (201 if status == 200 else status)


@pytest.mark.parametrize("path", ["/static/app.py", "/static/..%2Fapp.py", "/docs", "/api/tables/0"])
def test_only_the_pages_own_files_are_served(client, path):
    assert client.get(path).status_code == 404


def test_the_page_may_load_nothing_from_elsewhere(client):
    assert client.get("/").headers["content-security-policy"].startswith("default-src 'self';")


def test_uploads_are_limited_with_or_without_a_stated_length(client):
    assert client.post("/api/replays", content=b" " * MAX_UPLOAD_BYTES).status_code == 400
    assert client.post("/api/replays", content=b" " * (MAX_UPLOAD_BYTES + 1)).status_code == 413
    assert client.post("/api/replays", content=iter([b" " * MAX_UPLOAD_BYTES, b" "])).status_code == 413


def test_live_tables_are_limited_and_one_whose_end_was_seen_makes_room():
    hall = make_hall()
    person = Person(hall)

    def open_table():
        return person.client.post("/api/tables", json={"opponents": ["random"]}).status_code

    assert [open_table() for _ in range(MAX_TABLES)] == [201] * (MAX_TABLES - 1) + [429]
    assert person.request("POST", "/seen").json() == {"error": "the game is not over yet"}
    person.finish_round()
    assert open_table() == 429
    person.request("POST", "/seen")
    assert (open_table(), person.request("GET").status_code) == (201, 404)


def test_a_dropped_table_makes_room_and_no_other_is_lost():
    hall = make_hall()
    hall.tables = Store("table", 2)
    dropped, kept = Person(hall), Person(hall)
    assert [dropped.request("DELETE").status_code for _ in range(2)] == [200, 200]
    Person(hall)
    assert [person.request("GET").status_code for person in (dropped, kept)] == [404, 200]


def test_only_an_abandoned_game_is_pushed_out():
    now, in_play = [0], SimpleNamespace(at_stake=1)
    store = Store("table", 2, lambda: now[0])
    visited, abandoned = store.add(in_play), store.add(in_play)
    now[0] = ABANDONED_AFTER_S - 1
    with pytest.raises(Full):
        store.add(in_play)
    assert store[visited] is in_play
    now[0] += 1
    store.add(in_play)
    assert store[visited] is in_play
    with pytest.raises(NotFound):
        store[abandoned]


def test_an_idle_match_outlasts_finished_games_and_those_hardly_begun():
    hall, now = make_hall(), [0]
    hall.tables = Store("table", 3, lambda: now[0])
    match, untouched, finished = Person(hall, match=True), Person(hall), Person(hall)
    match.finish_round()
    untouched.reload()
    finished.finish_round()
    finished.request("POST", "/seen")
    now[0] = ABANDONED_AFTER_S
    Person(hall)
    assert finished.request("GET").status_code == 404
    Person(hall)
    assert [person.request("GET").status_code for person in (match, untouched)] == [200, 404]


def test_the_pages_files_have_their_own_types_whatever_the_system_says():
    types = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
    for suffix in types:
        mimetypes.add_type("text/plain", suffix)  # as Python does for an entry in the registry of Windows
    client = client_of(make_hall())
    for path, suffix in [("/", ".html"), *((f"/static/{file.name}", file.suffix) for file in STATIC.iterdir())]:
        assert client.get(path).headers["content-type"].partition(";")[0] == types[suffix]


def test_serve_listens_on_loopback_and_offers_the_files_given(monkeypatch):
    served = {}

    def make_server(hall):
        return SimpleNamespace(run=lambda sockets: served.update(at=sockets[0].getsockname(), files=hall.roster.files))

    monkeypatch.setattr(server, "make_server", make_server)
    monkeypatch.setattr(server.gc, "freeze", lambda: None)
    ran = cambio("serve", "--port", 0, "--no-open", "--policy", POLICY_FILE, POLICY_FILE)
    assert (ran.code, served["at"][0], list(served["files"])) == (0, "127.0.0.1", ["file-1", "file-2"])
    assert f"http://127.0.0.1:{served['at'][1]}/" in ran.out


def test_serve_names_a_busy_port_and_a_missing_file():
    with server.listen(0) as busy:
        port = busy.getsockname()[1]
        assert cambio("serve", "--port", port, "--no-open").err.startswith(f"error: cannot listen on port {port}: ")
    assert cambio("serve", "--policy", "absent.onnx").err.startswith("error: cannot read absent.onnx")


def test_serve_names_its_missing_extra(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert cambio("serve").err == "error: this needs fastapi: install cambio-env with its extra, as cambio-env[web]\n"


@pytest.mark.parametrize(
    ("paths", "titles"),
    [
        ("a/policy.onnx b/policy.onnx mine.onnx", ["a/policy", "b/policy", "mine"]),
        ("x/a/policy.onnx y/a/policy.onnx", ["x/a/policy", "y/a/policy"]),
        ("runs/a/ old/a runs/b", ["runs/a", "old/a", "b"]),
        ("mine.onnx ./mine.onnx mine", ["mine", "mine (2)", "mine (3)"]),
        ("expert.onnx", ["expert (2)"]),
    ],
)
def test_policy_files_get_names_that_differ(paths, titles, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in map(Path, paths.split()):
        file = path if path.suffix else path / "policy.onnx"
        file.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(POLICY_FILE, file)
    assert [player.title for player in Roster(paths.split()).files.values()] == titles
