"""Measuring an SB3 model as it trains. Import it from `cambio_env.envs.sb3`."""

import math
import sys

from stable_baselines3.common.callbacks import BaseCallback

from cambio_env.agents.loading import PolicyLike, model_policy
from cambio_env.errors import check_int
from cambio_env.evaluation.duel import MONITOR_SEED, Result, check_deals, evaluate_under
from cambio_env.files import PathLike, check_new_file, write_atomic
from cambio_env.networks.export import Exporter
from cambio_env.networks.policy import TorchPolicy


class MarginCallback(BaseCallback):
    """An SB3 callback that logs `eval/margin` and its 95% interval, under the env's own options.

    Its `results` lists the steps and the `Result` of each measurement.

    Args:
        path: A new file in which to keep the best policy so far.
        every: The steps between measurements. There is one at the end too.
        against: The opponent.
        deals: How many each measurement plays.
        verbose: Whether to print each one.
    """

    def __init__(
        self,
        path: PathLike | None = None,
        *,
        every: int = 250_000,
        against: PolicyLike = "counter",
        deals: int = 1000,
        verbose: int = 1,
    ) -> None:
        super().__init__(verbose)
        if path is not None:
            check_new_file(path)
        self._path, self._against, self._deals = path, against, check_deals(deals, MONITOR_SEED)[0]
        self._every = check_int("every", every, 1, sys.maxsize)
        self._exporter: Exporter | None = None
        self.results: list[tuple[int, Result]] = []

    def _on_training_start(self) -> None:
        self._setup = self.training_env.get_attr("setup", 0)[0]
        self._measured_at, self._is_checked = self.model.num_timesteps, False

    def _on_step(self) -> bool:
        """Once the first step has shown what the model reads, and before it learns: a refusal costs no training."""
        if not self._is_checked:
            self._is_checked, policy = True, model_policy(self.model)
            if self._path is not None:
                self._exporter = Exporter(policy)
                self._exporter.policy_bytes(policy, {})
        return True

    def _on_rollout_start(self) -> None:
        """Just after an update."""
        if self.model.num_timesteps // self._every > self._measured_at // self._every:
            self._measure()

    def _on_training_end(self) -> None:
        self._measure()

    def _measure(self) -> None:
        self._measured_at, policy = self.num_timesteps, model_policy(self.model)
        result = evaluate_under(self._setup, policy, self._against, self._deals)
        if result.margin > max((earlier.margin for _, earlier in self.results), default=-math.inf):
            self._keep(policy)
        self.results.append((self.num_timesteps, result))
        (low, high), margin = result.margin_ci, result.margin
        for name, value in {"margin": margin, "margin_low": low, "margin_high": high}.items():
            self.logger.record(f"eval/{name}", value)
        self.logger.dump(self.num_timesteps)
        if self.verbose:
            print(f"{self.num_timesteps:,} decisions: margin {margin:+.2f} ({low:+.2f} to {high:+.2f})")

    def _keep(self, policy: TorchPolicy) -> None:
        if self._exporter is not None and self._path is not None:
            training = {"library": policy.name, "steps": self.num_timesteps}
            write_atomic(self._path, self._exporter.policy_bytes(policy, training))
