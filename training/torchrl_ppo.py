"""Train a Cambio policy with TorchRL's PPO. Copy it with common.py, and change what you like.

    python training/torchrl_ppo.py --minutes 5 --out runs/torchrl
    cambio eval runs/torchrl

The learner plays a pool of heuristics and its own earlier policies. Ctrl-C stops early, and still saves.
In progress.csv, `eval/margin` is the lead over `counter` in points per round.
"""

import sys
from pathlib import Path
from typing import Any

try:
    import common
    import numpy as np
    import torch
    from tensordict import TensorDict
    from tensordict.nn import TensorDictModule
    from torchrl.collectors import Collector
    from torchrl.data import Binary, Categorical, Composite, Unbounded
    from torchrl.envs import EnvBase
    from torchrl.modules import MaskedCategorical, ProbabilisticActor
    from torchrl.objectives import ClipPPOLoss
    from torchrl.objectives.value import GAE
except ImportError as missing:
    sys.exit(f"error: {missing}. This needs cambio-env[torchrl] installed, and common.py beside it")


class Games(EnvBase):
    """The vector env as one batched TorchRL env. `GymWrapper` would copy the last observations game by game."""

    def __init__(self, games: Any) -> None:
        count, actions = games.num_envs, int(games.single_action_space.n)
        super().__init__(batch_size=[count])
        self.games = games
        self.observation_spec = Composite(
            observation=Unbounded(games.observation_space.shape),
            action_mask=Binary(actions, (count, actions), dtype=torch.bool),
            shape=[count],
        )
        self.action_spec = Categorical(actions, (count,))
        self.reward_spec = Unbounded((count, 1))

    def _set_seed(self, seed: int | None) -> None:
        self.games.reset(seed=seed)

    def _reset(self, tensordict: TensorDict | None) -> TensorDict:
        """TorchRL restarts the ended games before the next step, so the vector env never has to."""
        ended = None if tensordict is None else tensordict.get("_reset", None)
        observations, info = self.games.reset(options=None if ended is None else {"reset_mask": ended[:, 0].numpy()})
        return self._pack(observations, info["action_mask"])

    def _step(self, tensordict: TensorDict) -> TensorDict:
        observations, rewards, ended, _, info = self.games.step(tensordict["action"].numpy())
        outcome = {"reward": rewards.astype("float32"), "done": ended, "terminated": ended.copy()}
        return self._pack(observations, info["action_mask"], **{key: value[:, None] for key, value in outcome.items()})

    def _pack(self, observations: np.ndarray, masks: np.ndarray, **more: np.ndarray) -> TensorDict:
        return TensorDict({"observation": observations, "action_mask": masks != 0, **more}, self.batch_size)


def make_actor(network: torch.nn.Module) -> ProbabilisticActor:
    return ProbabilisticActor(
        TensorDictModule(network, in_keys=["observation"], out_keys=["logits", "_"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )


def make_critic(network: torch.nn.Module) -> TensorDictModule:
    """TorchRL wants the values as a column, like the rewards."""
    return TensorDictModule(lambda seen: network(seen)[1][..., None], in_keys=["observation"], out_keys=["state_value"])


def update(loss: ClipPPOLoss, optimizer: torch.optim.Optimizer, steps: TensorDict, recipe: common.Recipe) -> None:
    for _ in range(recipe.n_epochs):
        for rows in torch.randperm(len(steps)).split(recipe.batch_size):
            terms = loss(steps[rows])
            optimizer.zero_grad()
            (terms["loss_objective"] + terms["loss_critic"] + terms["loss_entropy"]).backward()
            torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], common.MAX_GRAD_NORM)
            optimizer.step()


def train(recipe: common.PoolRecipe, out: Path) -> ProbabilisticActor:
    torch.manual_seed(recipe.seed)
    games = recipe.games()
    network = recipe.network()(games.single_observation_space.shape[0], games.single_action_space.n)
    actor, critic = make_actor(network), make_critic(network)
    frames = recipe.num_envs * recipe.n_steps
    collector = Collector(Games(games), actor, frames_per_batch=frames, auto_register_policy_transforms=False)
    advantage = GAE(gamma=common.GAMMA, lmbda=recipe.gae_lambda, value_network=critic, deactivate_vmap=True)
    loss = ClipPPOLoss(
        actor, critic, critic_coeff=common.VALUE_COEF, loss_critic_type="l2", normalize_advantage=True, functional=False
    )
    optimizer = torch.optim.Adam(network.parameters(), eps=common.ADAM_EPS)
    common.claim(out)
    run, rollouts = common.Run(recipe, out, network, common.Pool(recipe, games)), iter(collector)
    while run.goes_on():
        with torch.no_grad():
            rollout = advantage(next(rollouts))
        optimizer.param_groups[0]["lr"] = recipe.learning_rate * run.left()
        loss.entropy_coeff.fill_(recipe.ent_coef * run.left())
        update(loss, optimizer, rollout.exclude("next").reshape(-1), recipe)
        run.count_update((run.updates + 1) * frames)
    collector.shutdown()
    torch.save(network.state_dict(), out / "network.pt")
    run.finish("TorchRL ClipPPOLoss", run.updates * frames)
    return actor


def main() -> None:
    common.main("torchrl", __doc__, common.PoolRecipe, train)


if __name__ == "__main__":
    main()
