import sbx
from stable_baselines3.common.env_util import make_vec_env

from cambio_env import Policy, evaluate


class Wrapped(Policy):
    obs_type = "compact"

    def __init__(self, model):
        self.model = model

    def act_batch(self, observations, masks):
        padded = observations[[*range(len(masks)), *[0] * (-len(masks) % 512)]]  # JAX compiles for each size of batch
        return self.model.predict(padded, deterministic=True)[0][: len(masks)].ravel()


def test_a_learner_that_is_not_torchs_beats_greedy():
    envs = make_vec_env("cambio_env:CambioCompact-v0", 16)  # the usual rollout, collected sooner
    model = sbx.PPO("MlpPolicy", envs, n_steps=128, seed=0).learn(170_000)
    result = evaluate(Wrapped(model), "greedy", deals=1000)
    print(result)
    assert result.margin_ci[0] > 0
