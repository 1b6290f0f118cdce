"""The one table: any policies' finished games, whose luck follows from the deal, whichever way they are played."""

import json
import pickle
import random
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cambio_env
from cambio_env import CambioError, Game, Policy, Rules, evaluate, load_policy, play_games
from tests.envs.players import Idle
from tests.helpers import house_rules
from tests.release.helpers import DATA, Remembering

ID = "cambio_env:Cambio-v0"
POOL = {"random": 1, "greedy": 1, "champion": 1}


class Compact(Policy):
    obs_type = "compact"

    def act_batch(self, observations, masks):
        return masks.sum(axis=1) - 1


def records(games):
    return [game.record() for game in games]


def test_the_games_are_those_of_a_plain_loop():
    policies = [load_policy(name, num_players=3) for name in ("counter", "greedy", "counter")]
    for deal, played in enumerate(play_games(policies, deals=3, seed=2)):
        game = Game(num_players=3, seed=2 * 2**32 + deal)
        while not game.is_over:
            game.play(policies[game.current_player].act(game.observe(game.current_player)))
        assert played.record() == game.record()


def test_a_match_gives_all_its_rounds_in_order():
    games = play_games(["counter", "random"], deals=2, rules="stick", episode="match", forget=[0.2, 0])
    assert [game.match_is_over for game in games] == [False, False, False, False, True] * 2
    assert games[4].totals == np.sum([game.scores for game in games[:5]], axis=0).tolist()
    assert [Game.replay(record).totals for record in records(games)] == [game.totals for game in games]
    assert json.loads(games[7].record())["forget"] == [0.2, 0]


@settings(max_examples=20)
@given(st.integers(0, 2**31), st.sampled_from(["round", "match"]), st.sampled_from(["all", "remembered"]))
def test_bots_play_on_in_compiled_code_just_as_when_they_are_asked(seed, episode, snap_mask):
    rng = random.Random(seed)
    rules, players = house_rules(rng)
    names = rng.choices(["counter", "greedy"], k=players)
    asked = [SimpleNamespace(act_batch=load_policy(name, rules, players).act_batch) for name in names]
    options = {"rules": rules, "episode": episode, "snap_mask": snap_mask, "forget": 0.1}
    assert records(play_games(names, 2, seed, **options)) == records(play_games(asked, 2, seed, **options))


def test_a_deals_luck_does_not_depend_on_the_games_beside_it():
    players = ["champion", POOL, "random"]
    assert records(play_games(players, deals=12))[:3] == records(play_games(players, deals=3))


@pytest.mark.parametrize("against", ["random", "champion", POOL, Remembering()])
def test_an_env_and_an_evaluation_meet_the_same_opponent_with_the_same_luck(against, tmp_path):
    env, greedy, games = (
        gymnasium.make(ID, opponents=against),
        load_policy("greedy"),
        play_games(["greedy", against], 9),
    )
    for seed, game in enumerate(games):
        (observation, info), terminated = env.reset(seed=seed), False
        while not terminated:
            action = greedy.act({"observation": observation, "action_mask": info["action_mask"]})
            observation, _, terminated, _, info = env.step(action)
        assert env.unwrapped.game.record() == game.record()
    evaluate("greedy", against, deals=9, save_games=tmp_path)
    lost_in_seat_0 = [Game.replay(path.read_text()) for path in tmp_path.glob("*-seat-0.json")]
    assert set(records(lost_in_seat_0)) <= set(records(games))
    assert lost_in_seat_0 or against != "champion"


def test_random_is_uniform_in_compiled_code():
    games = play_games(["random", "random"], deals=3000, rules=Rules(snap="off", max_turns=1))
    first_moves = [next(event.kind for event in game.history(0) if event.phase) for game in games]
    assert [first_moves.count(move) for move in ("draw", "take", "call")] == pytest.approx([1000] * 3, abs=80)


def test_a_very_long_round_is_logged_whole():
    rules = Rules(max_turns=200, earliest_call=200)
    for players in (["greedy"] * 4, ["greedy", Idle()]):
        (game,) = play_games(players, rules=rules)
        assert len(json.loads(game.record())["moves"]) > 1500
        assert Game.replay(game.record()).scores == game.scores is not None


def test_a_compact_players_seat_has_its_own_snap_mask_and_its_record_says_so():
    games = play_games([Compact(), "random"], deals=20)
    stored = json.loads(games[0].record())
    assert (stored["version"], stored["snap_mask"]) == (5, ["remembered", "all"])
    assert records(map(Game.replay, records(games))) == records(games)
    assert {event.seat for game in games for event in game.history(0) if event.kind == "wrong_snap"} == {1}
    assert json.loads(play_games(["greedy", "random"])[0].record())["version"] == 4


def test_a_game_takes_a_snap_mask_for_each_seat():
    deck = ["AS", "2S", "3S", "4S", "5H", "6H", "7H", "8H", "9C"]
    game = Game(num_players=2, deck=deck, seed=0, snap_mask=["all", "Remembered"])
    assert game.askable() == [0]
    assert Game(deck=deck, seed=0, snap_mask=["all", "all"]).askable() == [0, 1]
    with pytest.raises(CambioError, match="snap_mask has 3 entries, but there are 2 seats"):
        Game(snap_mask=["all"] * 3)
    with pytest.raises(CambioError, match="would do the remembering"):
        game.observe(1, "glimpse")


def test_a_stored_record_with_a_snap_mask_for_each_seat_replays():
    text = (DATA / "record_v5.json").read_text()
    assert (Game.replay(text).scores, Game.replay(text).record()) == ([15, -3], text)


def test_an_envs_game_stays_up_to_date_in_a_copy_of_the_env_too():
    env = cambio_env.raw_env(episode="match")
    env.reset(seed=0)
    game, twin = env.game, pickle.loads(pickle.dumps(env))
    while not game.is_over:
        move = game.legal_moves()[-1]
        env.step(move), twin.step(move)
    assert (env.game is game, env.game.view(0).rounds_played) == (False, 1)
    assert twin.game.record() == env.game.record()


def test_moving_an_envs_game_from_outside_is_named():
    env = cambio_env.raw_env()
    env.reset(seed=0)
    env.game.play("pass")
    with pytest.raises(CambioError, match="moved from outside: move only through step"):
        env.step("pass")


@pytest.mark.parametrize(
    ("policies", "options", "message"),
    [
        ("counter", {}, "a list with one for each seat"),
        (["counter"], {}, "the number of policies must be from 2 to 6, not 1"),
        (["counter", "gredy"], {}, "Did you mean 'greedy'"),
        (["counter"] * 2, {"deals": 0}, "deals must be from 1"),
        (["counter"] * 2, {"snap_mask": "some"}, "unknown snap_mask"),
        (["counter", "champion-memory"], {"snap_mask": "remembered"}, "would remember for it"),
    ],
)
def test_bad_input_is_named(policies, options, message):
    with pytest.raises(CambioError, match=message):
        play_games(policies, **options)
