"""The Gymnasium vector environment: all the games step in compiled code, and each opponent moves in one batch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from cambio_env.batch.seeds import Seeds
from cambio_env.documented import explained_by
from cambio_env.engine.setup import check_seed
from cambio_env.engine.state import Array
from cambio_env.envs.opponents import OpponentsLike
from cambio_env.envs.options import Storable, check_limit, read_options
from cambio_env.envs.rows import Column, HasRows, Rows, Seen, Stepped
from cambio_env.envs.single import CambioEnv
from cambio_env.envs.spaces import Batched
from cambio_env.errors import CambioError, unknown
from cambio_env.rendering.renderer import RENDER_METADATA

_OF_ONE_GAME = {"observation_space": "single_observation_space", "action_space": "single_action_space"}


class CambioVectorEnv(Storable, HasRows, Batched, VectorEnv[Array, Any, Array]):
    """What `gymnasium.make_vec("cambio_env:Cambio-v0")` makes."""

    metadata = {**RENDER_METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    @explained_by(CambioEnv.__init__)
    def __init__(
        self,
        num_envs: int = 1,
        *,
        opponents: OpponentsLike = "counter",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        """Many games of `CambioEnv`, which step in compiled code.

        Args:
            num_envs: The number of rows, up to 1,000,000: games, or with `opponents="self"`, seats.
            autoreset_mode: `NEXT_STEP` restarts an ended game on the next step, and ignores its action. `SAME_STEP`
                restarts it at once, with `final_obs` and `final_info` in the infos. With `DISABLED`, call
                `reset(options={"reset_mask": chosen})`.
            max_episode_steps: Truncate an episode after so many steps. By default, never.
        """
        self.setup, self._renderer = read_options(options, "opponents", "autoreset_mode", "max_episode_steps")
        self.render_mode = self._renderer.mode
        self.metadata = self.metadata | {"autoreset_mode": _check_autoreset(autoreset_mode)}
        max_steps = check_limit("max_episode_steps", max_episode_steps)
        self._rows = Rows(self.setup, num_envs, opponents, max_steps)
        self._by_game: dict[str, tuple[Any, ...]] = {}  # the user's own attributes
        self.setup, self.num_envs = self._rows.setup, self._rows.count

    @property
    def autoreset_mode(self) -> AutoresetMode:
        """As on Gymnasium's own vector envs, where TorchRL reads it."""
        return self.metadata["autoreset_mode"]

    def set_opponents(self, opponents: OpponentsLike) -> None:
        """Change the opponents, from each game's next episode on."""
        self._rows.set_opponents(opponents)

    def reset(self, *, seed: Seeds = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Begin new episodes. `seed` is one for all, spread as `Batch` spreads it, or a list with one for each row."""
        if seed is not None and not isinstance(seed, list | tuple | np.ndarray):
            super().reset(seed=check_seed(seed))
        chosen = self._rows_to_reset(options)
        if options is not None and chosen is not None:  # or each game would check reset_mask as a misspelt option
            options = {key: value for key, value in options.items() if key != "reset_mask"} or None
        seen = self._rows.reset(seed, [options] * self.num_envs, chosen)
        self._show()
        was_reset = np.ones(self.num_envs, bool) if chosen is None else chosen
        return seen.observations, _info(_columns(was_reset, seen, np.zeros(self.num_envs, bool)))

    def _rows_to_reset(self, options: Any) -> Array | None:
        if not isinstance(options, Mapping) or "reset_mask" not in options:
            return None
        chosen = options["reset_mask"]
        if not isinstance(chosen, np.ndarray) or chosen.dtype != bool or chosen.shape != (self.num_envs,):
            raise CambioError(f"reset_mask must be a boolean array of shape ({self.num_envs},)")
        return chosen

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        mode = self.autoreset_mode
        if mode == AutoresetMode.DISABLED and (ended := self._rows.ended()).any():
            raise CambioError(f"game {ended.argmax()} is over and autoreset is disabled: call reset with a reset_mask")
        stepped = self._rows.step(actions, restart_at_once=mode == AutoresetMode.SAME_STEP)
        self._show()
        info = self._step_info(stepped) if stepped.final is None else self._restarting_info(stepped, stepped.final)
        rewards = stepped.rewards.astype(np.float64)
        return stepped.seen.observations, rewards, stepped.terminated, stepped.truncated, info

    def _show(self) -> None:
        if self.render_mode == "human":
            self.render()

    def _step_info(self, stepped: Stepped) -> dict[str, Any]:
        every_row = np.ones(self.num_envs, bool)
        return _info(_columns(every_row, stepped.seen, stepped.illegal) | stepped.endings)

    def _restarting_info(self, stepped: Stepped, final: Seen) -> dict[str, Any]:
        """As in `SyncVectorEnv`, a restarted row has its new episode's info, and its last step's is `final_info`."""
        dones = stepped.terminated | stepped.truncated
        of_episodes, of_rounds = _split(dones, stepped.endings)
        going_on = stepped._replace(illegal=stepped.illegal & ~dones, endings=of_rounds)
        final_obs = _spread(dones, np.fromiter(final.observations, object, len(final.observations)))
        waiting = None if final.waiting is None else _spread(dones, final.waiting)
        last_step = _columns(dones, Seen(final_obs, _spread(dones, final.masks), waiting), stepped.illegal & dones)
        final_info = _info(last_step | of_episodes)
        finals = {"final_obs": (dones, final_obs), "final_info": (dones.copy(), final_info)}
        return self._step_info(going_on) | _info(finals)

    def action_masks(self) -> Array:
        """The learner's legal moves in each game."""
        return self._rows.masks()

    def action_name(self, row: int, action: int) -> str:
        """The move that an action number stands for now, in one of the rows."""
        return self._rows.action_name(row, action)

    def state(self) -> Array:
        """Everything in each row's game, hidden cards too, for centralised critics."""
        return self._rows.state()

    def render(self) -> Any:
        """A frame for each game."""
        self._rows.check_ready()
        return self._rows.frames(self._renderer.render_all(self._rows.games.states))

    # Gymnasium's own vector envs reach into each sub-environment. There are none, so this object answers for each game.

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """An attribute or a method's result, for each game. A method runs once, for all of them."""
        if name in ("reset", "step", "close"):
            raise CambioError(f"call {name} on the vector env itself")
        if name in self._by_game:
            return tuple(each(*args, **kwargs) if callable(each) else each for each in self._by_game[name])
        found = getattr(self, _OF_ONE_GAME.get(name, name))
        result = found(*args, **kwargs) if callable(found) else found
        by_game = name in ("action_masks", "render", "state") and result is not None
        return tuple(result) if by_game else (result,) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Keep a value for each game: one for all, or a list or tuple with one each."""
        if hasattr(self, name):
            raise CambioError(f"{name} is the env's own, and cannot be set by game: see its options, and set_opponents")
        values = tuple(values) if isinstance(values, list | tuple) else (values,) * self.num_envs
        if len(values) != self.num_envs:
            raise CambioError(f"expected one value or {self.num_envs}, not {len(values)}")
        self._by_game[name] = values


def _columns(rows: Array, seen: Seen, illegal: Array) -> dict[str, Column]:
    """What these rows' infos always have."""
    columns = {"action_mask": (rows.copy(), seen.masks), "illegal": (rows.copy(), illegal)}
    if seen.waiting is not None:
        columns["waiting"] = rows.copy(), seen.waiting
    return columns


def _info(columns: Mapping[str, tuple[Array, Any]]) -> dict[str, Any]:
    """Gymnasium pairs each key of a vector info with `_key`, which says in which rows it is set."""
    info = {}
    for name, (is_set, values) in columns.items():
        info[name], info["_" + name] = values, is_set
    return info


def _split(dones: Array, endings: dict[str, Column]) -> tuple[dict[str, Column], dict[str, Column]]:
    """The endings of the rows whose episode is done, and those of the rows whose match goes on."""
    if "round_over" not in endings or not np.count_nonzero(endings["round_over"][0] > dones):
        return endings, {}
    return _only(dones, endings), _only(~dones, endings)


def _only(rows: Array, columns: Mapping[str, Column]) -> dict[str, Column]:
    """The columns as they are in these rows, and blank in the others. One that is then set nowhere is left out."""
    kept = {name: is_set & rows for name, (is_set, _) in columns.items()}
    return {name: (each, _spread(each, columns[name][1][each])) for name, each in kept.items() if each.any()}


def _spread(rows: Array, values: Array) -> Array:
    """A value for every row, from those of the rows that are true. The others have zeros, or None."""
    shape = len(rows), *values.shape[1:]
    spread = np.empty(shape, object) if values.dtype == object else np.zeros(shape, values.dtype)
    spread[rows] = values
    return spread


def _check_autoreset(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        raise unknown("autoreset_mode", mode, [each.value for each in AutoresetMode]) from None
