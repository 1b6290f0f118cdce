"""Measuring a learner as it trains, and writing its files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from cambio_env.agents.policy import Policy
from cambio_env.evaluation.duel import evaluate_under
from cambio_env.evaluation.style import rates
from cambio_env.files import write_atomic
from cambio_env.networks.export import Exporter
from cambio_env.selfplay.budget import Budget
from cambio_env.selfplay.curve import learning_curve
from cambio_env.selfplay.folder import Checkpoint, RunFolder
from cambio_env.selfplay.monitor import Metrics, Monitor

SNAPSHOTS = 10  # policy files in `checkpoints/`, evenly spaced over the budget

Callback: TypeAlias = Callable[[Metrics, Policy], Any]


class Checkpointer:
    def __init__(
        self,
        folder: RunFolder,
        budget: Budget,
        exporter: Exporter,
        monitor: Monitor,
        history: list[Metrics],
        callback: Callback | None,
    ) -> None:
        self._folder, self._budget, self._exporter, self._monitor = folder, budget, exporter, monitor
        self._learner, self._history, self._callback = budget.learner, history, callback
        self._measured = self._learner.steps, budget.seconds
        self._snapshots = int(budget.progress * SNAPSHOTS)
        self._losses: dict[str, float] = {}
        if not self._learner.steps:
            self._save()  # so that work with no checkpoint beside it always means that one has been lost

    def note(self, losses: dict[str, float]) -> None:
        """After each update."""
        self._losses = losses
        self._monitor.show(self._pace() | losses)
        if int(self._budget.progress * SNAPSHOTS) > self._snapshots:
            self._snapshots = int(self._budget.progress * SNAPSHOTS)
            self._write_policy(self._folder.snapshot(self._learner.steps))
        if self._is_due():
            self._checkpoint()

    def _is_due(self) -> bool:
        (steps, seconds), recipe = self._measured, self._learner.recipe
        if recipe.checkpoint_steps:
            return self._learner.steps // recipe.checkpoint_steps > steps // recipe.checkpoint_steps
        return self._budget.seconds - seconds >= recipe.checkpoint_seconds

    def close(self) -> None:
        if self._learner.steps != self._measured[0]:
            self._checkpoint()
        self._write_policy(self._folder.policy)
        with self._monitor.if_possible(self._folder.metrics):
            self._folder.write_metrics(self._history)
        with self._monitor.if_possible(self._folder.curve):
            write_atomic(self._folder.curve, learning_curve(self._history))

    def _pace(self) -> Metrics:
        steps, seconds = self._learner.steps, self._budget.seconds
        speed = (steps - self._measured[0]) / (seconds - self._measured[1])
        return {"steps": steps, "seconds": seconds, "progress": self._budget.progress, "decisions_per_second": speed}

    def _checkpoint(self) -> None:
        learner = self._learner
        result = evaluate_under(learner.policy().setup, learner.policy(), "counter", learner.recipe.eval_deals)
        strength = {"margin": result.margin, "margin_low": result.margin_ci[0], "margin_high": result.margin_ci[1]}
        tally = {name: int(counts.sum()) for name, counts in learner.games.take_tally().items()}
        metrics = self._pace() | strength | self._losses | rates(tally, learner.games.setup.num_players)
        self._history.append(metrics)
        self._measured = learner.steps, self._budget.seconds
        self._save()
        self._write_policy(self._folder.policy)
        with self._monitor.if_possible(self._folder.metrics):
            self._folder.write_metrics(self._history)
        self._monitor.log(metrics)
        if self._callback is not None:
            answer = self._callback(dict(metrics), learner.policy())
            self._budget.stopped = answer is not None and not answer

    def _save(self) -> None:
        learner = self._learner
        self._folder.save(
            Checkpoint(learner.arrays(), learner.updates, learner.steps, self._budget.seconds, self._history)
        )

    def _write_policy(self, path: Path) -> None:
        write_atomic(path, self._exporter.policy_bytes(self._learner.policy(), self._learner.provenance()))
