"""The batched games behind Stable-Baselines3's own vector interface. Import it from `cambio_env.envs.sb3`."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import gymnasium
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from cambio_env.batch.seeds import spread_seeds
from cambio_env.documented import explained_by
from cambio_env.engine.setup import check_seed
from cambio_env.engine.state import Array
from cambio_env.envs.opponents import OpponentsLike
from cambio_env.envs.options import Storable, read_options
from cambio_env.envs.rows import Column, HasRows, Rows, Seen, Stepped
from cambio_env.envs.spaces import action_space_of, observation_box, state_box
from cambio_env.envs.vector import CambioVectorEnv
from cambio_env.errors import CambioError
from cambio_env.rendering.renderer import RENDER_METADATA


class CambioVecEnv(Storable, HasRows, VecEnv):
    """Many games as a Stable-Baselines3 `VecEnv`."""

    @explained_by(CambioVectorEnv.__init__, but=("autoreset_mode", "max_episode_steps"))
    def __init__(
        self, num_envs: int = 1, *, opponents: OpponentsLike = "counter", seed: int | None = None, **options: Any
    ) -> None:
        """An ended game restarts in the same step. Its info describes its last step, and `reset_infos` the next
        episode.

        Args:
            seed: Of the first deals. By default it is drawn from NumPy's global generator.
        """
        self.setup, self._renderer = read_options(options, "opponents", "seed")
        self.render_mode = self._renderer.mode
        self._rows = Rows(self.setup, num_envs, opponents)
        self.setup, self.num_envs = self._rows.setup, self._rows.count
        self.state_space = state_box(self.setup)
        super().__init__(self.num_envs, observation_box(self.setup), action_space_of(self.setup))
        self.metadata["render_fps"] = RENDER_METADATA["render_fps"]
        self.spec = dataclasses.replace(gymnasium.spec("Cambio-v0"), kwargs={"opponents": opponents, **options})
        self.seed(seed)

    def set_opponents(self, opponents: OpponentsLike) -> None:
        """Change the opponents, from each game's next episode on."""
        self._rows.set_opponents(opponents)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset as `Batch` does. With SB3's `seed + index`, runs 0 and 1 would share their deals."""
        if seed is None:
            seed = super().seed()[0]  # drawn from NumPy's global generator
        seeds = spread_seeds(check_seed(seed), len(self._rows.games.rows))
        self._seeds = [*self._rows.by_row(seeds).tolist()]
        return self._seeds

    def reset(self) -> Array:
        if len(self._options) != self.num_envs:
            raise CambioError(f"set_options takes one dict or a list of {self.num_envs}, not {len(self._options)}")
        seeds = [seed for seed in self._seeds if seed is not None]
        seen = self._rows.reset(seeds or None, self._options)
        self.reset_infos = [_reset_info(seen, row) for row in range(self.num_envs)]
        self._reset_seeds()
        self._reset_options()
        self._show()
        return seen.observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        stepped = self._rows.step(self._actions, restart_at_once=True)
        infos = self._infos(stepped)
        self._show()
        return stepped.seen.observations, stepped.rewards, stepped.terminated, infos

    def _infos(self, stepped: Stepped) -> list[dict[str, Any]]:
        """Each row's info. As in SB3's own envs, an ended game's is its last step's, and `reset_infos` has the next."""
        seen, final = stepped.seen, stepped.final
        infos = [{"action_mask": mask, "illegal": False, "TimeLimit.truncated": False} for mask in seen.masks]
        for row in stepped.illegal.nonzero()[0].tolist():
            infos[row]["illegal"] = True
        if seen.waiting is not None:
            for info, waiting in zip(infos, seen.waiting.tolist(), strict=True):
                info["waiting"] = waiting
        _add_endings(infos, stepped.endings)
        if final is not None:
            ended = stepped.terminated.nonzero()[0].tolist()
            for row, observation, mask in zip(ended, final.observations, final.masks, strict=True):
                info = infos[row]
                self.reset_infos[row] = {"action_mask": info["action_mask"], "illegal": False}
                info["action_mask"], info["terminal_observation"] = mask, observation
            if final.waiting is not None:
                for row, waiting in zip(ended, final.waiting.tolist(), strict=True):
                    self.reset_infos[row]["waiting"] = infos[row]["waiting"]
                    infos[row]["waiting"] = waiting
        return infos

    def _show(self) -> None:
        if self.render_mode == "human":
            self.render()

    def action_masks(self) -> Array:
        """The learner's legal moves in each game."""
        return self._rows.masks()

    def action_name(self, row: int, action: int) -> str:
        """The move that an action number stands for now, in one of the rows."""
        return self._rows.action_name(row, action)

    def state(self) -> Array:
        """Everything in each row's game, hidden cards too, for centralised critics."""
        return self._rows.state()

    def get_images(self) -> Sequence[Any]:
        self._rows.check_ready()
        return self._rows.frames(self._renderer.render_all(self._rows.games.states)) or [None] * self.num_envs

    def close(self) -> None:
        """Do nothing, since nothing is held open."""

    # SB3 reaches into each sub-environment. There are none, so this object answers for every game.

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._check_all_games(attr_name, indices)
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        by_game: dict[str, Any] = {"action_masks": self.action_masks, "render": self.get_images, "state": self.state}
        if method_name in by_game:
            results = by_game[method_name]()
            return [results[row] for row in self._get_indices(indices)]
        self._check_all_games(method_name, indices)
        return [getattr(self, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _check_all_games(self, name: str, indices: VecEnvIndices) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise CambioError(f"{name} applies to all the games at once: leave indices out")


def _reset_info(seen: Seen, row: int) -> dict[str, Any]:
    info = {"action_mask": seen.masks[row], "illegal": False}
    return info if seen.waiting is None else info | {"waiting": seen.waiting.item(row)}


def _add_endings(infos: list[dict[str, Any]], endings: dict[str, Column]) -> None:
    """Put each row's part of the showdowns and the opponents into its info."""
    if "round_over" in endings:
        rows = endings["round_over"][0].nonzero()[0]
        hands, scores, callers = (endings[name][1].take(rows, axis=0) for name in ("hands", "scores", "caller"))
        for row, own_hands, own_scores, caller in zip(rows.tolist(), hands, scores, callers.tolist(), strict=False):
            infos[row] |= {"round_over": True, "hands": own_hands, "scores": own_scores, "caller": caller}
    if "opponents" in endings:
        has_ended, names = endings["opponents"]
        for row in has_ended.nonzero()[0].tolist():
            infos[row]["opponents"] = names[row]
