"""What a run's recipe cannot tell: the releases that trained it, and what its names stood for."""

import json
import sys
from pathlib import Path

from pydantic import Field

from cambio_env.errors import CambioError
from cambio_env.files import MAX_JSON_BYTES, parse_json, read_bytes, write_atomic
from cambio_env.settings import Settings, check_version

RUN_PROVENANCE = "provenance.json"
PROVENANCE_VERSION = 1
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


class Provenance(Settings):
    """The defaults are those of a run that recorded none."""

    version: int = PROVENANCE_VERSION
    package_versions: list[str | None] = Field(default=[None])  # in order
    python: str | None = None  # whose bytecode the hashes in `code` are of
    code: dict[str, str] = Field(default={})  # by the recipe's field, as are the next two
    code_at_end: dict[str, str] = Field(default={})  # which differs for code that keeps a count, say
    policies: dict[str, str] = Field(default={})  # files and objects, as they were when the run began

    def write(self, folder: Path) -> None:
        write_atomic(folder / RUN_PROVENANCE, json.dumps(self.model_dump(), indent=1) + "\n")


def read_provenance(folder: Path) -> Provenance:
    path = folder / RUN_PROVENANCE
    if not path.exists():
        return Provenance()
    content = read_bytes(path, MAX_JSON_BYTES)
    try:
        fields = parse_json(content)
        if not isinstance(fields, dict):
            raise CambioError("it is not a JSON object")
        check_version("provenance", fields.get("version"), PROVENANCE_VERSION)
        return Provenance(**fields)
    except CambioError as error:
        raise CambioError(f"{path}: {error}") from None
