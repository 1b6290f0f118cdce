"""A user's own object as a policy. Only here does it matter which methods it has."""

import warnings
from typing import Any

import numpy as np

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.masks import is_idle_window
from cambio_env.agents.player import Answer, Player
from cambio_env.agents.policy import act_on_each, defines
from cambio_env.agents.spec import MAX_STATE_SIZE, Spec
from cambio_env.encoding.encoders import ENCODERS, Decision
from cambio_env.engine.setup import OBS_TYPES, SUMMARY, Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, check_int, unknown


class Adapter(LoadedPolicy):
    """A user's object, which is `player`. Any attribute that the adapter lacks is the object's."""

    def __init__(self, player: Any) -> None:
        name = str(getattr(player, "name", type(player).__name__))
        super().__init__(name, _spec_of(player, name))
        self.player = player
        self.needs_copies = defines(player, "reset") and not self.state_size

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "player":  # which copy and pickle ask for before there is one
            raise AttributeError(name)
        return getattr(self.player, name)

    def sit(self, table: Setup) -> Player:
        return _OwnPlayer(self, table)

    @property
    def plays_likeliest(self) -> bool | None:
        return True if self.deterministic and defines(self.player, "probabilities") else None

    def reset(self) -> None:
        if defines(self.player, "reset"):
            self.player.reset()

    def fingerprint(self, *, by_name: bool = False) -> str:
        from cambio_env.agents.hashing import hash_of  # joblib is slow to import

        return self.origin if by_name else hash_of(self.player, strict=True)


class _OwnPlayer(Player):
    """Calls whichever of its methods a user's object has."""

    takes_any_table = True

    def __init__(self, policy: Adapter, table: Setup) -> None:
        super().__init__(policy, table)
        self._own = own = policy.player
        self.has_own_generator = defines(own, "reseed")
        self._one_by_one = defines(own, "act") and (policy.needs_copies or not defines(own, "act_batch"))

    def decide(self, decision: Decision, states: Array, with_probabilities: bool = False) -> Answer:
        observations, masks, spec = decision.observations, decision.masks, self.policy.spec
        probabilities = None
        if (with_probabilities or spec.deterministic) and defines(self._own, "probabilities"):
            inputs = (observations, masks, states) if spec.state_size else (observations, masks)
            probabilities = self._probabilities(*inputs)
        if spec.state_size:
            actions, states = self._remembering(observations, masks, states)
        elif self._one_by_one:
            actions = act_on_each(self._own, observations, masks)
        else:
            actions = self._own.act_batch(observations, masks)
        if spec.deterministic and probabilities is not None:
            actions = probabilities.argmax(axis=1)
        return Answer(actions, probabilities, states)

    def _probabilities(self, observations: Array, masks: Array, *states: Array) -> Array:
        found = np.asarray(self._own.probabilities(*map(np.copy, (observations, masks, *states))), float)
        if found.shape == masks.shape:
            found = self.encoder.folded(found, masks)
        if found.shape != masks.shape or (found < 0).any() or not np.allclose((found * masks).sum(axis=1), 1, 1e-3):
            raise CambioError(f"probabilities must have shape {masks.shape}, and add up to 1 over the legal moves")
        return found * masks

    def _remembering(self, observations: Array, masks: Array, states: Array) -> tuple[Array, Array]:
        """Where a game asks every seat, as OpenSpiel's does, a window that its own env would skip changes no state."""
        is_idle = is_idle_window(observations, masks) & self.policy.spec.skips_windows
        before = states[is_idle]
        answer = self._own.act_with_state(observations, masks, states)
        if not isinstance(answer, tuple | list) or len(answer) != 2 or np.shape(answer[1]) != states.shape:
            raise CambioError(f"act_with_state must return the actions, and new states of shape {states.shape}")
        actions, states = answer
        if len(before):
            states = np.array(states)
            states[is_idle] = before
        return actions, states

    def reseed(self, seed: int) -> None:
        if defines(self._own, "reseed"):
            self._own.reseed(seed)


def has_policy_methods(player: object) -> bool:
    return any(defines(player, method) for method in ("act", "act_batch", "act_with_state"))


def _spec_of(player: object, name: str) -> Spec:
    """The spec that an object's attributes give. It may use their names for something else."""
    obs_type, notes = getattr(player, "obs_type", SUMMARY), []
    if obs_type not in OBS_TYPES:
        obs_type, notes = SUMMARY, [f"is given the summary: {unknown('obs_type', obs_type, OBS_TYPES)}"]
        warnings.warn(f"policy {name} {notes[0]}", stacklevel=2)
    state_size = getattr(player, "state_size", 0) if defines(player, "act_with_state") else 0
    if not (state_size or defines(player, "act") or defines(player, "act_batch")):
        raise CambioError(f"policy {name} has act_with_state, so it needs a state_size")
    state_size = check_int(f"the state_size of policy {name}", state_size, 0, MAX_STATE_SIZE)
    snap_mask: Any = ENCODERS[obs_type].snap_mask or "all"
    skips_windows = snap_mask == "remembered" and state_size > 0
    return Spec(obs_type=obs_type, snap_mask=snap_mask, state_size=state_size, skips_windows=skips_windows, notes=notes)
