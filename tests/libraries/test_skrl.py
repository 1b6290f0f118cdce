"""skrl's IPPO on the parallel env, with a network for each agent."""

import numpy as np
import torch
from skrl.envs.wrappers.torch import wrap_env
from skrl.memories.torch import RandomMemory
from skrl.models.torch import CategoricalMixin, DeterministicMixin, Model
from skrl.multi_agents.torch.ippo import IPPO
from skrl.trainers.torch import SequentialTrainer
from skrl.utils import set_seed

import cambio_env

STEPS, ROLLOUT = 50_000, 512
OFFERED = cambio_env.named_observation(np.arange(152), 2, "compact")["actions.offered"]  # the mask's columns


def mlp(inputs, outputs):
    return torch.nn.Sequential(torch.nn.Linear(inputs, 64), torch.nn.Tanh(), torch.nn.Linear(64, outputs))


class Actor(CategoricalMixin, Model):
    def __init__(self, **spaces):
        Model.__init__(self, **spaces)
        CategoricalMixin.__init__(self)
        self.net = mlp(self.num_observations, self.num_actions)

    def compute(self, inputs, role):
        """skrl gives a model no infos. With the mask, the steps at which an agent waits add no noise."""
        mask = inputs["observations"][:, OFFERED] > 0
        mask[:, 0] = True
        return self.net(inputs["observations"]).masked_fill(~mask, -1e9), {}


class Critic(DeterministicMixin, Model):
    def __init__(self, **spaces):
        Model.__init__(self, **spaces)
        DeterministicMixin.__init__(self)
        self.net = mlp(self.num_observations, 1)

    def compute(self, inputs, role):
        return self.net(inputs["observations"]), {}


def test_ippo_beats_greedy_and_its_policy_loads_back():
    set_seed(0)
    env = wrap_env(cambio_env.parallel_env(obs_type="compact"))
    agents = env.possible_agents
    spaces = {"observation_space": env.observation_space(agents[0]), "action_space": env.action_space(agents[0])}
    models = {agent: {"policy": Actor(**spaces), "value": Critic(**spaces)} for agent in agents}
    settings = {"rollouts": ROLLOUT, "learning_epochs": 4, "mini_batches": 4, "learning_rate": 3e-3}
    settings |= {"gae_lambda": 0.85, "discount_factor": 1.0, "entropy_loss_scale": 0.02}
    parts = ("learning_rate_scheduler", "observation_preprocessor", "state_preprocessor", "value_preprocessor")
    settings |= {f"{part}_kwargs": {agent: {} for agent in agents} for part in parts}  # 2.1.1 refuses its own default
    learner = IPPO(
        possible_agents=agents,
        models=models,
        memories={agent: RandomMemory(memory_size=ROLLOUT) for agent in agents},
        observation_spaces=env.observation_spaces,
        state_spaces=env.state_spaces,
        action_spaces=env.action_spaces,
        cfg=settings | {"experiment": {"write_interval": 0, "checkpoint_interval": 0}},
    )
    SequentialTrainer(
        env=env, agents=learner, cfg={"timesteps": STEPS, "headless": True, "disable_progressbar": True}
    ).train()
    network = models[agents[0]]["policy"].net
    network.obs_type, network.reads_mask = "compact", True
    result = cambio_env.evaluate(network, "greedy", deals=2000)
    print(result)
    assert result.margin_ci[0] > 0
