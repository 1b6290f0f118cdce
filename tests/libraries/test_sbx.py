import gymnasium
import pytest
import sbx
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack

from cambio_env import CambioError, evaluate
from cambio_env.envs.sb3 import CambioVecEnv
from tests.evaluation import plain_loop
from tests.evaluation.plain_loop import DEALS, SEED, TABLE, Steady, margin_of


def test_a_learner_that_is_not_torchs_beats_greedy():
    envs = make_vec_env("cambio_env:CambioCompact-v0", 16)  # the usual rollout, collected sooner
    model = sbx.PPO("MlpPolicy", envs, n_steps=128, seed=0).learn(170_000)
    result = evaluate(model, "greedy", deals=1000, env=envs, deterministic=True)
    print(result)
    assert result.margin_ci[0] > 0


@pytest.mark.parametrize("algorithm", [sbx.PPO, sbx.DQN])
def test_it_plays_through_its_env_as_in_a_plain_loop(algorithm):
    def make(rows):
        return VecFrameStack(CambioVecEnv(rows, opponents="self", **TABLE), 2)

    model = algorithm("MlpPolicy", make(2), seed=0)
    found = evaluate(model, Steady(), deals=DEALS, seed=SEED, env=make(8), deterministic=True)
    assert found.margin == margin_of(plain_loop.in_vec_env, model, make(2))


def test_a_seed_repeats_its_sampled_moves_and_a_seat_is_refused():
    env = gymnasium.make("cambio_env:CambioCompact-v0")
    model = sbx.PPO("MlpPolicy", env)
    assert evaluate(model, deals=5, env=env) == evaluate(model, deals=5, env=env)
    with pytest.raises(CambioError, match=r"evaluate\(model, env=\.\.\.\)"):
        evaluate(model)
