"""Measuring an SB3 model as it trains. Import it from `cambio_env.envs.sb3`."""

import math
import sys
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from cambio_env.agents.loading import PolicyLike, model_policy
from cambio_env.agents.wrappers import gathered, inner_envs, layers
from cambio_env.errors import CambioError, check_int
from cambio_env.evaluation.duel import MONITOR_SEED, Result, check_deals, evaluate, evaluate_under
from cambio_env.evaluation.own_env.normalizers import copy_statistics
from cambio_env.files import PathLike, check_new_file
from cambio_env.networks.export import Exporter
from cambio_env.networks.policy import TorchPolicy
from cambio_env.stand_ins import newest, write_newest


class MarginCallback(BaseCallback):
    """An SB3 callback that logs `eval/margin` and its 95% interval, under the env's own options.

    Its `results` lists the steps and the `Result` of each measurement.

    Args:
        path: A new file in which to keep the best policy so far.
        every: The steps between measurements. There is one at the end too.
        against: The opponent.
        deals: How many each measurement plays.
        verbose: Whether to print each one.
        env: Measure the model through this env and its wrappers, as `evaluate` does. Make it like the training env,
            whose statistics it is given. It may be the training env, whose episodes then start again each time.
    """

    def __init__(
        self,
        path: PathLike | None = None,
        *,
        every: int = 250_000,
        against: PolicyLike = "counter",
        deals: int = 1000,
        verbose: int = 1,
        env: Any = None,
    ) -> None:
        super().__init__(verbose)
        if path is not None:
            check_new_file(newest(path))
        self._env = env
        self._path, self._against, self._deals = path, against, check_deals(deals, MONITOR_SEED)[0]
        self._every = check_int("every", every, 1, sys.maxsize)
        self._exporter: Exporter | None = None
        self.results: list[tuple[int, Result]] = []

    def _on_training_start(self) -> None:
        """A model that cannot be measured or kept is refused now, when that costs no training."""
        self._measured_at = self.model.num_timesteps
        if self._env is not None:
            self._evaluate(deals=2)
        if self._env is None or self._path is not None:
            policy = self._seated()
            if self._path is not None:
                self._exporter = Exporter(policy)
                self._exporter.policy_bytes(policy, {})

    def _seated(self) -> TorchPolicy:
        try:
            return model_policy(self.model)
        except CambioError as error:
            error.args = (f"{error}. MarginCallback takes env= too, but can then keep no policy file",)
            raise

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        """Just after an update."""
        if self.model.num_timesteps // self._every > self._measured_at // self._every:
            self._measure()

    def _on_training_end(self) -> None:
        self._measure()

    def _measure(self) -> None:
        self._measured_at, result = self.num_timesteps, self._evaluate(self._deals)
        if result.margin > max((earlier.margin for _, earlier in self.results), default=-math.inf):
            self._keep()
        self.results.append((self.num_timesteps, result))
        (low, high), margin = result.margin_ci, result.margin
        for name, value in {"margin": margin, "margin_low": low, "margin_high": high}.items():
            self.logger.record(f"eval/{name}", value)
        self.logger.dump(self.num_timesteps)
        if self.verbose:
            print(f"{self.num_timesteps:,} decisions: margin {margin:+.2f} ({low:+.2f} to {high:+.2f})")

    def _evaluate(self, deals: int) -> Result:
        if self._env is None:
            setup = gathered(inner_envs(self.training_env), "setup")[0]
            return evaluate_under(setup, self._seated(), self._against, deals)
        shared = {id(inner.env) for inner in inner_envs(self._env)} & set(map(id, layers(self.training_env)))
        copy_statistics(self.training_env, self._env)
        result = evaluate(self.model, self._against, deals=deals, seed=MONITOR_SEED, env=self._env)
        if shared:
            self._restart_episodes()
        return result

    def _restart_episodes(self) -> None:
        """As `learn` does when it begins. The observations that the model had last seen are of games that are gone."""
        model = self.model
        model._last_obs = self.training_env.reset()  # type: ignore[assignment]
        model._last_episode_starts = np.ones(self.training_env.num_envs, bool)
        if (normalizer := model.get_vec_normalize_env()) is not None:
            model._last_original_obs = normalizer.get_original_obs()

    def _keep(self) -> None:
        if self._exporter is not None and self._path is not None:
            policy = self._seated()
            training = {"library": policy.name, "steps": self.num_timesteps}
            write_newest(self._path, self._exporter.policy_bytes(policy, training))
