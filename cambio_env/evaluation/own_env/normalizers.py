"""The running statistics in a user's wrappers, which an evaluation uses and must not change."""

import contextlib
import copy
from collections.abc import Iterator, Sequence
from typing import Any

from cambio_env.agents.wrappers import Inner, inner_envs, is_a, is_ours, layers
from cambio_env.errors import CambioError

_STATISTICS = ("obs_rms", "return_rms")  # as Gymnasium's wrappers name them


@contextlib.contextmanager
def frozen(env: Any, inners: Sequence[Inner]) -> Iterator[None]:
    """Keep every normaliser in an env from learning."""
    with contextlib.ExitStack() as restore:
        for layer in layers(env):
            switch = "training" if is_a(layer, "VecNormalize") else "update_running_mean"
            if switch in vars(layer) or hasattr(type(layer), switch):
                restore.callback(setattr, layer, switch, getattr(layer, switch))
                setattr(layer, switch, False)
        # In another process only the outermost switch can be reached, so the statistics themselves are replaced.
        for workers in (inner for inner in inners if not is_ours(inner.env)):
            for name in filter(workers.has, _STATISTICS):
                statistics = workers.get(name)
                restore.callback(workers.set, name, statistics)
                workers.set(name, list(map(_fixed, statistics)))
        yield


def _fixed(statistics: Any) -> Any:
    fixed = copy.copy(statistics)
    fixed.update = _ignore
    return fixed


def _ignore(batch: Any) -> None:
    pass


def copy_statistics(source: Any, target: Any) -> None:
    """Give each of an env's normalisers of observations the statistics of its fellow in another env."""
    sources, targets = _normalizing(source), _normalizing(target)
    if bool(sources) != bool(targets):
        raise CambioError("one env normalises its observations and the other does not: give both the same wrappers")
    for place, holder in enumerate(targets):
        fellow = sources[min(place, len(sources) - 1)]
        if fellow.env is not holder.env:
            statistics = fellow.get("obs_rms")[0]
            holder.set("obs_rms", [copy.deepcopy(statistics) for _ in holder.get("obs_rms")])


def _normalizing(env: Any) -> list[Inner]:
    here = [Inner(layer) for layer in layers(env) if "obs_rms" in vars(layer)]
    return here + [inner for inner in inner_envs(env) if not is_ours(inner.env) and inner.has("obs_rms")]
