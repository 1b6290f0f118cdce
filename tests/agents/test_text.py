"""`TextPolicy`: its prompts, how it reads replies, and what happens when they are bad or a call fails."""

import csv
import io
import json
import random
import shutil
import threading
import zlib
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cambio_env import (
    CambioError,
    Game,
    PolicyError,
    Rules,
    TextPolicy,
    evaluate,
    files,
    load_policy,
    review,
    tournament,
    write_report,
)
from cambio_env.agents.llm.replies import find_move
from cambio_env.engine.moves import moves_for
from tests import players
from tests.command import cambio
from tests.helpers import DATA, Episode, play, table
from tests.players import Caller

TURN, DRAWN, LOOK = ["draw", "take", "call"], ["discard", "swap 0", "swap 1"], ["pass", "look 0.1", "look 1.1"]


def legal_in(prompt):
    prompt = prompt if isinstance(prompt, str) else prompt[-1]["content"]
    return prompt.rpartition("Legal moves: ")[2].split(", ")


def replaying(folder, name="mine"):
    return {"name": name, "transcript": folder / "kept.jsonl", "reuse": True}


class Model:
    """Plays as `Caller` does, or else by a checksum of the whole prompt. It fails at its call number `fails_at`."""

    def __init__(self, fails_at=None, erratic=False, error=TimeoutError):
        self.prompts, self.fails_at, self.erratic, self.error = [], fails_at, erratic, error

    def __call__(self, prompt):
        self.prompts.append(prompt)
        if len(self.prompts) == self.fails_at:
            raise self.error("no answer")
        legal = legal_in(prompt)
        if self.erratic:
            return legal[0 if "pass" in legal else zlib.crc32(prompt.encode()) % len(legal)]
        return f"Let me think. Move: {next(m for m in ['call', 'pass', 'discard', 'draw'] if m in legal)}"


@pytest.mark.parametrize(
    ("reply", "legal", "move"),
    [
        ("draw", TURN, "draw"),
        (" Take.\n", TURN, "take"),
        ("I could take or call, but my hand is poor.\n\n**Move:** `draw`", TURN, "draw"),
        ("Move: call\nWait, no. Move: take", TURN, "take"),
        ("If I call now, I lose.\nMove: $draw$", TURN, "draw"),
        ("### **Final move**:\n```\nSwap 1.\n```\n", DRAWN, "swap 1"),
        (r"Move: $\boxed{\text{look 1.1}}$", LOOK, "look 1.1"),
        ('{"move": "draw"}', TURN, "draw"),
        ("[THINK]Move: call[/THINK]draw", TURN, "draw"),
        ("To call, then?</think>Move: take", TURN, "take"),
        ("", TURN, None),
        ("If I call now, I lose.", TURN, None),
        ("I will draw.", TURN, None),
        ("[THINK]\nMove: call\n[/THINK]", TURN, None),
        ("[THINK]\nMove: call\n[/THINK]A draw seems best.", TURN, None),
        ("<think>Hm.\nMove: call", TURN, None),
        ("Move: swap 1 or swap 2", DRAWN, None),
        ("Move: swap 1 (or 0)", DRAWN, None),
        ("Move: call\nNo, that loses. Better to draw.", TURN, None),
        ("Move: call?", TURN, None),
        ("Move: ~~call~~", TURN, None),
        ("Worst move: call", TURN, None),
        ("The options:\n* draw\n* call", TURN, None),
        ("Legal moves: call", TURN, None),
        ("To discard is poor. Move: swap 7", DRAWN, None),
        ("Move: swap 10", DRAWN, None),
        ("Move: look 1", LOOK, "look 0.1"),
        ("Move: look 1", ["pass", "look 1.1"], None),
        ("snap 2", ["pass", "snap 0.2", "snap 1.2"], "snap 0.2"),
        ("Move: swap 0.1", DRAWN, "swap 1"),
        ("Move: swap 1.1", DRAWN, None),
        ("Move: swap 0.0.1", DRAWN, None),
        ("Move: draw 0", TURN, None),
        ("Move: swap 1 of hearts", DRAWN, None),
    ],
)
def test_the_move_in_a_reply(reply, legal, move):
    assert find_move(reply, legal) == move


@given(st.text("move: draw,swap01.\n*", max_size=40), st.sampled_from(moves_for(6, 8).names))
def test_a_last_labelled_move_is_found_after_any_text(text, move):
    assert find_move(f"{text}\nMove: {move}", moves_for(6, 8).names) == move
    assert find_move(f"{text}\nMove: {move} or draw", moves_for(6, 8).names) is None
    assert find_move(f"[THINK]{text}\nMove: {move}[/THINK]", moves_for(6, 8).names) is None


@pytest.mark.parametrize("memory", [True, False])
def test_the_prompt_has_the_rules_in_force_and_the_position(memory):
    def prompt(hands):
        return TextPolicy(Model(), memory=memory).prompt(game := play(table(hands, "6C 5C", "stick"), "draw")), game

    text, game = prompt("AS 2S 3S 4S | 2H 3H 4H 5H")
    assert "The pile cannot be taken from." in " ".join(text.split())
    assert game.describe(0, memory).rpartition("\n")[0] in text
    assert ("- slot 3: the 4 of spades (worth 4)" in text) == memory
    assert text.splitlines()[-1] == "Legal moves: discard, swap 0, swap 1, swap 2, swap 3"
    assert prompt("QS JS 3S 4S | KH KD 9H 8H")[0] == text


@pytest.mark.parametrize(("episode", "memory"), [("round", True), ("match", False)])
def test_an_evaluation_sends_the_prompts_that_a_game_would(episode, memory):
    rules, batched, by_hand = Rules(max_rounds=2, max_turns=3), Model(erratic=True), Model(erratic=True)
    evaluate(TextPolicy(batched, memory=memory), "greedy", deals=2, rules=rules, episode=episode, forget=0.2 * memory)
    text, greedy = TextPolicy(by_hand, memory=memory), load_policy("greedy", rules)
    for deal, seat in np.ndindex(2, 2):
        played = Episode(deal, rules=rules, episode=episode, forget=0.2 * memory)
        while (mover := played.game.current_player) is not None:
            played.play(text.choose(played.game) if mover == seat else greedy.act(played.game.observe(mover)))
    assert sorted(batched.prompts) == sorted(by_hand.prompts)


def test_its_prompts_in_a_vector_env_follow_illegal_moves_and_new_deals():
    models, rng = [Model(erratic=True), Model(erratic=True)], np.random.default_rng(0)
    one, many = (
        make("cambio_env:Cambio-v0", opponents=TextPolicy(model, memory=False), illegal="random")
        for make, model in zip((gymnasium.make, gymnasium.make_vec), models, strict=True)
    )
    for step in range(60):
        if step % 25 == 0 or one.unwrapped.game.is_over:
            for env in (one, many):
                env.reset(seed=None if step else 5)
        one.step(action := int(rng.integers(8)))
        many.step([action])
    assert models[0].prompts == models[1].prompts
    assert len(models[0].prompts) > 30


def test_it_plays_on_either_side_and_in_an_env():
    model = Model()
    result = evaluate(TextPolicy(model), deals=5)
    assert result.margin == evaluate(Caller(), deals=5).margin
    assert result.to_dict()["text_counts"] == {"policy": {"prompts": len(model.prompts), "unusable_replies": 0}}
    mixed = evaluate("counter", ["greedy", TextPolicy(Model())], deals=3)
    assert (mixed.margin, [*mixed.text_counts]) == (
        evaluate("counter", ["greedy", Caller()], deals=3).margin,
        ["against"],
    )
    text, plain = (gymnasium.make("Cambio-v0", opponents=other) for other in (TextPolicy(Model()), Caller()))
    assert np.array_equal(text.reset(seed=3)[0], plain.reset(seed=3)[0])
    assert np.array_equal(text.step(4)[0], plain.step(4)[0])


def test_in_a_vector_env_it_is_sent_what_it_is_in_a_single_one():
    def prompts(make, action):
        model = Model(erratic=True)
        long_match = {"episode": "match", "rules": Rules(score_limit=None)}
        env = make("Cambio-v0", opponents=TextPolicy(model, memory=False), illegal="random", **long_match)
        env.reset(seed=0)
        for _ in range(20):
            env.step(action)
        return model.prompts

    assert prompts(gymnasium.make_vec, np.array([4])) == prompts(gymnasium.make, 4) != []


def test_an_unusable_reply_is_asked_for_again_and_then_raises():
    game, prompts = play(Game(seed=0), "close"), []
    assert TextPolicy(lambda prompt: "take" if "try 3 of 3" in prompt else "Hm.").choose(game) == "take"
    with pytest.raises(PolicyError, match=r"in 2 tries, .* Its last reply was 'Hm\.', and .*: draw, take, call"):
        TextPolicy(lambda prompt: prompts.append(prompt) or "Hm.", retries=1).choose(game)
    assert [prompt.splitlines()[-1] for prompt in prompts] == ["Legal moves: draw, take, call"] * 2


def test_a_fallbacks_moves_are_counted():
    result = evaluate(TextPolicy(lambda prompt: "Hm.", name="mute", fallback="greedy", retries=1), deals=2)
    moves = result.text_counts["policy"]["fallback_moves"]
    assert (result.margin, moves > 20) == (evaluate("greedy", deals=2).margin, True)
    assert str(result).splitlines()[3:] == [
        f"note: about mute: prompts: {2 * moves}; unusable replies: {2 * moves}; moves made by its fallback: {moves}"
    ]


@pytest.mark.parametrize(("starter", "asked"), [("4C", True), ("AC", False), ("5C", False)])
def test_with_skip_snaps_it_is_asked_only_about_a_match_that_it_knows(starter, asked):
    game, model = table("AS 2S 3S 4S | 2H 3H 4H 5H", starter), Model()
    game.ask(0)
    policy = TextPolicy(model, skip_snaps=True)
    assert (policy.choose(game), len(model.prompts)) == ("pass", asked)
    assert policy.take_counts() == {"prompts": asked, "unusable_replies": 0, "skipped_snaps": not asked}


def test_every_form_of_a_result_says_how_it_was_obtained(tmp_path):
    standings = tournament(["greedy", TextPolicy(Model(), name="lm", skip_snaps=True, memory=False)], deals=2)
    counts = standings.to_dict()["pairings"][1]["text_counts"]["policy"]
    label = f"where it knew of no match: {counts['skipped_snaps']}; prompts without the memory aid: {counts['prompts']}"
    write_report(standings, tmp_path / "report.html")
    assert label in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert [label in row["notes"] for row in csv.DictReader(io.StringIO(standings.to_csv()))] == [True, True]


def test_batched_and_concurrent_calls_change_no_result():
    model, sizes, pair = Model(erratic=True), [], threading.Barrier(2, timeout=30)
    expected = evaluate(TextPolicy(model), deals=4)
    batched = TextPolicy(lambda prompts: sizes.append(len(prompts)) or [*map(model, prompts)], batch=3, concurrency=2)
    assert (evaluate(batched, deals=4).to_dict(), max(sizes)) == (expected.to_dict(), 3)
    together = TextPolicy(lambda prompt: (pair.wait(), "pass")[1], concurrency=2)
    assert together.choose_all([Game(seed=0), Game(seed=1)]) == ["pass", "pass"]


def test_a_failed_call_keeps_the_finished_deals_and_the_transcript_the_rest(tmp_path):
    whole, broken, mended = Model(), Model(fails_at=30), Model()
    expected, kept = evaluate(TextPolicy(whole), deals=8), replaying(tmp_path, "TextPolicy")
    with pytest.raises(PolicyError, match="policy TextPolicy failed: TimeoutError: no answer") as caught:
        evaluate(TextPolicy(broken, **kept), deals=8)
    assert caught.value.result == evaluate(TextPolicy(Model()), deals=caught.value.result.deals)
    with open(kept["transcript"], "a") as file:
        file.write('{"policy": "cut sh')
    resumed = evaluate(TextPolicy(mended, **kept), deals=8)
    assert (resumed.margin, mended.prompts) == (expected.margin, whole.prompts[29:])
    assert resumed.text_counts["policy"]["reused_replies"] == 29
    assert json.loads(kept["transcript"].read_text().splitlines()[31])["prompt"] == whole.prompts[29]


def test_replies_under_way_are_kept_when_another_call_fails(tmp_path):
    games, started = [Game(seed=0), Game(seed=1)], threading.Barrier(2, timeout=30)

    def reply(prompt):
        started.wait()
        return {policy.prompt(games[1]): "pass"}[prompt]

    policy = TextPolicy(reply, concurrency=2, transcript=tmp_path / "kept.jsonl")
    with pytest.raises(PolicyError, match="failed: KeyError"):
        policy.choose_all(games)
    assert [json.loads(line).get("move") for line in (tmp_path / "kept.jsonl").open()] == [None, "pass"]


def test_a_tournament_goes_on_from_the_deal_that_failed(tmp_path):
    whole, broken = Model(), Model(fails_at=30)
    expected, policy = tournament([TextPolicy(whole, name="lm"), "greedy"], deals=8), TextPolicy(broken, name="lm")
    with pytest.raises(PolicyError):
        tournament([policy, "greedy"], deals=8, journal=tmp_path / "kept")
    assert tournament([policy, "greedy"], deals=8, journal=tmp_path / "kept") == expected
    assert len(broken.prompts) - len(whole.prompts) in range(1, 10)  # those of one deal


def test_the_command_prints_the_finished_deals(monkeypatch):
    monkeypatch.setattr(players, "model", TextPolicy(Model(fails_at=30)), raising=False)
    ran = cambio("eval", "tests.players:model", "--deals", 8, "--json")
    deals = json.loads(ran.out)["deals"]
    assert (ran.code, json.loads(ran.out)["margin"]) == (2, evaluate(Caller(), deals=deals).margin)
    assert ran.err.splitlines() == [
        f"Stopped after {deals} deals. These are their figures.",
        "error: policy tests.players:model failed: TimeoutError: no answer",
    ]


@pytest.mark.parametrize("stored", ["transcript_v1.jsonl", "transcript_v2.jsonl"])
def test_replies_to_an_earlier_releases_words_are_kept_and_asked_for_anew(tmp_path, stored):
    path = Path(shutil.copy(DATA / stored, tmp_path))
    with pytest.warns(UserWarning, match="in the words of an earlier release, so the model is asked anew"):
        policy = TextPolicy(lambda prompt: "draw", name="mine", transcript=path, reuse=True)
    assert policy.choose(play(Game(seed=0), "close")) == "draw"
    assert path.read_bytes().startswith((DATA / stored).read_bytes())


def test_a_stored_transcript_of_a_chat_is_replayed(tmp_path):
    kept = {"name": "mine", "transcript": shutil.copy(DATA / "transcript_v3.jsonl", tmp_path), "reuse": True}
    stored = json.loads((DATA / "transcript_v3.jsonl").read_text().splitlines()[1])
    policy = TextPolicy(Model(fails_at=1), style="chat", **kept)
    policy.prompt = lambda *_: stored["prompt"]
    assert policy.choose(play(Game(seed=0), "close")) == "take"
    with pytest.warns(UserWarning, match="in another style"):
        TextPolicy(Model(), **kept)


@pytest.mark.filterwarnings("ignore:.*earlier release")
@pytest.mark.parametrize(("stored", "replayed"), [("transcript_v1.jsonl", "call"), ("transcript_v2.jsonl", "take")])
def test_a_stored_transcript_is_reused_only_on_request_and_for_its_policy(tmp_path, stored, replayed):
    """The first holds "I will take it.", which states no move, so its second try is put to the model."""
    game, path = play(Game(seed=0), "close"), shutil.copy(DATA / stored, tmp_path)

    def move(**options):
        policy = TextPolicy(lambda prompt: "call" if "again" in prompt else "draw", transcript=path, **options)
        policy.prompt = lambda _, attempt: "Legal moves: draw, take, call" if attempt == 1 else "again"
        return policy.choose(game), policy.take_counts().get("reused_replies")

    found = [move(name="mine", reuse=True), move(name="other", reuse=True), move(name="mine")]
    assert found == [(replayed, 1), ("draw", None), ("draw", None)]


def sampling(seed):
    rng = random.Random(seed)
    return lambda prompt: "pass" if "pass" in legal_in(prompt) else rng.choice(legal_in(prompt))


@pytest.mark.parametrize("recorded_with_reuse", [False, True])
def test_a_model_that_samples_is_replayed_whatever_the_concurrency(tmp_path, recorded_with_reuse):
    """Against itself under `tiny`, the same prompt comes up again and again, within a deal and across deals."""
    kept, table = replaying(tmp_path), {"rules": "tiny", "deals": 20}
    plain, first = (
        TextPolicy(sampling(0), name="mine"),
        TextPolicy(sampling(0), **kept | {"reuse": recorded_with_reuse}),
    )
    expected = evaluate(plain, plain, **table)
    assert evaluate(first, first, **table) == expected
    again = TextPolicy(Model(fails_at=1), concurrency=3, **kept)
    for _ in range(2):
        assert evaluate(again, again, **table).score.margins == expected.score.margins


class Dicer:
    """A user's own opponent, with a generator of its own."""

    def reseed(self, seed):
        self.rng = np.random.default_rng(seed)

    def act(self, observed):
        return self.rng.choice(np.flatnonzero(observed["action_mask"]))


@pytest.mark.parametrize("against", ["champion", "random", {"greedy": 1, "random": 1}, Dicer()])
def test_a_transcript_is_replayed_whole_at_another_concurrency_whoever_draws_lots(tmp_path, against):
    def reply(prompt):
        return "Hm." if "Held by you" in prompt else sampling(prompt)(prompt)

    kept = replaying(tmp_path) | {"fallback": "random", "retries": 0}
    first = evaluate(TextPolicy(reply, concurrency=2, **kept), against, deals=5, by_deal=True)
    again = evaluate(TextPolicy(Model(fails_at=1), concurrency=3, **kept), against, deals=5, by_deal=True)
    counts = first.text_counts["policy"]
    assert (again.score.deal_margins, counts["fallback_moves"] > 0) == (first.score.deal_margins, True)
    assert again.text_counts["policy"]["reused_replies"] == counts["prompts"]


@pytest.mark.parametrize("named_by", ["itself", "the tournament"])
def test_a_journal_knows_a_model_by_its_name_after_a_restart(tmp_path, named_by):
    def played(model, name="mine", **options):
        if named_by == "itself":
            policies = [TextPolicy(model, name=name, **options), "random"]
        else:
            policies = {name: TextPolicy(model, **options), "random": "random"}
        return tournament(policies, deals=8, journal=tmp_path / "kept").played[0].margin

    whole, broken, mended = Model(), Model(fails_at=20), Model()
    with pytest.raises(PolicyError):
        played(broken)
    assert played(mended, concurrency=3) == evaluate(TextPolicy(whole), "random", deals=8).margin
    assert len(mended.prompts) in range(len(whole.prompts) - 19, len(whole.prompts) - 9)  # and one deal again
    played(Model(fails_at=1))
    for other in (
        {"name": "another"},
        {"skip_snaps": True},
        {"memory": False},
        {"fallback": "greedy"},
        {"style": "chat"},
    ):
        with pytest.raises(PolicyError, match="no answer"):
            played(Model(fails_at=1), **other)


def test_two_models_of_one_name_keep_their_own_results(tmp_path):
    models = [TextPolicy(Model(erratic=erratic), name="lm") for erratic in (False, True)]
    results = tournament([*models, "greedy"], deals=2, journal=tmp_path / "kept").results
    margins = [results[name, "greedy"].margin for name in ("lm", "lm (2)")]
    assert (margins, len(set(margins))) == ([evaluate(model, "greedy", deals=2).margin for model in models], 2)


def test_a_journal_never_takes_one_nameless_model_for_another_and_says_so(tmp_path):
    for model in (Model(), Model()):
        with pytest.warns(UserWarning, match="unless you give it a name"):
            tournament([TextPolicy(model), "greedy"], deals=2, journal=tmp_path / "kept")
        assert model.prompts


@given(st.lists(st.sampled_from(["Move:", "<think>", "</think>", "take", "\\boxed{", "\n", "\ud800"]) | st.text()))
def test_any_reply_is_a_legal_move_or_goes_to_the_fallback(parts):
    game, policy = play(Game(seed=0), "close"), TextPolicy(lambda prompt: "".join(parts), fallback="greedy", retries=0)
    assert policy.choose(game) in game.legal_moves()
    counts = policy.take_counts()
    assert (counts["prompts"], counts["fallback_moves"]) == (1, counts["unusable_replies"])


def test_a_model_keeps_its_replies_apart_from_another_under_the_same_attribute(tmp_path, monkeypatch):
    for name, model in (("one", Model()), ("other", Model(erratic=True))):
        monkeypatch.setattr(players, "model", TextPolicy(model, **replaying(tmp_path, name)), raising=False)
        assert "reused_replies" not in evaluate("tests.players:model", deals=2).text_counts["policy"]


def test_a_transcript_opens_at_any_size(tmp_path, monkeypatch):
    expected = evaluate(TextPolicy(Model(), **replaying(tmp_path)), deals=4)
    monkeypatch.setattr(files, "MAX_LINE_BYTES", (tmp_path / "kept.jsonl").stat().st_size // 4)
    assert evaluate(TextPolicy(Model(fails_at=1), **replaying(tmp_path)), deals=4).margin == expected.margin


@pytest.mark.parametrize(
    ("call", "deals"),
    [
        (lambda model, **told: evaluate(model, **told), 100),
        (lambda model, **told: evaluate("greedy", model, episode="match", **told), 10),
        (lambda model, **told: tournament([model, "greedy"], **told), 100),
        (lambda model, **told: review(model, reference="greedy", effort=0.001, **told), 100),
    ],
)
def test_text_is_given_few_deals_by_default(call, deals):
    def stop(done, total):
        raise InterruptedError(total)

    with pytest.raises(InterruptedError, match=f"^{deals}$"):
        call(TextPolicy(Model()), progress=stop)


@pytest.mark.parametrize("concurrency", [1, 2])
def test_ctrl_c_keeps_the_finished_deals(tmp_path, concurrency):
    whole, model = Model(), Model(fails_at=30, error=KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt) as caught:
        evaluate(TextPolicy(model, concurrency=concurrency), deals=8)
    assert caught.value.result == evaluate(TextPolicy(Model()), deals=caught.value.result.deals)
    model.prompts.clear()
    pair, kept = (
        [TextPolicy(model, name="lm", concurrency=concurrency), "greedy"],
        {"deals": 8, "journal": tmp_path / "kept"},
    )
    with pytest.raises(KeyboardInterrupt):
        tournament(pair, **kept)
    assert tournament(pair, **kept) == tournament([TextPolicy(whole, name="lm"), "greedy"], deals=8)
    assert len(model.prompts) - len(whole.prompts) < 20  # and not the 30 of starting again


def test_a_reply_that_stopped_the_run_is_not_reused(tmp_path):
    game, options = play(Game(seed=0), "close"), replaying(tmp_path)
    with pytest.raises(PolicyError):
        TextPolicy(lambda prompt: "Hm.", **options).choose(game)
    mended = TextPolicy(lambda prompt: "take", **options)
    assert (mended.choose(game), mended.take_counts()["reused_replies"]) == ("take", 2)


@pytest.mark.parametrize(
    ("reply", "options", "message"),
    [
        ("gpt", {}, "reply must be a function"),
        (lambda prompt: None, {}, "a reply must be a string, not None"),
        (lambda prompts: "pass", {"batch": 2}, "must return a list with a string for each prompt"),
        (Model(fails_at=1), {"fallback": "randon"}, "Did you mean 'random'?"),
        (Model(), {"fallback": True}, "fallback must be the name of a policy"),
        (Model(), {"fallback": "champion-memory-v1"}, "cannot be a fallback"),
        (Model(), {"retries": -1}, "retries must be from 0"),
        (Model(), {"style": "shot"}, "Did you mean 'short'?"),
        (Model(), {"style": "short", "memory": False}, "needs the memory aid"),
        (Model(), {"skip_snaps": "no"}, "skip_snaps must be True or False"),
        (Model(), {"reuse": True}, "reuse needs a transcript"),
        (Model(), {"reuse": True, "transcript": "/dev/null/kept"}, "and a name, which tells this model's replies from"),
        (Model(), {"transcript": DATA / "journal_v2.jsonl"}, "is not a transcript, so it was left alone"),
    ],
)
def test_bad_arguments(reply, options, message):
    with pytest.raises(CambioError, match=message):
        evaluate(TextPolicy(reply, **options), deals=2)


def test_a_plain_function_on_the_command_line_is_pointed_to_text_policy(monkeypatch):
    monkeypatch.setattr(players, "reply", lambda prompt: "pass", raising=False)
    ran = cambio("eval", "tests.players:reply")
    assert (ran.code, "from a prompt to a reply in cambio_env.TextPolicy" in ran.err) == (2, True)


@pytest.mark.parametrize("style", ["full", "chat"])
def test_only_a_match_is_told_of_one_and_nobody_of_winning(style):
    def first_prompt(episode):
        with pytest.raises(PolicyError):
            evaluate(TextPolicy(model := Model(fails_at=1), style=style), deals=2, episode=episode)
        return json.dumps(model.prompts[0])

    in_round, in_match = first_prompt("round"), first_prompt("match")
    assert "largest margin: the other player's score less yours" in in_round
    assert "largest margin: the other player's total less yours" in in_match
    for words in ("Match:", "This is round 1 of a match."):
        assert (words in in_round, words in in_match) == (False, True)
    assert " win" not in in_round + in_match


def test_an_observation_is_not_enough():
    with pytest.raises(CambioError, match=r"use game\.play\(policy\.choose\(game\)\)"):
        TextPolicy(Model()).act(Game(seed=0).observe(0))
