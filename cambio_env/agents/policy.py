"""`Policy`: what users write and call."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cambio_env.agents.episodes import EpisodeWatch
from cambio_env.encoding.encoders import ENCODERS, Encoder
from cambio_env.encoding.layout import LAYOUTS
from cambio_env.engine.setup import SUMMARY
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, WrongType


class PolicyError(CambioError):
    """A policy raised, or chose an illegal move. The message names the policy."""

    result: Any = None  # from `evaluate`: the Result of the deals that were finished, if two or more were


class Policy:
    """A player that sees one seat's observation and mask, and nothing else.

    Subclass it and write `act`, `act_batch` or both. For a memory, set `state_size` and write `act_with_state` instead.
    A policy may also keep its memory in itself and write `reset`: it is then given one game at a time, and is copied
    when it has to fill several seats. Set `obs_type` if it reads another observation than the summary. If it plays at
    random, `probabilities(observations, masks)` lets reviews and OpenSpiel use them.
    """

    obs_type = SUMMARY  # the observation that it reads
    state_size = 0  # how many numbers `act_with_state` keeps for a seat

    @property
    def name(self) -> str:
        return str(vars(self).get("_name", type(self).__name__))

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    def act(self, observed: Any) -> int:
        """The action for one `{"observation": ..., "action_mask": ...}`, or for an observation that needs no mask.

        A policy with a memory keeps a state for each seat.
        """
        observations, masks = as_batch(observed, self.obs_type)
        if not (self.state_size and defines(self, "act_with_state")):
            return int(self.act_batch(observations, masks)[0])
        states, seat = vars(self).setdefault("_seat_states", {}), getattr(observed, "seat", None)
        is_new = vars(self).setdefault("_episodes", EpisodeWatch()).is_new(observed, observations[0], self.obs_type)
        if is_new or (seat in states and _opens_an_episode(observations[0], self.obs_type)):
            raise CambioError(
                f"{self.name} still remembers another episode or seat: call reset() before each episode, and pass "
                "each observation as the env gave it, or else load a policy for each seat"
            )
        before = states.get(seat, np.zeros((1, self.state_size), np.float32))
        actions, states[seat] = self.act_with_state(observations, masks, before)
        return int(actions[0])

    def act_batch(self, observations: Array, masks: Array) -> Array:
        """An action for each row, which is much quicker than `act`."""
        if not defines(self, "act"):
            raise CambioError(f"{self.name} defines neither act nor act_batch: with a memory, call act_with_state")
        return act_on_each(self, observations, masks)

    def act_with_state(self, observations: Array, masks: Array, states: Array) -> tuple[Array, Array]:
        """An action and a new state for each row. A seat's state is zero when an episode starts."""
        raise NotImplementedError(f"{self.name} keeps no state in an array: use act or act_batch")

    def reset(self) -> None:
        """Called before each episode. With `act_with_state`, one of your own must call this one."""
        vars(self).pop("_seat_states", None)
        vars(self).pop("_episodes", None)

    def reseed(self, seed: int) -> None:
        """Called so that a seeded run repeats. A policy that plays at random reseeds here."""


def defines(player: object, method: str) -> bool:
    """Whether an object has a method of its own, and not just the default of `Policy`."""
    found = getattr(player, method, None)
    return callable(found) and getattr(found, "__func__", found) is not getattr(Policy, method, None)


def act_on_each(player: Any, observations: Array, masks: Array) -> Array:
    pairs = zip(observations, masks, strict=True)
    return np.array([player.act({"observation": observation, "action_mask": mask}) for observation, mask in pairs])


def as_batch(observed: Any, obs_type: str = SUMMARY) -> tuple[Array, Array]:
    """What `act` is given, as observations and masks with one row."""
    if not isinstance(observed, Mapping) and np.ndim(observed) == 1:
        observation = np.asarray(observed)
        mask = ENCODERS.get(obs_type, Encoder).mask_in(observation)
        if mask is not None:
            return observation[None], mask[None]
    if not isinstance(observed, Mapping) or not {"observation", "action_mask"} <= observed.keys():
        raise WrongType("act takes a dict with the keys observation and action_mask, as game.observe gives")
    return np.asarray(observed["observation"])[None], np.asarray(observed["action_mask"])[None]


def _opens_an_episode(observation: Array, obs_type: str) -> bool:
    """Whether this is a seat's first observation of an episode. Only a glimpse or a recall can tell."""
    columns = LAYOUTS.get(obs_type, LAYOUTS[SUMMARY]).table.columns
    return "new_round" in columns and [*observation[columns["new_round"]], *observation[columns["round"]]] == [1, 0]
