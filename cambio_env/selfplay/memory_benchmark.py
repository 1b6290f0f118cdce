"""The memory benchmark's protocol: a run for each level, observation and seed, shown beside the baselines."""

import itertools
import json
import re
import statistics
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cambio_env.documented import explained_by
from cambio_env.engine.setup import GLIMPSE, RECALL
from cambio_env.errors import CambioError, check_choice, is_list
from cambio_env.evaluation.compare import Comparison, compare_read
from cambio_env.evaluation.duel import check_deals
from cambio_env.evaluation.report.rows import Row, Shown, Tables
from cambio_env.evaluation.runs import read_run
from cambio_env.files import PathLike, printable
from cambio_env.selfplay.own_code import last_name
from cambio_env.selfplay.run.folder import RUNS, RunFolder
from cambio_env.selfplay.run.planning import check_same, load_recipe, stored_recipe
from cambio_env.selfplay.run.provenance import check_same_code, provenance_of
from cambio_env.selfplay.run.train import Run, train

RECIPE, LEVELS, SEEDS, DEALS = "memory-baseline", ("easy", "medium", "hard"), (0, 1, 2), 3000
_BY_RUN = ("rules", "obs_type", "seed")
BASELINES = Path(__file__).with_name("memory_baselines.json")  # the `margins` of each, by name

Margins = dict[str, dict[str, list[float]]]  # by observation and level, one for each seed


@dataclass(frozen=True, repr=False)
class MemoryResults(Shown):
    """What `memory_benchmark` returns. `margins` is by observation and level, with one for each seed, and `comparisons`
    has what `compare` gives for each level. In `rows()`, a level's `_low` and `_high` are its worst seed and its best.
    """

    name: str
    margins: Margins
    comparisons: dict[str, Comparison]
    notes: list[str]

    def identities(self) -> dict[str, str | None]:
        return {name: identity for each in self.comparisons.values() for name, identity in each.identities().items()}

    def tables(self) -> Tables:
        baselines = json.loads(BASELINES.read_text(encoding="utf-8"))
        costs = [
            {"level": level} | each._asdict() for level, found in self.comparisons.items() for each in found.differences
        ]
        return {"margins": [*margin_rows({self.name: self.margins}), *margin_rows(baselines)], "costs": costs}


def margin_rows(learners: dict[str, Margins]) -> Iterator[Row]:
    """For each level, the mean over the seeds, with the lowest and the highest."""
    for name, margins in learners.items():
        for obs_type, levels in margins.items():
            means = {level: statistics.fmean(each) for level, each in levels.items()}
            ranges = {f"{level}_ci": (min(each), max(each)) for level, each in levels.items()}
            yield {"learner": name, "obs_type": obs_type} | means | ranges


@explained_by(train, but=(*_BY_RUN, "recipe", "callback", "tracker"))
def memory_benchmark(
    memory: str | Callable[..., Any] | None = None,
    *,
    out: PathLike | None = None,
    resume: bool = False,
    levels: Sequence[str] = LEVELS,
    seeds: Sequence[int] = SEEDS,
    twins: bool = True,
    deals: int = DEALS,
    device: str = "cpu",
    quiet: bool = False,
    **changes: Any,
) -> MemoryResults:
    """Train and measure a memory, or a whole `network`, on each level and its twin, and give it beside the baselines.

    The result notes any field of `Recipe` that departs from the protocol.

    Args:
        memory: A recurrent cell's class, or a built-in memory's name.
        out: The folder for the runs. By default it is in `runs/`, and named after the memory.
        resume: Go on with the runs in that folder, if the code is the same. Ctrl-C saves the one under way.
        levels: Some of `easy`, `medium` and `hard`.
        seeds: There is a run for each.
        twins: Whether to train on `recall` too, which doubles the time.
        deals: How many each run is measured on.
    """
    changes |= {} if memory is None else {"memory": memory}
    levels, seeds = [check_choice("level", level, LEVELS) for level in _some("levels", levels)], _some("seeds", seeds)
    name, notes = _name(changes), _departures(changes, seeds, check_deals(deals, 0)[0])
    folder = RunFolder(RUNS / f"memory-{re.sub(r'[^A-Za-z0-9]+', '-', name)}" if out is None else out)
    if not resume:
        folder.check_unused()
    obs_types = (GLIMPSE, RECALL) if twins else (GLIMPSE,)
    planned = {
        folder.path / f"{level}-{obs_type}-{seed}": {"rules": f"memory-{level}", "obs_type": obs_type, "seed": seed}
        for level, obs_type, seed in itertools.product(levels, obs_types, seeds)
    }
    runs = _train_all({path: changes | fields for path, fields in planned.items()}, device, quiet)
    found = {level: _compare(itertools.islice(runs, len(obs_types) * len(seeds)), deals) for level in levels}
    margins = {
        obs_type: {level: [*each.groups[place].margins.values()] for level, each in found.items()}
        for place, obs_type in enumerate(obs_types)
    }
    return MemoryResults(name, margins, found, notes)


def _compare(runs: Iterable[Run], deals: int) -> Comparison:
    """They were all given one piece of code, though what it holds may have changed from run to run."""
    return compare_read([read_run(run)._replace(contents={}) for run in runs], deals)


def _some(what: str, values: Sequence[Any]) -> list[Any]:
    if not is_list(values) or not len(values) or len(set(values)) < len(values):
        raise CambioError(f"{what} must be a list of one or more, with none twice")
    return list(values)


def _name(changes: dict[str, Any]) -> str:
    if taken := changes.keys() & _BY_RUN:
        raise CambioError(f"{min(taken)} cannot be set for the memory benchmark, which has levels and seeds")
    if not changes.keys() & {"memory", "network"}:
        raise CambioError("give the memory benchmark a memory or a network to measure")
    recipe = load_recipe(RECIPE, changes)
    return last_name(recipe.network or recipe.memory) + ", per card" * recipe.per_card


def _departures(changes: dict[str, Any], seeds: Sequence[int], deals: int) -> list[str]:
    own = {name: value for name, value in changes.items() if name not in ("memory", "network", "per_card")}
    own |= ({"seeds": seeds} if tuple(seeds) != SEEDS else {}) | ({"deals": deals} if deals != DEALS else {})
    listed = ", ".join(f"{name}={value}" for name, value in own.items())
    return [f"this is not the baselines' protocol: {listed}"] if own else []


def _train_all(planned: dict[Path, dict[str, Any]], device: str, quiet: bool) -> Iterator[Run]:
    """Train every run, after checking them all."""
    begun = [path for path in planned if RunFolder(path).recipe.is_file()]
    for path, fields in planned.items():
        recipe = load_recipe(RECIPE, fields)
        if path in begun:
            check_same(recipe, stored_recipe(RunFolder(path).recipe), path)
            check_same_code(provenance_of(recipe, fields), path)
    for number, (path, fields) in enumerate(planned.items(), 1):
        if not quiet:
            print(f"Run {number} of {len(planned)}: {printable(path.name)}", file=sys.stderr)
        yield train(RECIPE, out=path, resume=path in begun, device=device, quiet=quiet, **fields)
