"""Each kind of env behind the same two calls. The agent is shown what the env gives, in the env's own form."""

import contextlib
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
from gymnasium.vector import AutoresetMode, VectorEnv

from cambio_env.agents.wrappers import is_a, layers
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, WrongType, brief


class Stepper:
    """Keeps an env going from episode to episode. This base class is for a Gymnasium env."""

    is_batched = False
    observation: Any
    info: Any
    starts: Array  # by row, whether the observation is an episode's first

    def __init__(self, env: Any) -> None:
        self.env = env

    def reset(self, seed: int | None = None) -> None:
        """The seed is for the wrappers' own luck."""
        self.observation, self.info = self.env.reset(seed=seed)
        self.starts = np.ones(getattr(self.env, "num_envs", 1) if self.is_batched else 1, bool)

    def step(self, action: Any) -> None:
        self.observation, _, terminated, truncated, self.info = self.env.step(action)
        self.starts = np.zeros(1, bool)
        if terminated or truncated:
            self.reset()

    def masks(self) -> Array:
        """As a learner reads them, so a wrapper that changes the actions has its say."""
        return np.asarray(self.env.get_wrapper_attr("action_masks")())

    def _masks_shown(self) -> Array:
        """Those in the observation or the info."""
        for shown in (self.observation, self.info):
            if isinstance(shown, Mapping) and "action_mask" in shown:
                return np.asarray(shown["action_mask"])
        if isinstance(self.info, list) and all("action_mask" in info for info in self.info):
            return np.stack([info["action_mask"] for info in self.info])
        raise CambioError("the agent takes action masks, and the env's wrappers pass none on")


class _Parallel(Stepper):
    """A PettingZoo parallel env. The agent is its first, and is shown only its own observation and info."""

    def reset(self, seed: int | None = None) -> None:
        observations, infos = self.env.reset(seed=seed)
        self._show(observations, infos, is_start=True)

    def step(self, action: Any) -> None:
        # The others' actions are ignored, but a wrapper may want one that it can read.
        observations, *_, infos = self.env.step(dict.fromkeys(self.env.agents, action))
        if self.env.agents:
            self._show(observations, infos, is_start=False)
        else:
            self.reset()

    def _show(self, observations: Any, infos: Any, is_start: bool) -> None:
        agent = self.env.possible_agents[0]
        self.observation, self.info, self.starts = observations[agent], infos[agent], np.array([is_start])

    def masks(self) -> Array:
        return self._masks_shown()


class _Vector(Stepper):
    """A Gymnasium vector env, in any of its ways of restarting, or SuperSuit's."""

    is_batched = True

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        is_supersuits = any(is_a(layer, "MarkovVectorEnv") for layer in layers(env))
        usual = AutoresetMode.SAME_STEP if is_supersuits else AutoresetMode.NEXT_STEP
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", usual))

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._dones = np.zeros_like(self.starts)

    def step(self, action: Any) -> None:
        self.observation, _, terminated, truncated, self.info = self.env.step(action)
        dones = np.logical_or(terminated, truncated)
        self.starts = self._dones if self._mode == AutoresetMode.NEXT_STEP else dones
        self._dones = dones
        if self._mode == AutoresetMode.DISABLED and dones.any():
            self.observation, restarted = self.env.reset(options={"reset_mask": dones.copy()})
            self.info = _with_rows(self.info, restarted, dones)

    def masks(self) -> Array:
        return self._masks_shown()


def _with_rows(info: dict[str, Any], restarted: dict[str, Any], rows: Array) -> dict[str, Any]:
    """A step's info, with these rows' entries from the reset that followed it."""
    merged = dict(info)
    for name in restarted.keys() & info.keys():
        if isinstance(info[name], np.ndarray):
            merged[name] = info[name].copy()
            merged[name][rows] = restarted[name][rows]
    return merged


class _SB3(Stepper):
    """An SB3 `VecEnv`. The info of a row that has restarted is brought up to date, to go with its observation."""

    is_batched = True

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        # SB3's wrappers have `reset_infos` too, and leave them empty.
        self._base = [layer for layer in layers(env) if "reset_infos" in vars(layer)][-1]
        self._restarts_itself = "venv" not in vars(self._base)  # SuperSuit's merges the two infos already

    def reset(self, seed: int | None = None) -> None:
        if seed is not None:
            with contextlib.suppress(AttributeError):  # SuperSuit's cannot be seeded
                self.env.seed(seed)
        self.observation = self.env.reset()
        self.info, self.starts = list(self._base.reset_infos), np.ones(self.env.num_envs, bool)

    def step(self, action: Any) -> None:
        self.observation, _, dones, infos = self.env.step(np.asarray(action))
        self.info, self.starts = list(infos), np.asarray(dones, bool)
        for row in self.starts.nonzero()[0].tolist() if self._restarts_itself else []:
            self.info[row] = self.info[row] | self._base.reset_infos[row]

    def masks(self) -> Array:
        try:
            return np.stack(self.env.env_method("action_masks"))
        except AttributeError:  # SuperSuit's passes on no method
            return self._masks_shown()


def stepper_for(env: Any) -> Stepper:
    if is_a(env, "VecEnv"):
        return _SB3(env)
    for kind, stepper in ((VectorEnv, _Vector), (pettingzoo.ParallelEnv, _Parallel), (gymnasium.Env, Stepper)):
        if isinstance(env, kind):
            return stepper(env)
    kinds = "a Gymnasium env or vector env, an SB3 VecEnv or a PettingZoo parallel env"
    raise WrongType(f"env must be {kinds}, not {brief(env)}")
