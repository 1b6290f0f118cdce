import pytest
import tianshou_ppo
from tianshou.data import Batch, Collector, VectorReplayBuffer

from tests.libraries import runs


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return runs.interrupted_run("tianshou", tmp_path_factory.mktemp("tianshou"))


@pytest.fixture
def env(out):
    return tianshou_ppo.Games(runs.recipe_of(out).replace(num_envs=8).games())


@pytest.fixture
def ppo(out, env):
    return tianshou_ppo.make_ppo(runs.recipe_of(out), runs.saved_network(out), env)[0]


class TestRun(runs.EveryRun):
    script = tianshou_ppo


def test_the_policy_file_agrees_with_the_policy(out, ppo):
    runs.check_agreement(out, lambda obs, mask: ppo.policy(Batch(obs=Batch(obs=obs, mask=mask), info={})).dist.probs)


def test_the_buffer_holds_each_action_with_its_own_mask_and_what_followed(ppo, env):
    collector = Collector(ppo, env, VectorReplayBuffer(800, 8))
    collector.collect(n_step=800, reset_before_collect=True)
    steps, rows = collector.buffer.sample(0)
    assert steps.obs.mask[range(800), steps.act].all()
    assert steps.done.any()
    assert not steps.rew[~steps.done].any()
    followed = collector.buffer.next(rows)
    assert (steps.obs_next.obs == collector.buffer.obs.obs[followed])[followed != rows].all()
