"""TorchRL's PettingZoo wrapper on the parallel env, with one network for all the agents."""

import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import PettingZooWrapper, check_env_specs
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss, ValueEstimators

import cambio_env

STEPS, ROLLOUT = 25_000, 500
KEYS = {name: ("player", name) for name in ("reward", "done", "terminated", "action", "value")}


def mlp(outputs):
    return torch.nn.Sequential(torch.nn.Linear(152, 64), torch.nn.Tanh(), torch.nn.Linear(64, outputs))


def test_ppo_beats_greedy_and_its_policy_loads_back():
    torch.manual_seed(0)
    env, network = PettingZooWrapper(cambio_env.parallel_env(obs_type="compact"), seed=0), mlp(9)
    check_env_specs(env)
    actor = ProbabilisticActor(
        TensorDictModule(network, [("player", "observation")], [("player", "logits")]),
        in_keys={"logits": ("player", "logits"), "mask": ("player", "action_mask")},
        out_keys=[KEYS["action"]],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = TensorDictModule(mlp(1), [("player", "observation")], [KEYS["value"]])
    loss = ClipPPOLoss(actor, critic, entropy_coeff=0.02, normalize_advantage=True, functional=False)
    loss.set_keys(**KEYS)
    loss.make_value_estimator(ValueEstimators.GAE, gamma=1.0, lmbda=0.85, deactivate_vmap=True)
    optimizer = torch.optim.Adam(loss.parameters(), 3e-3)
    for rollout in Collector(env, actor, frames_per_batch=ROLLOUT, total_frames=STEPS):
        with torch.no_grad():
            loss.value_estimator(rollout)
        for rows in torch.cat([torch.randperm(ROLLOUT) for _ in range(4)]).split(125):
            terms = loss(rollout[rows])
            optimizer.zero_grad()
            (terms["loss_objective"] + terms["loss_critic"] + terms["loss_entropy"]).backward()
            optimizer.step()
    network.obs_type, network.reads_mask = "compact", True
    result = cambio_env.evaluate(network, "greedy", deals=2000)
    print(result)
    assert result.margin_ci[0] > 0
