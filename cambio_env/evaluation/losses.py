"""Keeping a policy's worst games, to be replayed."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.files import PathLike, printable, write_atomic
from cambio_env.game import Game
from cambio_env.game.episode import Episode

KEPT = 10


class Loss(NamedTuple):
    margin: float
    deal_seed: int
    seat: int
    actions: list[int]


def worst_losses(margins: Array, seeds: Array, seats: Array, log: list[tuple[Array, Array]]) -> list[Loss]:
    """`log` holds each batch of moves: the games moved in, and the actions."""
    games, actions = (np.concatenate(column) for column in zip(*log, strict=True))
    rows = [row for row in np.argsort(margins, kind="stable")[:KEPT] if margins[row] < 0]
    return [Loss(float(margins[row]), int(seeds[row]), int(seats[row]), actions[games == row].tolist()) for row in rows]


def save_losses(losses: list[Loss], setup: Setup, names: tuple[str, str], folder: PathLike) -> list[Path]:
    """A record of each loss, named after the policy's seat. Of a match, the record is that of its worst round."""
    paths = [Path(folder, f"loss-{rank:02}-seat-{loss.seat}.json") for rank, loss in enumerate(losses, 1)]
    for path, loss in zip(paths, losses, strict=True):
        players = [printable(names[seat != loss.seat]) for seat in range(setup.num_players)]
        write_atomic(path, _worst_round(loss, setup).record(players=players, focus_seat=loss.seat))
    return paths


def _worst_round(loss: Loss, setup: Setup) -> Game:
    seated = replace(setup, forget=tuple(np.roll(setup.forget, loss.seat).tolist()))
    episode, rounds = Episode(seated, loss.deal_seed), []
    for action in loss.actions:
        game = episode.game
        episode.play(action)
        if game.scores is not None:
            rounds.append((sum(game.scores) - setup.num_players * game.scores[loss.seat], game))
    return min(rounds, key=lambda played: played[0])[1]
