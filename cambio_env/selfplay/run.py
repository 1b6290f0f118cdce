"""A training run: the learner, its budget and its folder."""

import contextlib
import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cambio_env.errors import CambioError, WrongType, brief
from cambio_env.files import PathLike
from cambio_env.selfplay.budget import Budget, raise_for
from cambio_env.selfplay.checkpointer import Callback, Checkpointer
from cambio_env.selfplay.distributed import ProcessGroup
from cambio_env.selfplay.folder import Checkpoint, RunFolder
from cambio_env.selfplay.learner import Learner
from cambio_env.selfplay.monitor import Monitor
from cambio_env.selfplay.recipe import Recipe, load_recipe, recipe_to_resume, stored_recipe
from cambio_env.selfplay.tutor import Imitation
from cambio_env.selfplay.workers import with_workers


@dataclass(frozen=True)
class Run:
    folder: Path
    policy: Path
    steps: int
    finished: bool  # False if the callback stopped it
    leader: bool  # under torchrun, True in the one process that wrote the files


def train(
    recipe: Recipe | PathLike | None = None,
    *,
    out: PathLike | None = None,
    resume: bool = False,
    device: str = "cpu",
    quiet: bool = False,
    callback: Callback | None = None,
    **changes: Any,
) -> Run:
    """Train a policy by self-play in the folder `out`. `changes` override the recipe's fields.

    `callback(metrics, policy)` is called at each checkpoint, and stops the run by returning False.
    After Ctrl-C or SIGTERM the run is saved, and then KeyboardInterrupt or SystemExit is raised.
    """
    if callback is not None and not callable(callback):
        raise WrongType(f"callback must be a function of (metrics, policy), not {brief(callback)}")
    run, received = train_until_stopped(recipe, out, resume, device, changes, quiet=quiet, callback=callback)
    raise_for(received)
    return run


def train_until_stopped(
    recipe: Recipe | PathLike | None,
    out: PathLike | None,
    resume: bool,
    device: str,
    changes: dict[str, Any],
    *,
    quiet: bool = False,
    callback: Callback | None = None,
) -> tuple[Run, int]:
    """Returns the run, and the signal that stopped it or 0."""
    with ProcessGroup(device) as group, contextlib.ExitStack() as cleanup:
        path, resolved = group.on_leader(lambda: _plan(recipe, out, resume, changes))
        folder = RunFolder(path)
        cleanup.callback(folder.release, remove_if_empty=out is None)
        work = functools.partial(_run, recipe=resolved, given=changes, resume=resume, quiet=quiet)
        with with_workers(group, resolved.workers, lambda joined: work(joined, folder=RunFolder(path), callback=None)):
            return work(group, folder=folder, callback=callback)


def _run(
    group: ProcessGroup,
    *,
    folder: RunFolder,
    recipe: Recipe,
    given: dict[str, Any],
    resume: bool,
    quiet: bool,
    callback: Callback | None,
) -> tuple[Run, int]:
    """What every process of the group does."""
    learner = Learner(recipe, group, given)
    checkpoint = group.on_leader(lambda: _last_checkpoint(folder, recipe)) if resume else None
    if checkpoint is None or not checkpoint.steps:
        learner.start()
    else:
        learner.restore(checkpoint.arrays, checkpoint.updates, checkpoint.steps)
    budget, checkpointer = Budget(learner, group, checkpoint.seconds if checkpoint else 0.0), None
    exporter = learner.exporter() if group.leads else None  # first, in case it refuses the network
    group.on_leader(lambda: _open(folder, learner, resume))
    with contextlib.ExitStack() as cleanup:
        if exporter is not None:
            monitor = cleanup.enter_context(Monitor(folder.tensorboard, learner.steps, quiet))
            _announce(learner, monitor)
            history = checkpoint.history if checkpoint else []
            checkpointer = Checkpointer(folder, budget, exporter, monitor, history, callback)
        for losses in cleanup.enter_context(contextlib.closing(budget.spend())):
            if checkpointer is not None:
                checkpointer.note(losses)
        if checkpointer is not None:
            checkpointer.close()
    return Run(folder.path, folder.policy, learner.steps, budget.progress >= 1, group.leads), budget.signal


def _announce(learner: Learner, monitor: Monitor) -> None:
    if learner.tutor.imitation == Imitation.UNDER_WAY:
        start, share = learner.recipe.start_from, learner.recipe.imitation_share
        monitor.say(f"{start} has no weights that fit, so {share:.0%} of the run imitates it.")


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
    return folder.path, recipe_to_resume(stored_recipe(folder.recipe), recipe, changes)


def _last_checkpoint(folder: RunFolder, recipe: Recipe) -> Checkpoint | None:
    folder.claim()
    checkpoint = folder.load()
    stored = Recipe.from_file(folder.recipe)
    changed = (recipe.minutes, recipe.steps) != (stored.minutes, stored.steps)
    if checkpoint is not None and changed and recipe.share_spent(checkpoint.steps, checkpoint.seconds) >= 1:
        raise CambioError(
            f"a budget is for the whole run, which has used {checkpoint.seconds / 60:.1f} minutes "
            f"and {checkpoint.steps:,} decisions: give a larger one"
        )
    return checkpoint


def _open(folder: RunFolder, learner: Learner, resume: bool) -> None:
    """The first change to the folder, once all else about the run has been checked."""
    if not resume:
        folder.claim()
        folder.check_unused()
    folder.drop_unsaved_work(learner.steps)
    folder.write_recipe(learner.recipe)
