"""The interface that every player has."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cambio_env.batch.games import as_actions
from cambio_env.encoding.layout import observation_size
from cambio_env.engine.setup import Setup, check_seed
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, WrongType, brief


class PolicyError(CambioError):
    """A policy raised, or chose an illegal move. The message names the policy."""


class Policy:
    """A player that sees one seat's observation and mask, and nothing else.

    Subclass it and write `act`, `act_batch` or both. A policy that remembers earlier decisions also writes `reset`:
    it is then given one game at a time, and is copied when it has to fill several seats.
    """

    @property
    def name(self) -> str:
        return str(vars(self).get("_name", type(self).__name__))

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    @property
    def stateful(self) -> bool:
        return type(self).reset is not Policy.reset

    def act(self, observed: Mapping[str, Array]) -> int:
        """The action for one `{"observation": ..., "action_mask": ...}`."""
        return int(self.act_batch(*as_batch(observed))[0])

    def act_batch(self, observations: Array, masks: Array) -> Array:
        """An action for each row."""
        if type(self).act is Policy.act:
            raise NotImplementedError("a Policy must define act or act_batch")
        pairs = zip(observations, masks, strict=True)
        return np.array([self.act({"observation": observation, "action_mask": mask}) for observation, mask in pairs])

    def reset(self) -> None:
        """Called before each episode."""

    def reseed(self, seed: int) -> None:
        """Called so that a seeded environment or evaluation repeats. A policy that draws at random reseeds here."""


class BuiltIn(Policy):
    """A policy made for one setup, which checks its input before any of it reaches compiled code."""

    def __init__(self, name: str, setup: Setup, seed: int | None) -> None:
        self.name = name
        self.setup = setup
        self._widths = observation_size(setup), len(setup.moves)
        self.reseed(check_seed(seed))

    def reseed(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def act_batch(self, observations: Array, masks: Array) -> Array:
        return self._choose(*self._checked(observations, masks))

    def _choose(self, observations: Array, masks: Array) -> Array:
        raise NotImplementedError

    def _checked(self, observations: Any, masks: Any) -> tuple[Array, Array]:
        try:
            observations, masks = (
                np.require(observations, np.float32, ("C", "W")),
                np.require(masks, np.int8, ("C", "W")),
            )
        except (TypeError, ValueError):
            raise WrongType("observations and masks must be arrays of numbers") from None
        expected = tuple((*masks.shape[:1], width) for width in self._widths)
        if (observations.shape, masks.shape) != expected:
            raise CambioError(
                f"{self.name} was loaded for {self.setup.num_players} players, and takes observations of shape "
                f"(games, {self._widths[0]}) and masks of (games, {self._widths[1]}), "
                f"not {observations.shape} and {masks.shape}"
            )
        if not masks.any(axis=1).all():
            raise CambioError(f"{self.name} was given a mask with no legal move: it is not that seat's decision")
        return observations, masks

    def __repr__(self) -> str:
        return f"<Policy {self.name} for {self.setup.num_players} players>"


class _Borrowed(Policy):
    """Any object with `act` or `act_batch`, as a Policy."""

    def __init__(self, player: Any) -> None:
        self.player = player
        self.name = getattr(player, "name", type(player).__name__)

    @property
    def stateful(self) -> bool:
        return bool(getattr(self.player, "stateful", hasattr(self.player, "reset")))

    def act(self, observed: Mapping[str, Array]) -> int:
        if hasattr(self.player, "act"):
            return self.player.act(observed)
        return self.player.act_batch(*as_batch(observed))[0]

    def act_batch(self, observations: Array, masks: Array) -> Array:
        return getattr(self.player, "act_batch", super().act_batch)(observations, masks)

    def reset(self) -> None:
        getattr(self.player, "reset", super().reset)()

    def reseed(self, seed: int) -> None:
        getattr(self.player, "reseed", super().reseed)(seed)


def as_policy(player: object) -> Policy:
    if isinstance(player, Policy):
        return player
    if isinstance(player, type) or not (hasattr(player, "act") or hasattr(player, "act_batch")):
        raise WrongType(f"a policy is a name, a file, or an object with act or act_batch, not {brief(player)}")
    return _Borrowed(player)


def as_batch(observed: Mapping[str, Array]) -> tuple[Array, Array]:
    if not isinstance(observed, Mapping) or not {"observation", "action_mask"} <= observed.keys():
        raise WrongType("act takes a dict with the keys observation and action_mask, as game.observe gives")
    return np.asarray(observed["observation"])[None], np.asarray(observed["action_mask"])[None]


def decide(policy: Policy, observations: Array, masks: Array) -> Array:
    """The policy's actions, all legal. A failure is never covered up with some other move."""
    legal = masks.copy()  # the policy may write on what it is given
    try:
        if policy.stateful:
            chosen: Any = [policy.act({"observation": observations[0], "action_mask": masks[0]})]
        else:
            chosen = policy.act_batch(observations, masks)
        actions = as_actions(chosen, len(masks))
    except Exception as error:
        raise PolicyError(f"policy {policy.name} failed: {type(error).__name__}: {error}") from error
    in_range = actions.view(np.uint64) < legal.shape[1]
    allowed = in_range & (legal[np.arange(len(actions)), actions * in_range] != 0)
    if not allowed.all():
        raise PolicyError(f"policy {policy.name} chose an illegal action: {actions[allowed.argmin()]}")
    return actions


def decide_one(policy: Policy, observed: Mapping[str, Array]) -> int:
    return int(decide(policy, *as_batch(observed))[0])


def start_episode(policy: Policy) -> None:
    try:
        policy.reset()
    except Exception as error:
        raise PolicyError(f"policy {policy.name} failed in reset: {type(error).__name__}: {error}") from error


def reseed(policy: Policy, seed: int) -> None:
    try:
        policy.reseed(seed)
    except Exception as error:
        raise PolicyError(f"policy {policy.name} failed in reseed: {type(error).__name__}: {error}") from error
