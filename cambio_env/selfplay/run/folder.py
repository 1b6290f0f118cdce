"""A run's folder. Every file is written whole."""

import contextlib
import csv
import io
import itertools
from pathlib import Path

from filelock import FileLock, Timeout

from cambio_env.agents.loading import RUN_NO_POLICY, RUN_POLICY, RUN_SNAPSHOTS
from cambio_env.errors import CambioError
from cambio_env.files import PathLike, as_path, remove
from cambio_env.selfplay.run.logging import Metrics
from cambio_env.stand_ins import settle, write_newest

RUNS = Path("runs")
_LOCK = ".lock"


class RunFolder:
    def __init__(self, path: PathLike) -> None:
        self.path = as_path(path)
        self.recipe, self.policy = self.path / "recipe.toml", self.path / RUN_POLICY
        self.checkpoint, self.snapshots = self.path / "checkpoint.npz", self.path / RUN_SNAPSHOTS
        self.metrics, self.curve = self.path / "metrics.csv", self.path / "curve.png"
        self.tensorboard, self.no_policy = self.path / "tensorboard", self.path / RUN_NO_POLICY
        self._lock = FileLock(self.path / _LOCK, timeout=0)  # the system frees it if the process dies

    @classmethod
    def fresh(cls) -> "RunFolder":
        """A new folder, made at once so that runs started together get one each."""
        for number in itertools.count(1):
            folder = cls(RUNS / f"run-{number}")
            try:
                folder.path.mkdir(parents=True)
                break
            except FileExistsError:
                continue
            except OSError as error:
                raise CambioError(f"cannot use {folder.path} for a run: {error.strerror}") from None
        return folder

    @classmethod
    def latest(cls) -> "RunFolder":
        recipes = sorted(RUNS.glob("*/recipe.toml"), key=lambda path: path.stat().st_mtime)
        return cls(recipes[-1].parent if recipes else RUNS)

    def claim(self) -> None:
        """Keep other processes out until `release`."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except Timeout:
            raise CambioError(f"another process is training in {self.path}") from None
        except OSError as error:
            raise CambioError(f"cannot use {self.path} for a run: {error.strerror}") from None

    def release(self, *, remove_if_empty: bool = False) -> None:
        self._lock.release()
        if remove_if_empty:
            with contextlib.suppress(OSError):
                self.path.rmdir()

    def snapshot(self, steps: int) -> Path:
        return self.snapshots / f"step-{steps:012}.onnx"

    def drop_unsaved_work(self, steps: int) -> None:
        """Delete what a killed run may leave: half a file, or snapshots of training that is to be done again."""
        for partial in [*self.path.glob(".*.partial"), *self.snapshots.glob(".*.partial")]:
            with contextlib.suppress(OSError):  # nothing reads it
                partial.unlink()
        for path in self.snapshots.glob("step-" + "[0-9]" * 12 + ".onnx"):
            if path > self.snapshot(steps):
                remove(path)

    def settle(self) -> None:
        """Put in their places the files that could not be replaced, unless they are still held."""
        for path in (self.checkpoint, self.policy, self.metrics, self.curve):
            settle(path)

    def check_unused(self) -> None:
        if self.path.is_dir() and any(not _is_leftover(path.name) for path in self.path.iterdir()):
            raise CambioError(f"{self.path} is not empty: choose another folder, or resume the run in it")

    def write_metrics(self, history: list[Metrics]) -> None:
        table = io.StringIO()
        writer = csv.DictWriter(table, list(dict.fromkeys(name for row in history for name in row)))
        writer.writeheader()
        writer.writerows(history)
        write_newest(self.metrics, table.getvalue())

    def has_checkpoint(self) -> bool:
        """Whether the run got as far as a checkpoint."""
        has_work = self.policy.exists() or self.metrics.exists() or any(self.snapshots.glob("*.onnx"))
        if has_work and not self.checkpoint.exists():
            raise CambioError(
                f"cannot resume: {self.checkpoint} is missing. To go on from the run's policy, "
                "start a new run with --start-from"
            )
        return self.checkpoint.exists()


def _is_leftover(name: str) -> bool:
    return name == _LOCK or (name.startswith(".") and name.endswith(".partial"))
