"""An SB3 model is played as it last trained: in memory, saved and loaded, as a .zip, and as a policy file."""

import copy
import functools

import gymnasium
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

from cambio_env import CambioError, CardNetwork, evaluate, export_policy, load_policy, tournament
from cambio_env.envs.sb3 import CambioVecEnv, CardPolicy, MarginCallback
from tests.agents.test_models import BRIEF, Small, Squares, decisions, own_probabilities
from tests.processes import QUICKEST_START

ID = "cambio_env:Cambio-v0"
OTHER = {"rules": "stick", "snap_mask": "remembered", "forget": [0.3, 0.0]}
FEW = BRIEF | {"batch_size": 8}

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def saved_forms(model):
    model.save("model.zip")
    return [type(model).load("model.zip"), type(model).load("model.zip", CambioVecEnv(1)), "model.zip"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lambda: CambioVecEnv(1, **OTHER),
        lambda: gymnasium.wrappers.FlattenObservation(gymnasium.make(ID, **OTHER)),
        lambda: make_vec_env(
            ID, env_kwargs=OTHER, vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": QUICKEST_START}
        ),
    ],
)
def test_a_model_that_moved_to_another_env_is_of_that_env_once_it_has_trained_there(make):
    first = CambioVecEnv(1)
    model, bystander = (MaskablePPO("MlpPolicy", first, **FEW) for _ in range(2))
    model.learn(8).set_env(make())
    assert "standard rules\n" in str(evaluate(model, deals=2))
    expected = evaluate(model.learn(8), deals=10)
    model.env.close()
    assert "stick rules, forget 0.3, 0.0\n" in str(expected)
    assert (expected.score.styles[0].counts["wrong_snaps"], expected.notes) == (0, [])
    for form in (model.policy, *saved_forms(model)):
        found = evaluate(form, deals=10)
        assert (found.setup, found.score) == (expected.setup, expected.score)
    assert "standard rules\n" in str(evaluate(bystander, deals=2))


@pytest.mark.slow
def test_a_model_that_forgot_in_training_forgets_as_a_file_and_in_a_tournament():
    model = MaskablePPO("MlpPolicy", CambioVecEnv(1, **OTHER), **FEW).learn(8)
    export_policy(model, "mine.onnx")
    expected = evaluate(model, deals=20).margin
    assert evaluate("mine.onnx", deals=20).margin == expected != evaluate(model, deals=20, forget=0).margin
    assert tournament([model, "counter"], deals=20, workers=1).played[0].margin == expected


class Blinkered(gymnasium.Wrapper):
    """It keeps the space, and leaves the observation looking like one of ours."""

    def step(self, action):
        observation, *rest = super().step(action)
        observation[59] = 0
        return observation, *rest


@pytest.mark.slow
@pytest.mark.parametrize("wrap", [gymnasium.wrappers.NormalizeObservation, Blinkered])
def test_a_model_that_read_other_observations_is_refused_in_every_form(wrap):
    model = MaskablePPO("MlpPolicy", wrap(gymnasium.make(ID)), **FEW).learn(8)
    model.save("model.zip")
    for form in (model, model.policy, MaskablePPO.load("model.zip"), "model.zip", "model.zip:tanh,all"):
        with pytest.raises(CambioError, match="does not read the observations as the env gives them"):
            evaluate(form)


@pytest.mark.slow
def test_a_normalized_model_plays_only_with_its_own_statistics():
    model = MaskablePPO("MlpPolicy", VecNormalize(CambioVecEnv(2)), **FEW).learn(32)
    model.env.save("statistics.pkl")
    for form in (*saved_forms(model), MaskablePPO.load("model.zip", VecNormalize(CambioVecEnv(1)))):
        with pytest.raises(CambioError, match=r"load it with env=VecNormalize\.load"):
            load_policy(form)
    whole = MaskablePPO.load("model.zip", VecNormalize.load("statistics.pkl", CambioVecEnv(1)))
    expected = own_probabilities(model, *decisions())
    assert load_policy(whole).probabilities(*decisions()) == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_normalized_rewards_alone_change_nothing():
    model = MaskablePPO("MlpPolicy", VecNormalize(CambioVecEnv(2), norm_obs=False), **FEW).learn(32)
    assert {evaluate(form, deals=5).margin for form in saved_forms(model)} == {evaluate(model, deals=5).margin}


def test_the_callback_refuses_what_it_cannot_export_before_any_training(tmp_path):
    model = MaskablePPO(CardPolicy, VecNormalize(CambioVecEnv(2)), **FEW)
    with pytest.raises(CambioError, match="set norm_obs=False"):
        model.learn(1000, MarginCallback("best.onnx"))
    assert (model.num_timesteps, list(tmp_path.iterdir())) == (0, [])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*illegal action")
@pytest.mark.parametrize(
    ("algorithm", "policy", "options"),
    [
        (MaskablePPO, "MlpPolicy", {"activation_fn": torch.nn.GELU, "net_arch": {"pi": [8, 4, 6], "vf": [3]}}),
        (MaskablePPO, CardPolicy, {}),
        (MaskablePPO, CardPolicy, {"network": functools.partial(CardNetwork, width=16, card_width=8, depth=3)}),
        (PPO, "MlpPolicy", {}),
        (DQN, "MlpPolicy", {}),
    ],
)
def test_a_zip_plays_as_its_model_with_no_unpickling(algorithm, policy, options, monkeypatch):
    few = {"buffer_size": 9, "learning_starts": 0} if algorithm is DQN else FEW
    model = algorithm(policy, CambioVecEnv(1, num_players=3, rules="cabo"), policy_kwargs=options, **few).learn(8)
    model.save("model.zip")
    expected, batch = load_policy(model), decisions(num_players=3, rules="cabo")
    for unpickler in ("cloudpickle.loads", "pickle.loads", "pickle.load"):
        monkeypatch.setattr(unpickler, lambda *_: pytest.fail("unpickled"))
    found = load_policy("model.zip")
    assert found.spec == expected.spec
    assert found.probabilities(*batch) == pytest.approx(expected.probabilities(*batch), abs=1e-6)


@pytest.mark.parametrize(
    ("policy", "options", "message"),
    [
        (CardPolicy, {"network": Small}, "a network of your own"),
        ("MlpPolicy", {"features_extractor_class": Squares}, "a network of your own"),
        ("MlpPolicy", {"activation_fn": lambda: torch.nn.ReLU()}, "does not tell its activation"),
    ],
)
def test_a_zip_that_needs_its_code_is_refused(policy, options, message):
    MaskablePPO(policy, CambioVecEnv(1), policy_kwargs=options).save("model.zip")
    with pytest.raises(CambioError, match=message):
        load_policy("model.zip")


def test_what_is_set_on_a_model_is_obeyed_in_every_form():
    model = MaskablePPO("MlpPolicy", CambioVecEnv(1))
    model.deterministic, model.snap_mask = True, "remembered"
    for form in (model, *saved_forms(model)):
        assert (load_policy(form).spec.deterministic, load_policy(form).spec.snap_mask) == (True, "remembered")


@pytest.mark.slow
def test_a_model_that_trained_at_several_tables_says_so():
    envs = DummyVecEnv([functools.partial(gymnasium.make, ID, rules=rules) for rules in ("stick", "standard")])
    assert evaluate(MaskablePPO("MlpPolicy", envs, **FEW).learn(8), deals=2).notes == [
        "policy MaskablePPO was trained at several tables, of which the first is taken as its own"
    ]


def test_a_suffix_overrides_the_zip():
    MaskablePPO("MlpPolicy", CambioVecEnv(1)).save("model.zip")
    result = evaluate("model.zip:remembered,match", deals=2)
    assert (result.score.styles[0].counts["wrong_snaps"], result.to_dict()["episode"]) == (0, "match")


@pytest.mark.slow
@pytest.mark.parametrize("make", [CambioVecEnv, functools.partial(gymnasium.make, ID)])
def test_an_env_with_a_model_in_it_can_be_copied(make):
    model = MaskablePPO("MlpPolicy", CambioVecEnv(1), **FEW).learn(8)
    env = make(opponents={model: 1, "greedy": 1})
    assert [*map(str, copy.deepcopy(env).spec.kwargs["opponents"])] == ["<Policy MaskablePPO>", "greedy"]
