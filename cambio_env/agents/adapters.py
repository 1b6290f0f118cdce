"""A user's own object as an agent. Only here does it matter which methods it has."""

import inspect
import os
import warnings
from typing import Any

import numpy as np

from cambio_env.agents.masks import folded
from cambio_env.agents.policy import Agent, Step, act_on_each, defines
from cambio_env.agents.spec import MAX_STATE_SIZE, Spec
from cambio_env.engine.setup import COMPACT, OBS_TYPES, SUMMARY
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, check_int, unknown


class Adapter(Agent):
    def __init__(self, player: Any) -> None:
        name = str(getattr(player, "name", type(player).__name__))
        super().__init__(name, _spec_of(player, name))
        self.player = player
        self.needs_copies = defines(player, "reset") and not self.state_size
        self._one_by_one = defines(player, "act") and (self.needs_copies or not defines(player, "act_batch"))

    def __getattr__(self, name: str) -> Any:
        return (
            object.__getattribute__(self, name)
            if name.startswith("_") or name == "player"
            else getattr(self.player, name)
        )

    def step(self, observations: Array, masks: Array, states: Array, with_probabilities: bool = False) -> Step:
        probabilities = None
        if (with_probabilities or self.deterministic) and defines(self.player, "probabilities"):
            probabilities = self._probabilities(observations, masks, *[states] * bool(self.state_size))
        if self.state_size:
            actions, states = self._remembering(observations, masks, states)
        elif self._one_by_one:
            actions = act_on_each(self.player, observations, masks)
        else:
            actions = self.player.act_batch(observations, masks)
        if self.deterministic and probabilities is not None:
            actions = probabilities.argmax(axis=1)
        return Step(actions, probabilities, states)

    def _probabilities(self, observations: Array, masks: Array, *states: Array) -> Array:
        found = np.asarray(self.player.probabilities(*map(np.copy, (observations, masks, *states))), float)
        if self.obs_type == COMPACT and found.shape == masks.shape:
            found = folded(found, masks)
        if found.shape != masks.shape or (found < 0).any() or not np.allclose((found * masks).sum(axis=1), 1, 1e-3):
            raise CambioError(f"probabilities must have shape {masks.shape}, and add up to 1 over the legal moves")
        return found * masks

    def _remembering(self, observations: Array, masks: Array, states: Array) -> tuple[Array, Array]:
        answer = self.player.act_with_state(observations, masks, states)
        if not isinstance(answer, tuple | list) or len(answer) != 2 or np.shape(answer[1]) != states.shape:
            raise CambioError(f"act_with_state must return the actions, and new states of shape {states.shape}")
        return answer[0], answer[1]

    def act(self, observed: Any) -> int:
        if self.needs_copies:
            seat = getattr(observed, "seat", None)
            if self._seat_states.keys() - {seat}:
                raise CambioError(f"{self.name} remembers another seat: call reset(), or give each seat its own object")
            self._seat_states[seat] = None
        return super().act(observed)

    def _check_shapes(self, observations: Array, masks: Array) -> None:
        """It may play at any table."""

    def reset(self) -> None:
        self._seat_states: dict[int | None, None] = {}
        if defines(self.player, "reset"):
            self.player.reset()

    def reseed(self, seed: int) -> None:
        if defines(self.player, "reseed"):
            self.player.reseed(seed)

    def fingerprint(self, *, by_name: bool = False) -> str:
        return self.origin if by_name else hash_of(self.player)


def has_policy_methods(player: object) -> bool:
    return any(defines(player, method) for method in ("act", "act_batch", "act_with_state"))


def hash_of(player: object) -> str:
    """Of its attributes and its class's source."""
    import joblib  # only tournaments pay for this import

    try:
        return str(joblib.hash((player, inspect.getsource(type(player)))))
    except Exception:  # with no pickle or no source it cannot be recognised later, and is played again
        return os.urandom(16).hex()


def _spec_of(player: object, name: str) -> Spec:
    """An object may use these attributes' names for something else."""
    obs_type, notes = getattr(player, "obs_type", SUMMARY), []
    if obs_type not in OBS_TYPES:
        obs_type, notes = SUMMARY, [f"is given the summary: {unknown('obs_type', obs_type, OBS_TYPES)}"]
        warnings.warn(f"policy {name} {notes[0]}", stacklevel=2)
    state_size = getattr(player, "state_size", 0) if defines(player, "act_with_state") else 0
    if not (state_size or defines(player, "act") or defines(player, "act_batch")):
        raise CambioError(f"policy {name} has act_with_state, so it needs a state_size")
    state_size = check_int(f"the state_size of policy {name}", state_size, 0, MAX_STATE_SIZE)
    snap_mask: Any = "remembered" if obs_type == COMPACT else "all"
    return Spec(obs_type=obs_type, snap_mask=snap_mask, state_size=state_size, notes=notes)
