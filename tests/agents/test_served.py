"""`openai:MODEL` and `ServedPolicy`, against a mock server."""

import json
import pickle

import pytest

from cambio_env import ServedPolicy, evaluate
from tests.chat_server import chat_server, completion
from tests.command import cambio
from tests.players import Caller

KEY = "sk-a-secret-for-this-test"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with chat_server() as running:
        yield running


def evaluated(server, *options):
    ran = cambio("eval", "openai:org/model:7b", "--base-url", server.url, "--deals", 2, "--json", *options)
    assert ran.code == 0, ran.err
    return json.loads(ran.out)


def test_the_command_plays_the_model_and_counts_its_tokens(server):
    result, calls = evaluated(server, "--concurrency", 3), len(server.requests)
    assert (result["policy"], result["margin"]) == ("openai:org/model:7b", evaluate(Caller(), deals=2).margin)
    counts = {"prompts": calls, "unusable_replies": 0, "prompt_tokens": 100 * calls, "reply_tokens": 3 * calls}
    assert result["text_counts"] == {"policy": counts}
    sent = {(each["path"], each["model"], each["key"], len(each["messages"])) for each in server.requests}
    assert sent == {("/v1/chat/completions", "org/model:7b", f"Bearer {KEY}", 1)}


def test_its_options_reach_the_server_and_the_name(server):
    result = evaluated(server, "--style", "short", "--skip-snaps", "--set", "temperature=0", "--set", "stop=END")
    assert result["policy"] == 'openai:org/model:7b stop="END" temperature=0'
    assert {(each["temperature"], each["stop"], each["messages"][0]["content"]) for each in server.requests} == {
        (0, "END", "Cambio")
    }
    counts = result["text_counts"]["policy"]
    assert (counts["short_prompts"], counts["skipped_snaps"] > 0) == (len(server.requests), True)


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_retried(server, status):
    server.first = [(status, {"error": {"message": "busy"}})] * 5
    counts = evaluated(server)["text_counts"]["policy"]
    assert (counts["prompts"], counts["unusable_replies"]) == (len(server.requests) - 5, 0)


def test_an_empty_reply_is_an_unusable_one(server):
    server.first = [completion(None), completion(""), completion("", choices=[], usage=None)]
    counts = evaluated(server, "--concurrency", 2)["text_counts"]["policy"]
    assert (counts["unusable_replies"], counts["uncounted_replies"]) == (3, 1)


def test_a_dropped_connection_is_retried_even_at_the_first_call(server):
    server.first = [(None, None)]
    assert evaluated(server)["text_counts"]["policy"]["prompts"] == len(server.requests) - 1


@pytest.mark.parametrize(
    ("answer", "unusable"),
    [
        (completion("Move: snap 1", "length"), 1),
        (completion("", choices=[{"index": 0, "finish_reason": "content_filter"}]), 1),
        (completion([{"type": "text", "text": "Move: pass"}]), 0),
    ],
)
def test_a_reply_that_is_cut_off_withheld_or_in_parts(server, answer, unusable):
    server.first = [answer]
    assert evaluated(server)["text_counts"]["policy"]["unusable_replies"] == unusable


def test_one_servers_replies_are_not_reused_as_anothers(server, tmp_path):
    evaluated(server, "--transcript", tmp_path / "kept.jsonl")
    with chat_server() as other:
        evaluated(other, "--transcript", tmp_path / "kept.jsonl")
    assert len(other.requests) == len(server.requests)


def test_the_key_is_written_nowhere_and_a_transcript_saves_the_calls(server, tmp_path):
    server.first = [completion(f"Your key is {KEY}.")]
    kept = "--transcript", tmp_path / "kept.jsonl", "--style", "chat"
    first = evaluated(server, *kept, "--report", tmp_path / "report.html", "--save-games", tmp_path / "games")
    server.requests.clear()
    assert (evaluated(server, *kept)["margin"], server.requests) == (first["margin"], [])
    policy = ServedPolicy("model", server.url)
    evaluate(policy, deals=2)
    written = [path.read_bytes() for path in tmp_path.rglob("*.*")]
    assert len(written) > 2
    assert not any(KEY.encode() in data for data in [*written, json.dumps(first).encode(), pickle.dumps(policy)])


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((401, {"error": {"message": f"Wrong key: {KEY}\x1b[2J"}}), "Wrong key: [key]"),
        ((404, {"error": {"message": "No such model"}}), "No such model"),
        ((200, "<html>Welcome</html>"), "gave no chat completion. Check the base URL"),
        ((200, {"error": {"message": "Out of credit"}}), "Out of credit"),
    ],
)
def test_a_refusal_is_one_line_with_the_servers_words(server, answer, message):
    server.answer = lambda request: answer
    ran = cambio("eval", "openai:model", "--base-url", server.url)
    assert (ran.code, message in ran.err, len(ran.err.splitlines())) == (2, True, 1)
    assert (KEY in ran.err, "\x1b" in ran.err) == (False, False)


def test_a_server_that_is_not_there_is_not_waited_for(monkeypatch):
    with chat_server() as stopped:
        pass
    monkeypatch.setattr("time.sleep", lambda seconds: pytest.fail("it was retried"))
    ran = cambio("eval", "openai:model", "--base-url", stopped.url.replace("//", "//me:password@"))
    assert (ran.code, "cannot be reached" in ran.err, "password" in ran.err) == (2, True, False)


def test_the_variable_names_the_server_wherever_a_policy_goes(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.delenv("OPENAI_API_KEY")
    ran = cambio("tournament", "openai:model", "greedy", "--deals", 2)
    assert (ran.code, "tokens written" in ran.out, server.requests[0]["key"]) == (0, True, "Bearer none")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["openai:model"], "there is no default server"),
        (["greedy", "--against", "openai:model"], "there is no default server"),
        (["openai:", "--base-url", "URL"], "name the model"),
        (["openai:model", "--base-url", "localhost:8000"], "must be an address"),
        (["openai:model", "--base-url", "http://localhost:port"], "must be an address"),
        (["openai:model", "--base-url", "URL", "--set", "temperature"], "--set takes FIELD=VALUE"),
        (["openai:model", "--base-url", "URL", "--set", "stream=true"], "stream cannot be set"),
        (["counter", "--baseline", "openai:model", "--base-url", "URL"], "reads the history as text"),
        (["counter", "--base-url", "URL"], "--base-url is only for a model named as openai:MODEL"),
    ],
)
def test_bad_arguments_cost_no_call(server, arguments, message):
    ran = cambio("eval", *(server.url if word == "URL" else word for word in arguments))
    assert (ran.code, message in ran.err, server.requests) == (2, True, [])
