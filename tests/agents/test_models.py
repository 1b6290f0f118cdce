"""Torch modules and SB3 models in memory, as policies and as files."""

import copy

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.logger import configure
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecNormalize

from cambio_env import Batch, CambioError, CardNetwork, Rules, evaluate, export_policy, load_policy, tournament
from cambio_env.agents.masks import remembered_only
from cambio_env.encoding.layout import observation_size
from cambio_env.engine.setup import Setup
from cambio_env.envs.sb3 import PPO_SETTINGS, CambioVecEnv, CardPolicy, MarginCallback
from tests.helpers import DATA, random_actions
from tests.recurrent import STATE_SIZE, Tally
from tests.selfplay.helpers import OwnCell

BRIEF = {"n_steps": 8, "batch_size": 32, "n_epochs": 1, "learning_rate": 0.02, "seed": 0}


class Squares(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 12)
        self.layer = torch.nn.Linear(space.shape[0], 12)

    def forward(self, observations):
        return self.layer(observations).square()


class Small(torch.nn.Module):
    def __init__(self, observation_size, num_actions):
        super().__init__()
        self.act, self.body = torch.nn.ReLU(), torch.nn.Linear(observation_size, 16)
        self.logits, self.value = torch.nn.Linear(16, num_actions), torch.nn.Linear(16, 1)

    def forward(self, observations):
        self.last = self.act(self.body(observations))
        return self.logits(self.last), self.value(self.last)


def decisions(**options):
    batch, rng = Batch(60, seed=0, **options), np.random.default_rng(0)
    for _ in range(9):
        batch.step(random_actions(batch, rng))
    return batch.observations, batch.masks


def own_probabilities(model, observations, masks):
    normalizer = model.get_vec_normalize_env()
    seen = torch.from_numpy(observations if normalizer is None else normalizer.normalize_obs(observations))
    return model.policy.get_distribution(seen, masks).distribution.probs.detach().numpy()


@pytest.fixture(scope="module")
def card_model():
    env = CambioVecEnv(8, rules="stick", num_players=3, snap_mask="remembered")
    return MaskablePPO(CardPolicy, env, **PPO_SETTINGS | BRIEF).learn(128)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "options", "wrap"),
    [
        ("MlpPolicy", {"features_extractor_class": Squares, "share_features_extractor": False}, VecNormalize),
        (CardPolicy, {"network": Small}, lambda env: env),
    ],
)
def test_a_model_and_its_file_give_the_models_own_probabilities(policy, options, wrap, tmp_path):
    model = MaskablePPO(policy, wrap(CambioVecEnv(8)), policy_kwargs=options, **BRIEF)
    live, frozen = load_policy(model), copy.deepcopy(load_policy(model))
    before = live.probabilities(*decisions())
    model.learn(128)
    export_policy(model.policy, tmp_path / "mine.onnx")
    expected = own_probabilities(model, *decisions())
    assert live.probabilities(*decisions()) == pytest.approx(expected, abs=1e-4)
    assert load_policy(tmp_path / "mine.onnx").probabilities(*decisions()) == pytest.approx(expected, abs=1e-4)
    assert frozen.probabilities(*decisions()) == pytest.approx(before)
    assert np.abs(expected - before).max() > 0.01


@pytest.mark.slow
def test_a_model_keeps_its_table_and_its_snap_mask_as_a_policy_a_zip_and_a_file(card_model, tmp_path):
    card_model.save(tmp_path / "model.zip")
    export_policy(card_model.policy, tmp_path / "mine.onnx")
    stored = load_policy(tmp_path / "mine.onnx", "stick", 3).metadata
    assert (stored.rules, stored.snap_mask) == (Rules.preset("stick").model_dump(), "remembered")
    observations, masks = decisions(rules="stick", num_players=3)
    allowed = remembered_only(Setup.of("stick", 3), observations, masks)
    assert (allowed != masks).any()
    expected = own_probabilities(card_model, observations, allowed)
    in_another_env = MaskablePPO.load(tmp_path / "model.zip", CambioVecEnv(1, num_players=3))
    for form in (card_model, card_model.policy, MaskablePPO.load(tmp_path / "model.zip"), in_another_env):
        assert load_policy(form).probabilities(observations, masks) == pytest.approx(expected, abs=1e-5)
        result = evaluate(form, deals=10)
        assert (result.setup.num_players, result.score.styles[0].counts["wrong_snaps"]) == (3, 0)
        assert "3 players, 10 deals, stick rules" in str(result)


@pytest.mark.slow
def test_a_model_plays_itself_and_enters_a_tournament():
    env = CambioVecEnv(8)
    model = MaskablePPO(CardPolicy, env, **BRIEF)
    env.set_opponents(model)
    asked = []
    model.policy.mlp_extractor.network.register_forward_hook(lambda _, given, out: asked.append(len(given[0])))
    model.learn(64)
    assert min(asked) < 8  # SB3 itself always asks about all the games
    model.name = "mine"
    standings = tournament([model, "greedy"], deals=10)
    assert standings.results["mine", "greedy"].margin == evaluate(model, "greedy", deals=10).margin


@pytest.mark.filterwarnings("ignore:.*illegal action")
@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_an_unmasked_model_is_given_the_mask(algorithm):
    model = algorithm(
        "MlpPolicy", gymnasium.make("cambio_env:Cambio-v0"), **{"buffer_size": 9} if algorithm is DQN else {}
    )
    observations, masks = decisions()
    policy = load_policy(model)
    assert masks[np.arange(60), policy.act_batch(observations, masks)].all()
    assert policy.deterministic == (algorithm is DQN)


@pytest.mark.slow
def test_models_that_would_play_wrongly_are_refused(card_model, tmp_path):
    MaskablePPO("MlpPolicy", VecNormalize(CambioVecEnv(8)), **BRIEF).learn(64).save(tmp_path / "model.zip")
    wrapped = gymnasium.wrappers.NormalizeObservation(gymnasium.make("cambio_env:Cambio-v0"))
    for model, message in [
        (MaskablePPO.load(tmp_path / "model.zip"), "trained with VecNormalize"),
        (MaskablePPO.load(tmp_path / "model.zip", CambioVecEnv(1)), "trained with VecNormalize"),
        (MaskablePPO("MlpPolicy", wrapped), "through a wrapper"),
        (RecurrentPPO("MlpLstmPolicy", CambioVecEnv(1)), "cannot play as it is"),
        (card_model, "for 3 players"),
    ]:
        with pytest.raises(CambioError, match=message):
            evaluate(model, num_players=2)


@pytest.mark.slow
def test_the_callback_logs_each_margin_and_keeps_the_best_policy(tmp_path):
    env = VecNormalize(CambioVecEnv(8, forget=[0.5, 0.0]))
    model, callback = MaskablePPO("MlpPolicy", env, **BRIEF), MarginCallback(tmp_path / "best.onnx", every=64, deals=30)
    model.set_logger(configure(str(tmp_path), ["csv"]))
    model.learn(320, callback)
    steps, results = zip(*callback.results, strict=True)
    assert steps == (64, 128, 192, 256, 320)
    logged = np.genfromtxt(tmp_path / "progress.csv", delimiter=",", names=True, deletechars="")
    rows = logged[~np.isnan(logged["eval/margin"])][["eval/margin_low", "eval/margin", "eval/margin_high"]]
    assert rows.tolist() == [(result.margin_ci[0], result.margin, result.margin_ci[1]) for result in results]
    kept = evaluate(tmp_path / "best.onnx", deals=30, seed=results[0].seed, forget=[0.5, 0])
    assert evaluate(model, deals=2).to_dict()["forget"] == [0.5, 0]
    assert kept.margin == max(result.margin for result in results) > min(result.margin for result in results)
    with pytest.raises(CambioError, match="exists already"):
        MarginCallback(tmp_path / "best.onnx")


def test_a_module_is_a_policy_and_is_left_as_it_was(tmp_path):
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Dropout(), Small(711, 77))
    module[1](torch.zeros(1, 711))  # it now holds a tensor with a history
    module.snap_mask = "remembered"
    module.state_size, module.episode = 711, 3  # names that it uses for its own ends
    export_policy(module, tmp_path / "mine.onnx")
    result = evaluate(module, deals=20)
    assert result.margin == evaluate(tmp_path / "mine.onnx", deals=20).margin
    assert result.score.styles[0].counts["wrong_snaps"] == 0
    assert module[0].training


def test_a_module_with_a_state_size_has_a_memory():
    module = Tally()
    module.state_size, module.snap_mask = STATE_SIZE, "all"
    policy = load_policy(module)
    policy.deterministic = True
    assert evaluate(policy, deals=10).margin == evaluate(DATA / "policy_v2.onnx", deals=10).margin


def test_a_module_that_takes_the_length_of_its_batch_is_told_what_to_write(tmp_path):
    class Fixed(torch.nn.Linear):
        def forward(self, observations):
            return super().forward(observations.view(len(observations), -1))

    with pytest.raises(CambioError, match=r"write x\.shape\[0\] in place of len\(x\)"):
        export_policy(Fixed(711, 77), tmp_path / "mine.onnx")


def test_a_module_whose_games_affect_each_other_is_not_exported(tmp_path):
    module = torch.nn.Sequential(torch.nn.Linear(711, 77), torch.nn.BatchNorm1d(77, track_running_stats=False))
    with pytest.raises(CambioError, match="depends on the other games in the batch"):
        export_policy(module, tmp_path / "mine.onnx")
    with pytest.raises(CambioError, match="takes a torch module or an SB3 model, not 'counter'"):
        export_policy("counter", tmp_path / "mine.onnx")


@pytest.mark.parametrize(("players", "max_hand"), [(2, 8), (3, 5), (6, 8), (4, 6)])
def test_the_card_network_fits_any_table_and_tells_shed_from_swap(players, max_hand):
    setup = Setup.of(Rules(max_hand=max_hand), players)
    network = CardNetwork(observation_size(setup), len(setup.moves))
    logits, values = network(torch.from_numpy(decisions(rules=setup.rules, num_players=players)[0]).view(6, 10, -1))
    assert (logits.shape, values.shape) == ((6, 10, len(setup.moves)), (6, 10))
    swap, give, shed = (logits[..., setup.moves.number(f"{verb} 0")] for verb in ("swap", "give", "shed"))
    assert torch.equal(swap, give)
    assert not torch.equal(swap, shed)


@pytest.mark.filterwarnings("ignore:.*other rules")
def test_a_zip_makes_exchanges_only_if_it_is_said_to_know_them(tmp_path):
    MaskablePPO("MlpPolicy", CambioVecEnv(2), **BRIEF).save(tmp_path / "m.zip")
    sheds = slice(21, 29)
    with pytest.warns(UserWarning, match="does not know exchanges, and will make none"):
        assert (
            not load_policy(f"{tmp_path}/m.zip:tanh,all", "cabo")
            .probabilities(*decisions(rules="cabo"))[:, sheds]
            .any()
        )
    assert (
        load_policy(f"{tmp_path}/m.zip:tanh,all,exchanges", "cabo")
        .probabilities(*decisions(rules="cabo"))[:, sheds]
        .any()
    )


@pytest.mark.parametrize(
    ("algorithm", "options", "message"),
    [
        (PPO, {}, "CardPolicy is for sb3_contrib's MaskablePPO"),
        (MaskablePPO, {"net_arch": [8]}, "no use for net_arch"),
        (MaskablePPO, {"features_extractor_class": Squares}, "no use for features_extractor_class"),
        (
            MaskablePPO,
            {"network": lambda size, actions: Small(size, 70)},
            r"must return logits of shape \(2, 77\), not \(2, 70\)",
        ),
        (MaskablePPO, {"network": OwnCell}, "cannot train a memory"),
    ],
)
def test_slips_with_card_policy_are_named(algorithm, options, message):
    with pytest.raises(CambioError, match=message):
        algorithm(CardPolicy, CambioVecEnv(1), policy_kwargs=options)
