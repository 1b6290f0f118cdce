"""Whether a change to a recipe is better, or its seed was lucky. A seed is one sample, whatever the deals."""

import itertools
import os
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cambio_env.documented import explained_by
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, WrongType, check_int
from cambio_env.evaluation.conditions import describe_conditions
from cambio_env.evaluation.duel import Progress, evaluate, evaluate_under
from cambio_env.evaluation.report.rows import Shown, Tables
from cambio_env.evaluation.result import RESULT_VERSION, Result
from cambio_env.evaluation.runs import CODE_FIELDS, POLICY_FIELDS, UNSET, Run, read_run
from cambio_env.evaluation.stats import Interval, Sums, difference_interval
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


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    """`differences` sets each group against each earlier one. `notes` says what limits them."""

    groups: list[Group]
    differences: list[Difference]
    notes: list[str]
    method: str
    ids: dict[str, str | None] = field(default_factory=dict, compare=False)  # of each run's policy

    def identities(self) -> dict[str, str | None]:
        return self.ids

    def to_dict(self) -> dict[str, Any]:
        """As `cambio compare --json` prints it."""
        groups = [group._asdict() | {"curve": [point._asdict() for point in group.curve]} for group in self.groups]
        found = {"groups": groups, "differences": [difference._asdict() for difference in self.differences]}
        return {"version": RESULT_VERSION, "method": self.method, **found, "notes": self.notes, **self.provenance()}

    def tables(self) -> Tables:
        groups = [
            {"group": each.name, "seeds": len(each.margins), "margin": each.margin, "margin_ci": each.margin_ci}
            for each in self.groups
        ]
        seeds = [{"group": g.name, "seed": seed, "margin": m} for g in self.groups for seed, m in g.margins.items()]
        curves = [
            {"group": group.name, "decisions": point.decisions, "margin": point.margin, "margin_ci": point[2:]}
            for group in self.groups
            for point in group.curve
        ]
        differences = map(Difference._asdict, self.differences)
        return {"groups": groups, "differences": differences, "seeds": seeds, "curves": curves}


@explained_by(evaluate)
def compare(
    runs: Iterable[PathLike | Any], deals: int | None = None, *, progress: Progress | None = None
) -> Comparison:
    """Group training runs by recipe, and compare the groups' margins against `counter`, with intervals over seeds.

    Args:
        runs: 2 to 200 folders of runs, or what `train` returned.
        deals: For each run's last policy. By default 10,000, or 1,000 of matches.
    """
    return compare_read(_read_runs(runs), deals, progress)


def compare_read(found: Sequence[Run], deals: int | None, progress: Progress | None = None) -> Comparison:
    given, found = found, _told_apart(found)
    by_recipe, tables, ids = defaultdict(list), [], {}
    for done, run in enumerate(found, 1):
        # Each seed has other deals, so that the spread over seeds covers the luck of the cards too. Logs share theirs.
        result = evaluate_under(run.setup, run.policy, "counter", deals, run.seed)
        by_recipe[frozenset(run.fields.items())].append((run, result.margin))
        tables.append(_table(result))
        ids[str(run.folder)] = result.ids[0]
        if progress is not None:
            progress(done, len(found))
    names = dict.fromkeys(name for run in found for name in run.fields)
    differing = [name for name in names if len({run.fields.get(name) for run in found}) > 1]
    groups = [_group(members, differing) for members in by_recipe.values()]
    differences = [_difference(later, earlier) for earlier, later in itertools.combinations(groups, 2)]
    played = "; ".join(dict.fromkeys(tables))
    method = f"Margins are against counter, on fresh deals: {played}. Each ± is a 95% interval over seeds."
    notes = [*_notes_on_code(given, found), *_notes(found, groups)]
    return Comparison(groups, differences, list(map(printable, notes)), method, ids)


def _told_apart(runs: Sequence[Run]) -> list[Run]:
    """Where one name stands for different code or files, each gets a number."""
    meanings = defaultdict[tuple[str, str], list[str | None]](list)
    for run, name in itertools.product(runs, (*CODE_FIELDS, *POLICY_FIELDS)):
        known = meanings[name, run.fields.get(name, UNSET)]
        if run.contents.get(name) not in known:
            known.append(run.contents.get(name))

    def numbered(run: Run, name: str, text: str) -> str:
        known = meanings[name, text]
        return f"{text} #{known.index(run.contents.get(name)) + 1}" if len(known) > 1 else text

    return [run._replace(fields={name: numbered(run, name, text) for name, text in run.fields.items()}) for run in runs]


def _table(result: Result) -> str:
    setup, rules = result.setup, describe_conditions(result.setup)
    return f"{result.deals:,} for each run, per {setup.episode}, {setup.num_players} players, {rules}"


def _read_runs(runs: Iterable[PathLike]) -> list[Run]:
    if isinstance(runs, str | os.PathLike | Mapping) or not isinstance(runs, Iterable):
        raise WrongType("runs must be a list of folders")
    runs = list(runs)
    check_int("the number of runs", len(runs), 2, MAX_RUNS)
    found = list(map(read_run, runs))
    for one, other in itertools.combinations(found, 2):
        if one.folder.samefile(other.folder):
            raise CambioError(f"{other.folder} is given twice")
    return found


def _group(members: Sequence[tuple[Run, float]], differing: Sequence[str]) -> Group:
    runs = [run for run, _ in members]
    name = ", ".join(f"{name}={runs[0].fields.get(name, UNSET)}" for name in differing) or "all runs"
    seeds = sorted({run.seed for run in runs})
    margins = {seed: statistics.fmean(margin for run, margin in members if run.seed == seed) for seed in seeds}
    sums, folders = _sums(margins), [printable(str(run.folder)) for run in runs]
    interval = sums.mean_interval() if sums.size > 1 else None
    return Group(name, folders, margins, sums.mean, interval, _curve(runs, seeds))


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


def _notes_on_code(runs: Sequence[Run], told_apart: Sequence[Run]) -> Iterable[str]:
    folders = defaultdict(list)
    for run, numbered in zip(runs, told_apart, strict=True):
        for name, text in numbered.fields.items():
            if text != run.fields[name]:
                folders[f"{name}={text}"].append(str(run.folder))
    if folders:
        listed = "; ".join(f"{name} is that of {', '.join(each)}" for name, each in folders.items())
        yield f"one name is not known to stand for the same code, values or file in all runs: {listed}"
    if unrecorded := [str(run.folder) for run in runs if None in run.contents.values()]:
        yield f"grouped by the names of their code alone, since they recorded no more: {', '.join(unrecorded)}"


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
