"""Policies for the compact game play as they were trained, at any table."""

import io

import gymnasium
import numpy as np
import pyspiel
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO

import cambio_env
from cambio_env import Batch, CambioError, Game, Policy, PolicyError, Rules, evaluate, export_policy, load_policy, train
from cambio_env.envs.openspiel import OpenSpielPolicy
from cambio_env.play.web.odds import odds
from tests.command import cambio
from tests.helpers import play, table
from tests.selfplay.helpers import GAMES, OwnCell, decisions

ID = "cambio_env:CambioCompact-v0"


class Fixed(torch.nn.Module):
    """Action 5 is the likeliest. With three on offer, it is `call`."""

    obs_type = "compact"

    def forward(self, observations):
        return observations[:, :1] * 0 + torch.tensor([2.0, 1, 1, 2, 1, 3, 2, 1, 1]).log()


class Always(Policy):
    obs_type = "compact"

    def __init__(self, action):
        self.action = action

    def act(self, observed):
        return self.action


def at_a_turn():
    game = play(Game(seed=0), "close")
    return game.observe(game.current_player, "compact")


@pytest.mark.parametrize(("reads_mask", "shares", "likeliest"), [(False, [6, 3, 5], 2), (True, [2, 1, 1], 0)])
def test_a_module_plays_with_the_mask_only_if_it_trained_with_it(reads_mask, shares, likeliest, tmp_path):
    module, observed = Fixed(), at_a_turn()
    export_policy(module, tmp_path / "fixed.onnx", reads_mask=reads_mask)
    module.reads_mask = reads_mask
    for policy in map(load_policy, (module, tmp_path / "fixed.onnx")):
        found = policy.probabilities(*(array[None] for array in observed.values()))
        np.testing.assert_allclose(found[0], np.array(shares + [0] * 6) / sum(shares), atol=1e-6)
        policy.deterministic = True
        assert policy.act(observed) == policy.act(observed["observation"]) == likeliest
        assert not policy.notes


def test_a_module_must_say_whether_it_trained_with_the_mask():
    with pytest.raises(CambioError, match=r"Fixed reads the compact game, .* say which, with its attribute reads_mask"):
        evaluate(Fixed(), deals=2)


@pytest.mark.slow
@pytest.mark.parametrize("learner", [PPO, DQN, MaskablePPO])
def test_an_sb3_model_plays_the_moves_that_it_would_in_its_env(learner, tmp_path):
    model = learner("MlpPolicy", ID, seed=0, **{} if learner is DQN else {"n_steps": 64}).learn(128)
    model.save(tmp_path / "model.zip")
    export_policy(model, tmp_path / "model.onnx")
    observations, masks = decisions(obs_type="compact")
    options = {"action_masks": masks} if learner is MaskablePPO else {}
    expected = model.predict(observations, deterministic=True, **options)[0] % masks.sum(axis=1)
    for source in (model, learner.load(tmp_path / "model.zip"), tmp_path / "model.zip", tmp_path / "model.onnx"):
        policy = load_policy(source)
        assert (policy.obs_type, policy.deterministic) == ("compact", learner is DQN)
        policy.deterministic = True
        assert policy.act_batch(observations, masks).tolist() == expected.tolist()
    assert evaluate(model, deals=10).notes == []


def test_evaluation_gives_what_the_env_pays():
    env, margins = gymnasium.make(ID), []
    for seed in range(20):
        env.reset(seed=seed)
        while not (step := env.step(7))[2]:
            pass
        margins.append(20 * step[1])
    vector = gymnasium.make_vec("cambio_env:Cambio-v0", 20, opponents=Always(7))
    counter, (observations, info), paid = load_policy("counter"), vector.reset(seed=list(range(20))), np.zeros(20)
    playing = np.ones(20, bool)
    while playing.any():
        observations, rewards, ended, _, info = vector.step(counter.act_batch(observations, info["action_mask"]))
        paid, playing = paid + 20 * rewards * playing, playing & ~ended
    assert evaluate(Always(7), deals=20).margin == pytest.approx((np.mean(margins) - paid.mean()) / 2, abs=1e-5)


def test_a_glimpse_is_the_same_beside_a_compact_player():
    class First(Policy):
        obs_type = "glimpse"

        def act(self, observed):
            news.append(cambio_env.named_observation(observed["observation"], 2, "glimpse")["new_round"])
            return observed["action_mask"].argmax()

    news = []
    evaluate(Always(7), First(), deals=5)
    assert sum(news) == 10


def test_the_browser_gives_its_odds_under_the_games_own_names():
    game = play(table("2S 3S KH QS | AH 2H 3H 4H", "5C QD"), "draw")
    module = Fixed()
    module.reads_mask = False
    found = odds([game], load_policy(module), 0, ["You", "Fixed"])
    chances = {"discard": 5, "swap 3": 3, "swap 1": 3, "swap 0": 2, "swap 2": 1}
    assert {row["move"]: row["probability"] for row in found} == {move: round(n / 14, 4) for move, n in chances.items()}


def test_an_action_out_of_range_is_an_error():
    with pytest.raises(PolicyError, match="chose an illegal action: 9"):
        evaluate(Always(9), deals=2)


def test_a_memory_is_shown_no_window_that_its_env_would_skip():
    class Watching(Policy):
        obs_type, state_size = "compact", 1

        def act_with_state(self, observations, masks, states):
            in_window = cambio_env.named_observation(observations, 2, "compact")["phase"][:, 7] > 0
            offered.extend(masks[in_window].sum(axis=1))
            return np.zeros(len(masks), int), states

    offered = []
    evaluate(Watching(), "random", deals=20)
    assert min(offered) == 2


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(obs_type="compact", out=tmp_path_factory.mktemp("compact") / "run", quiet=True, **GAMES)


@pytest.mark.slow
def test_the_trainer_learns_it_with_a_plain_mlp(tmp_path):
    learned = train(obs_type="compact", steps=300_000, eval_deals=2, out=tmp_path / "run", quiet=True)
    assert evaluate(learned.policy, "greedy", deals=500).margin_ci[0] > 0


@pytest.mark.slow
def test_it_sits_at_any_table_beside_the_others(run, tmp_path):
    standings = cambio_env.tournament([run.folder, "counter", "champion-memory"], deals=4)
    assert "run" in str(standings)
    assert cambio_env.review(run.folder, deals=2, effort=0.01).result.deals == 2
    with pytest.warns(UserWarning, match="other rules: max_hand"):
        evaluate(run.folder, deals=2, rules=Rules(max_hand=6))
    with pytest.raises(CambioError, match="it is for hand_size 4, not 3"):
        evaluate(run.folder, deals=2, rules=Rules(hand_size=3))
    evaluate(run.folder, deals=20, save_games=tmp_path / "lost")
    assert all(Game.replay(path.read_text()).is_over for path in sorted((tmp_path / "lost").iterdir()))
    assert cambio("eval", run.folder, "--deals", 2).code == 0


@pytest.mark.slow
def test_it_plays_in_the_terminal_under_the_games_own_names(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("pass\ncall\ndraw\ndiscard\n" * 20))
    ran = cambio("play", "--against", run.folder, "--seed", 1)
    assert (ran.code, "The round is over" in ran.out) == (0, True)


def test_it_is_an_openspiel_policy_in_the_games_own_numbers():
    game = pyspiel.load_game("cambio", {"rules": "tiny"})
    state = game.new_initial_state()
    while state.is_chance_node():
        state.apply_action(state.legal_actions()[0])
    assert OpenSpielPolicy(game, Always(3)).action_probabilities(state) == {0: 0, 2: 1}


@pytest.mark.slow
@pytest.mark.parametrize(
    "fields",
    [
        {"num_players": 3, "rules": "cabo", "call_delay": 2},
        {"houses": {"standard": 1, "cabo": 1}, "league_size": 2, "league_every": 1, "league_share": 0.5},
        {"start_from": "champion", "opponents": ["random"]},
        {"network": OwnCell, "teacher": "counter"},
    ],
    ids=lambda fields: "-".join(fields),
)
def test_the_trainers_options_go_with_it(fields, tmp_path):
    trained = train(obs_type="compact", out=tmp_path / "run", quiet=True, **GAMES | fields)
    policy = load_policy(trained.policy)
    assert (policy.obs_type, policy.spec.reads_mask) == ("compact", True)
    assert train(out=tmp_path / "run", resume=True, steps=GAMES["steps"] * 2, quiet=True).steps == GAMES["steps"] * 2


@pytest.mark.slow
def test_a_run_starts_from_its_weights_or_learns_from_its_moves(run, tmp_path):
    tuned = train(start_from=str(run.policy), out=tmp_path / "tuned", quiet=True, **GAMES)
    assert load_policy(tuned.policy).obs_type == "compact"
    assert load_policy(tuned.policy).metadata.training["teaching_aids"] == {}
    copied = train(start_from=str(run.policy), obs_type="summary", out=tmp_path / "copied", quiet=True, **GAMES)
    assert "imitation" in load_policy(copied.policy).metadata.training["teaching_aids"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"memory": "gru"}, "memory is for the per-card network"),
        ({"snap_mask": "all"}, "offers only the snaps that a seat remembers"),
        ({"table_sizes": {2: 1, 3: 1}}, "the compact game has one size of input"),
        ({"houses": {"tiny": 1}}, "all houses need the hand_size of rules"),
    ],
)
def test_the_trainer_refuses_what_the_flat_network_cannot_do(fields, message, tmp_path):
    with pytest.raises(CambioError, match=message):
        train(obs_type="compact", out=tmp_path / "run", quiet=True, **GAMES | fields)


def test_the_per_card_network_names_the_way_out():
    batch = Batch(1, obs_type="compact")
    with pytest.raises(CambioError, match="give the compact game a plain MLP"):
        cambio_env.CardNetwork(batch.observations.shape[1], batch.masks.shape[1])
