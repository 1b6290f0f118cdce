"""A step through each interface, by public names alone, so that the same loops can time an earlier release.

Each loop plays random legal moves once, and is then timed as it plays them again: so choosing them is not counted.
Nor are a single game's resets.
"""

import random
import tempfile
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

import cambio_env
from scripts.bench.timing import Loop, cpu_timed, random_legal

ID = "cambio_env:Cambio-v0"
STEPS = 2000  # of a single game, in each run of a loop


def _episodes(start: Callable[[int], Any], choose: Callable[[], Any], step: Callable[[Any], bool]) -> Loop:
    """`start` resets with a seed, and `step` returns whether the episode is over."""
    episodes: list[list[Any]] = []
    while sum(map(len, episodes)) < STEPS:
        start(len(episodes))
        episodes.append(actions := [choose()])
        while not step(actions[-1]):
            actions.append(choose())

    def replay(actions: list[Any]) -> None:
        for action in actions:
            step(action)

    def run() -> tuple[int, float]:
        seconds = 0.0
        for seed, actions in enumerate(episodes):
            start(seed)
            seconds += cpu_timed(replay, actions)
        return sum(map(len, episodes)), seconds

    return Loop("", 0, run)


def _action(mask: Any, rng: random.Random) -> int:
    return int(rng.choice(mask.nonzero()[0].tolist()))


def _mask_in(observed: Any, info: dict[str, Any]) -> Any:
    return observed["action_mask"] if isinstance(observed, dict) else info["action_mask"]


def single(**options: Any) -> Loop:
    env: Any = gymnasium.make(ID, **options).unwrapped
    rng = random.Random(0)
    return _episodes(
        lambda seed: env.reset(seed=seed), lambda: _action(env.action_masks(), rng), lambda action: env.step(action)[2]
    )


def aec(**options: Any) -> Loop:
    """With the `last` that follows each step."""
    env, rng = cambio_env.env(**options), random.Random(0)

    def choose() -> int:
        observed, *_, info = env.last()
        return _action(_mask_in(observed, info), rng)

    def step(action: int) -> bool:
        env.step(action)
        return bool(env.last()[2])

    return _episodes(lambda seed: env.reset(seed=seed), choose, step)


def parallel(**options: Any) -> Loop:
    env, rng, last = cambio_env.parallel_env(**options), random.Random(0), list[Any]()

    def start(seed: int) -> None:
        last[:] = env.reset(seed=seed)

    def choose() -> dict[str, int]:
        return {agent: _action(_mask_in(last[0][agent], last[-1][agent]), rng) for agent in env.agents}

    def step(actions: dict[str, int]) -> bool:
        last[:] = env.step(actions)
        return not env.agents

    return _episodes(start, choose, step)


def openspiel(name: str, **parameters: Any) -> Loop:
    """`apply_action` with `legal_actions`, at chance's nodes too."""
    import open_spiel.python.games  # noqa: F401
    import pyspiel

    import cambio_env.envs.openspiel  # noqa: F401

    game, rng, states = pyspiel.load_game(name, parameters), random.Random(0), list[Any]()

    def start(seed: int) -> None:
        states[:] = [game.new_initial_state()]

    def step(action: int) -> bool:
        states[0].apply_action(action)
        return not states[0].legal_actions()

    return _episodes(start, lambda: rng.choice(states[0].legal_actions()), step)


def _many(count: int, masks: Callable[[], Any], step: Callable[[Any], Any]) -> Loop:
    rng = np.random.default_rng(0)
    return Loop("", 0, lambda: (count, cpu_timed(step, random_legal(masks(), rng))))


def batch(count: int, **options: Any) -> Loop:
    games = cambio_env.Batch(count, seed=0, **options)
    return _many(count, lambda: games.masks, games.step)


def vector(count: int, **options: Any) -> Loop:
    env: Any = gymnasium.make_vec(ID, count, **options)
    env.reset(seed=0)
    return _many(count, env.action_masks, env.step)


def sb3(count: int, **options: Any) -> Loop:
    from cambio_env.envs.sb3 import CambioVecEnv

    env = CambioVecEnv(count, seed=0, **options)
    env.reset()
    return _many(count, env.action_masks, env.step)


def evaluation(policy: str, against: str, deals: int, **options: Any) -> Loop:
    def play() -> None:
        cambio_env.evaluate(policy, against, deals=deals, **options)

    return Loop("", 0, lambda: (deals, cpu_timed(play)))


def trainer(steps: int, **fields: Any) -> Loop:
    """With its checkpoints and its export, which a short run makes a larger share."""

    def train() -> None:
        with tempfile.TemporaryDirectory() as folder:
            cambio_env.train(out=folder, steps=steps, eval_deals=2, quiet=True, **fields)

    return Loop("", 0, lambda: (steps, cpu_timed(train)))
