"""`TextGame`, and its agreement with the envs and with `TextPolicy`."""

import copy
import pickle
import random
import re

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cambio_env import CambioError, Game, PolicyError, Rules, TextGame, TextPolicy, evaluate, load_policy
from tests.helpers import deck_of, house_rules, lively_move, play, table

STYLES = ["chat", "full", "short"]


def move_of(policy, game):
    return game.action_name(policy.act(game.observe(game.current_player)))


def played(text, choose):
    """The messages of each decision."""
    asked = []
    while not text.done:
        asked.append(text.messages)
        assert asked[-1][-1]["content"].splitlines()[-1] == f"Legal moves: {', '.join(text.legal_moves)}"
        text.step(f"Reply {len(asked)}. Move: {choose(text.game)}")
    return asked


def as_counter(game):
    return move_of(load_policy("counter", game.rules, game.num_players), game)


def test_a_chat_begins_with_the_rules_and_then_tells_only_what_is_new():
    text = TextGame(seed=1)
    (rules, first), (_, _, reply, second), *_ = played(text, as_counter)
    assert (rules["role"], "4 x Jack: 10 points. Power: switch any two" in rules["content"]) == ("system", True)
    snaps = "Legal moves: pass, snap 0.0, snap 0.1, snap 0.2, snap 0.3, snap 1.0, snap 1.1, snap 1.2, snap 1.3"
    assert first["content"].splitlines() == [
        "You peeked at your slot 2: the 5 of clubs.",
        "You peeked at your slot 3: the 9 of diamonds.",
        "Player 1 peeked at their slot 2.",
        "Player 1 peeked at their slot 3.",
        "The pile starts with the 2 of clubs.",
        "Player 1 will play first.",
        snaps,
    ]
    assert reply == {"role": "assistant", "content": "Reply 1. Move: pass"}
    assert second["content"].splitlines() == [
        "Player 1 took the 2 of clubs from the pile.",
        "Player 1 put that card in their slot 0, throwing out the Queen of hearts.",
        snaps,
    ]
    assert (text.seat, text.legal_moves, text.messages[-1]["role"]) == (None, [], "assistant")


@pytest.mark.parametrize(
    ("deck", "script", "changes", "house", "position"),
    [
        ("6C", "close", {}, "Cambio", "You 0? 1? 2:3 3:-1K sum 14\nP1 sum 24\npile 6 lead 10 turn 1"),
        ("6C QD", "draw", {"snap": "off"}, "Cambio snap=off", "You 0? 1? 2:3 3:-1K sum 14\nP1 sum 24\nheld 10Q"),
        ("3C", "0: snap 1.1", {}, "Cambio", "You 0? 1? 2:3 3:-1K sum 14\nP1 sum 19\npile 3 gap 1.1"),
        (
            "6C JC",
            "draw, discard, switch 1.2",
            {"values": {"3": 20}, "score_limit": 50},
            "Cambio values=3:20",
            "You 2:20(3) 0? 1? 3:-1K sum 33\nP1 sum 28\nblind picked 1.2",
        ),
    ],
)
def test_the_short_style(deck, script, changes, house, position):
    game = play(table("AS 2S 3S KH | 2H 3H 4H 5H", deck, **changes), script)
    system, user = TextPolicy(print, style="short").prompt(game)
    assert (system["content"], user["content"].rpartition("\n")[0]) == (house, position)


def test_the_short_style_names_a_known_match():
    game = table("AS 2S 3S KH | 2H 3H 4H 5H", "KC")
    game.ask(0)
    assert TextPolicy(print, style="short").prompt(game)[1]["content"].splitlines()[2] == "pile 10K match 0.3"


@settings(max_examples=25)
@given(st.integers(0, 2**32))
def test_under_any_rules_each_seats_chat_only_grows_and_the_rewards_are_the_margins(seed):
    rules, players = house_rules(rng := random.Random(seed))
    text = TextGame(seed, "self", rules=rules.replace(max_turns=3, earliest_call=0), num_players=players)
    last = {seat: [] for seat in range(players)}
    while (seat := text.seat) is not None:
        assert text.messages[: len(last[seat])] == last[seat]
        assert len(text.legal_moves) > 1
        reply = lively_move(text.game, rng)
        last[seat] = [*text.messages, {"role": "assistant", "content": reply}]
        assert text.step(reply) == reply
    assert [text.messages_of(seat) for seat in range(players)] == list(last.values())
    points = np.array(text.game.totals)
    assert text.rewards == pytest.approx((points.sum() - players * points) / (players - 1) / 20, abs=1e-5)


@pytest.mark.parametrize("opponents", ["champion", {"random": 1, "greedy": 1}, ["random", "counter"]], ids=str)
def test_a_seed_gives_the_game_of_the_gymnasium_env(opponents):
    env = gymnasium.make("cambio_env:Cambio-v0", opponents=opponents, num_players=3)
    for seed in range(3):
        text, over = TextGame(seed, opponents, num_players=3), False
        played(text, as_counter)
        env.reset(seed=seed)
        while not over:
            _, reward, over, _, _ = env.step(as_counter(env.unwrapped.game))
        assert (text.game.record(), text.rewards[0]) == (env.unwrapped.game.record(), reward)


class Dicer:
    def reseed(self, seed):
        self.rng = np.random.default_rng(seed)

    def act(self, observed):
        return self.rng.choice(np.flatnonzero(observed["action_mask"]))


def test_a_group_of_rollouts_shares_the_luck_of_one_opponent_object():
    dicer = Dicer()
    group = [TextGame(4, dicer) for _ in range(3)]
    while not group[0].done:
        for text in group:
            text.step(text.legal_moves[0])
    assert len({text.game.record() for text in group}) == 1


@pytest.mark.parametrize("skip_snaps", [False, True])
@pytest.mark.parametrize("style", STYLES)
def test_a_model_is_measured_on_the_messages_that_it_trained_on(style, skip_snaps):
    def model(messages):
        seen.append([{"role": "user", "content": messages}] if isinstance(messages, str) else messages)
        legal = seen[-1][-1]["content"].rpartition("Legal moves: ")[2].split(", ")
        return f"Of {len(seen[-1])}. Move: {legal[0 if 'pass' in legal else len(str(seen[-1])) % len(legal)]}"

    seen = []
    for deal in range(2):
        text = TextGame(deal, style=style, skip_snaps=skip_snaps)
        while not text.done:
            text.step(model(text.messages))
    trained, seen = seen, []
    evaluate(TextPolicy(model, style=style, skip_snaps=skip_snaps), deals=2)
    assert [messages for messages in trained if messages not in seen] == []
    assert len(trained) > 3


def test_a_text_policy_may_be_asked_twice_joins_a_round_late_and_goes_to_another_process():
    prompts = []
    policy = TextPolicy(lambda prompt: prompts.append(prompt) or "draw", style="chat")
    game = play(Game(seed=0), "take, swap 0, close")
    assert [policy.choose(game), policy.choose(game)] == ["draw", "draw"]
    assert prompts[0] == prompts[1]
    assert "Player 1 took the" in prompts[0][1]["content"]
    assert pickle.loads(pickle.dumps(TextPolicy(str, style="chat"))).prompt(game) == prompts[0]


def prompts_to_seat_0(deck, moves, seed, rules, **style):
    game, prompts = Game(rules, 3, seed, deck), []
    policy = TextPolicy(lambda prompt: prompts.append(prompt) or move, **style)
    for move in moves:
        if game.current_player == 0:
            policy.choose(game)
        game.play(move)
    return prompts


@pytest.mark.parametrize(
    "style", [{"style": "chat"}, {"style": "short"}, {"skip_snaps": True}, {"memory": False}], ids=str
)
@settings(max_examples=15)
@given(seed=st.integers(0, 2**32), preset=st.sampled_from(["standard", "stick", "cabo"]))
def test_no_message_depends_on_a_hidden_card(style, seed, preset):
    rng, moves, dealt = random.Random(seed), [], Game(preset, 3, seed)
    deck = [*(card for hand in dealt.hands for card in hand if card), *dealt.view(0).pile, *deck_of(dealt)]
    game = Game(preset, 3, seed, deck)
    seen = {event.card for event in game.history(0)}
    while not game.is_over and game.view(0).deck_size > 2 and len(moves) < 60:
        seen |= {event.card for event in game.history(0)}  # but not the cards that the last move turns up
        moves.append(lively_move(game, rng))
        game.play(moves[-1])
    moves.pop()
    hidden = [card for card in deck if card not in seen]
    shuffled = iter(rng.sample(hidden, len(hidden)))
    other = [card if card in seen else next(shuffled) for card in deck]
    told = prompts_to_seat_0(deck, moves, seed, preset, **style)
    assert told == prompts_to_seat_0(other, moves, seed, preset, **style)
    assert other != deck


@pytest.mark.parametrize("style", STYLES)
def test_a_card_that_the_seat_has_seen_does_change_its_messages(style):
    games = [play(table(f"AS 2S 3S {card} | 2H 3H 4H 5H", "6C"), "close") for card in ("4S", "5S")]
    assert TextPolicy(print, style=style).prompt(games[0]) != TextPolicy(print, style=style).prompt(games[1])


@pytest.mark.parametrize("reply", ["", "I fold.", "Move: swap 7", "<think>Move: pass"])
def test_an_unusable_reply_ends_the_round_and_pays_as_an_illegal_move_does(reply):
    env, text = gymnasium.make("cambio_env:Cambio-v0"), TextGame(0)
    env.reset(seed=0)
    worst = env.step("give 7")[1]
    assert worst == pytest.approx(-(8 * 10 + 2 + 10) / 20)  # eight 10s and a lost call, against both red Kings
    assert (text.step(reply), text.done, text.rewards) == (None, True, [worst, -worst])
    assert text.messages[-1] == {"role": "assistant", "content": reply}


def test_an_unusable_reply_is_paid_by_its_own_seat_at_any_decision():
    for replies in range(6):
        text = TextGame(3, "self", num_players=3)
        for _ in range(replies):
            text.step(text.legal_moves[0])
        seat, cut_off = text.seat, text.rewards
        text.step("Hm.")
        assert cut_off == [text.rewards[seat]] * 3
        assert sum(text.rewards) == pytest.approx(0, abs=1e-6)


def test_a_round_that_is_cut_off_pays_the_least():
    assert TextGame(0).rewards == pytest.approx([-4.6, 4.6])


def test_random_rules_follow_from_the_seed():
    houses = [TextGame(seed, "self", rules="random").game.rules for seed in (0, 1, 0)]
    assert houses[0] == houses[2] != houses[1] != Rules()


def test_random_rules_have_enough_cards_for_the_table():
    assert TextGame(2**31 + 39, "self", rules="random").game.rules.num_cards == 49
    assert TextGame(2**31 + 39, "self", rules="random", num_players=6).game.rules.num_cards >= 6 * 8 + 2


def test_the_messages_and_copies_are_the_callers_own():
    text = TextGame(0)
    text.step("pass")
    before, twin = copy.deepcopy(text.messages), copy.deepcopy(text)
    for message in text.messages:
        message["content"] = ""
    played(twin, as_counter)
    assert text.messages == before
    played(text, as_counter)
    assert (text.messages, text.rewards) == (twin.messages, twin.rewards)


class FailsLater:
    calls = 0

    def act(self, observed):
        self.calls += 1
        return np.flatnonzero(observed["action_mask"])[0] if self.calls < 4 else 1 / 0


def test_an_opponents_failure_is_not_the_models_turn():
    text = TextGame(0, FailsLater())
    with pytest.raises(PolicyError, match="ZeroDivisionError"):
        played(text, as_counter)
    with pytest.raises(CambioError, match="an opponent failed"):
        text.step("pass")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: TextGame(-1), "seed must be from 0"),
        (lambda: TextGame(0, "countr"), "Did you mean 'counter'?"),
        (lambda: TextGame(0, num_players=7), "num_players must be from 2 to 6"),
        (lambda: TextGame(0).step([{"role": "assistant", "content": "pass"}]), "a reply must be a string"),
        (lambda: TextGame(0).messages_of(1), "seat 1 is an opponent"),
        (lambda: [text.step("") for text in [TextGame(0)] * 2], "the round is over"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(CambioError, match=re.escape(message)):
        call()
