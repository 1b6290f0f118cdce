"""Spending a learner's budget, with checkpoints, measurements and logs along the way."""

import contextlib
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import torch

from cambio_env.agents.loading import load_policy
from cambio_env.agents.policy import Policy
from cambio_env.evaluation.behaviour import rates
from cambio_env.evaluation.duel import MONITOR_SEED, evaluate
from cambio_env.evaluation.provenance import Provenance
from cambio_env.files import write_atomic
from cambio_env.networks.policy import TORCH_LOCK
from cambio_env.selfplay.distillation import Lesson
from cambio_env.selfplay.recipe import Recipe
from cambio_env.selfplay.run import checkpoint
from cambio_env.selfplay.run.folder import RunFolder
from cambio_env.selfplay.run.learner import Learner
from cambio_env.selfplay.run.logging import Metrics, Monitor, learning_curve
from cambio_env.selfplay.run.policy_files import PolicyFiles
from cambio_env.selfplay.run.provenance import resumed
from cambio_env.signals import Stop
from cambio_env.stand_ins import write_newest

SNAPSHOTS = 10  # policy files in `checkpoints/`, evenly spaced over the budget

Callback: TypeAlias = Callable[[Metrics, Policy], Any]
Tracker: TypeAlias = Callable[[dict[str, float]], Any]


@contextlib.contextmanager
def using_torch(recipe: Recipe) -> Iterator[None]:
    with TORCH_LOCK, contextlib.ExitStack() as restore:
        restore.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(recipe.threads)
        yield


class Trainer:
    """Spends a learner's budget, of which only learning counts. The leader alone writes files, and calls back."""

    def __init__(
        self,
        learner: Learner,
        folder: RunFolder,
        stored: checkpoint.Checkpoint | None,
        quiet: bool = False,
        callback: Callback | None = None,
        tracker: Tracker | None = None,
        watch: Callable[["Trainer"], None] = lambda _: None,  # called before the first update, and after each
    ) -> None:
        self.learner, self._folder, self._quiet, self._callback, self._watch = learner, folder, quiet, callback, watch
        self.seconds, self._history = (stored.seconds, stored.history) if stored else (0.0, [])
        self._saved, self._snapshots = (learner.steps, self.seconds), int(self.progress * SNAPSHOTS)
        self._is_called_off = False
        self._tracker, self._tracker_has_failed = tracker, False

    @property
    def progress(self) -> float:
        return self.learner.recipe.share_spent(self.learner.steps, self.seconds)

    def open(self, resume: bool, provenance: Provenance) -> None:
        """Make the first change to the folder, once all else about the run has been checked."""
        learner, folder, recipe = self.learner, self._folder, self.learner.recipe
        self.files = PolicyFiles(learner, folder)
        if not resume:
            folder.claim()
            folder.check_unused()
        elif learner.steps:
            provenance = resumed(provenance, folder, self.files)
        folder.drop_unsaved_work(learner.steps)
        write_atomic(folder.recipe, recipe.to_toml())
        provenance.write(folder.path)
        self.files.explain()
        self._save()  # so that work with no checkpoint beside it always means that one has been lost
        self._monitor = Monitor(folder.tensorboard, learner.steps, self._quiet)
        if learner.lesson == Lesson.IMITATION:
            share = f"{recipe.imitation_share:.0%}"
            self._monitor.say(f"{recipe.start_from} has no weights that fit, so {share} of the run imitates it.")
        if self._history and "margin" not in self._history[-1]:  # it was killed while it measured
            self._measure()
        self._watch(self)

    def spend_budget(self, stop: Stop) -> None:
        learner, group = self.learner, self.learner.group
        with self._monitor.showing() if group.leads else contextlib.nullcontext():
            while self.progress < 1:
                with using_torch(learner.recipe):
                    start = time.perf_counter()
                    self._losses = learner.improve(self.progress)
                    self.seconds += group.highest(time.perf_counter() - start)[0]
                if group.leads:
                    self._after_update()
                is_called_off, number = group.highest(self._is_called_off, stop.number)
                if is_called_off or number:
                    stop.number = int(number)
                    break
            if group.leads:
                self._close()

    def _after_update(self) -> None:
        metrics = self._pace() | self._losses
        self._monitor.show(metrics)
        self._watch(self)
        if int(self.progress * SNAPSHOTS) > self._snapshots:
            self._snapshots = int(self.progress * SNAPSHOTS)
            self.files.write(self._folder.snapshot(self.learner.steps))
        if self._is_checkpoint_due():
            self._checkpoint()
            metrics = self._history[-1]
        self._track(metrics)

    def _is_checkpoint_due(self) -> bool:
        (steps, seconds), recipe = self._saved, self.learner.recipe
        if self.progress >= 1:
            return True
        if every := recipe.checkpoint_steps:
            return self.learner.steps // every > steps // every
        return self.seconds - seconds >= recipe.checkpoint_seconds

    def _track(self, metrics: Metrics) -> None:
        """A tracker whose server is down costs one warning, and not the training. It is called again next time."""
        if self._tracker is None:
            return
        try:
            self._tracker({name: value for name, value in metrics.items() if value is not None})
        except Exception as error:
            if not self._tracker_has_failed:
                warnings.warn(f"the tracker failed: {type(error).__name__}: {error}. The run goes on", stacklevel=2)
            self._tracker_has_failed = True

    def _close(self) -> None:
        if self.learner.steps != self._saved[0]:
            self._checkpoint()
        else:  # a killed run may have saved its checkpoint and no more
            if self.files.stored() is None:  # a finished policy keeps its bytes, by whose hash results cite it
                self.files.write(self._folder.policy)
            self._write_metrics()
        with TORCH_LOCK, self._monitor.if_possible(self._folder.curve):  # matplotlib is no safer among threads
            write_newest(self._folder.curve, learning_curve(self._history))

    def _pace(self) -> Metrics:
        steps, seconds = self.learner.steps, self.seconds
        speed = (steps - self._saved[0]) / (seconds - self._saved[1])
        return {"steps": steps, "seconds": seconds, "progress": self.progress, "decisions_per_second": speed}

    def _checkpoint(self) -> None:
        """Save, and then measure, which takes a while. Weights that have stopped exporting are never saved."""
        games, policy = self.learner.own_env.games, self.files.current()
        tally = {name: int(counts.sum()) for name, counts in games.take_tally().items()}
        self._history.append(self._pace() | self._losses | rates(tally, games.setup.num_players))
        self._saved = self.learner.steps, self.seconds
        self._save()
        if policy:
            write_newest(self._folder.policy, policy)
        self._measure()
        if self._callback is not None:
            answer = self._callback(dict(self._history[-1]), load_policy(self.learner.policy()))
            self._is_called_off = answer is not None and not answer

    def _measure(self) -> None:
        result = evaluate(self.learner.policy(), deals=self.learner.recipe.eval_deals, seed=MONITOR_SEED)
        margins = {"margin": result.margin, "margin_low": result.margin_ci[0], "margin_high": result.margin_ci[1]}
        self._history[-1] = dict(list(self._history[-1].items())[:4]) | margins | self._history[-1]
        self._save()
        self._write_metrics()
        self._monitor.log(self._history[-1])

    def _save(self) -> None:
        checkpoint.save(self._folder.checkpoint, self.learner, self.seconds, self._history)

    def _write_metrics(self) -> None:
        with self._monitor.if_possible(self._folder.metrics):
            self._folder.write_metrics(self._history)
