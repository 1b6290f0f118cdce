"""Who plays in a tournament."""

import hashlib
import inspect
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import joblib

from cambio_env.agents.loading import NAMES, RUN_SNAPSHOTS, PolicyLike, policy_for
from cambio_env.agents.policy import Policy
from cambio_env.agents.policy_file import FilePolicy
from cambio_env.agents.search import Search
from cambio_env.engine.setup import Setup
from cambio_env.errors import CambioError

_SNAPSHOT = re.compile(rf"(?P<run>.*?)[/\\]?({RUN_SNAPSHOTS}[/\\])?step-(?P<steps>\d+)\.onnx")


class Entrant(NamedTuple):
    name: str  # unique in its tournament
    source: PolicyLike
    fingerprint: str  # changes when the policy does, so that a resumed tournament reuses no stale result


def enter(sources: Iterable[PolicyLike], setup: Setup) -> list[Entrant]:
    """Load each policy once, so that a bad one is refused before any game. A folder stands for its checkpoints."""
    entrants, seen = [], Counter[str]()
    for source in (each for given in sources for each in policies_in(given)):
        policy = policy_for(source, setup, 0)
        seen[policy.name] += 1
        name = policy.name if seen[policy.name] == 1 else f"{policy.name} ({seen[policy.name]})"
        entrants.append(Entrant(name, source, _fingerprint(source, policy)))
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


def _fingerprint(source: PolicyLike, policy: Policy) -> str:
    if isinstance(policy, FilePolicy):
        return f"{hashlib.sha256(policy.model).hexdigest()} {policy.deterministic}"
    if isinstance(policy, Search):
        return f"search {policy.rollouts} {_fingerprint(policy.base.name, policy.base)}"
    if not isinstance(source, str | os.PathLike):
        try:
            return str(joblib.hash((source, inspect.getsource(type(source)))))
        except Exception:  # with no pickle or no source it cannot be recognised later, and is played again
            return os.urandom(16).hex()
    module = sys.modules.get(str(source).partition(":")[0]) if ":" in str(source) else None
    file = Path(getattr(module, "__file__", None) or policy.name)
    return f"{source} {hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else ''}"
