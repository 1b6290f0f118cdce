import subprocess
import sys

from cambio_env import evaluate
from tests.libraries.runs import ROOT


def test_its_own_command_line_trains_a_model_that_beats_greedy(tmp_path):
    options = ["--algo", "ppo", "--env", "CambioCompact-v0", "--gym-packages", "cambio_env", "--seed", "0"]
    options += ["--conf-file", ROOT / "configs/recipes/zoo.yml", "--n-timesteps", "170000", "--verbose", "0"]
    options += ["--hyperparams", "n_envs:8", "n_steps:256", "--eval-freq", "-1"]  # the usual rollout, collected sooner
    subprocess.run([sys.executable, "-m", "rl_zoo3.train", *options], cwd=tmp_path, check=True)
    result = evaluate(tmp_path / "logs/ppo/CambioCompact-v0_1/CambioCompact-v0.zip", "greedy", deals=1000)
    print(result)
    assert result.margin_ci[0] > 0
