"""One epoch of masked PPO over a rollout, or of imitating a teacher."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cambio_env.agents.modules import MASKED
from cambio_env.selfplay.distributed import ProcessGroup
from cambio_env.selfplay.network import Trainable
from cambio_env.selfplay.optimizer import Optimizer
from cambio_env.selfplay.recipe import Recipe
from cambio_env.selfplay.rollout import Experience

VALUE_WEIGHT = 0.5
MAX_GRADIENT_NORM = 1.0


class Schedule(NamedTuple):
    """Where a run stands in its schedules."""

    rate: float  # scales the learning rates
    entropy: float
    imitating: bool = False


class Losses(NamedTuple):
    """Means over a minibatch. The last two are only logged."""

    policy_loss: Tensor
    value_loss: Tensor
    entropy: Tensor
    approx_kl: Tensor
    clip_fraction: Tensor


class Updater:
    def __init__(self, network: Trainable, recipe: Recipe, group: ProcessGroup) -> None:
        self._network, self._recipe, self._group = network, recipe, group
        self.optimizer = Optimizer(network, recipe.learning_rate, recipe.muon_rate)

    def learn(self, experience: Experience, schedule: Schedule, rng: np.random.Generator) -> dict[str, float]:
        """Returns the mean of each loss."""
        usable = experience.usable
        advantages = experience.advantages[usable] if len(usable) else torch.zeros(1, device=usable.device)
        scaled = (experience.advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
        spread = experience.returns[usable].var(correction=0).item() if len(usable) else 0
        explained = 1 - advantages.var(correction=0).item() / spread if spread else 0.0
        experience = experience._replace(advantages=scaled)
        # Every process must take the same number of gradient steps.
        count = max(1, round(self._group.highest(len(usable) / self._recipe.minibatch)[0]))
        minibatches = usable[torch.from_numpy(rng.permutation(len(usable)))].tensor_split(count)
        logged = [self._step(self._losses(experience, rows, schedule.imitating), schedule) for rows in minibatches]
        means = torch.stack(logged).mean(0).tolist()
        return dict(zip(Losses._fields, means, strict=True)) | {"explained_variance": explained}

    def _step(self, losses: Losses, schedule: Schedule) -> Tensor:
        self._network.zero_grad()
        (losses.policy_loss + VALUE_WEIGHT * losses.value_loss - schedule.entropy * losses.entropy).backward()
        self._group.average_gradients(self._network.parameters())
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), MAX_GRADIENT_NORM, foreach=True)
        self.optimizer.step(schedule.rate)
        return torch.stack(losses).detach()

    def _losses(self, experience: Experience, rows: Tensor, imitating: bool) -> Losses:
        observations, masks, privileged, actions, old_log_probs, taught, advantages, returns = (
            column.index_select(0, rows) for column in experience[:-1]
        )
        logits, values = self._network.with_value(observations, privileged)
        logits = torch.where(masks, logits, MASKED)
        log_probs = logits.log_softmax(1)
        log_ratios = _of_action(log_probs, actions) - old_log_probs
        ratios = log_ratios.exp()
        clipped = ratios.clamp(1 - self._recipe.clip, 1 + self._recipe.clip)
        if imitating:  # the teacher may choose a snap that the learner's mask forbids
            gains = _of_action(log_probs, taught) * _of_action(masks, taught)
        else:
            gains = torch.min(ratios * advantages, clipped * advantages)
        size = max(len(rows), 1)  # with few games, a rollout can lack any finished decision
        return Losses(
            policy_loss=-gains.sum() / size,
            value_loss=(values - returns).square().sum() / size,
            entropy=-(logits.softmax(1) * log_probs).sum() / size,
            approx_kl=(log_ratios.expm1() - log_ratios).detach().sum() / size,
            clip_fraction=(clipped != ratios).sum() / size,
        )


def _of_action(by_action: Tensor, actions: Tensor) -> Tensor:
    return by_action.gather(1, actions[:, None]).squeeze(1)
