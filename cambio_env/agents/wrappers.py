"""A user's env as layers: finding ours within it, and telling which wrappers are known to change nothing."""

from collections.abc import Sequence
from typing import Any

LOAN = "cambio_loan"  # the attribute that every env of ours has: see `envs/lending.py`
PASSES_THROUGH = "passes_through"  # true on a user's wrapper that leaves observations, masks and actions as they are

_LINKS = ("venv", "env", "envs", "vec_envs", "par_env", "aec_env", "gym_env")  # where libraries keep what they wrap
_ON_THE_WAY = ("reset", "step", "step_async", "step_wait", "action_masks", "env_method", "observation", "normalize_obs")

# The classes whose methods pass observations, masks and actions on unchanged, by library.
_KNOWN = {
    "gymnasium": {
        *("Wrapper", "RewardWrapper", "OrderEnforcing", "PassiveEnvChecker", "TimeLimit", "NormalizeReward"),
        *("RecordEpisodeStatistics", "RecordVideo", "RenderCollection", "HumanRendering"),
        *("SyncVectorEnv", "VectorWrapper", "VectorRewardWrapper"),
    },
    "stable_baselines3": {
        *("VecEnv", "VecEnvWrapper", "DummyVecEnv", "SubprocVecEnv", "Monitor", "VecMonitor", "VecCheckNan"),
        *("VecVideoRecorder", "VecNormalize"),  # whose statistics are taken along
    },
    "pettingzoo": {"BaseParallelWrapper"},
    "supersuit": {"SB3VecEnvWrapper", "ConcatVecEnv", "MarkovVectorEnv"},
}


def layers(env: Any) -> list[Any]:
    """An env and all the envs within it that are in this process, outermost first."""
    found = {id(env): env}
    waiting = [env]
    while waiting:
        for inner in _wrapped_by(waiting.pop(0)):
            if id(inner) not in found:
                found[id(inner)] = inner
                waiting.append(inner)
    return list(found.values())


def _wrapped_by(layer: Any) -> list[Any]:
    attributes = {} if is_ours(layer) else getattr(layer, "__dict__", {})
    linked = _envs_among([attributes.get(name) for name in _LINKS])
    return linked or _envs_among(list(attributes.values()))


def _envs_among(values: list[Any]) -> list[Any]:
    items = [item for value in values for item in (value if isinstance(value, list | tuple) else [value])]
    return [item for item in items if hasattr(type(item), "step") and hasattr(type(item), "reset")]


def is_ours(layer: Any) -> bool:
    return hasattr(type(layer), LOAN)


def is_a(layer: Any, name: str) -> bool:
    """Whether it is of a library's class with this name, which need not be imported to ask."""
    return any(kind.__name__ == name for kind in type(layer).__mro__)


def library_of(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def owner_of(kind: type, method: str) -> type | None:
    """The class from which `kind` has a method."""
    return next((base for base in kind.__mro__ if method in vars(base)), None)


def passes_through(layer: Any) -> bool:
    """Whether a layer is known to change no observation, mask or action."""
    kind, own = type(layer), vars(layer)
    if own.get(PASSES_THROUGH, getattr(kind, PASSES_THROUGH, False)):
        return True
    if (library_of(kind), kind.__name__) == ("gymnasium", "FlattenObservation"):  # ours are flat already
        return True
    owners = filter(None, (owner_of(kind, method) for method in _ON_THE_WAY))
    return own.keys().isdisjoint(_ON_THE_WAY) and all(map(_is_known, owners))


def _is_known(kind: type) -> bool:
    return library_of(kind) == "cambio_env" or kind.__name__ in _KNOWN.get(library_of(kind), ())


class _TestsInstances(type):
    def __instancecheck__(cls, layer: Any) -> bool:
        return not passes_through(layer)


class _UnknownWrapper(metaclass=_TestsInstances):
    """SB3's `env_is_wrapped` is the one way to look at each wrapper in another process, and it asks `isinstance`."""


def unknown_layer(env: Any) -> str | None:
    """The name of the outermost layer that may change an observation, a mask or an action, if there is one."""
    for layer in layers(env):
        if not passes_through(layer):
            return type(layer).__name__
        if is_a(layer, "SubprocVecEnv") and any(layer.env_is_wrapped(_UnknownWrapper)):
            return f"a wrapper within {type(layer).__name__}"
    return None


class Inner:
    """The attributes of one env in this process. Subclasses reach several, each in a process of its own."""

    def __init__(self, env: Any) -> None:
        self.env = env

    def has(self, name: str) -> bool:
        return hasattr(type(self.env), name)

    def get(self, name: str) -> list[Any]:
        """The value for each env."""
        return [getattr(self.env, name)]

    def set(self, name: str, values: Sequence[Any]) -> None:
        """Give each env its value."""
        setattr(self.env, name, *values)


class _SB3Workers(Inner):
    def has(self, name: str) -> bool:
        return bool(self.env.has_attr(name))

    def get(self, name: str) -> list[Any]:
        return list(self.env.get_attr(name))

    def set(self, name: str, values: Sequence[Any]) -> None:
        for index, value in enumerate(values):  # `set_attr` would stop at the outermost wrapper
            self.env.env_method("set_wrapper_attr", name, value, indices=index)


class _GymnasiumWorkers(_SB3Workers):
    def has(self, name: str) -> bool:
        return all(self.env.call("has_wrapper_attr", name))

    def set(self, name: str, values: Sequence[Any]) -> None:
        self.env.set_attr(name, list(values))


def inner_envs(env: Any) -> list[Inner]:
    """The envs of ours within a user's. Empty unless every one of its innermost envs is ours, and can be reached."""
    found = [_reach(layer) for layer in layers(env) if not _wrapped_by(layer)]
    return found if all(inner.has(LOAN) for inner in found) else []


def _reach(layer: Any) -> Inner:
    if is_a(layer, "SubprocVecEnv"):
        return _SB3Workers(layer)
    return _GymnasiumWorkers(layer) if is_a(layer, "AsyncVectorEnv") else Inner(layer)


def gathered(inners: Sequence[Inner], name: str) -> list[Any]:
    """An attribute of each env."""
    return [value for inner in inners for value in inner.get(name)]


def is_closed(env: Any) -> bool:
    return any(vars(layer).get("closed") for layer in layers(env))
