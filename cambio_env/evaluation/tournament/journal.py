"""A tournament's finished pairings on disk, so that an interrupted one goes on where it stopped.

The file is lines of JSON: the version, and then one for each pairing. Version 1 was one object that held them all.
"""

import dataclasses
import hashlib
import json
import os
import warnings
from pathlib import Path
from typing import Any

from cambio_env.engine.rules import LATER_DEFAULTS
from cambio_env.engine.setup import Setup
from cambio_env.errors import CambioError, WriteError
from cambio_env.evaluation.behaviour import Style
from cambio_env.evaluation.conditions import conditions
from cambio_env.evaluation.result import Score
from cambio_env.evaluation.stats import Sums
from cambio_env.files import PathLike, append_text, as_path, check_new_file, read_lines, write_atomic
from cambio_env.settings import check_version
from cambio_env.version import __version__

JOURNAL_VERSION = 3  # 3 adds `package_version`, and `deal_margins`


def pairing_key(setup: Setup, seed: int, deals: int, *fingerprints: str) -> str:
    """What the oldest journals did not know of is left out at its default, so that their keys still match."""
    table = conditions(setup, seed)
    table["rules"] = dict(rule for rule in table["rules"].items() if rule not in LATER_DEFAULTS.items())
    if not any(setup.forget):
        del table["forget"]
    return hashlib.sha256(json.dumps([table, deals, *fingerprints]).encode()).hexdigest()[:32]


class Journal:
    """Scores by a key that covers all that decides them. With no path, it keeps them in memory."""

    def __init__(self, path: PathLike | None) -> None:
        self._path = None if path is None else as_path(path)
        self._is_tidy = False  # whether the file is of this version, and ends with a whole line
        self._has_warned = False
        self.scores: dict[str, Score] = {}
        if self._path is not None and os.path.exists(self._path):
            self.scores = _read(self._path)
        elif self._path is not None:
            check_new_file(self._path)

    def add(self, key: str, score: Score) -> None:
        """A full disk costs one warning, and not the tournament. The next pairing tries the file again."""
        self.scores[key] = score
        if self._path is None:
            return
        try:
            self._write(self._path, key)
            self._is_tidy = True
        except WriteError as error:
            self._is_tidy = False
            if not self._has_warned:
                warnings.warn(f"{error}. The tournament goes on, but cannot resume from here", stacklevel=2)
            self._has_warned = True

    def _write(self, path: Path, key: str) -> None:
        if self._is_tidy and os.path.exists(path):
            append_text(path, _line(key, self.scores[key]))
        else:
            head = json.dumps({"version": JOURNAL_VERSION, "package_version": __version__})
            lines = [_line(*pairing) for pairing in self.scores.items()]
            write_atomic(path, head + "\n" + "".join(lines))


def _line(key: str, score: Score) -> str:
    fields = dataclasses.asdict(score)
    del fields["gains"]  # a tournament has no baseline
    return json.dumps({key: fields}) + "\n"


def _read(path: Path) -> dict[str, Score]:
    try:
        lines = read_lines(path)
        head = json.loads(next(lines, b""))
        check_version("journal", head["version"], JOURNAL_VERSION)
        whole = (line for line in lines if line.strip() and line.endswith(b"\n"))  # one cut short is played again
        parts = [head["pairings"]] if head["version"] == 1 else map(json.loads, whole)
        scores = {key: _score(**fields) for part in parts for key, fields in part.items()}
        strays = head.keys() - {"version", "package_version"}
        if head["version"] > 1 and (strays or not scores):  # it is rewritten, so make sure that it is ours
            raise CambioError("it has no line for a pairing")
        return scores
    except (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError) as error:
        raise CambioError(f"{path} is not a tournament's journal, so it was left alone: {error}") from None


def _score(margins: Any, wins: Any, wins_by_group: Any, styles: Any, losses: Any, deal_margins: Any = ()) -> Score:
    both = Style(**styles[0]), Style(**styles[1])
    return Score(Sums(*margins), Sums(*wins), wins_by_group, both, deal_margins=list(deal_margins))
