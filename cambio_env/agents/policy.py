"""The interface that every player has."""

import inspect
import os
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from cambio_env.agents.masks import all_can_move
from cambio_env.batch import Games
from cambio_env.encoding.layout import observation_size
from cambio_env.engine.setup import OBS_TYPES, SUMMARY, Setup, check_seed
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, WrongType, brief, unknown

TEXT = "text"  # the `obs_type` of a policy that is given whole games, through `choose_all`, to put into words


class PolicyError(CambioError):
    """A policy raised, or chose an illegal move. The message names the policy."""

    result: Any = None  # from `evaluate`: the Result of the deals that were finished, if two or more were


class Policy:
    """A player that sees one seat's observation and mask, and nothing else.

    Subclass it and write `act`, `act_batch` or both. For a memory, set `state_size` and write `act_with_state` instead.
    A policy may also keep its memory in itself and write `reset`: it is then given one game at a time, and is copied
    when it has to fill several seats.
    """

    obs_type = SUMMARY  # the observation that it reads
    state_size = 0  # how many numbers `act_with_state` keeps for a seat
    guesses_snaps = True  # False if `snap_mask="remembered"` would change none of its moves
    looks_ahead = False  # True if it plays games out to choose a move, which is too slow to do within such games
    deals_at_once: int | None = None  # set by a slow policy, so that a failure costs an evaluation few deals

    @property
    def name(self) -> str:
        return str(vars(self).get("_name", type(self).__name__))

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    @property
    def stateful(self) -> bool:
        """Whether its moves depend on its seat's earlier decisions."""
        return state_size_of(self) > 0 or type(self).reset is not Policy.reset

    def act(self, observed: Mapping[str, Array]) -> int:
        """The action for one `{"observation": ..., "action_mask": ...}`."""
        if not state_size_of(self):
            return int(self.act_batch(*as_batch(observed))[0])
        states = vars(self).get("_own_state", np.zeros((1, self.state_size), np.float32))
        actions, self._own_state = self.act_with_state(*as_batch(observed), states)
        return int(actions[0])

    def act_batch(self, observations: Array, masks: Array) -> Array:
        """An action for each row."""
        if state_size_of(self):
            raise CambioError(f"{self.name} has a memory: use act for one game, or act_with_state for many")
        if type(self).act is Policy.act:
            raise NotImplementedError("a Policy must define act or act_batch, or act_with_state and a state_size")
        pairs = zip(observations, masks, strict=True)
        return np.array([self.act({"observation": observation, "action_mask": mask}) for observation, mask in pairs])

    def act_with_state(self, observations: Array, masks: Array, states: Array) -> tuple[Array, Array]:
        """An action and a new state for each row. A seat's state is zero when an episode starts."""
        raise NotImplementedError(f"{self.name} keeps no state in an array: use act or act_batch")

    def reset(self) -> None:
        """Called before each episode."""
        vars(self).pop("_own_state", None)

    def reseed(self, seed: int) -> None:
        """Called so that a seeded environment or evaluation repeats. A policy that draws at random reseeds here."""

    def take_counts(self) -> dict[str, int]:
        """What it has counted of its own play since the last call, for a result to report."""
        return {}

    def fingerprint(self, *, as_loaded: bool = False) -> str:
        """Text that changes when the policy does, so that a resumed tournament reuses no stale result.

        `as_loaded`: it has just been loaded by name, so the file that it came from tells all.
        """
        import joblib  # only tournaments pay for this import

        if as_loaded and "_origin" in vars(self):
            return vars(self)["_origin"]
        player = core_of(self)
        try:
            return str(joblib.hash((player, inspect.getsource(type(player)))))
        except Exception:  # with no pickle or no source it cannot be recognised later, and is played again
            return os.urandom(16).hex()


def state_size_of(policy: Policy) -> int:
    """The width of the state that is kept for it. An attribute alone is no request: a policy may have its own."""
    return 0 if type(policy).act_with_state is Policy.act_with_state else policy.state_size


class BuiltIn(Policy):
    """A policy made for one setup, which checks its input before any of it reaches compiled code."""

    def __init__(self, name: str, setup: Setup, seed: int | None) -> None:
        self.name = name
        self.setup = setup.with_obs_type(self.obs_type)
        self._widths = observation_size(self.setup), len(setup.moves)
        self.reseed(check_seed(seed))

    def reseed(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def act_batch(self, observations: Array, masks: Array) -> Array:
        if self.state_size:
            return super().act_batch(observations, masks)
        return self._choose(*self._checked(observations, masks))

    def _choose(self, observations: Array, masks: Array) -> Array:
        raise NotImplementedError

    def play_on(self, games: Games, rows: Array, is_its_seat: Array) -> bool:
        """A short cut for a policy that sits alone: make all its due moves at once. False if it has none."""
        return False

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
                f"not {observations.shape} and {masks.shape}. It reads obs_type={self.obs_type!r}"
            )
        if not all_can_move(masks):
            raise CambioError(f"{self.name} was given a mask with no legal move: it is not that seat's decision")
        return observations, masks

    def __repr__(self) -> str:
        return f"<Policy {self.name} for {self.setup.num_players} players>"


class _Borrowed(Policy):
    """Any object with the methods of a Policy, as one."""

    def __init__(self, player: Any) -> None:
        self.player = player
        self.name = getattr(player, "name", type(player).__name__)
        if (obs_type := getattr(player, "obs_type", SUMMARY)) in OBS_TYPES:
            self.obs_type = obs_type
        else:  # its own attribute, or else a slip
            warnings.warn(
                f"policy {self.name} is given the summary: {unknown('obs_type', obs_type, OBS_TYPES)}", stacklevel=2
            )
        if isinstance(player, Policy):
            self.state_size = state_size_of(player)
        elif hasattr(player, "act_with_state"):
            self.state_size = getattr(player, "state_size", 0)
        if not (self.state_size or hasattr(player, "act") or hasattr(player, "act_batch")):
            raise CambioError(f"policy {self.name} has act_with_state, so it needs a state_size")

    @property
    def stateful(self) -> bool:
        return self.state_size > 0 or bool(getattr(self.player, "stateful", hasattr(self.player, "reset")))

    def act(self, observed: Mapping[str, Array]) -> int:
        if hasattr(self.player, "act"):
            return self.player.act(observed)
        return super().act(observed)

    def act_batch(self, observations: Array, masks: Array) -> Array:
        return getattr(self.player, "act_batch", super().act_batch)(observations, masks)

    def act_with_state(self, observations: Array, masks: Array, states: Array) -> tuple[Array, Array]:
        return getattr(self.player, "act_with_state", super().act_with_state)(observations, masks, states)

    def reset(self) -> None:
        super().reset()
        getattr(self.player, "reset", super().reset)()

    def reseed(self, seed: int) -> None:
        getattr(self.player, "reseed", super().reseed)(seed)


def as_policy(player: object) -> Policy:
    if isinstance(player, Policy) and (player.obs_type in OBS_TYPES or hasattr(player, "choose_all")):
        return player
    if isinstance(player, type) or not has_policy_methods(player):
        kinds = "a name, a file, a torch module, an SB3 model, or an object with act or act_batch"
        raise WrongType(f"a policy is {kinds}, not {brief(player)}")
    return _Borrowed(player)


def has_policy_methods(player: object) -> bool:
    return any(hasattr(player, name) for name in ("act", "act_batch", "act_with_state"))


def core_of(policy: Policy) -> object:
    """The user's own object."""
    return policy.player if isinstance(policy, _Borrowed) else policy


def as_batch(observed: Mapping[str, Array]) -> tuple[Array, Array]:
    if not isinstance(observed, Mapping) or not {"observation", "action_mask"} <= observed.keys():
        raise WrongType("act takes a dict with the keys observation and action_mask, as game.observe gives")
    return np.asarray(observed["observation"])[None], np.asarray(observed["action_mask"])[None]
