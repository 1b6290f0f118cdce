"""Keeping a policy's worst games, to be replayed."""

import hashlib
from pathlib import Path
from typing import NamedTuple, TypeAlias

from cambio_env.agents.bots.heuristics import Bot
from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.policy_file import FilePolicy
from cambio_env.files import PathLike, as_path, printable, write_atomic
from cambio_env.game import Game

KEPT = 10


def record_fingerprint(policy: LoadedPolicy) -> str | None:
    """The same for a bot or a file under any name. None for the rest, which nothing identifies from run to run."""
    whole = policy.fingerprint(by_name=True)
    contents = whole.removeprefix(f"{policy.name}:")  # only an SB3 file's begins so, with its path
    is_known = isinstance(policy, Bot | FilePolicy) or contents != whole
    return hashlib.sha256(contents.encode()).hexdigest()[:32] if is_known else None


class Played(NamedTuple):
    """One game of an evaluation, and who played it."""

    deal_seed: int  # with the seat, it puts equal losses in order
    seat: int  # the policy's
    players: list[str]  # by seat, as is the next
    fingerprints: list[str | None]
    rounds: list[Game]

    def record(self, game: Game, move: int | None = None) -> str:
        """The record of one of its rounds."""
        names = list(map(printable, self.players))
        return game.record(players=names, fingerprints=self.fingerprints, focus_seat=self.seat, focus_move=move)


Loss: TypeAlias = tuple[float, Played]  # with the policy's lead, which is below zero


def save_losses(losses: list[Loss], folder: PathLike) -> list[Path]:
    """A record of each loss. Of a match, the record is that of its worst round."""
    return save_records(folder, "loss", [(game.seat, game.record(_worst_round(game))) for _, game in losses])


def save_records(folder: PathLike, what: str, records: list[tuple[int, str]]) -> list[Path]:
    """Each is named after its rank and the seat that it comes with."""
    paths = [as_path(folder) / f"{what}-{rank:02}-seat-{seat}.json" for rank, (seat, _) in enumerate(records, 1)]
    for path, (_, record) in zip(paths, records, strict=True):
        write_atomic(path, record)
    return paths


def _worst_round(played: Played) -> Game:
    def lead(game: Game) -> int:
        assert game.scores is not None
        return sum(game.scores) - game.num_players * game.scores[played.seat]

    return min(played.rounds, key=lead)
