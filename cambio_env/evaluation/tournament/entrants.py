"""Who plays in a tournament."""

import itertools
import numbers
import os
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from cambio_env.agents.adapters import Adapter
from cambio_env.agents.llm.policy import TextPolicy
from cambio_env.agents.loaded import LoadedPolicy, members_of
from cambio_env.agents.loading import RUN_POLICY, RUN_SNAPSHOTS, PolicyLike, load
from cambio_env.errors import CambioError, WrongType, brief, check_int
from cambio_env.evaluation.runs import is_folder
from cambio_env.files import as_path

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


def enter(policies: Iterable[PolicyLike] | Mapping[str, PolicyLike]) -> list[Entrant]:
    """Load each policy once, so that a bad one is refused before any game."""
    if isinstance(policies, str | os.PathLike) or not isinstance(policies, Iterable):
        raise WrongType("policies must be a list, or a dict of names and policies")
    sources = _named(policies) if isinstance(policies, Mapping) else _expanded(policies)
    check_int("the number of policies", len(sources), 2, MAX_ENTRANTS)
    loaded = [load(source) for source in sources]
    names = list(policies) if isinstance(policies, Mapping) else _numbered([policy.name for policy in loaded])
    if isinstance(policies, Mapping):
        loaded = list(map(_with_name, loaded, names))
    paths = [source if isinstance(source, str | os.PathLike) else None for source in sources]
    return list(map(Entrant, names, loaded, paths))


def _named(policies: Mapping[str, PolicyLike]) -> list[PolicyLike]:
    """A name stands for one policy, so a run's folder enters only its last."""
    for name, policy in policies.items():
        if isinstance(policy, numbers.Number):
            raise WrongType("a tournament's dict has names and policies, not weights: put a mixture in a list")
        if not isinstance(name, str) or not name.strip():
            raise WrongType(f"a name in a tournament must be some text, not {brief(name)}")
    return list(policies.values())


def _with_name(policy: LoadedPolicy, name: str) -> LoadedPolicy:
    """A text policy that has no name of its own takes its entry's, by which a journal can know it."""
    if _is_nameless(policy):
        policy = policy.twin()
        policy.name = name
    return policy


def _is_nameless(policy: LoadedPolicy) -> bool:
    return isinstance(policy, TextPolicy) and not policy.is_named


def warn_of_nameless(entrants: Sequence[Entrant]) -> None:
    if any(map(_is_nameless, members_of(entrant.policy for entrant in entrants))):
        warnings.warn(
            "a journal cannot know a TextPolicy again after a restart, unless you give it a name", stacklevel=3
        )


def text_marks(entrants: Sequence[Entrant]) -> dict[int, str]:
    """By entrant, what keeps apart text objects of one name, which would otherwise share their results."""
    objects = {
        number: entrant.policy.fingerprint()
        for number, entrant in enumerate(entrants)
        if entrant.source is None and entrant.policy.deals_at_once
    }
    counts = Counter(objects.values())
    return {number: entrants[number].name for number, fingerprint in objects.items() if counts[fingerprint] > 1}


def _numbered(names: Sequence[str]) -> list[str]:
    """A name that is taken gets the first number that makes it new."""
    unique: list[str] = []
    for name in names:
        numbered = (f"{name} ({number})" for number in itertools.count(2))
        unique.append(next(each for each in itertools.chain([name], numbered) if each not in unique))
    return unique


def _expanded(sources: Iterable[PolicyLike]) -> list[PolicyLike]:
    """A folder stands for its checkpoints."""
    groups = [policies_in(given) for given in sources]
    found, folders = [each for group in groups for each in group], [group for group in groups if len(group) > 1]
    if len(found) > MAX_ENTRANTS and folders:
        raise CambioError(
            f"a tournament takes up to {MAX_ENTRANTS} policies, not {len(found)}. A folder stands for all its "
            f"checkpoints, and those given hold {sum(map(len, folders))}: for a run's last policy alone, "
            f"give FOLDER/{RUN_POLICY}"
        )
    return found


def policies_in(source: PolicyLike) -> list[PolicyLike]:
    if not is_folder(source):
        return [source]
    folder = as_path(source)
    files = sorted((folder / RUN_SNAPSHOTS).glob("*.onnx")) or sorted(folder.glob("*.onnx"))
    if not files:
        raise CambioError(f"{source} holds no policy file")
    return [str(path) for path in files]
