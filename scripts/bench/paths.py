"""Each path's cost over that of its tuned twin, and over its own in the last release."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from scripts.bench import steps
from scripts.bench.timing import Loop, rates, window
from scripts.doc_blocks import ROOT, table

RELEASE, RELEASE_COMMIT = "0.2.0", "bf6a662"
TABLES = [("standard", 2), ("stick", 4), ("cabo", 3), ("standard", 6)]
OBS_TYPES = "summary", "compact"
WINDOWS = 7

MIXTURE = {"counter": 1, "greedy": 1, "random": 1}
_SINGLE_PATHS: dict[str, dict[str, Any]] = {
    "against `greedy`": {"opponents": "greedy"},
    "against `random`": {"opponents": "random"},
    "against a mixture of the three bots": {"opponents": MIXTURE},
    "in a match": {"episode": "match"},
}


def paths() -> str:
    tables: list[dict[str, Any]] = [{"rules": rules, "num_players": players} for rules, players in TABLES]
    games = [each | {"obs_type": obs_type} for each in tables for obs_type in OBS_TYPES]
    rows = []
    for name, options in _SINGLE_PATHS.items():
        costs = [_cost(steps.single(**game, **options), steps.single(**game)) for game in games]
        rows.append((f"The single env, {name}", "Against `counter`, in a round", _span(costs), 1.5))
    costs = [_cost(steps.parallel(**game), steps.aec(**game)) for game in games]
    rows.append(("`parallel_env`", "The AEC env", _span(costs), 3))
    costs = [_cost(steps.aec(**each, obs_type="compact"), steps.aec(**each)) for each in tables]
    rows.append(("The compact AEC env", "The summary's", _span(costs), 1.4))
    kuhn = steps.openspiel("python_kuhn_poker")
    costs = [_cost(steps.openspiel("cambio", rules=rules, players=players), kuhn) for rules, players in TABLES]
    rows.append(("OpenSpiel's `apply_action`", "Its own `python_kuhn_poker`", _span(costs), 4))
    costs = [_cost(steps.batch(count), steps.batch(count, in_place=True)) for count in (1, 8, 1024)]
    rows.append(("`Batch`, with no array held", "With `in_place=True`", _span(costs), 1.05))
    return table(["A step of", "Over a step of", "Cost", "At most"], rows)


def _cost(loop: Loop, twin: Loop) -> float:
    rate, twins_rate = rates(loop, twin, windows=WINDOWS)
    return twins_rate / rate


def _span(costs: Sequence[float]) -> str:
    ends = dict.fromkeys(f"{cost:.2f}" for cost in (min(costs), max(costs)))
    return f"**{' to '.join(ends)}**"


# By name, each loop's function in `steps` and its arguments.
_SIZES = 1, 8, 1024
_TWO_AND_SIX = {"num_players": 2}, {"num_players": 6}
_IN_BOTH: dict[str, list[tuple[str, dict[str, Any]]]] = {
    "The AEC env": [("aec", each) for each in _TWO_AND_SIX],
    "The single env": [("single", each) for each in _TWO_AND_SIX],
    "`Batch`": [("batch", each | {"count": count}) for each in _TWO_AND_SIX for count in _SIZES],
    "The Gymnasium vector env": [("vector", each | {"count": count}) for each in _TWO_AND_SIX for count in _SIZES],
    "`CambioVecEnv`": [("sb3", each | {"count": count}) for each in _TWO_AND_SIX for count in _SIZES],
    "`evaluate`": [
        ("evaluation", {"policy": policy, "against": "counter", "deals": deals})
        for policy in ("greedy", "champion")
        for deals in (8, 1024)
    ],
    "The trainer": [("trainer", {"steps": 150_000})],
}
_RUNS, _AGAINST = ("quickstart", "default"), {"opponents": "champion"}
_OF_NETWORKS: dict[str, list[tuple[str, dict[str, Any]]]] = {
    **{
        f"`act_batch` of {name}, {size}": [
            ("decisions", each | {"policy": policy, "rows": rows}) for policy in policies for each in _TWO_AND_SIX
        ]
        for name, policies in (("a run", _RUNS), ("`champion`", ["champion"]))
        for size, rows in (("one row", 1), ("1,024 rows", 1024))
    },
    **{
        f"`evaluate` of {name}": [("evaluation", {"policy": policy, "against": "counter", "deals": 500})]
        for name, policy in (("`champion`", "champion"), ("a memory", "champion-memory"), ("a compact run", "compact"))
    },
    "The single env against `champion`": [("single", _AGAINST | {"obs_type": each}) for each in OBS_TYPES],
    "The vector envs, with 1,024 games": [(each, _AGAINST | {"count": 1024}) for each in ("vector", "sb3")],
    "A tournament": [("tournament", {"policies": ["champion", "champion-v1", "counter"], "deals": 200})],
}
_FIRST_STEPS = [
    "e = c.env(); e.reset(seed=0); e.step(e.last()[0]['action_mask'].argmax())",
    "b = c.Batch(); b.step(b.masks.argmax(1))",
    "import gymnasium as g; e = g.make('Cambio-v0'); e.step(e.reset(seed=0)[1]['action_mask'].argmax())",
    "import gymnasium as g; e = g.make_vec('Cambio-v0', 64); e.step(e.reset(seed=0)[1]['action_mask'].argmax(1))",
]


def release() -> str:
    with last_release() as folder:
        with _worker(ROOT) as now, _worker(folder) as then:
            rows = [(name, _span([_cost_in(now, then, job) for job in jobs])) for name, jobs in _IN_BOTH.items()]
        compiling = [_compile_time(ROOT, code) / _compile_time(folder, code) for code in _FIRST_STEPS]
    return table(["Path", f"Cost over that in {RELEASE}"], [*rows, ("The first compile", _span(compiling))])


def networks() -> str:
    with last_release() as folder, _worker(ROOT) as now, _worker(folder) as then:
        rows = [(name, _span([1 / _cost_in(now, then, job) for job in jobs])) for name, jobs in _OF_NETWORKS.items()]
    return table(["With a policy file", f"Times as quick as {RELEASE}"], rows)


@contextlib.contextmanager
def last_release() -> Iterator[Path]:
    """A folder with its package, which is taken from the repository's history."""
    with tempfile.TemporaryDirectory() as folder:
        package = ["git", "archive", RELEASE_COMMIT, "cambio_env", "configs", "policies"]
        archive = subprocess.run(package, cwd=ROOT, check=True, capture_output=True).stdout
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield Path(folder)


@contextlib.contextmanager
def _worker(package_folder: Path) -> Iterator[subprocess.Popen[str]]:
    """A process that times loops with the package that is in this folder."""
    command, environment = [sys.executable, "-m", __name__], os.environ | {"PYTHONPATH": str(ROOT)}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=package_folder, env=environment, stdin=pipe, stdout=pipe, text=True) as process:
        yield process


def _cost_in(now: subprocess.Popen[str], then: subprocess.Popen[str], job: tuple[str, dict[str, Any]]) -> float:
    costs = [_rate_in(then, job) / _rate_in(now, job) for _ in range(1 + WINDOWS)]
    return statistics.median(costs[1:])  # the first warms up


def _rate_in(worker: Any, job: tuple[str, dict[str, Any]]) -> float:
    print(json.dumps(job), file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def _compile_time(package_folder: Path, code: str) -> float:
    """The processor time of a new process with an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-c", f"import time, cambio_env as c; {code}; print(time.process_time())"]
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        done = subprocess.run(command, cwd=package_folder, env=environment, check=True, capture_output=True)
    return float(done.stdout)


def _serve() -> None:
    """As a worker: answer each job on standard input with the rate of one window of its loop."""
    loops: dict[str, Loop] = {}
    for line in sys.stdin:
        if line not in loops:
            function, arguments = json.loads(line)
            loops[line] = getattr(steps, function)(**arguments)
        print(window(loops[line]), flush=True)


if __name__ == "__main__":
    _serve()
