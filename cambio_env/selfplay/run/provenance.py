"""Recording the code that a run is trained with, and refusing to go on with other code."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from cambio_env import __version__
from cambio_env.agents.hashing import hash_of
from cambio_env.errors import CambioError
from cambio_env.evaluation.provenance import PYTHON, RUN_PROVENANCE, Provenance, read_provenance
from cambio_env.evaluation.runs import CODE_FIELDS
from cambio_env.selfplay.own_code import supplied_function
from cambio_env.selfplay.recipe import MEMORIES, Recipe

OF_THE_NETWORK = ("network", "memory")


def provenance_of(recipe: Recipe, given: Mapping[str, Any]) -> Provenance:
    """Of a run that starts now. Take it before the user's code has run, since that may change what it holds."""
    labels = {name: label for name in CODE_FIELDS if (label := getattr(recipe, name)) not in (None, *MEMORIES)}
    code = {name: hash_of(supplied_function(name, label, given)) for name, label in labels.items()}
    return Provenance(package_versions=[__version__], python=PYTHON, code=code)


def check_same_code(now: Provenance, folder: Path, but: Collection[str] = ()) -> set[str]:
    """Refuse code that differs from the run's. Return the fields for which it has no hash that could be compared."""
    stored = read_provenance(folder)
    known = stored.code if stored.python == now.python else {}
    for name, found in now.code.items():
        if name not in but and known.get(name, found) != found:
            raise CambioError(
                f"cannot resume with another {name}: its code, or a value that it reads, is not what {folder} was "
                f"trained with. Choose another folder or, if it still does the same, delete {folder / RUN_PROVENANCE}"
            )
    return now.code.keys() - known.keys()


def continued(stored: Provenance, now: Provenance) -> Provenance:
    versions = list(dict.fromkeys(stored.package_versions + now.package_versions))
    return now.replace(package_versions=versions, policies=stored.policies)
