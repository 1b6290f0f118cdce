"""The three kinds of agent that can play through an env: a model with `predict`, a function, and a policy."""

import contextlib
import inspect
import os
import random
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from cambio_env.agents import sb3_training
from cambio_env.agents.adapters import has_policy_methods
from cambio_env.agents.loading import is_model, load_playing
from cambio_env.agents.player import NO_STATES, blaming
from cambio_env.agents.seated import SeatedPolicy
from cambio_env.agents.side import sit_down
from cambio_env.agents.stated import notes_on_sampling
from cambio_env.agents.wrappers import unknown_layer
from cambio_env.engine.setup import Setup
from cambio_env.errors import CambioError
from cambio_env.evaluation.own_env.stepping import Stepper

_OTHER_AGENTS = "give a model that has predict, or a function of (observation, info)"


class Agent:
    """This base class is for a function of the observation and the info."""

    identity: str | None = None  # what a result cites
    deterministic: bool | None = None  # whether it plays its likeliest move, if that can be told

    def __init__(self, own: Any) -> None:
        self.own = own
        name = getattr(own, "name", None)
        self.name = name if isinstance(name, str) else getattr(own, "__name__", type(own).__name__)
        self.notes: list[str] = []

    def act(self, shown: Stepper) -> Any:
        with blaming(self.name, ""):
            return self.own(shown.observation, shown.info)

    @contextlib.contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Seed the global generators that it may draw from, and afterwards put them back as they were."""
        with contextlib.ExitStack() as restore:
            restore.callback(random.setstate, random.getstate())
            restore.callback(np.random.set_state, np.random.get_state())
            random.seed(seed)
            np.random.seed(seed)
            if sys.modules.get("torch"):
                from cambio_env.networks import luck

                restore.enter_context(luck.seeded(seed, luck.gpus_in_use()))
            yield


class _Model(Agent):
    """It is given whichever of SB3's arguments its `predict` takes."""

    def __init__(self, own: Any, deterministic: bool | None) -> None:
        super().__init__(own)
        parameters = inspect.signature(own.predict).parameters
        takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
        self._takes = {name for name in ("state", "episode_start", "deterministic") if takes_any or name in parameters}
        self._takes_masks = "action_masks" in parameters and sb3_training.note_of(own).get("reads_mask", True)
        if "deterministic" in self._takes:
            self.deterministic = _is_deterministic(own) if deterministic is None else deterministic
        elif deterministic is not None:
            raise CambioError(f"the predict of {self.name} does not take deterministic")
        self._state: Any = None

    def act(self, shown: Stepper) -> Any:
        offered = {"state": self._state, "episode_start": shown.starts, "deterministic": self.deterministic}
        arguments = {name: offered[name] for name in self._takes}
        if self._takes_masks:
            arguments["action_masks"] = shown.masks()
        with blaming(self.name, " in predict"):
            answer = self.own.predict(shown.observation, **arguments)
            if not (isinstance(answer, tuple) and len(answer) == 2):
                raise CambioError("it must return the actions and the state")
        action, self._state = answer
        return action

    @contextlib.contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        self._state = None
        policy, jax = getattr(self.own, "policy", None), sys.modules.get("jax")
        with super().seeded(seed), contextlib.ExitStack() as restore:
            if policy is not None and jax and isinstance(getattr(policy, "key", None), jax.Array):  # as SBX draws
                restore.callback(setattr, policy, "key", policy.key)
                policy.key = jax.random.PRNGKey(seed)
            yield


def _is_deterministic(model: Any) -> bool:
    """As it says, or else as in a seat: only a Q-network is, since its other moves are mere exploration."""
    stated, policy = getattr(model, "deterministic", None), getattr(model, "policy", model)
    is_q_network = hasattr(model, "exploration_rate") or hasattr(policy, "q_net") or hasattr(policy, "quantile_net")
    return stated if isinstance(stated, bool) else is_q_network


class _Policy(Agent):
    """Any policy that could take a seat. Here its memory is shown every step, as the env shows them."""

    def __init__(self, own: Any, deterministic: bool | None, env: Any, setup: Setup, together: bool) -> None:
        policy = load_playing(own, deterministic).twin()
        super().__init__(policy)
        if policy.members != [policy] or policy.needs_copies or policy.obs_type != setup.obs_type:
            raise CambioError(f"{self.name} cannot play through this env: leave env out, or {_OTHER_AGENTS}")
        if through := unknown_layer(env) or (sb3_training.normalizers(env) and "VecNormalize"):
            raise CambioError(f"{self.name} reads the env's own observations, and not {through}'s: {_OTHER_AGENTS}")
        if together:
            policy.spec = policy.spec.replace(skips_windows=False)
        side = sit_down(policy, setup).warn()
        self._seated = SeatedPolicy(side.players[0], side.notes)
        self.notes = [*side.notes, *notes_on_sampling(side.players[0])]
        self.identity, self.deterministic = side.policy.identity, side.policy.plays_likeliest
        self._states = NO_STATES

    def act(self, shown: Stepper) -> Any:
        observed = shown.observation
        observations = np.atleast_2d(observed["observation"] if isinstance(observed, Mapping) else observed)
        masks = np.atleast_2d(shown.masks())
        if self._states.shape != (shape := (len(masks), self._seated.state_size)):
            self._states = np.zeros(shape, np.float32)
        self._states[shown.starts] = 0
        with blaming(self.name, ""):
            actions, self._states = self._seated.act_with_state(observations, masks, self._states)
        return actions if shown.is_batched else actions[0]

    @contextlib.contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        self._seated.reseed(seed)
        with super().seeded(seed):
            yield


def agent_for(own: Any, deterministic: bool | None, env: Any, setup: Setup, together: bool) -> Agent:
    """`setup` is the env's, and `together` says whether all its seats act at each step."""
    if callable(getattr(own, "predict", None)):
        _check_statistics(own, env)
        return _Model(own, deterministic)
    if isinstance(own, str | os.PathLike) and ".zip" in os.fspath(own).lower() and not os.path.isdir(own):
        raise CambioError(f"with env, load {own} yourself, as with PPO.load, and pass the model")
    if not callable(own) or is_model(own) or has_policy_methods(own):
        return _Policy(own, deterministic, env, setup, together)
    if deterministic is not None:
        raise CambioError("a function chooses its own moves, so deterministic can do nothing: leave it out")
    return Agent(own)


def _check_statistics(model: Any, env: Any) -> None:
    """A new VecNormalize in place of the one that it trained with is a slip, which would cost it points."""
    if "statistics" not in sb3_training.note_of(model):
        return
    found = sb3_training.normalizers(env)
    if not found or not (sb3_training.trained_with(model, found[0]) or sb3_training.has_seen_as_much(model, found[0])):
        raise CambioError(
            "the model was trained with VecNormalize, and the env lacks those statistics: use VecNormalize.load, or "
            "SB3's sync_envs_normalization"
        )
