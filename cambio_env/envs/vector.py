"""The Gymnasium vector environment: all the games step in compiled code, and each opponent moves in one batch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from cambio_env.engine.setup import check_seed
from cambio_env.engine.state import Array
from cambio_env.envs.learner_games import LearnerGames, Outcome, Seeds
from cambio_env.envs.opponents import OpponentsLike
from cambio_env.envs.options import read_options
from cambio_env.envs.spaces import final_mask, observation_box
from cambio_env.errors import CambioError, unknown
from cambio_env.rendering.renderer import RENDER_METADATA

AUTORESET_MODES = {mode.value: mode for mode in (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP)}


class CambioVectorEnv(VectorEnv[Array, Any, Array]):
    """`num_envs` games of `CambioEnv`, with the same options. See docs/environments.md."""

    metadata = {**RENDER_METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        *,
        opponents: OpponentsLike = "counter",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        self.setup, self._renderer = read_options(options, "opponents", "autoreset_mode")
        self.render_mode = self._renderer.mode
        self.metadata = self.metadata | {"autoreset_mode": _check_autoreset(autoreset_mode)}
        self._learner = LearnerGames(self.setup, num_envs, opponents)
        self.num_envs = len(self._learner.games.rows)
        self.single_observation_space = observation_box(self.setup)
        self.single_action_space = spaces.Discrete(len(self.setup.moves))
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def set_opponents(self, opponents: OpponentsLike) -> None:
        """Change the opponents, from each game's next episode on."""
        self._learner.opponents.replace(opponents)

    def reset(self, *, seed: Seeds = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """`seed` is one for all, spread as `Batch` spreads it, or a list with one for each game."""
        if seed is not None and not isinstance(seed, list | tuple | np.ndarray):
            super().reset(seed=check_seed(seed))
        rows = self._rows_to_reset(seed, options)
        if options is not None and rows is not None:  # or each game would check reset_mask as a misspelt option
            options = {key: value for key, value in options.items() if key != "reset_mask"} or None
        observations = self._learner.reset(seed, [options] * self.num_envs, rows)
        return observations, self._report(np.zeros(self.num_envs, bool))

    def _rows_to_reset(self, seed: Seeds, options: Any) -> Array | None:
        if not isinstance(options, Mapping) or "reset_mask" not in options:
            return None
        chosen = options["reset_mask"]
        if not isinstance(chosen, np.ndarray) or chosen.dtype != bool or chosen.shape != (self.num_envs,):
            raise CambioError(f"reset_mask must be a boolean array of shape ({self.num_envs},)")
        if seed is not None:
            raise CambioError("a seed deals every game anew, so it cannot go with reset_mask")
        return self._learner.games.rows[chosen]

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        outcome = self._learner.step(
            actions, restart_at_once=self.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
        )
        if len(outcome.final_observations):
            info = self._report(outcome.illegal & ~outcome.dones) | self._final_info(outcome)
        else:
            info = self._report(outcome.illegal)
        return (
            outcome.observations,
            outcome.rewards.astype(np.float64),
            outcome.dones,
            np.zeros_like(outcome.dones),
            info,
        )

    def _report(self, illegal: Array) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        return _present(np.ones(self.num_envs, bool), action_mask=self._learner.masks(), illegal=illegal)

    def _final_info(self, outcome: Outcome) -> dict[str, Any]:
        """The last step of the episodes that have just been replaced, laid out as `SyncVectorEnv` does."""
        dones, final_obs = outcome.dones, np.full(self.num_envs, None, object)
        for row, observation in zip(np.flatnonzero(dones), outcome.final_observations, strict=True):
            final_obs[row] = observation
        masks = dones[:, None] * final_mask(self.setup)
        final_info = _present(dones, action_mask=masks, illegal=outcome.illegal & dones)
        return _present(dones, final_obs=final_obs, final_info=final_info)

    def action_masks(self) -> Array:
        """The learner's legal moves in each game."""
        return self._learner.masks()

    def render(self) -> Any:
        """A frame for each game."""
        self._learner.check_ready()
        return self._renderer.render_all(self._learner.games.states)


def _present(games: Array, **values: Any) -> dict[str, Any]:
    """Gymnasium pairs each key of a vector info with `_key`, which says in which games it is set."""
    return values | {f"_{key}": games.copy() for key in values}


def _check_autoreset(mode: AutoresetMode | str) -> AutoresetMode:
    name = mode.value if isinstance(mode, AutoresetMode) else str(mode)
    if name not in AUTORESET_MODES:
        raise unknown("autoreset_mode", name, list(AUTORESET_MODES))
    return AUTORESET_MODES[name]
