"""What `load_policy` gives: a player behind the methods of `Policy`, for a user's own loop."""

from typing import Any

import numpy as np

from cambio_env.agents.contradictions import contradicted
from cambio_env.agents.episodes import EpisodeWatch
from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.masks import all_can_move
from cambio_env.agents.player import Answer, Player, sample
from cambio_env.agents.policy import Policy, as_batch
from cambio_env.agents.side import Side, sit_down
from cambio_env.agents.spec import TEXT
from cambio_env.encoding.encoders import ENCODERS, Decision
from cambio_env.engine.moves import Verb
from cambio_env.engine.rules import rules_name
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, WrongType

_NO_MOVES = np.empty((0, 0), np.uint8)  # a user's arrays do not say what each action stands for
_OPTIONS = ("name", "deterministic", "rollouts")  # those that a user may set, and that go with it to any table


class _Seated(Policy):
    """Any attribute that it lacks is that of `loaded`, such as `spec` or a file's `metadata`."""

    obs_type: Any = property(lambda self: self.loaded.obs_type)
    state_size: Any = property(lambda self: self.loaded.state_size)
    name: Any = property(lambda self: self.loaded.name)

    def __init__(self, loaded: LoadedPolicy, setup: Setup, notes: list[str]) -> None:
        self.loaded = loaded
        self.setup = setup
        self.notes = notes
        self._rng = np.random.default_rng()
        self._last: tuple[Setup, _Seated] = setup, self  # the table of the last observation, and who plays there
        self._elsewhere: dict[tuple[Any, int], _Seated] = {}  # the same policy, under other rules or numbers of players

    def act(self, observed: Any) -> int:
        """The action for one observation. If that came from an env or a `Game`, it plays by the rules there."""
        episode = getattr(observed, "episode", None)
        if episode is None:
            return self._act(observed)
        if episode.setup is not self._last[0]:
            self._last = episode.setup, self._at(episode.setup)
        return self._last[1]._act(observed)

    def _act(self, observed: Any) -> int:
        return super().act(observed)

    def _at(self, table: Setup) -> "_Seated":
        key = table.rules, table.num_players
        if key == (self.setup.rules, self.setup.num_players):
            return self
        if key not in self._elsewhere:
            self._elsewhere[key] = self._sit_at(Setup.of(*key, episode=self.setup.episode, illegal="raise"))
        return self._elsewhere[key]

    def _sit_at(self, table: Setup) -> "_Seated":
        seated: _Seated = as_policy(sit_down(self.loaded.twin(), table).warn(), table)
        seated.reseed(int(self._rng.integers(2**63)))
        return seated

    def reset(self) -> None:
        super().reset()
        for seated in self._elsewhere.values():
            seated.reset()

    def reseed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        for seated in self._elsewhere.values():
            seated.reseed(seed)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "loaded":  # which copy and pickle ask for before there is one
            raise AttributeError(name)
        return getattr(self.loaded, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _OPTIONS:
            for seated in (self, *self._elsewhere.values()):
                setattr(seated.loaded, name, value)
        else:
            super().__setattr__(name, value)

    def __repr__(self) -> str:
        return repr(self.loaded)


class SeatedPolicy(_Seated):
    """One player, with a user's input checked before any of it reaches compiled code."""

    def __init__(self, player: Player, notes: list[str]) -> None:
        super().__init__(player.policy, player.setup, notes)
        self._player = player
        self._seats_served: set[int | None] = set()

    def _at(self, table: Setup) -> _Seated:
        return self if self._player.takes_any_table else super()._at(table)

    def _act(self, observed: Any) -> int:
        if self.loaded.needs_copies:
            seat = getattr(observed, "seat", None)
            if self._seats_served - {seat}:
                raise CambioError(f"{self.name} remembers another seat: call reset(), or give each seat its own object")
            self._seats_served.add(seat)
        return super()._act(observed)

    def act_batch(self, observations: Array, masks: Array) -> Array:
        return self._answer(observations, masks, None).actions

    def act_with_state(self, observations: Array, masks: Array, states: Array) -> tuple[Array, Array]:
        answer = self._answer(observations, masks, states)
        return answer.actions, answer.states

    def probabilities(self, observations: Array, masks: Array, states: Array | None = None) -> Array:
        """The probability of each action: zero for those that the policy would never play."""
        found = self._answer(observations, masks, states, with_probabilities=True).probabilities
        if found is None:
            raise CambioError(f"{self.name} cannot tell the probabilities of its moves")
        return found

    def values(self, observations: Array, masks: Array) -> Array:
        """The mover's expected margin in points, from here on, if all play as this policy does."""
        if not getattr(self.loaded, "gives_value", False):
            raise CambioError(f"{self.name} has no value output")
        observations, masks, _ = self._checked(observations, masks, None, is_to_play=False)
        return self._player.values(observations, masks)  # type: ignore[attr-defined]

    def reset(self) -> None:
        super().reset()
        self._seats_served.clear()
        if hasattr(self.loaded, "reset"):
            self.loaded.reset()

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        self._player.reseed(seed)

    def _answer(self, observations: Any, masks: Any, states: Any, with_probabilities: bool = False) -> Answer:
        observations, masks, states = self._checked(observations, masks, states, is_to_play=not with_probabilities)
        decision = Decision(observations, masks, _NO_MOVES, self._rng.random(len(masks)))
        return self._player.decide(decision, states, with_probabilities)

    def _checked(self, observations: Any, masks: Any, states: Any, is_to_play: bool) -> tuple[Array, Array, Array]:
        if self.obs_type == TEXT:
            raise needs_a_game(self.name)
        try:
            observations, masks = _for_kernels(observations, np.float32), _for_kernels(masks, np.int8)
        except (TypeError, ValueError):
            raise WrongType("observations and masks must be arrays of numbers") from None
        if not self._player.takes_any_table:
            self._check_shapes(observations, masks)
            # A network for one table has the same outputs whatever rules it was loaded for, and may be asked for them.
            if is_to_play or self.loaded.spec.reads_rules or self.loaded.spec.rules is None:
                self._check_rules(observations, masks)
        if not all_can_move(masks):
            raise CambioError(f"{self.name} was given a mask with no legal move: it is not that seat's decision")
        shape = len(masks), self.state_size
        if not self.state_size:
            return observations, masks, np.zeros(shape, np.float32)
        if np.shape(states) != shape:
            raise CambioError(f"{self.name} has a memory: use act for one game, or give states of shape {shape}")
        return observations, masks, np.asarray(states, np.float32)

    def _check_shapes(self, observations: Array, masks: Array) -> None:
        encoder, rows = self._player.encoder, masks.shape[:1]
        if observations.shape != (*rows, encoder.size) or masks.shape != (*rows, encoder.num_actions):
            raise CambioError(
                f"{self.name} was loaded for {encoder.num_players} players, and takes observations of shape "
                f"(games, {encoder.size}) and masks of (games, {encoder.num_actions}), "
                f"not {observations.shape} and {masks.shape}. It reads obs_type={self.obs_type!r}"
            )

    def _check_rules(self, observations: Array, masks: Array) -> None:
        if rule := contradicted(self.setup, observations, masks):
            raise CambioError(
                f"{self.name} was loaded for {rules_name(self.setup.rules)}, under which these arrays do not add up: "
                f"they show another `{rule}`. Load it with the env's rules, as in load_policy(..., rules=...)"
            )


class SeatedMixture(_Seated):
    """Each seat draws a member at its first `act` of an episode."""

    def __init__(self, side: Side, setup: Setup) -> None:
        super().__init__(side.policy, setup, side.notes)
        self._members = [SeatedPolicy(player, []) for player in side.players]
        self._drawn: dict[int | None, SeatedPolicy] = {}
        self._episodes = EpisodeWatch()

    def _act(self, observed: Any) -> int:
        if len({member.obs_type for member in self._members}) > 1:
            raise CambioError(f"the members of {self.name} read different observations, so act cannot serve them all")
        obs_type = self._members[0].obs_type
        observation = as_batch(observed, obs_type)[0][0]
        if self._episodes.is_new(observed, observation, obs_type):
            self.reset()
            self._episodes.is_new(observed, observation, obs_type)
        seat = getattr(observed, "seat", None)
        if seat not in self._drawn:
            place = sample(self.loaded.shares[None], self._rng.random(1)).item()
            self._drawn[seat] = self._members[place]
        action = self._drawn[seat].act(observed)
        if action == Verb.CALL and ENCODERS[obs_type].has_slot_actions:
            self._episodes.note_call()
        return action

    def act_batch(self, *arrays: Any, **named: Any) -> Any:
        raise CambioError(
            f"{self.name} draws a member for each episode, which a batch does not tell: use reset and act"
        )

    act_with_state = probabilities = act_batch

    def reset(self) -> None:
        super().reset()
        self._drawn.clear()
        self._episodes = EpisodeWatch()
        for member in self._members:
            member.reset()

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        for member in self._members:
            member.reseed(int(self._rng.integers(2**63)))


def _for_kernels(given: Any, dtype: Any) -> Array:
    """Contiguous and writable. `np.require` would take a tenth of one game's move."""
    array: Array = np.asarray(given, dtype, order="C")
    return array if array.flags.writeable else array.copy()


def as_policy(side: Side, setup: Setup) -> Any:
    """A side that has sat down at this table, with the methods of `Policy`."""
    return SeatedMixture(side, setup) if side.is_mixture else SeatedPolicy(side.players[0], side.notes)


def as_loaded(policy: object) -> LoadedPolicy | None:
    """The loaded policy in something that `load` or `load_policy` gave, with its options as they are now."""
    if isinstance(policy, _Seated):
        return policy.loaded.twin()
    return policy if isinstance(policy, LoadedPolicy) else None


def needs_a_game(name: str) -> CambioError:
    return CambioError(f"{name} reads text, which an observation lacks: use game.play(policy.choose(game))")
