"""Who plays in a tournament."""

import functools
import os
import pickle
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from joblib.externals.loky.backend.reduction import dumps

from cambio_env.agents.adapters import Adapter
from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.loading import NAMES, RUN_POLICY, RUN_SNAPSHOTS, PolicyLike, load
from cambio_env.errors import CambioError, check_int
from cambio_env.files import PathLike, as_path

MAX_ENTRANTS = 100


class Entrant(NamedTuple):
    name: str  # unique in its tournament
    policy: LoadedPolicy
    source: PolicyLike | None  # its name or path

    @property
    def is_own_code(self) -> bool:
        """Whether it is a user's object or `module:attribute`, which may read weights from anywhere."""
        return any(
            isinstance(member, Adapter) or member.name.rpartition(":")[0].rpartition(":")[2] in sys.modules
            for member in self.policy.members
        )

    def loader(self) -> Callable[[], LoadedPolicy]:
        """For another process. It gives the policy as it was loaded here, unless that cannot be pickled."""
        try:
            pickle.loads(pickled := bytes(dumps(self.policy)))  # some objects fail only on the way back
            return functools.partial(pickle.loads, pickled)
        except Exception as error:
            if self.source is None:
                raise CambioError(f"{self.name} cannot be pickled for the worker processes: use one worker") from error
            return functools.partial(load, self.source)


def enter(sources: Iterable[PolicyLike]) -> list[Entrant]:
    """Load each policy once, so that a bad one is refused before any game. A folder stands for its checkpoints."""
    entrants, seen = [], Counter[str]()
    for source in _expanded(sources):
        policy = load(source)
        seen[policy.name] += 1
        name = policy.name if seen[policy.name] == 1 else f"{policy.name} ({seen[policy.name]})"
        entrants.append(Entrant(name, policy, source if isinstance(source, str | os.PathLike) else None))
    return entrants


def _expanded(sources: Iterable[PolicyLike]) -> list[PolicyLike]:
    groups = [policies_in(given) for given in sources]
    found, folders = [each for group in groups for each in group], [group for group in groups if len(group) > 1]
    if len(found) > MAX_ENTRANTS and folders:
        raise CambioError(
            f"a tournament takes up to {MAX_ENTRANTS} policies, not {len(found)}. A folder stands for all its "
            f"checkpoints, and those given hold {sum(map(len, folders))}: for a run's last policy alone, "
            f"give FOLDER/{RUN_POLICY}"
        )
    check_int("the number of policies", len(found), 2, MAX_ENTRANTS)
    return found


def policies_in(source: PolicyLike) -> list[PolicyLike]:
    if not isinstance(source, str | os.PathLike) or source in NAMES or not is_folder(source):
        return [source]
    folder = as_path(source)
    files = sorted((folder / RUN_SNAPSHOTS).glob("*.onnx")) or sorted(folder.glob("*.onnx"))
    if not files:
        raise CambioError(f"{source} holds no policy file")
    return [str(path) for path in files]


def is_folder(source: PathLike) -> bool:
    return source != "" and os.path.isdir(as_path(source))  # an empty Path is the working folder
