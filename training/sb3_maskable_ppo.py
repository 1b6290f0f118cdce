"""Train a Cambio policy with Stable-Baselines3's MaskablePPO. Copy it with common.py, and change what you like.

    python training/sb3_maskable_ppo.py --minutes 5 --out runs/sb3
    cambio eval runs/sb3
    tensorboard --logdir runs

The learner plays a pool of heuristics and its own earlier policies. Ctrl-C stops early, and still saves.
Beside SB3's own metrics, `eval/margin` is the lead over `counter` in points per round, and `eval/cpu_seconds` is the
processor time that training had used by then. `rollout/ep_rew_mean` is the lead over the pool, in 20s of points.
"""

import sys
from pathlib import Path

try:
    import common
    import tensorboard  # noqa: F401
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.logger import configure
    from stable_baselines3.common.utils import ConstantSchedule
    from stable_baselines3.common.vec_env import VecMonitor

    from cambio_env.envs.sb3 import PPO_SETTINGS, CambioVecEnv, CardPolicy
except ImportError as missing:
    sys.exit(f"error: {missing}. This needs cambio-env[train] installed, and common.py beside it")


class Coach(BaseCallback):
    """Ties SB3's loop to the run: its clock ends the training and sets the schedules."""

    model: MaskablePPO

    def __init__(self, run: common.Run) -> None:
        super().__init__()
        self.run = run

    def _on_step(self) -> bool:
        return self.run.goes_on()

    def _on_rollout_end(self) -> None:
        self.model.lr_schedule = ConstantSchedule(self.run.recipe.learning_rate * self.run.left())
        self.model.ent_coef = self.run.recipe.ent_coef * self.run.left()
        self.run.count_update(self.num_timesteps)


def train(recipe: common.PoolRecipe, out: Path) -> MaskablePPO:
    env = CambioVecEnv(recipe.num_envs, opponents=recipe.opponents, illegal="raise", **recipe.table())
    settings = PPO_SETTINGS | recipe.model_dump(include={*PPO_SETTINGS, "seed"})
    model = MaskablePPO(
        CardPolicy, VecMonitor(env), policy_kwargs={"network": recipe.network()}, device="cpu", **settings
    )
    common.claim(out)
    model.set_logger(configure(str(out), ["csv", "tensorboard"]))

    def log(row: dict[str, float]) -> None:
        for name, value in row.items():
            model.logger.record(name, value)

    run = common.Run(recipe, out, model, common.Pool(recipe, env), log)
    model.learn(sys.maxsize, Coach(run))
    model.save(out / "model.zip")
    run.finish("sb3-contrib MaskablePPO", model.num_timesteps)
    model.logger.dump(model.num_timesteps)
    model.logger.close()
    return model


def main() -> None:
    common.main("sb3", __doc__, common.PoolRecipe, train)


if __name__ == "__main__":
    main()
