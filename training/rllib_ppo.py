"""Train a Cambio policy with Ray RLlib's PPO. Copy it with common.py, and change what you like.

    python training/rllib_ppo.py --minutes 10 --out runs/rllib
    cambio eval runs/rllib

One shared policy plays every seat of the PettingZoo env, on several env runners. They run on a private Ray instance
on loopback, unless RAY_ADDRESS names a cluster. Ctrl-C stops early, and still saves.
In progress.csv, `eval/margin` is the lead over `counter` in points per round.

The private instance listens and connects only on loopback. That rests on Ray's internals, so the `rllib` extra allows
only Ray 2.61. Ray keeps logs in /tmp/ray, makes a folder in ~/ray_results for each run, and writes ~/.ray/auth_token if
there is none. Its workers have a low priority, so other work slows them, and on an overloaded machine it can fail with
"The current node timed out during startup": run the script again.

This has not been run on a cluster. Install cambio-env[rllib] on each machine, with the same Python and Ray, raise
`env_runners` (each takes a CPU), and set RAY_ADDRESS to `auto` or the head node's HOST:PORT. common.py is not sent with
the job, so define your own network in this file. The learner and its output stay on this machine, and the cluster's
own settings decide what Ray listens on and contacts.
"""

import os
import sys
from pathlib import Path
from typing import Any
from unittest import mock

from pydantic import Field

import cambio_env

# Ray reads these as it is imported, here and in each process that it starts.
CLUSTER = os.environ.get("RAY_ADDRESS", "") not in ("", "local")
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
if not CLUSTER:
    # On Linux too, this keeps Ray on loopback. Otherwise it finds its address by a socket to a public DNS server.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

try:
    import common
    import ray
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core import Columns
    from ray.rllib.core.rl_module.apis import ValueFunctionAPI
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec
    from ray.rllib.core.rl_module.torch import TorchRLModule
    from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
    from ray.rllib.utils.schedules.scheduler import Scheduler
    from torch import Tensor
except ImportError as missing:
    sys.exit(f"error: {missing}. This needs cambio-env[rllib] installed, and common.py beside it")

POLICY = "shared"


class Recipe(common.Recipe):
    env_runners: int = Field(ge=1, lt=2**16)


class Table(PettingZooEnv):
    """The AEC env, as each env runner makes it."""

    def __init__(self, config: Any) -> None:
        super().__init__(cambio_env.env(illegal="raise", **config))
        self.runner = config.worker_index

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """RLlib adds the numbers of the runner and of the env to its seed, so runners would share their deals."""
        return super().reset(seed=None if seed is None else seed * 2**16 + self.runner, options=options)


class CardModule(TorchRLModule, ValueFunctionAPI):
    """RLlib's PPO reads no mask, so the module applies it. It uses nothing of common.py, which a cluster lacks."""

    def setup(self) -> None:
        self.network = self.model_config["network"](self.observation_space["observation"].shape[0], self.action_space.n)

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Tensor]:
        logits, _ = self.network(batch[Columns.OBS]["observation"])
        illegal = batch[Columns.OBS]["action_mask"] == 0
        return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(illegal, -1e9)}  # -inf would make the entropy NaN

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        return self.network(batch[Columns.OBS]["observation"])[1]


def start_ray(recipe: Recipe) -> None:
    if CLUSTER:
        ray.init()
        return
    # With the dashboard and usage reports off, Ray still starts the dashboard's process, which asks the clouds'
    # metadata addresses where it runs. No option prevents that, and training does not need the process.
    with mock.patch("ray._private.node.Node.start_api_server"):
        ray.init(
            "local",
            include_dashboard=False,
            num_cpus=recipe.env_runners,  # with fewer, RLlib would wait for ever
            resources={"TPU": 0},  # on finding a TPU, Ray asks a metadata address about it
            object_store_memory=2**29,
        )


def make_config(recipe: Recipe) -> PPOConfig:
    rules = cambio_env.Game(recipe.rules, recipe.num_players).rules
    return (
        PPOConfig()
        # The check steps unmasked actions. The rules go by value, as a cluster's machines may lack their file.
        .environment(Table, env_config=recipe.table() | {"rules": rules}, disable_env_checking=True)
        .env_runners(num_env_runners=recipe.env_runners, num_envs_per_env_runner=recipe.num_envs, sample_timeout_s=None)
        .fault_tolerance(restart_failed_env_runners=False)  # a fault should stop the run, not repeat unseen
        .multi_agent(policies={POLICY}, policy_mapping_fn=lambda *_, **__: POLICY)
        .rl_module(rl_module_spec=RLModuleSpec(CardModule, model_config={"network": recipe.network()}))
        .training(
            train_batch_size_per_learner=recipe.env_runners * recipe.num_envs * recipe.n_steps,
            minibatch_size=recipe.batch_size,
            num_epochs=recipe.n_epochs,
            gamma=common.GAMMA,
            lambda_=recipe.gae_lambda,
            clip_param=0.2,
            use_kl_loss=False,
            vf_loss_coeff=common.VALUE_COEF,
            grad_clip=common.MAX_GRAD_NORM,
        )
        .debugging(seed=recipe.seed)
    )


def set_rates(learner: Any, learning_rate: float, ent_coef: float) -> None:
    """RLlib's own schedules count steps, and this run goes by the clock."""
    learner.get_optimizer(POLICY).param_groups[0]["lr"] = learning_rate
    learner.entropy_coeff_schedulers_per_module[POLICY] = Scheduler(ent_coef)


def learn(config: PPOConfig, recipe: Recipe, out: Path) -> None:
    ppo = config.build_algo()
    common.claim(out)
    run, steps = common.Run(recipe, out, ppo.get_module(POLICY).network), 0
    while run.goes_on():
        left = run.left()
        ppo.learner_group.foreach_learner(
            set_rates, learning_rate=recipe.learning_rate * left, ent_coef=recipe.ent_coef * left
        )
        steps = int(ppo.train()["num_env_steps_sampled_lifetime"])
        run.count_update(steps)
    run.finish("RLlib PPO", steps)
    ppo.save_to_path((out / "checkpoint").resolve())
    ppo.stop()


def train(recipe: Recipe, out: Path) -> None:
    config = make_config(recipe)
    common.check_unused(out)  # before the wait for Ray
    try:
        start_ray(recipe)
        learn(config, recipe, out)
    finally:
        ray.shutdown()


def main() -> None:
    common.main("rllib", __doc__, Recipe, train)


if __name__ == "__main__":
    main()
