"""A tournament's finished pairings on disk, so that an interrupted one goes on where it stopped."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

from cambio_env.errors import CambioError
from cambio_env.evaluation.duel import Score
from cambio_env.evaluation.stats import Sums
from cambio_env.evaluation.style import Style
from cambio_env.files import PathLike, check_new_file, decode, read_bytes, write_atomic
from cambio_env.settings import check_version

JOURNAL_VERSION = 1
MAX_JOURNAL_BYTES = 256 * 2**20


def pairing_key(*conditions: Any) -> str:
    return hashlib.sha256(json.dumps(conditions).encode()).hexdigest()[:32]


class Journal:
    """Scores by a key that covers all that decides them. With no path, it keeps them in memory."""

    def __init__(self, path: PathLike | None) -> None:
        self._path = path
        self._stored: dict[str, Any] = {}
        self.scores: dict[str, Score] = {}
        if path is not None and Path(path).exists():
            self._read(path)
        elif path is not None:
            check_new_file(path)

    def add(self, key: str, score: Score) -> None:
        self.scores[key], self._stored[key] = score, dataclasses.asdict(score)
        if self._path is not None:
            write_atomic(self._path, json.dumps({"version": JOURNAL_VERSION, "pairings": self._stored}))

    def _read(self, path: PathLike) -> None:
        try:
            stored = json.loads(decode(read_bytes(path, MAX_JOURNAL_BYTES)))
            check_version("journal", stored["version"], JOURNAL_VERSION)
            self._stored = stored["pairings"]
            self.scores = {key: _score(**fields) for key, fields in self._stored.items()}
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise CambioError(f"{path} is not a tournament's journal, so it was left alone: {error}") from None


def _score(margins: Any, wins: Any, wins_by_group: list[float], styles: Any, losses: Any) -> Score:
    return Score(Sums(*margins), Sums(*wins), wins_by_group, (Style(**styles[0]), Style(**styles[1])))
