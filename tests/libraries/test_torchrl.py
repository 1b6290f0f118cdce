import pytest
import torchrl_ppo
from tensordict import TensorDict
from torchrl.collectors import Collector

from tests.libraries import runs


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return runs.interrupted_run("torchrl", tmp_path_factory.mktemp("torchrl"))


class TestRun(runs.EveryRun):
    script = torchrl_ppo


def test_the_policy_file_agrees_with_the_actor(out):
    actor = torchrl_ppo.make_actor(runs.saved_network(out))

    def probabilities(observations, masks):
        return actor.get_dist(TensorDict(observation=observations, action_mask=masks != 0, batch_size=len(masks))).probs

    runs.check_agreement(out, probabilities)


def test_the_critic_gives_a_column_and_trains_the_shared_network(out):
    network, observations = runs.saved_network(out), runs.recipe_of(out).games().reset()[0]
    values = torchrl_ppo.make_critic(network)(TensorDict(observation=observations))["state_value"]
    assert values.shape == (len(observations), 1)
    values.sum().backward()
    assert network.card.weight.grad.any()


def test_only_ended_games_restart_and_only_they_pay(out):
    env = torchrl_ppo.Games(runs.recipe_of(out).replace(num_envs=8).games())
    actor = torchrl_ppo.make_actor(runs.saved_network(out))
    rollout = next(iter(Collector(env, actor, frames_per_batch=8 * 100, auto_register_policy_transforms=False)))
    now, after = rollout["observation"], rollout["next", "observation"]
    ended = rollout["next", "done"][..., 0]
    assert ended.any()
    assert not rollout["next", "reward"][~ended].any()
    assert ((after[:, :-1] == now[:, 1:]).all(-1) == ~ended[:, :-1]).all()
