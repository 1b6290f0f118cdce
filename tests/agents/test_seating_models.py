"""An SB3 model takes a seat only if it is known to play there as it trained. Every refusal names `env=`."""

import copy
import json
import subprocess
import sys
import types
import zipfile

import gymnasium
import pytest
import supersuit
from gymnasium import wrappers
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecFrameStack, VecMonitor, VecNormalize

from cambio_env import CambioError, evaluate, export_policy, load_policy, parallel_env
from cambio_env.envs.sb3 import CambioVecEnv, MarginCallback
from tests.evaluation.test_own_env import FEW, SUBPROCESSES, Reversed, for_sb3

ID = "cambio_env:CambioCompact-v0"
MATCHES = {"rules": "stick", "episode": "match", "obs_type": "compact"}
NAMES_ENV = r"evaluate\(model, env=\.\.\.\)"

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def forms(model):
    model.save("model.zip")
    return [model, model.policy, type(model).load("model.zip"), "model.zip"]


class Shaped(gymnasium.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, reward - 0.01, *rest


class SaidToPass(Shaped):
    passes_through = True


class Doubled(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


class NeverCalls(gymnasium.Wrapper):
    def action_masks(self):
        return self.unwrapped.action_masks() * [1, 1, 0, 1, 1, 1, 1, 1, 1]


@pytest.mark.parametrize(
    "make",
    [
        lambda: Reversed(gymnasium.make(ID)),
        lambda: wrappers.StickyAction(gymnasium.make(ID), 0.001),
        lambda: Shaped(gymnasium.make(ID)),
        lambda: NeverCalls(gymnasium.make(ID)),
        lambda: make_vec_env(ID, wrapper_class=Reversed, **SUBPROCESSES),
        lambda: VecFrameStack(CambioVecEnv(2, obs_type="compact", opponents="self"), 4),
        lambda: VecNormalize(VecNormalize(CambioVecEnv(obs_type="compact"))),
        lambda: for_sb3(supersuit.pad_observations_v0(parallel_env(**MATCHES))),
        lambda: for_sb3(supersuit.normalize_obs_v0(parallel_env(**MATCHES))),
        lambda: for_sb3(supersuit.pad_observations_v0(parallel_env(**MATCHES)), num_cpus=2),
    ],
)
@pytest.mark.slow
def test_a_model_that_trained_through_an_unknown_wrapper_is_refused_in_every_form(make):
    model = PPO("MlpPolicy", make(), **FEW | {"seed": None}).learn(8)
    for form in forms(model):
        with pytest.raises(CambioError, match=NAMES_ENV) as refusal:
            evaluate(form)
        assert "extractor" not in str(refusal.value)
    model.env.close()
    with pytest.raises(CambioError, match=NAMES_ENV):
        export_policy(model, "mine.onnx")


@pytest.mark.parametrize(
    "make",
    [
        lambda: wrappers.TimeLimit(wrappers.NormalizeReward(Doubled(gymnasium.make(ID, **MATCHES))), 500),
        lambda: make_vec_env(ID, env_kwargs=MATCHES, wrapper_class=SaidToPass, **SUBPROCESSES),
        lambda: VecMonitor(CambioVecEnv(2, opponents="self", **MATCHES)),
        lambda: for_sb3(parallel_env(**MATCHES)),
    ],
)
@pytest.mark.slow
def test_a_model_that_trained_through_known_wrappers_has_its_table_in_every_form(make):
    callback = MarginCallback(deals=2, verbose=0)
    model = PPO("MlpPolicy", make(), **FEW | {"seed": None}).learn(8, callback)
    model.env.close()
    results = [evaluate(form, deals=2, seed=callback.results[0][1].seed) for form in forms(model)]
    assert [result.score for result in results] == [callback.results[-1][1].score] * 4
    assert all("stick rules" in str(result) and result.setup.episode == "match" for result in results)


@pytest.mark.slow
def test_a_model_is_judged_by_the_env_that_it_has_now():
    model = PPO("MlpPolicy", ID, **FEW)
    model.set_env(gymnasium.make(ID, rules="stick"))
    assert "stick rules" in str(evaluate(model, deals=2))
    model.learn(8).set_env(Reversed(gymnasium.make(ID)))
    with pytest.raises(CambioError, match="or code of your own, Reversed"):
        evaluate(model)


@pytest.mark.slow
def test_a_model_that_is_loaded_trained_elsewhere_and_saved_opens_there_in_a_new_process():
    PPO("MlpPolicy", ID, **FEW).learn(8).save("first.zip")
    code = f"""import gymnasium, stable_baselines3 as sb3
sb3.PPO.load('first.zip', gymnasium.make({ID!r}, rules='cabo')).learn(8).save('second.zip')"""
    subprocess.run([sys.executable, "-c", code], check=True)
    assert "cabo rules" in str(evaluate("second.zip", deals=2))


@pytest.mark.slow
def test_a_model_whose_training_went_unseen_is_judged_by_its_env_alone():
    class Silent(CallbackList):
        def on_training_start(self, *_):
            pass

    model = PPO("MlpPolicy", ID, **FEW).learn(8, Silent([]))
    model.save("model.zip")
    assert evaluate(model, deals=2).margin == evaluate("model.zip:raw", deals=2).margin
    with pytest.raises(CambioError, match=NAMES_ENV):
        evaluate("model.zip")


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    data = json.loads(members["data"])
    change(data)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"data": json.dumps(data)}).items():
            archive.writestr(name, content)


@pytest.mark.parametrize("is_marked", [True, False])
@pytest.mark.slow
def test_only_a_models_own_statistics_are_taken(is_marked):
    def make():
        return VecNormalize(CambioVecEnv(2, obs_type="compact"))

    model = PPO("MlpPolicy", make(), **FEW).learn(32)
    model.env.save("own.pkl")
    if not is_marked:  # as the last release saved it
        del model.observation_space.cambio_options["statistics"]
    model.save("model.zip")
    fresh, others = make(), PPO("MlpPolicy", make(), **FEW | {"seed": 1}).learn(64).env
    fresh.reset()
    for env in [fresh, others] if is_marked else [fresh]:
        with pytest.raises(CambioError, match=NAMES_ENV):
            evaluate(PPO.load("model.zip", env))
    whole = PPO.load("model.zip", VecNormalize.load("own.pkl", CambioVecEnv(2, obs_type="compact")))
    assert evaluate(whole, deals=5).score == evaluate(model, deals=5).score


@pytest.mark.slow
def test_an_old_zip_with_no_note_is_refused_if_its_bounds_are_not_ours():
    for wrap, is_ours in ((lambda env: env, True), (supersuit.normalize_obs_v0, False)):
        PPO("MlpPolicy", for_sb3(wrap(parallel_env(obs_type="compact"))), n_steps=16).learn(8).save("model.zip")
        rewritten("model.zip", lambda data: data["observation_space"].pop("cambio_options"))
        if is_ours:
            assert load_policy("model.zip").obs_type == "compact"
        else:
            with pytest.raises(CambioError, match=NAMES_ENV):
                load_policy("model.zip")


@pytest.mark.slow
@pytest.mark.parametrize("opened", [lambda _: "model.zip", lambda learner: learner.load("model.zip")])
def test_an_old_zip_with_no_note_opens_unless_its_observations_were_normalised(opened):
    def saved(learner, env, **options):
        model = learner("MlpPolicy", env, **options).learn(32)
        del model.observation_space.cambio_options
        model.save("model.zip")
        return opened(learner)

    rewards_only = VecNormalize(CambioVecEnv(2, obs_type="compact"), norm_obs=False)
    assert load_policy(saved(DQN, ID, buffer_size=64)).deterministic
    assert load_policy(saved(PPO, rewards_only, **FEW)).obs_type == "compact"
    with pytest.raises(CambioError, match=NAMES_ENV):
        load_policy(saved(PPO, VecNormalize(CambioVecEnv(2, obs_type="compact")), **FEW))


class HalvingFlattenExtractor(FlattenExtractor):
    def forward(self, observations):
        return super().forward(observations) / 2


class HalvingPolicy(ActorCriticPolicy):
    def get_distribution(self, observations):
        return super().get_distribution(observations / 2)


@pytest.mark.parametrize(
    ("policy", "options"), [("MlpPolicy", {"features_extractor_class": HalvingFlattenExtractor}), (HalvingPolicy, {})]
)
def test_a_zip_of_a_subclass_with_no_weights_is_not_rebuilt(policy, options):
    model = PPO(policy, ID, policy_kwargs=options)
    model.save("model.zip")
    for name in ("model.zip", "model.zip:tanh"):
        with pytest.raises(CambioError, match=f"a network of your own.*{NAMES_ENV}"):
            load_policy(name)
    in_env = evaluate(model, deals=3, deterministic=True, env=model.get_env())
    assert evaluate(model, deals=3, deterministic=True).score == in_env.score


class Contrary(PPO):
    def predict(self, *arguments, **options):
        actions, state = super().predict(*arguments, **options)
        return 8 - actions, state


@pytest.mark.filterwarnings("ignore:.*illegal action")
@pytest.mark.parametrize(
    "make",
    [
        lambda: PPO("MultiInputPolicy", for_sb3(parallel_env()), n_steps=16),
        lambda: RecurrentPPO("MlpLstmPolicy", ID, **FEW),
        lambda: QRDQN("MlpPolicy", ID, buffer_size=9),
        lambda: Contrary("MlpPolicy", ID, **FEW),
    ],
)
@pytest.mark.slow
def test_a_model_of_another_kind_is_refused_and_not_called_damaged(make):
    for form in forms(make().learn(8)):
        with pytest.raises(CambioError, match=NAMES_ENV):
            evaluate(form)


@pytest.mark.slow
def test_a_maskable_model_that_trained_without_masks_plays_without():
    model = MaskablePPO("MlpPolicy", ID, **FEW).learn(8, use_masking=False)
    assert [load_policy(form).spec.reads_mask for form in forms(model)] == [False] * 4
    in_env = evaluate(model, deals=5, deterministic=True, env=model.get_env())
    assert evaluate(model, deals=5, deterministic=True).score == in_env.score


def test_making_an_env_leaves_sb3_as_it_is():
    code = f"""import gymnasium
from stable_baselines3.common.callbacks import BaseCallback
from cambio_env.envs.sb3 import CambioVecEnv
before = dict(vars(BaseCallback))
envs = gymnasium.make({ID!r}), CambioVecEnv(2)
assert dict(vars(BaseCallback)) == before"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_an_env_in_use_changes_nothing_for_other_models_and_callbacks():
    class Counting(BaseCallback):
        def _on_step(self):
            return True

    CambioVecEnv().reset()
    callback, stub = Counting(), types.SimpleNamespace(num_timesteps=3)
    callback.init_callback(stub)
    callback.on_training_start({}, {})
    assert (callback.on_step(), callback.num_timesteps, vars(stub)) == (True, 3, {"num_timesteps": 3})
    model = PPO("MlpPolicy", VecNormalize(make_vec_env("CartPole-v1")), **FEW)
    parts = model.observation_space, model.policy, model.env.obs_rms
    before = [copy.copy(vars(part)).keys() for part in parts]
    model.learn(8)
    assert model.observation_space is parts[0]
    assert [vars(part).keys() for part in parts] == before
