"""Whether a change to a recipe is better, or its seed was lucky. A seed is one sample, whatever the deals."""

import itertools
import os
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, WrongType, check_int
from cambio_env.evaluation.duel import Progress, check_deals, evaluate_under
from cambio_env.evaluation.result import RESULT_VERSION, describe_conditions, notes_in_words
from cambio_env.evaluation.runs import UNSET, Run, read_run
from cambio_env.evaluation.stats import Interval, Sums, difference_interval, plus_minus
from cambio_env.files import PathLike, printable

MAX_RUNS = 200
ENOUGH_SEEDS = 3
_POINTS = 50  # of a curve, at most


class Point(NamedTuple):
    """On a group's learning curve: the mean margin over its seeds, and the lowest and the highest."""

    decisions: float
    margin: float
    lowest: float
    highest: float


class Group(NamedTuple):
    """Runs whose recipes differ only in the seed. With one seed there is no interval."""

    name: str
    runs: list[str]
    margins: dict[int, float]  # at the end of training, by seed
    margin: float
    margin_ci: Interval | None
    curve: list[Point]


class Difference(NamedTuple):
    group: str
    baseline: str
    difference: float
    difference_ci: Interval | None
    verdict: str


@dataclass(frozen=True)
class Comparison:
    """`differences` sets each group against each earlier one. `notes` says what limits them."""

    groups: list[Group] = field(repr=False)
    differences: list[Difference]
    notes: list[str]
    method: str = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """As `cambio compare --json` prints it."""
        groups = [group._asdict() | {"curve": [point._asdict() for point in group.curve]} for group in self.groups]
        found = {"groups": groups, "differences": [difference._asdict() for difference in self.differences]}
        return {"version": RESULT_VERSION, "method": self.method, **found, "notes": self.notes}

    def tables(self) -> list[list[tuple[str, ...]]]:
        """Of the groups and, if there are several, of their differences. Each starts with its heads."""
        groups = [(g.name, str(len(g.margins)), _figure(g.margin, g.margin_ci)) for g in self.groups]
        pairs = [(d.group, d.baseline, _figure(d.difference, d.difference_ci), d.verdict) for d in self.differences]
        tables = [("recipe", "seeds", "margin"), *groups], [("recipe", "baseline", "difference", "verdict"), *pairs]
        return [list(table) for table in tables if len(table) > 1]

    def __str__(self) -> str:
        return "\n\n".join([*map(_aligned, self.tables()), self.method + notes_in_words(self.notes)])


def _figure(value: float, interval: Interval | None) -> str:
    return f"{value:+z.2f}" if interval is None else plus_minus(value, interval)


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def compare(runs: Iterable[PathLike], deals: int | None = None, *, progress: Progress | None = None) -> Comparison:
    """Group the folders of training runs by recipe, and compare the groups' margins against `counter`.

    A run's margin is the last that it logged or, with `deals`, its policy's on so many deals of its own.
    """
    found = _read_runs(runs)
    margins = [float(run.margins[-1]) for run in found] if deals is None else _measured(found, deals, progress)
    by_recipe = defaultdict(list)
    for run, margin in zip(found, margins, strict=True):
        by_recipe[frozenset(run.fields.items())].append((run, margin))
    names = dict.fromkeys(name for run in found for name in run.fields)
    differing = [name for name in names if len({run.fields.get(name) for run in found}) > 1]
    groups = [_group(members, differing) for members in by_recipe.values()]
    differences = [_difference(later, earlier) for earlier, later in itertools.combinations(groups, 2)]
    source = "as each run last logged them" if deals is None else f"on {deals:,} deals for each run's last policy"
    tables = dict.fromkeys(map(_table, found))
    method = f"Margins are against counter, {source}: {'; '.join(tables)}. Each ± is a 95% interval over seeds."
    return Comparison(groups, differences, list(map(printable, _notes(found, groups))), method)


def _table(run: Run) -> str:
    return f"per {run.setup.episode}, {run.setup.num_players} players, {describe_conditions(run.setup)}"


def _read_runs(runs: Iterable[PathLike]) -> list[Run]:
    if isinstance(runs, str | os.PathLike) or not isinstance(runs, Iterable):
        raise WrongType("runs must be a list of folders")
    runs = list(runs)
    check_int("the number of runs", len(runs), 2, MAX_RUNS)
    found = list(map(read_run, runs))
    for one, other in itertools.combinations(found, 2):
        if one.folder.samefile(other.folder):
            raise CambioError(f"{other.folder} is given twice")
    return found


def _measured(runs: Sequence[Run], deals: int, progress: Progress | None) -> list[float]:
    """Each seed has other deals, so that the spread over seeds covers the luck of the cards too."""
    deals, margins = check_deals(deals, 0)[0], []
    for run in runs:
        margins.append(evaluate_under(run.setup, run.folder, "counter", deals, run.seed).margin)
        if progress is not None:
            progress(len(margins), len(runs))
    return margins


def _group(members: Sequence[tuple[Run, float]], differing: Sequence[str]) -> Group:
    runs = [run for run, _ in members]
    name = ", ".join(f"{name}={runs[0].fields.get(name, UNSET)}" for name in differing) or "all runs"
    seeds = sorted({run.seed for run in runs})
    margins = {seed: statistics.fmean(margin for run, margin in members if run.seed == seed) for seed in seeds}
    sums, folders = _sums(margins), [printable(str(run.folder)) for run in runs]
    return Group(
        name, folders, margins, sums.mean, sums.mean_interval() if sums.size > 1 else None, _curve(runs, seeds)
    )


def _sums(margins: dict[int, float]) -> Sums:
    return Sums.of(np.array([*margins.values()]))


def _curve(runs: Sequence[Run], seeds: Sequence[int]) -> list[Point]:
    """Runs log at different times, so each is interpolated, over the span that all of them cover."""
    logged = np.unique(np.concatenate([run.steps for run in runs]))
    steps = logged[(logged >= max(run.steps[0] for run in runs)) & (logged <= min(run.steps[-1] for run in runs))]
    steps = steps if len(steps) <= _POINTS else np.linspace(steps[0], steps[-1], _POINTS)

    def of_seed(seed: int) -> Array:
        return np.mean([np.interp(steps, run.steps, run.margins) for run in runs if run.seed == seed], axis=0)

    curves = np.array(list(map(of_seed, seeds)))
    return [Point(*row) for row in np.transpose([steps, curves.mean(0), curves.min(0), curves.max(0)]).tolist()]


def _difference(group: Group, baseline: Group) -> Difference:
    seeds = min(len(group.margins), len(baseline.margins))
    interval = difference_interval(_sums(group.margins), _sums(baseline.margins)) if seeds > 1 else None
    if interval is None or seeds < ENOUGH_SEEDS:
        verdict = "too few seeds"
    else:
        verdict = "better" if interval[0] > 0 else "worse" if interval[1] < 0 else "could be the seeds"
    return Difference(group.name, baseline.name, group.margin - baseline.margin, interval, verdict)


def _notes(runs: Sequence[Run], groups: Sequence[Group]) -> Iterable[str]:
    if few := [group.name for group in groups if len(group.margins) < ENOUGH_SEEDS]:
        yield f"too few seeds for {' and for '.join(few)}. A verdict needs {ENOUGH_SEEDS} on each side"
    if repeats := [group.name for group in groups if len(group.runs) > len(group.margins)]:
        yield f"runs with the same seed count as one, by their mean, in {' and in '.join(repeats)}. Vary --seed"
    if unfinished := [str(run.folder) for run in runs if not run.is_finished]:
        yield f"not finished, and so compared early: {', '.join(unfinished)}"
    if apart := [group.name for group in groups if not group.curve]:
        yield f"no curve for {' or for '.join(apart)}, whose runs' logs share no span of decisions"
    if any(run.setup != runs[0].setup for run in runs):
        yield "each run is measured in its own game, and the games differ: a higher margin need not mean better play"
    if len(groups) > 2:
        yield "the intervals are not widened for their number: about 1 in 20 misses by chance"
