"""All that a run needs to go on exactly, in one file of arrays."""

import io
import json
import re
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, IllegalMove
from cambio_env.files import patiently
from cambio_env.selfplay.distillation import Lesson
from cambio_env.selfplay.league import snapshot_of
from cambio_env.selfplay.run.learner import Learner
from cambio_env.selfplay.run.logging import Metrics
from cambio_env.settings import check_version
from cambio_env.stand_ins import newest, write_newest

CHECKPOINT_VERSION = 3  # in 3, each seat has its own snap mask


class Checkpoint(NamedTuple):
    arrays: dict[str, Array]
    updates: int
    steps: int
    seconds: float
    history: list[Metrics]
    lesson: int
    has_imitated: bool
    pool: list[int]  # of the league's snapshots
    version: int = CHECKPOINT_VERSION


def save(path: Path, learner: Learner, seconds: float, history: list[Metrics]) -> None:
    arrays: dict[str, Any] = {name: tensor.cpu().numpy() for name, tensor in _tensors(learner).items()}
    arrays |= {
        f"env.{index}/{name}": array for index, env in enumerate(learner.envs) for name, array in env.arrays().items()
    }
    counts = learner.ppo.updates, learner.steps, seconds, history, learner.lesson, learner.has_imitated
    facts = Checkpoint({}, *counts, list(learner.league.pool))._asdict()
    content = io.BytesIO()
    np.savez(content, facts=np.frombuffer(json.dumps(facts).encode(), np.uint8), **arrays)
    write_newest(path, content.getvalue())


def load(path: Path) -> Checkpoint:
    path = newest(path)
    try:
        with patiently(lambda: open(path, "rb")) as file, np.load(file, allow_pickle=False) as stored:
            if stored.zip.testzip() is not None:  # NumPy stops reading before the checksum if a shape is changed
                raise zipfile.BadZipFile
            arrays = dict(stored)
        facts = json.loads(arrays.pop("facts").tobytes()) | {"arrays": arrays}
        check_version("checkpoint", version := facts["version"], CHECKPOINT_VERSION)
        return _migrated(**facts) if version == 1 else Checkpoint(**facts)
    except Exception as error:  # a damaged archive can fail in zipfile, in NumPy or in any parser that they call
        reason = error if isinstance(error, CambioError | OSError) else f"it is damaged ({type(error).__name__})"
        raise CambioError(f"cannot resume from {path}: {reason}") from None


def _migrated(arrays: dict[str, Array], **counts: Any) -> Checkpoint:
    """A checkpoint of version 1. Its games under way are dealt anew, since it does not say who sat in them."""
    imitation = int(arrays.get("imitation", 0))  # none, under way, or done
    lesson = Lesson.IMITATION if imitation == 1 else Lesson.NONE
    return Checkpoint(arrays, **counts, lesson=lesson, has_imitated=imitation > 0, pool=_snapshots_in(arrays))


def _snapshots_in(arrays: dict[str, Array]) -> list[int]:
    return sorted({int(found[1]) for name in arrays if (found := re.match(r"league\.(\d+)/", name))})


def restore(learner: Learner, checkpoint: Checkpoint) -> None:
    arrays, league = checkpoint.arrays, learner.league
    learner.ppo.updates, learner.steps, learner.has_imitated = (
        checkpoint.updates,
        checkpoint.steps,
        checkpoint.has_imitated,
    )
    league.pool.extend(checkpoint.pool)
    league.snapshots = {number: snapshot_of(learner.network) for number in _snapshots_in(arrays)}
    tensors = _tensors(learner)
    for name in [*tensors, *(name for name in arrays if name.startswith("network/"))]:
        if name not in arrays or name not in tensors or arrays[name].shape != tensors[name].shape:
            raise CambioError(f"the checkpoint does not fit the run's network, at {name}")
        tensors[name].copy_(torch.from_numpy(arrays[name]))
    if not league.pool:  # an earlier release kept none for a memory
        learner.add_snapshot()
    learner.begin(Lesson(checkpoint.lesson))
    if learner.group.leads and any(name.startswith("env.") for name in arrays):  # only the leader's games are kept
        _restore_games(learner, checkpoint)


def _restore_games(learner: Learner, checkpoint: Checkpoint) -> None:
    """Version 2 asked every seat to snap if any had to be. The games of such a run are dealt anew."""
    try:
        for index, env in enumerate(learner.envs):
            env.restore({name: checkpoint.arrays[f"env.{index}/{name}"] for name in env.arrays()})
    except (KeyError, ValueError, IndexError) as error:
        if not (isinstance(error, IllegalMove) and checkpoint.version == 2):
            raise CambioError(f"the checkpoint's games do not fit the run's recipe or opponents: {error}") from None
        learner.begin(learner.lesson)


def _tensors(learner: Learner) -> dict[str, torch.Tensor]:
    groups = {"network": learner.network.state_dict(), "optimizer": learner.ppo.optimizer.tensors()}
    groups |= {f"league.{number}": network.state_dict() for number, network in learner.league.snapshots.items()}
    groups["magnet"] = learner.ppo.magnet.state_dict() if learner.ppo.magnet else {}
    return {f"{group}/{name}": tensor for group, tensors in groups.items() for name, tensor in tensors.items()}
