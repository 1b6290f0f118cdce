"""A training run: the learner, its budget and its folder."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cambio_env.agents.export import Exporter
from cambio_env.agents.loading import any_table_policy
from cambio_env.errors import CambioError
from cambio_env.evaluation.duel import evaluate
from cambio_env.evaluation.style import rates
from cambio_env.files import PathLike, write_atomic
from cambio_env.selfplay.budget import Budget
from cambio_env.selfplay.curve import learning_curve
from cambio_env.selfplay.distributed import ProcessGroup
from cambio_env.selfplay.folder import Checkpoint, RunFolder
from cambio_env.selfplay.learner import Learner
from cambio_env.selfplay.monitor import Metrics, Monitor
from cambio_env.selfplay.recipe import Recipe, load_recipe, recipe_to_resume

SNAPSHOTS = 10  # policy files in `checkpoints/`, evenly spaced over the budget
MONITOR_SEED = 2**32 - 1  # the deals that a run watches, apart from those that users evaluate on


@dataclass(frozen=True)
class Run:
    folder: Path
    policy: Path
    steps: int
    finished: bool  # False if Ctrl-C stopped it
    leader: bool  # under torchrun, True in the one process that wrote the files


def train(
    recipe: Recipe | PathLike | None = None,
    *,
    out: PathLike | None = None,
    resume: bool = False,
    device: str = "cpu",
    quiet: bool = False,
    **changes: Any,
) -> Run:
    """Train a policy by self-play in the folder `out`. `changes` override the recipe's fields."""
    with ProcessGroup(device) as group, contextlib.ExitStack() as cleanup:
        path, resolved = group.on_leader(lambda: _plan(recipe, out, resume, changes))
        folder = RunFolder(path)
        cleanup.callback(folder.release, remove_if_empty=out is None)
        learner = Learner(resolved, group)
        checkpoint = group.on_leader(lambda: _open(folder, learner, resume))
        if checkpoint is not None:
            learner.restore(checkpoint.arrays, checkpoint.updates, checkpoint.steps)
        group.share_weights(learner.network)
        budget = Budget(learner, group, checkpoint.seconds if checkpoint else 0.0)
        checkpointer = None
        if group.leads:
            monitor = cleanup.enter_context(Monitor(folder.tensorboard, learner.steps, quiet))
            checkpointer = Checkpointer(folder, budget, monitor, checkpoint.history if checkpoint else [])
        for losses in budget.spend():
            if checkpointer is not None:
                checkpointer.note(losses)
        if checkpointer is not None:
            checkpointer.close()
        return Run(folder.path, folder.policy, learner.steps, budget.progress >= 1, group.leads)


def _plan(
    recipe: Recipe | PathLike | None, out: PathLike | None, resume: bool, changes: dict[str, Any]
) -> tuple[Path, Recipe]:
    if not resume:
        resolved, folder = load_recipe(recipe, changes), RunFolder.fresh() if out is None else RunFolder(out)
        folder.check_unused()
        return folder.path, resolved
    folder = RunFolder.latest() if out is None else RunFolder(out)
    if not folder.recipe.is_file():
        raise CambioError(f"nothing to resume: {folder.path} holds no run")
    return folder.path, recipe_to_resume(Recipe.from_file(folder.recipe), recipe, changes)


def _open(folder: RunFolder, learner: Learner, resume: bool) -> Checkpoint | None:
    """Nothing is written until all else about the run has been checked."""
    recipe = learner.recipe
    if recipe.start_from is not None and not (resume and folder.checkpoint.exists()):
        learner.start_from(any_table_policy(recipe.start_from, learner.setup))
    folder.claim()
    if not resume:
        folder.check_unused()
    checkpoint = folder.load()
    if checkpoint is not None and recipe != Recipe.from_file(folder.recipe):
        _check_budget_is_left(recipe, checkpoint)
    folder.drop_snapshots_after(checkpoint.steps if checkpoint else 0)
    folder.write_recipe(recipe)
    return checkpoint


def _check_budget_is_left(recipe: Recipe, checkpoint: Checkpoint) -> None:
    if recipe.share_spent(checkpoint.steps, checkpoint.seconds) >= 1:
        raise CambioError(
            f"a budget is for the whole run, which has used {checkpoint.seconds / 60:.1f} minutes "
            f"and {checkpoint.steps:,} decisions: give a larger one"
        )


class Checkpointer:
    """Measures the learner and writes its files."""

    def __init__(self, folder: RunFolder, budget: Budget, monitor: Monitor, history: list[Metrics]) -> None:
        self._folder, self._budget, self._monitor, self._history = folder, budget, monitor, history
        self._learner = budget.learner
        self._exporter = Exporter(self._learner.network, self._learner.setup)
        self._saved = self._learner.steps, budget.seconds
        self._snapshots = int(budget.progress * SNAPSHOTS)
        self._losses: dict[str, float] = {}

    def note(self, losses: dict[str, float]) -> None:
        self._losses = losses
        self._monitor.show(self._pace() | losses)
        if int(self._budget.progress * SNAPSHOTS) > self._snapshots:
            self._snapshots = int(self._budget.progress * SNAPSHOTS)
            self._write_policy(self._folder.snapshot(self._learner.steps))
        if self._budget.seconds - self._saved[1] >= self._learner.recipe.checkpoint_seconds:
            self._save()

    def close(self) -> None:
        if self._learner.steps != self._saved[0]:
            self._save()
        self._write_policy(self._folder.policy)
        self._folder.write_metrics(self._history)
        write_atomic(self._folder.curve, learning_curve(self._history))

    def _pace(self) -> Metrics:
        steps, seconds = self._learner.steps, self._budget.seconds
        speed = (steps - self._saved[0]) / (seconds - self._saved[1])
        return {"steps": steps, "seconds": seconds, "progress": self._budget.progress, "decisions_per_second": speed}

    def _save(self) -> None:
        learner, recipe = self._learner, self._learner.recipe
        result = evaluate(
            learner.policy(), "counter", recipe.num_players, recipe.eval_deals, MONITOR_SEED, rules=recipe.rules
        )
        strength = {"margin": result.margin, "margin_low": result.margin_ci[0], "margin_high": result.margin_ci[1]}
        tally = {name: int(counts.sum()) for name, counts in learner.games.take_tally().items()}
        self._history.append(self._pace() | strength | self._losses | rates(tally, recipe.num_players))
        self._saved = learner.steps, self._budget.seconds
        self._folder.save(Checkpoint(learner.arrays(), learner.updates, *self._saved, self._history))
        self._folder.write_metrics(self._history)
        self._write_policy(self._folder.policy)
        self._monitor.log(self._history[-1])

    def _write_policy(self, path: Path) -> None:
        write_atomic(path, self._exporter.policy_bytes(self._learner.network, False, self._learner.provenance()))
