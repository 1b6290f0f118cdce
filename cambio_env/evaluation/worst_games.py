"""Keeping a policy's worst games, to be replayed."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

from cambio_env.agents.bots.heuristics import Bot
from cambio_env.agents.policy import Agent
from cambio_env.agents.policy_file import FilePolicy
from cambio_env.engine.setup import Setup
from cambio_env.files import PathLike, as_path, printable, write_atomic
from cambio_env.game import Game
from cambio_env.game.episode import Episode

KEPT = 10


def record_fingerprint(policy: Agent) -> str | None:
    """The same for a bot or a file under any name. None for the rest, which nothing identifies from run to run."""
    whole = policy.fingerprint(by_name=True)
    contents = whole.removeprefix(f"{policy.name}:")  # only an SB3 file's begins so, with its path
    is_known = isinstance(policy, Bot | FilePolicy) or contents != whole
    return hashlib.sha256(contents.encode()).hexdigest()[:32] if is_known else None


class Played(NamedTuple):
    """One game of an evaluation: enough to play it again."""

    deal_seed: int
    seat: int  # the policy's
    players: list[str]  # by seat, as are the next two
    fingerprints: list[str | None]
    forget: tuple[float, ...]
    actions: list[int]

    def rounds(self, setup: Setup) -> Iterator[Game]:
        episode = Episode(replace(setup, forget=self.forget), self.deal_seed)
        for action in self.actions:
            game = episode.game
            episode.play(action)
            if game.is_over:
                yield game

    def record(self, game: Game, move: int | None = None) -> str:
        """Of one of its rounds."""
        names = list(map(printable, self.players))
        return game.record(players=names, fingerprints=self.fingerprints, focus_seat=self.seat, focus_move=move)


Loss: TypeAlias = tuple[float, Played]  # with the policy's lead, which is below zero


def save_losses(losses: list[Loss], setup: Setup, folder: PathLike) -> list[Path]:
    """A record of each loss. Of a match, the record is that of its worst round."""
    return save_records(folder, "loss", [(game.seat, game.record(_worst_round(game, setup))) for _, game in losses])


def save_records(folder: PathLike, what: str, records: list[tuple[int, str]]) -> list[Path]:
    """Each is named after its rank and the seat that it comes with."""
    paths = [as_path(folder) / f"{what}-{rank:02}-seat-{seat}.json" for rank, (seat, _) in enumerate(records, 1)]
    for path, (_, record) in zip(paths, records, strict=True):
        write_atomic(path, record)
    return paths


def _worst_round(played: Played, setup: Setup) -> Game:
    def lead(game: Game) -> int:
        assert game.scores is not None
        return sum(game.scores) - setup.num_players * game.scores[played.seat]

    return min(played.rounds(setup), key=lead)
