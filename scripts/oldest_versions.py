"""Print pip constraints that hold each dependency at the lowest version that pyproject.toml allows."""

import re
import sys
import tomllib
from pathlib import Path

FLOOR = re.compile(r"(?P<name>[\w.-]+)>=(?P<version>[\d.]+)(,<[\d.]+)?")


def main(extras: list[str]) -> None:
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    optional = [requirement for extra in extras for requirement in project["optional-dependencies"][extra]]
    for requirement in project["dependencies"] + optional:
        if ";" in requirement:  # a ceiling for one platform
            continue
        floor = FLOOR.fullmatch(requirement)
        if floor is None:
            sys.exit(f"error: {requirement!r} in pyproject.toml is not of the form NAME>=VERSION")
        if floor["name"] != "torch":  # scripts/torch-pin.txt holds it
            print(f"{floor['name']}=={floor['version']}")


if __name__ == "__main__":
    main(sys.argv[1].split(","))
