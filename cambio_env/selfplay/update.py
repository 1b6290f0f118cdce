"""One epoch of masked PPO over a rollout, or of imitating a teacher."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from cambio_env.engine.rewards import NO_ACTION
from cambio_env.engine.state import Array
from cambio_env.networks.adapters import MASKED
from cambio_env.selfplay.advantages import LAST
from cambio_env.selfplay.decisions import Decisions
from cambio_env.selfplay.distributed import ProcessGroup
from cambio_env.selfplay.network import Inputs, Outputs, Trainable
from cambio_env.selfplay.optimizer import Optimizer
from cambio_env.selfplay.precision import Precision
from cambio_env.selfplay.recipe import Recipe
from cambio_env.selfplay.rollout import Experience
from cambio_env.selfplay.sequences import Minibatch, minibatches, thinned
from cambio_env.selfplay.teaching import UNSEEN

VALUE_WEIGHT = 0.5
FORECAST_WEIGHT = 0.25
TEACHER_WEIGHT = 0.5


class Schedule(NamedTuple):
    """Where a run stands in its schedules."""

    rate: float  # scales the learning rates
    entropy: float
    imitating: bool = False  # the teacher takes PPO's place
    is_taught: bool = False  # the teacher's loss is added to PPO's


class Updater:
    def __init__(self, network: Trainable, recipe: Recipe, group: ProcessGroup, precision: Precision) -> None:
        self._recipe, self._group, self._precision = recipe, group, precision
        self.working = precision.working_copy(network)
        self.optimizer = Optimizer(network, self.working, recipe.learning_rate, recipe.muon_rate)

    def learn(self, experience: Experience, schedule: Schedule, rng: np.random.Generator) -> dict[str, float]:
        """Returns the mean of each loss, and of what else is logged."""
        usable = experience.sequences[experience.sequences != LAST]
        experience, explained = _normalised(experience, usable) if len(usable) else (experience, 0.0)
        # Every process must take the same number of gradient steps.
        count = max(1, round(self._group.highest(len(usable) / self._recipe.minibatch)[0]))
        sequences, worths = experience.sequences, np.ones(len(experience.returns), np.float32)
        if self._recipe.sure_share < 1 and not (schedule.imitating or self.working.state_size):
            sequences, worths = thinned(
                sequences, experience.decisions.log_probs.cpu().numpy(), self._recipe.sure_share, rng
            )
        size = self._precision.padded(math.ceil(len(sequences) / count)) if self._precision.is_low else None
        weights = self._weights(schedule)
        scales = torch.tensor([*weights.values()], device=self._group.device)
        totals = torch.zeros_like(scales)
        for minibatch in minibatches(sequences, count, rng, size):
            if len(minibatch.rows):  # with few games, a rollout can lack any finished decision
                named = self._losses(experience, minibatch, worths[minibatch.rows], schedule)
                losses = torch.stack([named[name] for name in weights])
                (losses @ scales).backward()
                totals += losses.detach()
            self.optimizer.step(schedule.rate, self._group.average)
        return dict(zip(weights, (totals / count).tolist(), strict=True)) | {"explained_variance": explained}

    def _weights(self, schedule: Schedule) -> dict[str, float]:
        """Of all that `_losses` gives. What has none is only logged."""
        side = {name: getattr(self._recipe, name) for name in ("naming_loss", "snap_loss")}
        side["forecast_loss"] = FORECAST_WEIGHT * self._recipe.reads_rules
        main = {"policy_loss": 1, "value_loss": VALUE_WEIGHT, "entropy": -schedule.entropy}
        return main | {"approx_kl": 0, "clip_fraction": 0} | {name: weight for name, weight in side.items() if weight}

    def _unroll(self, experience: Experience, made: Decisions, minibatch: Minibatch) -> Outputs:
        states = experience.states[experience.state_rows[minibatch.rows[: minibatch.sizes[0]]]]
        rules = None if experience.rules is None else experience.rules.index_select(0, made.houses)
        privileged = made.privileged.to(made.observations)
        return self.working.unroll(Inputs(made.observations, made.masks, privileged, states, minibatch.sizes, rules))

    def _losses(
        self, experience: Experience, minibatch: Minibatch, worths: Array, schedule: Schedule
    ) -> dict[str, Tensor]:
        rows = torch.from_numpy(minibatch.rows).to(experience.returns.device)
        made = Decisions(*(column.index_select(0, rows) for column in experience.decisions))
        outputs = self._unroll(experience, made, minibatch)
        logits = torch.where(made.masks, outputs.logits.float(), MASKED)
        log_probs = logits.log_softmax(1)
        log_ratios = _of_action(log_probs, made.actions) - made.log_probs
        ratios, advantages = log_ratios.exp(), experience.advantages[rows]
        clipped = ratios.clamp(1 - self._recipe.clip, 1 + self._recipe.clip)
        gains = torch.min(ratios * advantages, clipped * advantages)
        if schedule.imitating:
            gains = _agreement(log_probs, made)
        elif schedule.is_taught:
            gains = gains + TEACHER_WEIGHT * _agreement(log_probs, made)
        by_row = {
            "policy_loss": -gains,
            "value_loss": (outputs.values - experience.returns[rows]).square(),
            "entropy": -(logits.softmax(1) * log_probs).sum(1),
            "approx_kl": (log_ratios.expm1() - log_ratios).detach(),
            "clip_fraction": (clipped != ratios).float(),
        }
        if outputs.forecasts is not None and experience.plain_returns is not None:
            by_row["forecast_loss"] = (outputs.forecasts - experience.plain_returns[rows]).square()
        means = torch.stack([*by_row.values()]) @ torch.from_numpy(worths / worths.sum()).to(rows.device)
        losses = dict(zip(by_row, means.unbind(), strict=True))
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


def _agreement(log_probs: Tensor, made: Decisions) -> Tensor:
    """With the teacher, which may have had no say, or have chosen a move that the learner's mask forbids."""
    taught = made.taught.clamp(min=0)
    return _of_action(log_probs, taught) * (_of_action(made.masks, taught) & (made.taught != NO_ACTION))


def _of_action(by_action: Tensor, actions: Tensor) -> Tensor:
    return by_action.gather(1, actions[:, None]).squeeze(1)


def _cross_entropy(logits: Tensor, targets: Tensor, none: int) -> Tensor:
    """The mean over the rows that have a target, or zero if none has."""
    rows = (targets != none).nonzero().squeeze(1)
    return cross_entropy(logits.index_select(0, rows), targets[rows], reduction="sum") / max(len(rows), 1)
