"""The forms in which every seat learns, on the compact game."""

from typing import Any

import gymnasium
import numpy as np
import supersuit

import cambio_env
from cambio_env.envs.sb3 import CambioVecEnv
from scripts.bench import loops
from scripts.bench.timing import Loop, rates, timed, whole
from scripts.doc_blocks import table

ROWS, ACTIONS = 128, 9
_RNG = np.random.default_rng(0)


def _rows(name: str, env: Any) -> Loop:
    env.reset()
    return Loop(name, 0, lambda: (ROWS, timed(env.step, _RNG.integers(ACTIONS, size=ROWS))))


def _parallel() -> Loop:
    env = cambio_env.parallel_env(obs_type="compact")

    def play() -> int:
        env.reset()
        rows = 0
        while agents := env.agents:
            env.step(dict(zip(agents, _RNG.integers(ACTIONS, size=len(agents)), strict=True)))
            rows += len(agents)
        return rows

    return Loop("`parallel_env`", 0, whole(play))


def self_play() -> str:
    one_game = supersuit.pettingzoo_env_to_vec_env_v1(cambio_env.parallel_env(obs_type="compact"))
    vector = gymnasium.make_vec("cambio_env:CambioCompact-v0", ROWS, opponents="self", autoreset_mode="SameStep")
    forms = [
        _rows(
            "SuperSuit's `concat_vec_envs_v1` over `parallel_env`", supersuit.concat_vec_envs_v1(one_game, ROWS // 2)
        ),
        _parallel(),
        _rows('`CambioVecEnv(opponents="self")`', CambioVecEnv(ROWS, obs_type="compact", opponents="self")),
        _rows('`make_vec(opponents="self")`', vector),
        loops.batch(ROWS, obs_type="compact")._replace(name="`Batch`"),
    ]
    found = rates(*forms)
    rows = [(form.name, f"{rate:,.0f}", f"{rate / found[0]:.1f}") for form, rate in zip(forms, found, strict=True)]
    return table(["Form", "Rows/s", "Ratio"], rows)
