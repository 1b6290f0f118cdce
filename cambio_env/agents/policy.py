"""`Policy` is what users write and call. `Agent` is a policy once it is loaded: it has a spec, and one way to move."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cambio_env.agents.masks import all_can_move
from cambio_env.agents.spec import Spec, check_fit
from cambio_env.batch import Games
from cambio_env.batch.one_game import OneGame
from cambio_env.encoding.layout import LAYOUTS, mask_within, observation_size
from cambio_env.engine.setup import COMPACT, GLIMPSE, SUMMARY, Setup, check_seed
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
    random, `probabilities(observations, masks)` lets reviews and OpenSpiel use its odds.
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
        """The action for one `{"observation": ..., "action_mask": ...}`, or for a compact observation alone.

        A memory has a state for each seat.
        """
        observations, masks = as_batch(observed, self.obs_type)
        if not (self.state_size and defines(self, "act_with_state")):
            return int(self.act_batch(observations, masks)[0])
        states, seat = vars(self).setdefault("_seat_states", {}), getattr(observed, "seat", None)
        if seat in states and _opens_an_episode(observations[0], self.obs_type):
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

    def reseed(self, seed: int) -> None:
        """Called so that a seeded run repeats. A policy that plays at random reseeds here."""


class Step(NamedTuple):
    actions: Array
    probabilities: Array | None  # there if they were asked for, and the policy can tell them
    states: Array


class Agent(Policy):
    """Subclasses write `step`, which is called only on what `at` returns."""

    setup: Setup
    origin = ""  # what identifies the name or file that it was loaded from
    looks_ahead = False  # True if it plays games out to choose a move, which is too slow to do within such games
    needs_copies = False  # True if it keeps a memory in itself, so that one object can fill only one seat
    deals_at_once: int | None = None  # set by a slow policy, so that a failure costs an evaluation few deals
    obs_type: Any = property(lambda self: self.spec.obs_type)
    state_size: Any = property(lambda self: self.spec.state_size)
    shares = np.ones(1)  # of its `members`

    def __init__(self, name: str, spec: Spec) -> None:
        self.name, self.spec = name, spec
        self.loaded_for: dict[str, Any] = {}  # the fields of its table that `load_policy` was given
        self.notes: list[str] = []

    def at(self, table: Setup, seats: Sequence[int] = (0,), seed: int | None = None) -> "Agent":
        """This policy, ready to play in these seats. It shares its weights, or the user's object, with the original."""
        seated = object.__new__(type(self))
        vars(seated).update(vars(self), notes=check_fit(self, table, seats), _seat_states={})
        seated.setup = table.with_obs_type(self.obs_type)
        seated._sit_down()
        seated.rng = np.random.default_rng()
        if seed is not None:
            seated.reseed(check_seed(seed))
        return seated

    @property
    def members(self) -> list["Agent"]:
        """Those that may play in its name: more than itself, if it is a mixture."""
        return [self]

    def with_members(self, changed: Callable[["Agent"], "Agent"]) -> "Agent":
        return changed(self)

    def _sit_down(self) -> None:
        """Prepare all that depends on `setup`."""

    def step(self, observations: Array, masks: Array, states: Array, with_probabilities: bool = False) -> Step:
        """One decision for each row. The input is not checked."""
        raise NotImplementedError

    def play_on(self, games: Games | OneGame, rows: Array, lineups: Array, passes_for_others: bool) -> bool:
        """A short cut for a policy that sits alone: all of `Seating.advance` at once. False if it has none."""
        return False

    def reseed(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def take_counts(self) -> dict[str, int]:
        """What it has counted of its own play since the last call, for a result to report."""
        return {}

    def fingerprint(self, *, by_name: bool = False) -> str:
        """Text that changes when the policy does, so that a resumed tournament reuses no stale result."""
        return self.origin

    @property
    def stateful(self) -> bool:
        """Whether its moves depend on its seat's earlier decisions."""
        return self.state_size > 0 or self.needs_copies

    @property
    def can_forget(self) -> bool:
        """Whether the game remembers the cards for it, so that `forget` has something to take away."""
        return bool(self.obs_type != GLIMPSE)

    @property
    def deterministic(self) -> bool:
        return self.spec.deterministic

    @deterministic.setter
    def deterministic(self, deterministic: bool) -> None:
        self.spec = self.spec.replace(deterministic=deterministic)

    def act_batch(self, observations: Array, masks: Array) -> Array:
        return self.step(*self._checked(observations, masks, None)).actions

    def act_with_state(self, observations: Array, masks: Array, states: Array) -> tuple[Array, Array]:
        step = self.step(*self._checked(observations, masks, states))
        return step.actions, step.states

    def probabilities(self, observations: Array, masks: Array, states: Array | None = None) -> Array:
        """The probability of each action: zero for those that the policy would never play."""
        found = self.step(*self._checked(observations, masks, states), with_probabilities=True).probabilities
        if found is None:
            raise CambioError(f"{self.name} cannot tell the probabilities of its moves")
        return found

    def _checked(self, observations: Any, masks: Any, states: Any) -> tuple[Array, Array, Array]:
        """A user's input, before any of it reaches compiled code."""
        try:
            observations = np.require(observations, np.float32, ("C", "W"))
            masks = np.require(masks, np.int8, ("C", "W"))
        except (TypeError, ValueError):
            raise WrongType("observations and masks must be arrays of numbers") from None
        self._check_shapes(observations, masks)
        if not all_can_move(masks):
            raise CambioError(f"{self.name} was given a mask with no legal move: it is not that seat's decision")
        shape = len(masks), self.state_size
        if self.state_size and np.shape(states) != shape:
            raise CambioError(f"{self.name} has a memory: use act for one game, or give states of shape {shape}")
        return observations, masks, np.asarray(states, np.float32) if self.state_size else np.zeros(shape, np.float32)

    def _check_shapes(self, observations: Array, masks: Array) -> None:
        widths = observation_size(self.setup), self.setup.num_actions
        if (observations.shape, masks.shape) != tuple((*masks.shape[:1], width) for width in widths):
            raise CambioError(
                f"{self.name} was loaded for {self.setup.num_players} players, and takes observations of shape "
                f"(games, {widths[0]}) and masks of (games, {widths[1]}), "
                f"not {observations.shape} and {masks.shape}. It reads obs_type={self.obs_type!r}"
            )

    def __repr__(self) -> str:
        return f"<Policy {self.name}>"


def members_of(policies: Iterable[Agent | None]) -> list[Agent]:
    return [member for policy in filter(None, policies) for member in policy.members]


def defines(player: object, method: str) -> bool:
    """Whether an object has a method of its own, and not just the default of `Policy`."""
    found = getattr(player, method, None)
    return callable(found) and getattr(found, "__func__", found) is not getattr(Policy, method, None)


def act_on_each(player: Any, observations: Array, masks: Array) -> Array:
    pairs = zip(observations, masks, strict=True)
    return np.array([player.act({"observation": observation, "action_mask": mask}) for observation, mask in pairs])


def as_batch(observed: Any, obs_type: str = SUMMARY) -> tuple[Array, Array]:
    if obs_type == COMPACT and np.ndim(observed) == 1:
        return np.asarray(observed)[None], mask_within(np.asarray(observed))[None]
    if not isinstance(observed, Mapping) or not {"observation", "action_mask"} <= observed.keys():
        raise WrongType("act takes a dict with the keys observation and action_mask, as game.observe gives")
    return np.asarray(observed["observation"])[None], np.asarray(observed["action_mask"])[None]


def _opens_an_episode(observation: Array, obs_type: str) -> bool:
    """A summary does not tell."""
    columns = LAYOUTS.get(obs_type, LAYOUTS[SUMMARY]).table.columns
    return "new_round" in columns and [*observation[columns["new_round"]], *observation[columns["round"]]] == [1, 0]


def sample(weights: Array, rng: np.random.Generator) -> Array:
    """A column for each row, drawn in proportion to its weight."""
    running = np.cumsum(weights, axis=1, dtype=np.float64)
    return (running > rng.random((len(weights), 1)) * running[:, -1:]).argmax(axis=1)
