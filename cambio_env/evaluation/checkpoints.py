"""A run's evaluation, with its checkpoints measured in the same way."""

from collections.abc import Callable
from dataclasses import dataclass

from cambio_env.agents.loading import RUN_SNAPSHOTS
from cambio_env.evaluation.report.rows import Shown, Tables
from cambio_env.evaluation.result import Result
from cambio_env.evaluation.runs import is_folder, snapshot_of
from cambio_env.files import as_path


@dataclass(frozen=True, repr=False)
class RunResult(Shown):
    """`result` is that of the run's last policy. `checkpoints` are by the decisions of training behind them."""

    result: Result
    checkpoints: dict[int, Result]

    notes = property(lambda self: self.result.notes)

    def identities(self) -> dict[str, str | None]:
        return self.result.identities() | {each.policy: each.ids[0] for each in self.checkpoints.values()}

    def tables(self) -> Tables:
        run = self.result.policy
        rows = [each.measures() | {"run": run, "decisions": steps} for steps, each in self.checkpoints.items()]
        return {"checkpoints": rows}


def with_checkpoints(result: Result, policy: str, measure: Callable[[str], Result]) -> Result | RunResult:
    """`measure` gave `result` for `policy`. Only a run's folder has checkpoints."""
    paths = sorted((as_path(policy) / RUN_SNAPSHOTS).glob("*.onnx")) if is_folder(policy) else []
    checkpoints = {found[1]: measure(str(path)) for path in paths if (found := snapshot_of(str(path)))}
    return RunResult(result, checkpoints) if checkpoints else result
