"""The trained policies that come with the package. Each is a folder of policy files, named after their tables."""

import functools
from pathlib import Path

import numpy as np

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.policy_file import MAX_POLICY_BYTES, FilePolicy
from cambio_env.agents.spec import Spec
from cambio_env.encoding.house import encode_rules
from cambio_env.engine.rules import PRESETS, Rules, differences
from cambio_env.engine.setup import Setup
from cambio_env.files import read_bytes

GENERAL = "any-table.onnx"


def shipped_policy(name: str, folder: Path) -> LoadedPolicy:
    paths = sorted(folder.glob("*.onnx"))
    return _ShippedFile(name, paths[0]) if len(paths) == 1 else FileSet(name, folder)


class FileSet(LoadedPolicy):
    """A specialist for each of several tables, perhaps with a general network behind them. All learnt single rounds."""

    def __init__(self, name: str, folder: Path) -> None:
        self._folder, self._has_general = folder, (folder / GENERAL).is_file()
        spec = Spec(episode="round", forget=[0.0, 0.0], snap_mask="remembered", reads_rules=self._has_general)
        super().__init__(name, spec)
        self._files: dict[Path, _ShippedFile] = {}
        self.identity = folder.name

    def for_table(self, table: Setup) -> LoadedPolicy:
        return self.standing_in_for(self, self.path_for(table))

    def start_for(self, table: Setup, *, among_many: bool) -> LoadedPolicy:
        if among_many and self._has_general:
            return _ShippedFile(self.name, self._folder / GENERAL)  # apart from the set, so it stays at every table
        return self.for_table(table)

    def standing_in_for(self, policy: LoadedPolicy, path: Path) -> LoadedPolicy:
        """One of the files, with the name and options that the user gave to the set, or to another of its files."""
        if path not in self._files:
            self._files[path] = _ShippedFile(self.name, path, self)
        file = self._files[path].twin()
        file.name, file.loaded_for = policy.name, policy.loaded_for
        if policy.deterministic:
            file.deterministic = True
        return file

    def path_for(self, table: Setup) -> Path:
        """The table's own specialist, or else the general network, or else the specialist whose rules are nearest."""
        specialists = _specialists(self._folder, table.num_players)
        if not self._has_general:
            return specialists[min(specialists, key=lambda rules: len(differences(rules, table.rules)))]
        alike = (path for rules, path in specialists.items() if _play_alike(rules, table.rules, table.num_players))
        return specialists.get(table.rules) or next(alike, self._folder / GENERAL)


class _ShippedFile(FilePolicy):
    """If it is one of a set, it hands over to another of them when it is taken to another table."""

    def __init__(self, name: str, path: Path, file_set: FileSet | None = None) -> None:
        super().__init__(name, read_bytes(path, MAX_POLICY_BYTES))
        self.identity = path.parent.name
        self._set = file_set

    def for_table(self, table: Setup) -> LoadedPolicy:
        return self._set.standing_in_for(self, self._set.path_for(table)) if self._set else self

    def start_for(self, table: Setup, *, among_many: bool) -> LoadedPolicy:
        return self._set.start_for(table, among_many=among_many) if self._set else self


@functools.cache
def _specialists(folder: Path, num_players: int) -> dict[Rules, Path]:
    paths = {Rules.preset(name): folder / f"{name}-{num_players}.onnx" for name in PRESETS}
    return {rules: path for rules, path in paths.items() if path.is_file()}


def _play_alike(one: Rules, other: Rules, num_players: int) -> bool:
    """Whether they differ only in what a network is not told, such as the length of a match."""
    told = encode_rules(one, num_players), encode_rules(other, num_players)
    return one.counts == other.counts and np.array_equal(*told)
