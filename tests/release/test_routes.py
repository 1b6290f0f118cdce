"""Every route of `cambio serve`, on a server that is started as a user starts it."""

import contextlib
import http.client
import json
import re
import subprocess
import sys
import threading

import pytest

import cambio_env
from tests.release.helpers import DATA


@pytest.fixture(scope="module")
def ask():
    command = [sys.executable, "-m", "cambio_env", "serve", "--port", "0", "--no-open"]
    with subprocess.Popen([*command, "--policy", DATA / "policy_v1.onnx"], stdout=subprocess.PIPE, text=True) as server:
        deadline = threading.Timer(300, server.kill)  # long enough to compile the engine
        deadline.start()
        try:
            port = next(int(found[1]) for line in server.stdout if (found := re.search(r"127\.0\.0\.1:(\d+)", line)))

            def ask(route, body=None, status=200):
                with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
                    text = None if body is None else json.dumps(body)
                    connection.request(*route.split(), text, {"content-type": "application/json"})
                    response = connection.getresponse()
                    answer = response.read().decode()
                assert response.status == status, f"{route}: {answer}"
                return json.loads(answer) if "json" in response.headers["content-type"] else answer

            yield ask
        finally:
            deadline.cancel()
            server.kill()


def test_the_page_and_the_menu(ask):
    assert ask("GET " + re.search(r"/static/[\w.-]+", ask("GET /"))[0])
    menu = ask("GET /api/menu")
    players = {"beginner", "casual", "skilled", "expert", "champion", "random", "file-1"}
    assert {player["key"] for player in menu["players"]} >= players
    assert menu["comforts"].items() >= {"memory_aid": False, "relaxed": False, "bot_delay_ms": 1500}.items()


def test_playing_a_round(ask):
    form = {"opponents": ["expert"], "rules": "standard", "match": False}
    table = "/api/tables/" + ask("POST /api/tables", form, 201)["key"]
    ask(f"PUT {table}/comforts", {"memory_aid": True, "relaxed": True, "bot_delay_ms": 200})
    message, hints = ask(f"GET {table}"), []
    while not message["sheet"]["rounds"]:
        offers = [offer["move"] for offer in message["prompt"]["offers"]]
        if "draw" in offers:
            hints.append(ask(f"GET {table}/hint?version={message['version']}"))
        move = next(move for move in ["call", "pass", "discard", *offers] if move in offers)
        message = ask(f"POST {table}/moves", {"version": message["version"], "move": move})
    assert hints[0]["odds"]
    record = ask(f"GET {table}/rounds/1/record")
    assert cambio_env.Game.replay(record).scores == message["sheet"]["rounds"][0]["scores"]
    replay = ask(f"POST {table}/rounds/1/replay", status=201)["key"]
    assert ask(f"GET /api/replays/{replay}/record") == record


def test_watching_and_replaying(ask):
    watched = ask("POST /api/watch", {"players": ["casual", "random", "expert"], "rules": "stick"}, 201)["key"]
    game = cambio_env.Game.replay(ask(f"GET /api/replays/{watched}/record"))
    assert (game.num_players, game.rules, game.is_over) == (3, cambio_env.Rules.preset("stick"), True)
    replay = "/api/replays/" + ask("POST /api/replays", json.loads((DATA / "record_v1.json").read_text()), 201)["key"]
    assert ask(f"GET {replay}")
    assert ask(f"GET {replay}/steps/1?since=0&seat=0&judge=random") != ask(f"GET {replay}/steps/1")
