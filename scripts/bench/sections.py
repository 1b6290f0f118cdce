"""The benchmark's sections. Each measures, and returns a Markdown table."""

import importlib.metadata
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import psutil
from llvmlite.binding import get_host_cpu_name

import cambio_env
from scripts.bench import loops
from scripts.bench.chart import Comparison
from scripts.bench.timing import cpu_timed, rates, timed
from scripts.doc_blocks import table

LIBRARIES = ("numba", "numpy", "gymnasium", "pettingzoo", "open-spiel", "pgx", "jax", "onnxruntime", "torch")


def machine() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in LIBRARIES)
    processor = f"{found[1] if found else platform.machine()} ({get_host_cpu_name()})"
    return f"{processor}, {os.cpu_count()} cores; Python {platform.python_version()}, {versions}."


def compare_with_peers() -> list[Comparison]:
    pairs = [
        (loops.aec("AEC loop", "cambio/cambio-v0"), loops.aec("PettingZoo's Leduc hold'em", "classic/leduc_holdem-v4")),
        (loops.game(), loops.hanabi()),
        (loops.batch(), loops.pgx_leduc()),
        (loops.vector("Gymnasium vector env", "vector_entry_point"), loops.vector("`SyncVectorEnv` of ours", "sync")),
    ]
    return [(ours, rate, peer, peer_rate) for ours, peer in pairs for rate, peer_rate in [rates(ours, peer)]]


def peers(comparisons: list[Comparison]) -> str:
    rows = [
        (
            ours.name,
            ours.observation_size,
            f"{rate:,.0f}",
            peer.name,
            peer.observation_size,
            f"{theirs:,.0f}",
            f"**{rate / theirs:.1f}**",
        )
        for ours, rate, peer, theirs in comparisons
    ]
    heads = ["Interface", "Observation", "Decisions/s", "Peer", "Peer's observation", "Peer's decisions/s", "Ratio"]
    return table(heads, rows)


def compact() -> str:
    small, summary, pgx = rates(loops.batch(obs_type="compact"), loops.batch(), loops.pgx_leduc())
    ours, cart_pole = rates(
        loops.single("ours", "cambio_env:CambioCompact-v0"), loops.single("CartPole", "CartPole-v1")
    )
    rows = [
        ("`Batch.step`", f"{small:,.0f}", "The same with the summary", f"**{small / summary:.2f}**"),
        ("`Batch.step`", f"{small:,.0f}", "Pgx's Leduc hold'em, jitted", f"**{small / pgx:.2f}**"),
        ("`CambioCompact-v0`", f"{ours:,.0f}", "`CartPole-v1`", f"**{ours / cart_pole:.2f}**"),
    ]
    return table(["Interface", "Decisions/s", "Peer", "Ratio"], rows)


def tables() -> str:
    rows = []
    for players in (2, 4, 6):
        batch = loops.batch(players=players)
        full, engine, limit = rates(batch, loops.engine(players), loops.fill(players))
        # The two-player rate is given once, beside its peer's: a second measurement would differ by noise alone.
        rate = "[above](#compared-with-other-environments)" if players == 2 else f"{full:,.0f}"
        rows.append((players, batch.observation_size, rate, f"{full / engine:.0%}", f"{full / limit:.0%}"))
    return table(["Players", "Observation", "Decisions/s", "Engine alone", "Zeroing the buffer"], rows)


def sizes() -> str:
    counts, rows = (1, 10, 100, 1000, 10_000, 100_000), []
    measured = dict(zip(counts, rates(*map(loops.batch, counts)), strict=True))
    for games, rate in measured.items():
        tracemalloc.start()
        batch = cambio_env.Batch(games)
        size = tracemalloc.get_traced_memory()[0] / batch.num_envs
        rows.append((f"{games:,}", f"{measured[1000] / rate:.1f}", f"{size:,.0f}"))
        tracemalloc.stop()
    return table(["Games", "Time per decision, relative to 1,000 games", "Bytes per game"], rows)


def threads() -> str:
    rows = []
    for games in (1024, 8192, 65_536):
        one, two = loops.batch(games), loops.batch(games, threads=2)
        alone, shared, apart = rates(one, two, loops.halves(games))
        slow_alone, slow_shared = rates(loops.with_thinking(one, 0.005), loops.with_thinking(two, 0.005))
        ratios = f"**{shared / alone:.2f}**", f"{slow_shared / slow_alone:.2f}", f"{apart / alone:.2f}"
        rows.append((f"{games:,}", *ratios))
    return table(["Games", "Two threads", "Two threads, 5 ms between steps", "Two independent batches"], rows)


def memory() -> str:
    batch, policy, steps, rows = cambio_env.Batch(1000, seed=0), cambio_env.load_policy("greedy"), 0, []
    for millions in (1, 10, 100):
        while steps < millions * 1000:
            batch.step(policy.act_batch(batch.observations, batch.masks))
            steps += 1
        rows.append((f"{millions}M", f"{psutil.Process().memory_info().rss / 2**20:.1f}"))
    return table(["After decisions", "Resident MiB"], rows)


def startup() -> str:
    gym_step = "import gymnasium as g; e = g.{}; e.step(e.reset(seed=0)[1]['action_mask'].argmax(-1))"
    first_steps = {
        "`import cambio_env`": "",
        "First step of the AEC env": "e = c.env(); e.reset(seed=0); e.step(e.last()[0]['action_mask'].argmax())",
        "First step of a `Batch`": "b = c.Batch(); b.step(b.masks.argmax(1))",
        "First step of the Gymnasium env": gym_step.format("make('cambio_env:Cambio-v0')"),
        "First step of the vector env": gym_step.format("make_vec('cambio_env:Cambio-v0', 64)"),
    }
    rows = []
    for name, code in first_steps.items():
        with tempfile.TemporaryDirectory() as cache:
            cold, *warm = (timed(_run_python, f"import cambio_env as c; {code}", cache) for _ in range(4))
        rows.append((name, f"{statistics.median(warm):.2f} s", f"{cold:.1f} s"))
    return table(["In a new process", "Warm cache", "First-ever use"], rows)


def _run_python(code: str, cache: str) -> None:
    subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True, capture_output=True
    )


def evaluation() -> str:
    rows = []
    for policy, against in (("counter", "greedy"), ("counter", "counter"), ("champion", "counter")):
        cambio_env.evaluate(policy, against, deals=2)
        rows.append((f"`{policy}` against `{against}`", f"{cpu_timed(cambio_env.evaluate, policy, against):.1f} s"))
    return table(["10,000 duplicate deals", "Time"], rows)
