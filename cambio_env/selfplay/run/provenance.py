"""Recording the code that a run is trained with, and refusing to go on with other code."""

import contextlib
import copy
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from cambio_env.agents.adapters import Adapter
from cambio_env.agents.hashing import hash_of
from cambio_env.agents.loaded import LoadedPolicy, members_of
from cambio_env.agents.policy import defines
from cambio_env.errors import CambioError
from cambio_env.evaluation.provenance import PYTHON, RUN_PROVENANCE, Provenance, read_provenance
from cambio_env.evaluation.runs import CODE_FIELDS, POLICY_FIELDS
from cambio_env.selfplay.own_code import supplied_function, supplied_policies
from cambio_env.selfplay.recipe import MEMORIES, Recipe
from cambio_env.selfplay.run.folder import RunFolder
from cambio_env.selfplay.run.policy_files import PolicyFiles
from cambio_env.version import __version__

_OF_THE_NETWORK = ("network", "memory")


def provenance_of(recipe: Recipe, given: Mapping[str, Any], *, is_new: bool = False) -> Provenance:
    """Take it before the user's code has run, since that may change what it holds.

    Only a new run's policies are read: the file that a run started from may be gone when it resumes.
    """
    policies = _policies(recipe, given) if is_new else {}
    return Provenance(package_versions=[__version__], python=PYTHON, code=_hashes(recipe, given), policies=policies)


def _policies(recipe: Recipe, given: Mapping[str, Any]) -> dict[str, str]:
    """For each field whose text does not tell what it holds, as a built-in policy's versioned name does."""
    found = {}
    for name in POLICY_FIELDS:
        members = members_of(supplied_policies(name, getattr(recipe, name), given))
        told = " + ".join(member.identity or f"object:{_object_hash(member)}" for member in members)
        if "sha256:" in told or "object:" in told:
            found[name] = told
    return found


def _object_hash(policy: LoadedPolicy) -> str:
    """As it would be at the start of an episode, so that one object is the same in one run and the next."""
    if not isinstance(policy, Adapter):
        return hash_of(policy.fingerprint())
    player = policy.player
    with contextlib.suppress(Exception):  # the run itself names one that fails
        player = copy.deepcopy(player)
        if defines(player, "reseed"):
            player.reseed(0)
        if defines(player, "reset"):
            player.reset()
    return hash_of(player)


def _hashes(recipe: Recipe, given: Mapping[str, Any]) -> dict[str, str]:
    labels = {name: label for name in CODE_FIELDS if (label := getattr(recipe, name)) not in (None, *MEMORIES)}
    return {name: hash_of(supplied_function(name, label, given)) for name, label in labels.items()}


def note_end(recipe: Recipe, given: Mapping[str, Any], folder: Path) -> None:
    """So that a notebook can resume with the very objects that it stopped with, whatever they have counted."""
    with contextlib.suppress(CambioError):  # which would hide why the run stopped
        if code := _hashes(recipe, given):
            read_provenance(folder).replace(code_at_end=code).write(folder)


def check_same_code(now: Provenance, folder: Path, but: Collection[str] = ()) -> dict[str, str]:
    """Refuse code that differs from the run's. Return the run's hashes of that which is known to be the same."""
    stored = read_provenance(folder)
    compared = (now.code.keys() & stored.code.keys()) - set(but) if stored.python == now.python else set()
    for name in sorted(compared):
        if now.code[name] not in (stored.code[name], stored.code_at_end.get(name)):
            raise CambioError(
                f"cannot resume with another {name}: its code, or a value that it reads, is not what {folder} was "
                f"trained with. Choose another folder or, if it still does the same, delete {folder / RUN_PROVENANCE}"
            )
    return {name: stored.code[name] for name in sorted(compared)}


def resumed(now: Provenance, folder: RunFolder, files: PolicyFiles) -> Provenance:
    """That of a run which goes on, once its code has been checked.

    A network may be mended so that it can be exported. One with no hash to compare must play as its file does.
    """
    is_mended = folder.no_policy.exists() and not files.why_not
    same = check_same_code(now, folder.path, but=_OF_THE_NETWORK if is_mended else ())
    unknown = [name for name in _OF_THE_NETWORK if name in now.code and name not in same]
    if unknown and files.differs_from_stored():
        raise CambioError(
            f"cannot resume with another {unknown[0]}: with the run's weights, it does not play as {folder.policy} "
            "does. Choose another folder"
        )
    stored = read_provenance(folder.path)
    versions = list(dict.fromkeys(stored.package_versions + now.package_versions))
    return now.replace(package_versions=versions, code=now.code | same, policies=stored.policies)
