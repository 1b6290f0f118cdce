"""Run by scripts/test-packaging: several processes compile into one empty cache at once, and leave it sound."""

import os
import subprocess
import sys
import tempfile

USE = "from cold_start import make; env = make(); env.step(env.reset(seed=0)[1]['action_mask'].argmax())"


def make():
    import gymnasium

    from cambio_env import Policy

    class FirstMove(Policy):
        def act(self, observed):
            return int(observed["action_mask"].argmax())

    return gymnasium.make("cambio_env:Cambio-v0", opponents=FirstMove())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        from stable_baselines3.common.vec_env import SubprocVecEnv

        envs = SubprocVecEnv([make] * 2, start_method=sys.argv[1])
        assert envs.reset().shape == (2, 711)
        infos = envs.step([mask.argmax() for mask in envs.env_method("action_masks")])[3]
        assert [info["illegal"] for info in infos] == [False, False]
        envs.close()
        assert (
            "compiling"
            not in subprocess.run([sys.executable, "-c", USE], capture_output=True, text=True, check=True).stderr
        )
