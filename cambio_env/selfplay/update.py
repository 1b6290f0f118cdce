"""One epoch of masked PPO over a rollout."""

import numpy as np
import torch
from torch import Tensor

from cambio_env.agents.modules import MASKED
from cambio_env.selfplay.distributed import ProcessGroup
from cambio_env.selfplay.network import Network
from cambio_env.selfplay.optimizer import Optimizer
from cambio_env.selfplay.recipe import Recipe
from cambio_env.selfplay.rollout import Experience

VALUE_WEIGHT = 0.5
MAX_GRADIENT_NORM = 1.0
FINAL_RATE = 0.03  # of the learning rates


class Updater:
    def __init__(self, network: Network, recipe: Recipe, group: ProcessGroup) -> None:
        self._network, self._recipe, self._group = network, recipe, group
        self.optimizer = Optimizer(network, recipe.learning_rate, recipe.muon_rate)

    def learn(
        self, experience: Experience, progress: float, warmth: float, rng: np.random.Generator
    ) -> dict[str, float]:
        """Returns the mean of each loss. `warmth` scales the learning rates in a run's first updates."""
        recipe, usable = self._recipe, experience.usable
        bonus = recipe.entropy + (recipe.final_entropy - recipe.entropy) * progress
        advantages = experience.advantages[usable] if len(usable) else torch.zeros(1, device=usable.device)
        scaled = (experience.advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
        experience = experience._replace(advantages=scaled)
        # Every process must take the same number of gradient steps.
        count = max(1, round(self._group.highest(len(usable) / recipe.minibatch)[0]))
        losses = []
        for rows in usable[torch.from_numpy(rng.permutation(len(usable)))].tensor_split(count):
            policy_loss, value_loss, entropy = self._losses(experience, rows)
            self._network.zero_grad()
            (policy_loss + VALUE_WEIGHT * value_loss - bonus * entropy).backward()
            self._group.average_gradients(self._network.parameters())
            torch.nn.utils.clip_grad_norm_(self._network.parameters(), MAX_GRADIENT_NORM, foreach=True)
            self.optimizer.step(warmth * max(1 - progress, FINAL_RATE))
            losses.append(torch.stack([policy_loss, value_loss, entropy]).detach())
        return dict(zip(("policy_loss", "value_loss", "entropy"), torch.stack(losses).mean(0).tolist(), strict=True))

    def _losses(self, experience: Experience, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        observations, masks, privileged, actions, old_log_probs, advantages, returns = (
            column.index_select(0, rows) for column in experience[:-1]
        )
        logits, values = self._network.with_value(observations, privileged)
        logits = torch.where(masks, logits, MASKED)
        log_probs = logits.log_softmax(1)
        ratios = (log_probs.gather(1, actions[:, None]).squeeze(1) - old_log_probs).exp()
        clipped = ratios.clamp(1 - self._recipe.clip, 1 + self._recipe.clip)
        size = max(len(rows), 1)  # with few games, a rollout can lack any finished decision
        policy_loss = -torch.min(ratios * advantages, clipped * advantages).sum() / size
        return policy_loss, (values - returns).square().sum() / size, -(logits.softmax(1) * log_probs).sum() / size
