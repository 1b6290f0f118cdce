"""Starting or resuming a training run, in one process or in several."""

import contextlib
import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cambio_env.agents.loading import load_policy
from cambio_env.agents.policy import Policy
from cambio_env.documented import explained_by
from cambio_env.errors import CambioError, WrongType, brief
from cambio_env.evaluation.metrics import read_metrics
from cambio_env.files import PathLike
from cambio_env.selfplay.ppo import Diverged
from cambio_env.selfplay.recipe import Recipe
from cambio_env.selfplay.run import checkpoint
from cambio_env.selfplay.run.distributed import ProcessGroup
from cambio_env.selfplay.run.folder import RunFolder
from cambio_env.selfplay.run.learner import Learner
from cambio_env.selfplay.run.logging import Metrics
from cambio_env.selfplay.run.planning import load_recipe, recipe_to_resume, stored_recipe
from cambio_env.selfplay.run.provenance import note_end, provenance_of
from cambio_env.selfplay.run.trainer import Callback, Tracker, Trainer, using_torch
from cambio_env.selfplay.run.workers import with_workers
from cambio_env.signals import Stop, handled
from cambio_env.stand_ins import newest


@dataclass(frozen=True)
class Run:
    """What `train` returns.

    Args:
        folder: Where it wrote.
        policy: Its policy file or, for a network that ONNX cannot express, the model itself.
        steps: Decisions so far, counting every seat's.
        finished: False if the callback stopped it.
        leader: Under torchrun, true in the one process that wrote the files.
    """

    folder: Path
    policy: Path | Policy
    steps: int
    finished: bool
    leader: bool

    def rows(self) -> list[Metrics]:
        """Its metrics at each checkpoint, as `pandas.DataFrame` takes them."""
        return read_metrics(newest(RunFolder(self.folder).metrics))


@explained_by(Recipe)
def train(
    recipe: Recipe | PathLike | None = None,
    *,
    out: PathLike | None = None,
    resume: bool = False,
    device: str = "cpu",
    quiet: bool = False,
    callback: Callback | None = None,
    tracker: Tracker | None = None,
    **changes: Any,
) -> Run:
    """Train a policy by self-play. The fields of `Recipe`, given as options, override the recipe.

    After Ctrl-C or SIGTERM the run is saved, and then KeyboardInterrupt or SystemExit is raised.

    Args:
        recipe: A `Recipe`, a TOML file of its fields, or a shipped one's name, such as `quickstart` or `tiny`.
        out: A new or empty folder for the run. By default, one in `runs/`.
        resume: Go on with the run in `out`, or else the latest. A new budget is the total for the whole run. Of the
            other fields, only `workers`, `threads` and `precision` may change.
        device: `cpu`, `cuda` or `cuda:N`, for the network. The games stay on the CPU.
        quiet: Show no progress.
        callback: Is called at each checkpoint with the metrics and the policy, and stops the run by returning False.
        tracker: Is called after every update with its metrics, which are all numbers, as `wandb.log` takes them.
    """
    if callback is not None and not callable(callback):
        raise WrongType(f"callback must be a function of (metrics, policy), not {brief(callback)}")
    if tracker is not None and not callable(tracker):
        raise WrongType(f"tracker must be a function of (metrics), not {brief(tracker)}")
    options = {"quiet": quiet, "callback": callback, "tracker": tracker}
    with handled() as stop:
        return train_until_stopped(recipe, changes, stop, out, resume, device, **options)


def train_until_stopped(
    recipe: Recipe | PathLike | None,
    changes: dict[str, Any],
    stop: Stop,
    out: PathLike | None = None,
    resume: bool = False,
    device: str = "cpu",
    **options: Any,
) -> Run:
    """Train until the budget is spent or a signal comes. `options` are for the leader's `Trainer`."""
    with ProcessGroup(device) as group, contextlib.ExitStack() as cleanup:
        path, planned = group.on_leader(lambda: _plan(recipe, out, resume, changes))
        folder = RunFolder(path)
        cleanup.callback(folder.release, remove_if_empty=out is None)
        work = functools.partial(_work, planned, changes, resume)
        with with_workers(group, planned.workers, lambda *joined: work(RunFolder(path), *joined)):
            return work(folder, group, stop, **options)


def _plan(recipe: Recipe | PathLike | None, out: PathLike | None, resume: bool, changes: dict[str, Any]) -> Any:
    if not resume:
        planned, folder = load_recipe(recipe, changes), RunFolder.fresh() if out is None else RunFolder(out)
        folder.check_unused()
        return folder.path, planned
    folder = RunFolder.latest() if out is None else RunFolder(out)
    if not folder.recipe.is_file():
        raise CambioError(f"nothing to resume: {folder.path} holds no run")
    return folder.path, recipe_to_resume(stored_recipe(folder.recipe), recipe, changes)


def _work(
    recipe: Recipe, given: Any, resume: bool, folder: RunFolder, group: ProcessGroup, stop: Stop, **options: Any
) -> Run:
    """What every process of the group does."""
    stored = group.on_leader(lambda: _last_checkpoint(folder, recipe)) if resume else None
    provenance = group.on_leader(lambda: provenance_of(recipe, given, is_new=stored is None))
    with using_torch(recipe):
        learner = Learner(recipe, group, given)
        learner.start() if stored is None else checkpoint.restore(learner, stored)
    trainer = Trainer(learner, folder, stored, **options)
    group.on_leader(lambda: trainer.open(resume, provenance))
    stop.deferring = True
    try:
        trainer.spend_budget(stop)
    except Diverged as error:
        cause = f"training diverged after {learner.steps:,} decisions ({error}): lower the learning rates"
        raise Diverged(f"{cause}. The last checkpoint is kept in {folder.path}") from None
    finally:
        if group.leads:
            note_end(recipe, given, folder.path)
            folder.settle()
    policy = load_policy(learner.policy(str(folder.path))) if folder.no_policy.exists() else newest(folder.policy)
    return Run(folder.path, policy, learner.steps, trainer.progress >= 1, group.leads)


def _last_checkpoint(folder: RunFolder, recipe: Recipe) -> checkpoint.Checkpoint | None:
    folder.claim()
    if not folder.has_checkpoint():
        return None
    found, stored = checkpoint.load(folder.checkpoint), stored_recipe(folder.recipe)
    changed = (recipe.minutes, recipe.steps) != (stored.minutes, stored.steps)
    if changed and recipe.share_spent(found.steps, found.seconds) >= 1:
        raise CambioError(
            f"a budget is for the whole run, which has used {found.seconds / 60:.1f} minutes "
            f"and {found.steps:,} decisions: give a larger one"
        )
    return found if found.steps else None
