"""training/verifiers_env.py with the real verifiers, against a mock server."""

import json
import subprocess
import sys

import pytest

import cambio_env
from tests.chat_server import calling_at_once, chat_server, completion
from tests.libraries.no_network import ROOT, only_this_machine

KEY, FIRST_SEED = "sk-a-secret-for-this-test", 2**31


def run(folder, *options, answer=calling_at_once):
    """The episodes, and the server's requests."""
    with chat_server(answer) as server, only_this_machine(folder) as variables:
        command = [sys.executable, ROOT / "training/verifiers_env.py", "mock", "--base-url", server.url, "--no-rich"]
        variables |= {"OPENAI_API_KEY": KEY, "PRIME_API_KEY": "with-which-it-would-upload", "HOME": str(folder)}
        ran = subprocess.run([*command, *options], cwd=folder, env=variables, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    (traces,) = folder.glob("outputs/*/traces.jsonl")
    assert not any(KEY.encode() in path.read_bytes() for path in folder.glob("outputs/**/*.*"))
    return [json.loads(line) for line in traces.read_text().splitlines()], server.requests


def rewards(episode):
    return {trace["agent"]["name"]: trace["rewards"]["margin"]["score"] for trace in episode["traces"]}


@pytest.mark.parametrize(("opponents", "players"), [("self", 2), ("self", 3), ("champion", 2)])
def test_each_seat_is_sent_and_paid_what_a_text_game_gives(tmp_path, opponents, players):
    table = "--env.opponents", opponents, "--env.num-players", str(players)
    episodes, requests = run(tmp_path, "-n", "2", "-r", "2", *table)
    assert sorted(episode["task"]["data"]["seed"] - FIRST_SEED for episode in episodes) == [0, 0, 1, 1]
    asked = []
    for episode in episodes:
        game = cambio_env.TextGame(episode["task"]["data"]["seed"], opponents, num_players=players)
        while not game.done:
            asked.append(game.messages)
            game.step(calling_at_once({"messages": game.messages})[1]["choices"][0]["message"]["content"])
        seats = range(players if opponents == "self" else 1)
        assert rewards(episode) == {f"seat_{seat}": game.rewards[seat] for seat in seats}
    assert sorted(json.dumps(request["messages"]) for request in requests) == sorted(map(json.dumps, asked))
    assert {request["key"] for request in requests} == {f"Bearer {KEY}"}


@pytest.mark.parametrize("reply", [completion("Hm."), completion("pass", "length")], ids=["unusable", "too long"])
def test_a_bad_reply_pays_the_least(tmp_path, reply):
    (episode,), _ = run(tmp_path, "-n", "1", answer=lambda request: reply)
    assert list(rewards(episode).values()) == pytest.approx([-4.6])


def test_a_round_that_a_limit_cuts_off_pays_every_seat_the_least(tmp_path):
    (episode,), _ = run(tmp_path, "-n", "1", "--env.seat-0.max-turns", "1")
    assert rewards(episode) == pytest.approx({"seat_0": -4.6, "seat_1": -4.6})


def test_a_chat_that_outgrows_the_model_pays_the_least(tmp_path):
    def answer(request):
        too_long = 400, {"error": {"message": "This model's maximum context length is 700 tokens"}}
        return too_long if len(request["messages"]) > 2 else calling_at_once(request)

    (episode,), _ = run(tmp_path, "-n", "1", answer=answer)
    assert (episode["ok"], rewards(episode)) == (True, pytest.approx({"seat_0": -4.6, "seat_1": -4.6}))


def test_a_servers_failure_is_no_reward(tmp_path):
    (episode,), _ = run(tmp_path, "-n", "1", answer=lambda request: (400, {"error": {"message": "No such model"}}))
    assert (episode["ok"], [trace.get("rewards", {}) for trace in episode["traces"]]) == (False, [{}])
