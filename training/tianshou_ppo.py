"""Train a Cambio policy with Tianshou's PPO. Copy it with common.py, and change what you like.

    python training/tianshou_ppo.py --minutes 5 --out runs/tianshou
    cambio eval runs/tianshou

The learner plays a pool of heuristics and its own earlier policies. Ctrl-C stops early, and still saves.
In progress.csv, `eval/margin` is the lead over `counter` in points per round.

It trains one seat, because in Tianshou's multi-agent training `obs_next` is the next player's observation. The mask
goes in the observation, because the buffer's `info` describes the state after the step.
"""

import sys
from pathlib import Path
from typing import Any

try:
    import common
    import numpy as np
    import torch
    from numpy.typing import NDArray
    from tianshou.algorithm import PPO
    from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
    from tianshou.algorithm.optim import TorchOptimizerFactory
    from tianshou.data import Batch, Collector, VectorReplayBuffer
    from tianshou.utils.torch_utils import policy_within_training_step
    from torch import Tensor, nn
except ImportError as missing:
    sys.exit(f"error: {missing}. This needs cambio-env[tianshou] installed, and common.py beside it")


class Games:
    """The vector env as Tianshou's collector drives one, when it collects by steps.

    The mask goes in the observation. In the buffer, a step's `info` is that of the position after it.
    """

    is_async = False

    def __init__(self, games: Any) -> None:
        self.games, self.action_space = games, games.single_action_space

    def __len__(self) -> int:
        return self.games.num_envs

    def reset(self, env_id: NDArray | None = None) -> tuple[Batch, NDArray]:
        rows = np.arange(len(self)) if env_id is None else env_id
        observations, info = self.games.reset(options={"reset_mask": np.isin(np.arange(len(self)), rows)})
        return Batch(obs=observations[rows], mask=info["action_mask"][rows]), np.full(len(rows), {})

    def step(self, actions: NDArray, env_id: NDArray) -> tuple[Batch, NDArray, NDArray, NDArray, NDArray]:
        observations, rewards, terminated, truncated, info = self.games.step(actions)
        return Batch(obs=observations, mask=info["action_mask"]), rewards, terminated, truncated, np.full(len(self), {})


class MaskedActor(nn.Module):
    """Tianshou's PPO reads no mask, so the actor applies it."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, seen: Batch, state: None = None, info: Any = None) -> tuple[Tensor, None]:
        logits, _ = self.network(torch.as_tensor(seen.obs))
        return logits.masked_fill(torch.as_tensor(seen.mask) == 0, -1e9), state  # -inf would make the entropy NaN


class Critic(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, seen: Batch) -> Tensor:
        return self.network(torch.as_tensor(seen.obs))[1]


def make_ppo(recipe: common.Recipe, network: nn.Module, env: Games) -> tuple[PPO, torch.optim.Optimizer]:
    # Made here, because the run's clock sets its learning rate, where Tianshou's schedules count updates.
    optimizer = torch.optim.Adam(network.parameters(), eps=common.ADAM_EPS)
    ppo = PPO(
        policy=DiscreteActorPolicy(actor=MaskedActor(network), action_space=env.action_space),
        critic=Critic(network),
        optim=TorchOptimizerFactory(lambda _: optimizer),
        gamma=common.GAMMA,
        gae_lambda=recipe.gae_lambda,
        vf_coef=common.VALUE_COEF,
        max_grad_norm=common.MAX_GRAD_NORM,
        max_batchsize=recipe.batch_size,
    )
    return ppo, optimizer


def train(recipe: common.PoolRecipe, out: Path) -> PPO:
    torch.manual_seed(recipe.seed)
    np.random.seed(recipe.seed)  # Tianshou shuffles with NumPy's global generator
    env = Games(recipe.games())
    network = recipe.network()(env.games.single_observation_space.shape[0], env.action_space.n)
    ppo, optimizer = make_ppo(recipe, network, env)
    frames = recipe.num_envs * recipe.n_steps
    collector = Collector(ppo, env, VectorReplayBuffer(frames, len(env)))
    collector.reset()
    common.claim(out)
    run = common.Run(recipe, out, network, common.Pool(recipe, env.games))
    while run.goes_on():
        with policy_within_training_step(ppo.policy):
            with torch.no_grad():
                collector.collect(n_step=frames)
            optimizer.param_groups[0]["lr"] = recipe.learning_rate * run.left()
            ppo.ent_coef = recipe.ent_coef * run.left()
            ppo.update(collector.buffer, recipe.batch_size, recipe.n_epochs)
        collector.reset_buffer(keep_statistics=True)
        run.count_update(collector.collect_step)
    torch.save(network.state_dict(), out / "network.pt")
    run.finish("Tianshou PPO", collector.collect_step)
    return ppo


def main() -> None:
    common.main("tianshou", __doc__, common.PoolRecipe, train)


if __name__ == "__main__":
    main()
