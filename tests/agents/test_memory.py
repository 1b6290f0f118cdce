"""Policies with a state: in files, in every seating, and where they are refused."""

import itertools
import json
from types import SimpleNamespace

import gymnasium
import numpy as np
import onnx
import pytest
import torch

from cambio_env import (
    CambioError,
    Game,
    Policy,
    PolicyError,
    Rules,
    evaluate,
    exploit,
    export_policy,
    load_policy,
    play_games,
    tournament,
)
from cambio_env.envs.sb3 import CambioVecEnv
from tests.command import cambio
from tests.envs.players import hashed_move, hashed_moves, idle_move
from tests.helpers import DATA
from tests.recurrent import STATE_SIZE, ResetTwin, Tally
from tests.web.helpers import Person, client_of, make_hall

FILE = str(DATA / "policy_v2.onnx")  # Tally, deterministic
SHORT_MATCH = Rules(max_rounds=3)
TINY = {"width": 8, "card_width": 4, "num_envs": 16, "rollout_steps": 8, "minibatch": 64, "eval_deals": 2}


class Recurrent(torch.nn.Module):
    def __init__(self, cell):
        super().__init__()
        self.entry, self.cell, self.head = torch.nn.Linear(711, 8), cell, torch.nn.Linear(8, 77)

    def forward(self, observations, masks, states):
        inputs = self.entry(observations)
        if isinstance(self.cell, torch.nn.LSTMCell):
            states = torch.cat(self.cell(inputs, states.chunk(2, 1)), 1)
        elif isinstance(self.cell, torch.nn.GRU):
            states = self.cell(inputs[None], states[None])[1][0]
        else:
            states = self.cell(inputs, states)
        return 5 * self.head(states[:, :8]), states


class Counting(Policy):
    """Notes its state at each decision. That counts the decisions before it."""

    state_size = 1

    def __init__(self):
        self.seen = []

    def act_with_state(self, observations, masks, states):
        self.seen += states[:, 0].tolist()
        return hashed_moves(observations, masks), states + 1


def metadata(path):
    return json.loads(onnx.load(path).metadata_props[0].value)


@pytest.mark.parametrize(("cell", "size"), [(torch.nn.GRUCell, 8), (torch.nn.GRU, 8), (torch.nn.LSTMCell, 16)])
def test_a_recurrent_file_plays_as_its_module(cell, size, tmp_path):
    torch.manual_seed(0)
    module, path = Recurrent(cell(8, 8)), tmp_path / "mine.onnx"
    export_policy(module, path, snap_mask="all", state_size=size, deterministic=True)
    assert (metadata(path)["version"], metadata(path)["state_size"]) == (4, size)
    assert evaluate(path, deals=15).margin == evaluate(ResetTwin(module, size), deals=15).margin


class Drifting(Tally):
    """Its file is right for the first steps alone."""

    def forward(self, observations, masks, states):
        logits, after = super().forward(observations, masks, states)
        return logits, after + (states[:, :1] == 5) * float(torch.compiler.is_exporting())


class NoState(torch.nn.Module):
    def forward(self, observations, masks, states):
        return masks.float()


@pytest.mark.parametrize(
    ("module", "size", "message"),
    [
        (Drifting(), STATE_SIZE, "other probabilities or states"),
        (Tally(), 0, "give a state_size"),
        (Tally(), 1, r"states of shape \(64, 1\), not \(64, 3\)"),
        (NoState(), 2, "must return logits and states"),
        (Tally(), -1, "state_size should be greater than or equal to 0"),
    ],
)
def test_a_wrong_recurrent_module_is_refused(module, size, message, tmp_path):
    with pytest.raises(CambioError, match=message):
        export_policy(module, tmp_path / "mine.onnx", state_size=size)
    assert not list(tmp_path.iterdir())


def test_act_keeps_a_state_for_each_seat_and_reset_forgets_them():
    policy, twins = load_policy(FILE), [ResetTwin(), ResetTwin()]
    for seed in range(5):
        for each in (policy, *twins):
            each.reset()
        game = Game(seed=seed)
        while (seat := game.current_player) is not None:
            move = twins[seat].act(game.observe(seat))
            assert policy.act(game.observe(seat)) == move
            game.play(move)


@pytest.mark.parametrize("options", [{}, {"episode": "match", "rules": SHORT_MATCH}])
@pytest.mark.filterwarnings("ignore:.*other rules")
def test_a_file_evaluates_as_its_reset_twin_on_either_side(options):
    expected = evaluate(ResetTwin(), ResetTwin(), deals=30, **options).score
    for players in [(FILE, FILE), (FILE, ResetTwin())]:
        assert evaluate(*players, deals=30, **options).score == expected
    assert evaluate(FILE, deals=30, **options).score == evaluate(ResetTwin(), deals=30, **options).score


def test_a_tournament_takes_a_file_with_state():
    standings = tournament([FILE, "counter"], deals=30)
    assert standings.results[FILE, "counter"].margin == evaluate(ResetTwin(), deals=30).margin


def test_each_seat_has_its_own_state_sees_forced_moves_and_starts_each_episode_at_zero():
    policy, forced = Counting(), []
    games = play_games([policy] * 3, 1, rules=Rules(hand_size=1, opening_peek=1, max_rounds=20), episode="match")
    records = [json.loads(game.record()) for game in games]
    movers = [move["seat"] for record in records for move in record["moves"]]
    assert policy.seen == [movers[:step].count(seat) for step, seat in enumerate(movers)]
    for record in records:
        forced += [len(Game.replay(record, step).legal_moves()) == 1 for step in range(len(record["moves"]))]
    env = gymnasium.make("cambio_env:Cambio-v0", opponents=policy, num_players=3, rules=Rules(snap="off"))
    for seed in (0, None, None):
        policy.seen = []
        env.reset(seed=seed, options={"first_player": 1})
        assert policy.seen.count(0) == 2
    assert any(forced)


def test_each_seat_is_encoded_for_its_occupant():
    class Reader(Policy):
        def __init__(self, obs_type):
            self.obs_type, self.seen = obs_type, []

        def act(self, observed):
            self.seen.append(observed["observation"].tolist())
            return idle_move(observed["action_mask"])

    readers = [Reader(obs_type) for obs_type in ("glimpse", "summary", "recall")]
    rules = Rules(max_turns=2)
    env = gymnasium.make("cambio_env:Cambio-v0", num_players=4, rules=rules, opponents=readers, obs_type="recall")
    info, done = env.reset(seed=0)[1], False
    while not done:
        _, _, done, _, info = env.step(idle_move(info["action_mask"]))
    game, expected = Game(rules, 4, seed=0), [[], [], [], []]
    while (seat := game.current_player) is not None:
        observed = game.observe(seat, readers[seat - 1].obs_type)
        expected[seat].append(observed["observation"].tolist())
        game.play(idle_move(observed["action_mask"]))
    assert [reader.seen for reader in readers] == expected[1:]
    with pytest.warns(UserWarning, match="policy Reader is given the summary: unknown obs_type 'vector'"):
        evaluate(other := Reader("vector"), deals=2)
    assert len(other.seen[0]) == 711
    with pytest.raises(CambioError, match='Reader reads glimpses, and snap_mask="remembered" would remember for it'):
        CambioVecEnv(2, snap_mask="remembered", opponents=readers[0])


def single_trace(opponents):
    env, trace = gymnasium.make("cambio_env:Cambio-v0", opponents=opponents), []
    observation, info = env.reset(seed=0)
    for _ in range(300):
        observation, reward, done, _, info = env.step(hashed_move(observation, info["action_mask"]))
        trace.append((observation.tobytes(), reward))
        if done:
            observation, info = env.reset()
    return trace


def vector_trace(opponents):
    env, trace = gymnasium.make_vec("cambio_env:Cambio-v0", 5, opponents=opponents), []
    observations, info = env.reset(seed=0)
    for step in range(80):
        if step in (20, 40):  # games under way keep their opponents, and those keep their states
            env.unwrapped.set_opponents("greedy" if step == 20 else opponents)
        observations, rewards, *_, info = env.step(hashed_moves(observations, info["action_mask"]))
        trace.append((observations.tobytes(), rewards.tolist()))
    return trace


def sb3_trace(opponents):
    env, trace = CambioVecEnv(5, opponents=opponents, seed=0), []
    observations = env.reset()
    for _ in range(80):
        observations, rewards, *_ = env.step(hashed_moves(observations, env.action_masks()))
        trace.append((observations.tobytes(), rewards.tolist()))
    return trace


@pytest.mark.parametrize("trace", [single_trace, vector_trace, sb3_trace])
def test_a_file_with_state_is_the_same_opponent_as_its_twin(trace):
    assert trace(FILE) == trace(ResetTwin())


@pytest.mark.slow
def test_a_response_learns_the_same_from_a_file_as_from_its_twin():
    found = [exploit(target, deals=20, steps=1000, **TINY).result.margin for target in (FILE, ResetTwin())]
    assert found[0] == found[1]


def test_the_terminal_seats_a_file_with_state(monkeypatch):
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    shown = []
    for name in (FILE, "tests.recurrent:ResetTwin"):
        typed = itertools.cycle(["draw", "discard", ""])
        shown.append(cambio("play", "--against", name, "--seed", 4).out.splitlines()[1:])
    assert "Scores:" in shown[0][-1]
    assert shown[0] == shown[1]


def likeliest_and_made(client, key, movers=(0, 1)):
    steps = range(len(client.get(f"/api/replays/{key}").json()["snap_passes"]))
    shown = [client.get(f"/api/replays/{key}/steps/{step}").json() for step in steps]
    moves = [step for step in shown if step["next"] and step["next"]["mover"] in movers]
    return [(step["verdict"]["odds"][0]["move"], step["next"]["move"]) for step in moves]


def test_a_replay_gives_the_odds_that_a_file_had_with_its_memory():
    client = client_of(make_hall(files=[FILE]))
    for _ in range(3):
        key = client.post("/api/watch", json={"players": ["file-1", "file-1"]}).json()["key"]
        likeliest, made = zip(*likeliest_and_made(client, key), strict=True)
        assert likeliest == made


def test_in_the_browser_a_memory_lasts_the_match():
    person = Person(make_hall(files=[FILE]), ["file-1"], match=True)
    person.finish_round()
    person.play("next round, ready")
    assert person.hint().json()["odds"]
    person.finish_round()
    key = person.request("POST", "/rounds/2/replay").json()["key"]
    likeliest, made = zip(*likeliest_and_made(person.client, key, movers=[1]), strict=True)
    assert likeliest == made
    key = person.client.post("/api/replays", content=person.game.record()).json()["key"]
    verdict = person.client.get(f"/api/replays/{key}/steps/0", params={"judge": "file-1"}).json()["verdict"]
    assert verdict["notices"] == ["policy_v2 has a memory, and this record lacks the match's earlier rounds."]


def test_where_a_state_cannot_be_kept_the_file_is_refused_by_name():
    observed = [part[None] for part in Game(seed=0).observe(Game(seed=0).current_player).values()]
    for refused in (load_policy(FILE).act_batch, load_policy(FILE).probabilities):
        with pytest.raises(CambioError, match=r"policy_v2\.onnx has a memory"):
            refused(*observed)
    with pytest.raises(CambioError, match=r"search cannot roll out with .*policy_v2\.onnx, which keeps state"):
        load_policy(f"search:{FILE}")


def test_a_state_of_the_wrong_shape_is_named():
    class Shrinking(Counting):
        def act_with_state(self, observations, masks, states):
            return masks.argmax(axis=1), np.zeros(1)

    with pytest.raises(PolicyError, match=r"Shrinking failed.*new states of shape"):
        evaluate(Shrinking(), deals=2)


def test_a_reset_policy_may_have_a_state_size_of_its_own():
    twin = ResetTwin()
    twin.state_size = 99
    assert evaluate(twin, deals=5).margin == evaluate(FILE, deals=5).margin


def test_an_object_with_no_state_size_is_named():
    with pytest.raises(CambioError, match="has act_with_state, so it needs a state_size"):
        load_policy(SimpleNamespace(act_with_state=None))
