"""One epoch of masked PPO over a rollout, or of imitating a teacher."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from cambio_env.agents.modules import MASKED
from cambio_env.engine.rewards import NO_ACTION
from cambio_env.engine.state import Array
from cambio_env.selfplay.advantages import LAST
from cambio_env.selfplay.distributed import ProcessGroup
from cambio_env.selfplay.network import Inputs, Trainable
from cambio_env.selfplay.optimizer import Optimizer
from cambio_env.selfplay.recipe import Recipe
from cambio_env.selfplay.rollout import Decisions, Experience
from cambio_env.selfplay.sequences import Minibatch, minibatches
from cambio_env.selfplay.teaching import UNSEEN

VALUE_WEIGHT = 0.5
MAX_GRADIENT_NORM = 1.0


class Schedule(NamedTuple):
    """Where a run stands in its schedules."""

    rate: float  # scales the learning rates
    entropy: float
    imitating: bool = False


class Updater:
    def __init__(self, network: Trainable, recipe: Recipe, group: ProcessGroup) -> None:
        self._network, self._recipe, self._group = network, recipe, group
        self.optimizer = Optimizer(network, recipe.learning_rate, recipe.muon_rate)

    def learn(self, experience: Experience, schedule: Schedule, rng: np.random.Generator) -> dict[str, float]:
        """Returns the mean of each loss, and of what else is logged."""
        usable = experience.sequences[experience.sequences != LAST]
        experience, explained = _normalised(experience, usable) if len(usable) else (experience, 0.0)
        # Every process must take the same number of gradient steps.
        count = max(1, round(self._group.highest(len(usable) / self._recipe.minibatch)[0]))
        weights = self._weights(schedule)
        totals = {name: torch.zeros(()) for name in weights}
        for minibatch in minibatches(experience.sequences, count, rng):
            self._network.zero_grad()
            if len(minibatch.rows):  # with few games, a rollout can lack any finished decision
                losses = self._losses(experience, minibatch, schedule.imitating)
                terms = [weight * losses[name] for name, weight in weights.items() if weight]
                torch.stack(terms).sum().backward()
                totals = {name: total + losses[name].detach() for name, total in totals.items()}
            self._group.average_gradients(self._network.parameters())
            torch.nn.utils.clip_grad_norm_(self._network.parameters(), MAX_GRADIENT_NORM, foreach=True)
            self.optimizer.step(schedule.rate)
        return {name: total.item() / count for name, total in totals.items()} | {"explained_variance": explained}

    def _weights(self, schedule: Schedule) -> dict[str, float]:
        """Of all that `_losses` gives. What has none is only logged."""
        side = {name: getattr(self._recipe, name) for name in ("naming_loss", "snap_loss")}
        main = {"policy_loss": 1, "value_loss": VALUE_WEIGHT, "entropy": -schedule.entropy}
        return main | {"approx_kl": 0, "clip_fraction": 0} | {name: weight for name, weight in side.items() if weight}

    def _losses(self, experience: Experience, minibatch: Minibatch, imitating: bool) -> dict[str, Tensor]:
        rows = torch.from_numpy(minibatch.rows).to(experience.returns.device)
        made = Decisions(*(column.index_select(0, rows) for column in experience.decisions))
        states = experience.states[experience.state_rows[minibatch.rows[: minibatch.sizes[0]]]]
        outputs = self._network.unroll(Inputs(made.observations, made.masks, made.privileged, states, minibatch.sizes))
        logits = torch.where(made.masks, outputs.logits, MASKED)
        log_probs = logits.log_softmax(1)
        log_ratios = _of_action(log_probs, made.actions) - made.log_probs
        ratios, advantages = log_ratios.exp(), experience.advantages[rows]
        clipped = ratios.clamp(1 - self._recipe.clip, 1 + self._recipe.clip)
        if imitating:  # the teacher may choose a move that the learner's mask forbids
            gains = _of_action(log_probs, made.taught) * _of_action(made.masks, made.taught)
        else:
            gains = torch.min(ratios * advantages, clipped * advantages)
        losses = {
            "policy_loss": -gains.mean(),
            "value_loss": (outputs.values - experience.returns[rows]).square().mean(),
            "entropy": -(logits.softmax(1) * log_probs).sum() / len(rows),
            "approx_kl": (log_ratios.expm1() - log_ratios).mean(),
            "clip_fraction": (clipped != ratios).sum() / len(rows),
        }
        if outputs.kinds is not None:
            losses["naming_loss"] = _cross_entropy(outputs.kinds.flatten(0, 2), made.kinds.flatten().long(), UNSEEN)
        if self._recipe.snap_loss:
            losses["snap_loss"] = _cross_entropy(logits, made.snaps, NO_ACTION)
        return losses


def _normalised(experience: Experience, usable: Array) -> tuple[Experience, float]:
    """With its advantages scaled; and the share of the returns' variance that the values explain."""
    advantages, spread = experience.advantages[usable], experience.returns[usable].var(correction=0).item()
    scaled = (experience.advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
    return experience._replace(advantages=scaled), 1 - advantages.var(correction=0).item() / spread if spread else 0.0


def _of_action(by_action: Tensor, actions: Tensor) -> Tensor:
    return by_action.gather(1, actions[:, None]).squeeze(1)


def _cross_entropy(logits: Tensor, targets: Tensor, none: int) -> Tensor:
    """The mean over the rows that have a target, or zero if none has."""
    rows = (targets != none).nonzero().squeeze(1)
    return cross_entropy(logits.index_select(0, rows), targets[rows], reduction="sum") / max(len(rows), 1)
