"""Run by scripts/test-packaging, in an environment with no extra."""

import importlib.metadata
import importlib.util
import json
import subprocess
import sys
from pathlib import Path

import gymnasium
import pettingzoo

import cambio_env


def run(*command, typed=""):
    return subprocess.run(command, input=typed, capture_output=True, text=True)


def installed_files():
    return {path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc"}


package = Path(cambio_env.__file__).parent
before = installed_files()
assert package.is_relative_to(sys.prefix)
assert importlib.util.find_spec("torch") is None
assert {path.parts[0] for path in importlib.metadata.files("cambio-env") if path.suffix != ".pyc"} == {
    *("..", "cambio_env", "_cambio_command.py", f"cambio_env-{cambio_env.__version__}.dist-info")
}
assert {package / "py.typed", package / "shipped/configs/selfplay/champion-standard-2.toml"} <= before
assert any(path.name == "index.html" for path in before)

env, champion = pettingzoo.make("aec", "cambio/cambio-v0", render_mode="rgb_array"), cambio_env.load_policy("champion")
env.reset(seed=0)
for _ in env.agent_iter():
    observed, _, terminated, _, info = env.last()
    assert not info["illegal"]
    env.step(None if terminated else champion.act(observed))
assert env.unwrapped.game.is_over
assert env.render().shape == (640, 960, 3)
assert gymnasium.make_vec("cambio_env:Cambio-v0", 4, opponents="champion").reset(seed=0)[0].shape == (4, 711)

for command in (["cambio"], [sys.executable, "-m", "cambio_env"]):
    assert run(*command, "--version").stdout == f"cambio-env {cambio_env.__version__}\n"
assert json.loads(run("cambio", "eval", "champion", "--deals", "300", "--json").stdout)["margin_ci"][0] > 0
assert run("cambio", "play", "--against", "champion", typed="quit\n").returncode == 0
assert "25 otherwise" in " ".join(run("cambio", "rules", "costly-call").stdout.split())
assert run("cambio", "tournament", "greedy", "random", "--deals", "5", "--report", "report.html").returncode == 0
for command, extra in (("train", "train"), ("serve", "web")):
    refusal = run("cambio", command).stderr
    assert refusal.count("\n") == 1, refusal
    assert f"cambio-env[{extra}]" in refusal
assert installed_files() == before  # so the install can be read-only
