"""The trainer's speed, and how long each learner takes to beat the strongest bot."""

import tempfile
import time
from typing import Any

import torch
from sb3_contrib import MaskablePPO

import cambio_env
from cambio_env.envs.sb3 import PPO_SETTINGS, CambioVecEnv, CardPolicy
from cambio_env.evaluation.stats import plus_minus
from scripts.doc_blocks import table

CHECK_DEALS = 2000


def training() -> str:
    ways = {"One process": _train(1), "`--workers 2`": _train(2)}
    alone = ways["One process"][0]
    rows = [
        (name, f"{rate:,.0f}", f"**{rate / alone:.2f}**", plus_minus(result.margin, result.margin_ci))
        for name, (rate, result) in ways.items()
    ]
    return table(["Training", "Decisions/s", "Ratio", "Margin"], rows)


def _train(workers: int) -> tuple[float, cambio_env.Result]:
    with tempfile.TemporaryDirectory() as folder:
        run = cambio_env.train(out=folder, minutes=1 / 3, workers=workers, quiet=True)
        return run.steps / (run.rows()[-1]["seconds"] or 0), cambio_env.evaluate(run.policy)


def waiting() -> str:
    torch.set_num_threads(1)
    stock = MaskablePPO("MlpPolicy", "cambio_env:CambioCompact-v0", seed=0)
    per_card = MaskablePPO(CardPolicy, CambioVecEnv(512, snap_mask="remembered"), seed=0, **PPO_SETTINGS)
    ways = {
        "`cambio train`": _trainer_ahead(),
        "MaskablePPO with the per-card network": _model_ahead(per_card, 1_500_000, 2**16),
        "Stock MaskablePPO on the compact game": _model_ahead(stock, 500_000, 20_480),
    }
    slowest = max(seconds for seconds, _ in ways.values())
    rows = [(name, f"{took:.0f} s", f"**{slowest / took:.1f}**", f"{count:,}") for name, (took, count) in ways.items()]
    return table(["Learner", "Ahead of `counter` after", "Speed ratio", "Its own count of steps"], rows)


def _is_ahead(policy: Any) -> bool:
    return cambio_env.evaluate(policy, deals=CHECK_DEALS).margin_ci[0] > 0


def _trainer_ahead() -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as folder:
        budget: dict[str, Any] = {"steps": 3_000_000, "checkpoint_steps": 2**16, "eval_deals": 2}
        run = cambio_env.train(out=folder, quiet=True, callback=lambda _, policy: not _is_ahead(policy), **budget)
        if run.finished:
            raise SystemExit("error: the trainer never got ahead")
        return run.rows()[-1]["seconds"] or 0, run.steps


def _model_ahead(model: Any, budget: int, every: int) -> tuple[float, int]:
    """The checks are not timed."""
    marks = [time.perf_counter()]

    def goes_on(*_: Any) -> bool:
        if model.num_timesteps % every:
            return True
        marks.append(time.perf_counter())
        is_behind = not _is_ahead(model)
        marks.append(time.perf_counter())
        return is_behind

    if model.learn(budget, goes_on).num_timesteps >= budget:
        raise SystemExit("error: a model never got ahead")
    return sum(marks[1::2]) - sum(marks[:-1:2]), model.num_timesteps
