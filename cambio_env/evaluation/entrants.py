"""Who plays in a tournament."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cambio_env.agents.loading import NAMES, RUN_SNAPSHOTS, PolicyLike, policy_for
from cambio_env.engine.setup import Setup
from cambio_env.errors import CambioError

_SNAPSHOT = re.compile(rf"(?P<run>.*?)[/\\]?({RUN_SNAPSHOTS}[/\\])?step-(?P<steps>\d+)\.onnx")


class Entrant(NamedTuple):
    name: str  # unique in its tournament
    source: PolicyLike
    fingerprint: str


def enter(sources: Iterable[PolicyLike], setup: Setup) -> list[Entrant]:
    """Load each policy once, so that a bad one is refused before any game. A folder stands for its checkpoints."""
    entrants, seen = [], Counter[str]()
    for source in (each for given in sources for each in policies_in(given)):
        policy = policy_for(source, setup, 0)
        seen[policy.name] += 1
        name = policy.name if seen[policy.name] == 1 else f"{policy.name} ({seen[policy.name]})"
        entrants.append(Entrant(name, source, policy.fingerprint()))
    return entrants


def policies_in(source: PolicyLike) -> list[PolicyLike]:
    if not isinstance(source, str | os.PathLike) or not os.path.isdir(source) or source in NAMES:
        return [source]
    files = sorted(Path(source, RUN_SNAPSHOTS).glob("*.onnx")) or sorted(Path(source).glob("*.onnx"))
    if not files:
        raise CambioError(f"{source} holds no policy file")
    return [str(path) for path in files]


def snapshot_of(name: str) -> tuple[str, int] | None:
    """The run that a checkpoint's file belongs to, and the decisions that it had been trained for."""
    found = _SNAPSHOT.fullmatch(name)
    return (found["run"], int(found["steps"])) if found else None


def short_name(name: str) -> str:
    """For display: a checkpoint as its run and its training, any other policy as it is."""
    snapshot = snapshot_of(name)
    return f"{snapshot[0]} at {snapshot[1] / 1e6:.3g}M" if snapshot else name
