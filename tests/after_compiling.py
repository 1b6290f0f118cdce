"""Run by test_compile_command.py: `cambio compile`, then the main interfaces, and the kernels that only those need."""

import importlib
import importlib.util
import itertools
import sys
from pathlib import Path

import gymnasium
import numpy as np

import cambio_env
from tests.command import cambio

OBS_TYPES = ("summary", "glimpse", "recall", "compact")


def kernels():
    package = Path(cambio_env.__file__).parent
    for path in package.rglob("*.py"):
        if "\n@kernel\n" in path.read_text(encoding="utf-8"):
            module = importlib.import_module(".".join(path.relative_to(package.parent).with_suffix("").parts))
            yield from (each for each in vars(module).values() if hasattr(each, "signatures"))


def versions():
    return {(kernel.__name__, str(types)) for kernel in kernels() for types in kernel.signatures}


def use_the_envs(obs_type):
    for opponents in ("counter", "champion", "champion-memory", {"random": 1, "greedy": 1}):
        env = gymnasium.make("Cambio-v0", obs_type=obs_type, opponents=opponents, episode="match")
        info = env.reset()[1]
        for _ in range(3):
            info = env.step(info["action_mask"].argmax())[4]
        env.unwrapped.game.history(0)
    for opponents, mode in itertools.product(("champion", "champion-memory", "self"), ("NextStep", "SameStep")):
        envs = gymnasium.make_vec("Cambio-v0", 4, obs_type=obs_type, opponents=opponents, autoreset_mode=mode)
        infos = envs.reset()[1]
        for _ in range(10):
            infos = envs.step(infos["action_mask"].argmax(axis=1))[4]
        envs.state()
    env = cambio_env.env(3, obs_type=obs_type, render_mode="ansi")
    env.reset()
    env.step("pass")
    env.last(), env.state(), env.render()
    env = cambio_env.parallel_env(obs_type=obs_type)
    env.reset()
    env.step(dict.fromkeys(env.agents, 0))
    batch = cambio_env.Batch(8, obs_type=obs_type)
    batch.step(batch.masks.argmax(axis=1))
    batch.reset(), batch.state()


def evaluate():
    cambio_env.evaluate("champion", "champion-memory", deals=2, baseline="counter")
    cambio_env.evaluate("search", "greedy", deals=2, rules="tiny")
    cambio_env.tournament(["random", "greedy", "champion"], deals=2, workers=1)
    cambio_env.review("greedy", deals=2, reference="counter", effort=0.01)
    game, policy = cambio_env.Game(seed=0), cambio_env.load_policy("champion")
    while not game.is_over:
        game.play(policy.act(game.observe(game.current_player)))
    cambio_env.Game.replay(game.record()).resample(0)


def train():
    from cambio_env.selfplay.run.distributed import ProcessGroup
    from cambio_env.selfplay.run.learner import Learner
    from tests.selfplay.helpers import TINY

    for fields in ({"opponents": ["champion"]}, {"obs_type": "glimpse", "memory": "cards", "naming_loss": 1.0}):
        learner = Learner(cambio_env.Recipe(**TINY | fields), ProcessGroup("cpu"), {})  # `train` less its slow export
        learner.start()
        learner.improve(0.0)


def use_openspiel():
    import pyspiel

    from cambio_env.envs.openspiel import OpenSpielPolicy

    game, rng = pyspiel.load_game("cambio", {"players": 3}), np.random.default_rng(0)
    state, policy = game.new_initial_state(), OpenSpielPolicy(game, "champion")
    while not state.is_terminal():
        if not state.is_chance_node():
            policy.action_probabilities(state)
        state.apply_action(rng.choice(state.legal_actions()))
    state.returns()


if __name__ == "__main__":
    ran = cambio("compile")
    print(ran.out, end="")
    print(ran.err, end="", file=sys.stderr)
    built = versions()
    # A kernel that only others call is inside those, which may have come from the cache.
    inner = {"observe", "glimpse", "compact"}
    print("never built:", sorted({kernel.__name__ for kernel in kernels() if not kernel.signatures} - inner))
    for obs_type in OBS_TYPES:
        use_the_envs(obs_type)
    evaluate()
    train()
    if importlib.util.find_spec("pyspiel"):
        use_openspiel()
    print("built later:", sorted(versions() - built))
