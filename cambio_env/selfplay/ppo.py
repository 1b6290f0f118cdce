"""Masked PPO, from the top down: collect a rollout, find its advantages, and step on the loss of each minibatch."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from cambio_env.engine.rewards import NO_ACTION
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError
from cambio_env.networks.adapters import evaluating
from cambio_env.networks.base import Inputs, Network, Outputs
from cambio_env.networks.policy import MASKED
from cambio_env.selfplay.auxiliary import UNSEEN
from cambio_env.selfplay.buffer import LAST, RolloutBuffer, minibatches
from cambio_env.selfplay.distillation import Lesson
from cambio_env.selfplay.env import TableEnv, sample_actions
from cambio_env.selfplay.magnet import magnet_targets, new_magnet
from cambio_env.selfplay.optimizer import Optimizer
from cambio_env.selfplay.recipe import SMALL_STEPS, Recipe
from cambio_env.selfplay.run.distributed import ProcessGroup

UNPRIVILEGED_WEIGHT, TEACHER_WEIGHT = 0.25, 0.5
WARM_UP = 3  # updates
FINAL_RATE = 0.03  # of the learning rates
DOUBT = 0.15  # with this chance of another move, or more, a decision is always learned from

Minibatch = dict[str, Tensor]


class Diverged(CambioError):
    """Training has ruined the network."""


class PPO:
    def __init__(self, network: Network, recipe: Recipe, group: ProcessGroup, shaping: Any = None) -> None:
        self.network = network
        self.recipe = recipe
        self._group = group
        self._shaping = shaping
        self.optimizer = Optimizer(network, recipe.learning_rate, recipe.muon_rate)
        self.buffer = RolloutBuffer()
        self.magnet = new_magnet(network) if recipe.magnet else None
        self.updates = 0

    def update(self, env: TableEnv, progress: float, lesson: Lesson, rng: np.random.Generator) -> dict[str, float]:
        """Collect one rollout, and make one pass over it. `progress` through the lesson sets the schedules."""
        with evaluating(self.network), torch.inference_mode():
            self.collect(env, rng)
        rollout, explained_variance = self.with_advantages(self.buffer.columns())
        if self.magnet:
            self.magnet.update_parameters(self.network)
        logged = self.learn(rollout, env, progress, lesson, rng)
        self.updates += 1
        return logged | {"explained_variance": explained_variance}

    def collect(self, env: TableEnv, rng: np.random.Generator) -> None:
        """Fill the buffer. At each step every game moves once, and the network chooses wherever the learner must."""
        self.buffer.clear(env.states, self.recipe.rollout_steps, env.observation_size)
        for _ in range(self.recipe.rollout_steps):
            at, seen = env.observe(self.buffer.room())
            has_choices = len(at[0]) > 0  # a user's network may not take an empty batch
            actions = self._act(env, at, seen, rng) if has_choices else np.zeros(0, np.int64)
            rewards, dones = env.step(actions)
            self.buffer.pay(rewards, dones)

    def _act(self, env: TableEnv, at: tuple[Array, Array], seen: dict[str, Array], rng: np.random.Generator) -> Array:
        """Sample the learner's action in these games and seats, and add the decisions to the buffer."""
        outputs = self._unroll(self.network, self._tensors(seen | {"states": env.states[at]}), env)
        env.states[at] = _array(outputs.states)
        actions, log_probs = sample_actions(outputs.logits, seen["masks"], rng)
        seen |= {"actions": actions, "log_probs": log_probs, "values": _array(outputs.values)}
        if outputs.unprivileged_values is not None:
            seen["unprivileged_values"] = _array(outputs.unprivileged_values)
        self.buffer.add(at, seen)
        return actions

    def _unroll(self, network: Any, batch: Minibatch, env: TableEnv, sizes: list[int] | None = None) -> Outputs:
        rules = env.rules_of(batch["houses"])
        inputs = Inputs(batch["observations"], batch["masks"], batch["states"], rules, sizes, batch["privileged"])
        with torch.autocast(self._group.device.type, torch.bfloat16, self.recipe.precision == "bfloat16"):
            return network.unroll(inputs)

    def _tensors(self, arrays: dict[str, Array]) -> Minibatch:
        return {name: torch.as_tensor(array, device=self._group.device) for name, array in arrays.items()}

    def with_advantages(self, rollout: dict[str, Array]) -> tuple[dict[str, Array], float]:
        """The rollout with its returns and normalised advantages, and the explained variance of those returns."""
        usable = self.buffer.usable
        if not usable.any():
            return rollout, 0.0
        if not np.isfinite(rollout["log_probs"]).all():
            raise Diverged("the network's logits are no longer finite")
        values = rollout.pop("values")
        advantages = self.advantages(values, self._shaped(rollout) - rollout.pop("costs"), self.recipe.gamma)
        rollout["returns"] = values + advantages
        rollout["advantages"] = (advantages - advantages[usable].mean()) / (advantages[usable].std() + 1e-8)
        if (plain := rollout.pop("unprivileged_values", None)) is not None:
            rollout["unprivileged_returns"] = plain + self.advantages(plain, self.buffer.rewards, gamma=1)
        variance = rollout["returns"][usable].var()
        return rollout, float(1 - advantages[usable].var() / variance) if variance else 0.0

    def advantages(self, values: Array, rewards: Array, gamma: float) -> Array:
        """GAE along each seat's own decisions. Taken along the moves of a game, it would credit the wrong player.

        A seat's last decision in an unfinished episode has no outcome yet, but its value bootstraps those before it.
        """
        values = np.append(values, np.float32(0))  # what LAST indexes
        advantages, following, usable = np.zeros_like(values), self.buffer.following, self.buffer.usable
        for rows in reversed(self.buffer.steps):
            next_rows = following[rows]
            lambda_returns = values[next_rows] + self.recipe.gae_lambda * advantages[next_rows]
            advantages[rows] = (rewards[rows] + gamma * lambda_returns - values[rows]) * usable[rows]
        return advantages[:-1]

    def _shaped(self, rollout: dict[str, Array]) -> Array:
        rewards = self.buffer.rewards.copy()
        if self._shaping is not None:
            rows, observations = np.flatnonzero(self.buffer.usable), rollout["observations"]
            dones, next_observations = self.buffer.following[rows] == LAST, observations[self.buffer.following[rows]]
            next_observations[dones] = 0
            shaped = self._shaping(
                observations[rows], rollout["actions"][rows], rewards[rows], next_observations, dones
            )
            if np.shape(shaped) != rows.shape or not np.isfinite(np.asarray(shaped)).all():
                raise CambioError(f"shaping must return a finite reward for each of its {len(rows)} decisions")
            rewards[rows] = shaped
        return rewards

    def losses(self, batch: Minibatch, outputs: Outputs, lesson: Lesson) -> dict[str, Tensor]:
        """The mean of each loss, and of what is only logged."""
        logits = torch.where(batch["masks"], outputs.logits.float(), MASKED)
        log_probs = logits.log_softmax(1)
        log_ratios = _of_action(log_probs, batch["actions"]) - batch["log_probs"]
        ratios = log_ratios.exp()
        clipped_ratios = ratios.clamp(1 - self.recipe.clip, 1 + self.recipe.clip)
        objective = torch.min(ratios * batch["advantages"], clipped_ratios * batch["advantages"])
        if "taught" in batch:
            objective = _with_teaching(objective, log_probs, batch, lesson)
        by_row = {
            "policy_loss": -objective,
            "value_loss": (outputs.values - batch["returns"]).square(),
            "entropy": -(logits.softmax(1) * log_probs).sum(1),
            "approx_kl": (log_ratios.expm1() - log_ratios).detach(),
            "clip_fraction": (clipped_ratios != ratios).float(),
        }
        if self.magnet:  # which has no targets during imitation
            by_row["magnet_loss"] = -(batch.get("magnet_targets", 0) * log_probs).sum(1)
        if outputs.unprivileged_values is not None:
            by_row["forecast_loss"] = (outputs.unprivileged_values - batch["unprivileged_returns"]).square()
        means = torch.stack([*by_row.values()]) @ (batch["weights"] / batch["weights"].sum())
        losses = dict(zip(by_row, means.unbind(), strict=True))
        if outputs.kinds is not None:
            losses["naming_loss"] = _cross_entropy(outputs.kinds.flatten(0, 2), batch["kinds"].flatten(), UNSEEN)
        if self.recipe.snap_loss:
            losses["snap_loss"] = _cross_entropy(logits, batch["snaps"], NO_ACTION)
        return losses

    def _coefficients(self, entropy_coefficient: float) -> dict[str, float]:
        """Each term's weight in the loss. Those that are only logged have 0, and unused side losses are left out."""
        recipe = self.recipe
        main = {"policy_loss": 1, "value_loss": recipe.value_weight, "entropy": -entropy_coefficient}
        logged = {"approx_kl": 0, "clip_fraction": 0}
        side = {
            "naming_loss": recipe.naming_loss,
            "snap_loss": recipe.snap_loss,
            "magnet_loss": recipe.magnet,
            "forecast_loss": UNPRIVILEGED_WEIGHT if recipe.reads_rules else 0,
        }
        return main | logged | {name: weight for name, weight in side.items() if weight}

    def learn(
        self, rollout: dict[str, Array], env: TableEnv, progress: float, lesson: Lesson, rng: np.random.Generator
    ) -> dict[str, float]:
        """Take a gradient step for each minibatch of whole sequences. With no memory, each decision is a sequence."""
        rate_scale, entropy_coefficient = self._schedule(progress, lesson)
        coefficients = self._coefficients(entropy_coefficient)
        sequences = self.buffer.sequences(self.network.state_size > 0)
        # Every process must take the same number of gradient steps.
        count = max(1, round(self._group.highest(self.buffer.usable.sum() / self.recipe.minibatch)[0]))
        if len(sequences):
            sequences, rollout["weights"] = self._thinned(sequences, rollout["log_probs"], lesson, rng)
        columns = self._tensors(rollout)
        scales = torch.tensor([*coefficients.values()], device=self._group.device)
        totals = torch.zeros_like(scales)
        for rows, sizes in minibatches(sequences, count, rng):
            if len(rows):  # with few games, a rollout can lack any finished decision
                batch = self._minibatch(columns, rows, sizes)
                if self.magnet and lesson != Lesson.IMITATION:
                    magnet_logits = self._unroll(self.magnet.module, batch, env, sizes).logits
                    batch["magnet_targets"] = magnet_targets(magnet_logits, batch["masks"], progress)
                named = self.losses(batch, self._unroll(self.network, batch, env, sizes), lesson)
                losses = torch.stack([named[name] for name in coefficients])
                (losses @ scales).backward()
                totals += losses.detach()
            self.optimizer.step(rate_scale, self._group.average)
        if not all(weight.isfinite().all() for weight in self.network.parameters()):
            raise Diverged("the network's weights are no longer finite")
        return dict(zip(coefficients, (totals / count).tolist(), strict=True))

    def _thinned(
        self, sequences: Array, log_probs: Array, lesson: Lesson, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """The sequences that are kept to learn from, and each row's importance weight.

        A move's gradient shrinks with the chance of any other, so few sure moves are kept, and they count for more.
        """
        least = 1 if lesson == Lesson.IMITATION else self.recipe.sure_share
        keep_probabilities = np.clip(-np.expm1(log_probs) / DOUBT, least, 1)
        is_kept = rng.random(len(sequences)) < keep_probabilities[sequences[:, 0]]
        return sequences[is_kept], 1 / keep_probabilities

    def _minibatch(self, columns: Minibatch, rows: Array, sizes: list[int]) -> Minibatch:
        batch = self._tensors({"rows": rows, "states": self.buffer.states_before(rows[: sizes[0]])})
        return batch | {name: column.index_select(0, batch["rows"]) for name, column in columns.items()}

    def _schedule(self, progress: float, lesson: Lesson) -> tuple[float, float]:
        """The scale of the learning rates, and the entropy coefficient."""
        recipe = self.recipe
        warm_up = min(1, (self.updates + 1) / WARM_UP)
        if lesson == Lesson.IMITATION:  # from the rates of a new network down to the recipe's own
            boost = max(1, SMALL_STEPS["learning_rate"] / recipe.learning_rate)
            return warm_up * (boost + (1 - boost) * progress), 0
        entropy_coefficient = recipe.entropy + (recipe.final_entropy - recipe.entropy) * progress
        return warm_up * max(1 - progress, FINAL_RATE), entropy_coefficient


def _with_teaching(objective: Tensor, log_probs: Tensor, batch: Minibatch, lesson: Lesson) -> Tensor:
    """PPO's objective with the log-likelihood of the teacher's action: in its place during imitation, or else added."""
    is_taught = batch["taught"] != NO_ACTION
    actions = batch["taught"].clamp(min=0)
    is_allowed = _of_action(batch["masks"], actions)  # the teacher may choose what the learner's mask forbids
    log_likelihood = _of_action(log_probs, actions) * (is_taught & is_allowed)
    if lesson == Lesson.IMITATION:
        return torch.where(is_taught, log_likelihood, objective)
    return objective + TEACHER_WEIGHT * log_likelihood


def _array(tensor: Tensor) -> Array:
    return tensor.float().cpu().numpy()


def _of_action(by_action: Tensor, actions: Tensor) -> Tensor:
    return by_action.gather(1, actions[:, None]).squeeze(1)


def _cross_entropy(logits: Tensor, targets: Tensor, none: int) -> Tensor:
    """The mean over the rows that have a target, or zero if none has."""
    rows = (targets != none).nonzero().squeeze(1)
    total = cross_entropy(logits.index_select(0, rows).float(), targets[rows].long(), reduction="sum")
    return total / max(len(rows), 1)
