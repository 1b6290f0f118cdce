"""The moves of each game's episode, from which any of its rounds can be had as a `Game`."""

import sys
from typing import Any

import numpy as np

from cambio_env.engine.rules import MAX_PLAYERS
from cambio_env.errors import CambioError
from cambio_env.game import Game
from cambio_env.game.game import trajectory_of

_FIRST_LENGTH = 256
_HEADROOM = MAX_PLAYERS  # the most moves in one step, which is a snap window with every seat choosing at once


class MoveLog:
    """Kernels write `moves`. A round that has been handed out is played on as they do, so it stays up to date."""

    def __init__(self, num_games: int) -> None:
        self.moves = np.zeros((num_games, 0), np.uint8)  # by game, and place in the episode
        self.full_at = sys.maxsize  # the length of episode at which it must grow
        self.rounds: dict[int, list[Game]] = {}  # of the games that are being followed
        self.deals: dict[int, tuple[Any, Any]] = {}  # the `deck` and `first_player` of those that were given any
        self._followed_to: dict[int, int] = {}

    @property
    def is_kept(self) -> bool:
        return self.moves.shape[1] > 0

    def make_room(self, longest: int) -> None:
        """Be able to log a further step of an episode of so many moves."""
        length = max(_FIRST_LENGTH, 2 * longest)
        if length > self.moves.shape[1]:
            self.moves = np.pad(self.moves, [(0, 0), (0, length - self.moves.shape[1])])
            self.full_at = length - _HEADROOM

    def forget(self, rows: list[int]) -> None:
        """These games have new episodes."""
        for row in rows:
            self.rounds.pop(row, None)
            self.deals.pop(row, None)

    def follow(self, row: int, game: Game) -> None:
        """Play the game's further moves in this `Game`."""
        self.rounds[row] = [game]
        self._followed_to[row] = _moves_made(game)

    def catch_up(self, row: int, moves_made: int) -> None:
        """Bring a game that is being followed up to so many moves."""
        rounds, followed_to = self.rounds[row], self._followed_to[row]
        if _moves_made(rounds[-1]) != followed_to:
            del self.rounds[row]
            raise CambioError("an env's game was moved from outside: move only through step, or play in game.clone()")
        for move in self.moves[row, followed_to:moves_made].tolist():
            rounds[-1].play(move)
            if _has_a_next_round(rounds[-1]):
                rounds.append(rounds[-1].next_round())
        self._followed_to[row] = moves_made


def _has_a_next_round(game: Game) -> bool:
    return game.is_over and trajectory_of(game).setup.episode == "match" and not game.match_is_over


def _moves_made(game: Game) -> int:
    return int(trajectory_of(game).state["moves_made"])
