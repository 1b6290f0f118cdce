"""Many games with the learner in every seat: the core of the vector envs under `opponents="self"`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cambio_env.batch import Games
from cambio_env.batch.all_seats import AllSeats, asking_everyone
from cambio_env.batch.games import MAX_GAMES, as_actions
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import NOBODY, Array
from cambio_env.envs.learner_games import LearnerGames, OneSeat, Seeds
from cambio_env.envs.opponents import SELF, OpponentsLike
from cambio_env.errors import CambioError, check_int, is_list


def learner_games(setup: Setup, num_envs: int, opponents: OpponentsLike, max_steps: int | None = None) -> LearnerGames:
    if isinstance(opponents, str) and opponents == SELF:
        return EverySeat(setup.for_every_seat(), num_envs, max_steps)
    return OneSeat(setup, num_envs, opponents, max_steps)


class EverySeat(LearnerGames):
    def __init__(self, setup: Setup, num_envs: int, max_steps: int | None) -> None:
        count, left_over = divmod(check_int("num_envs", num_envs, 1, MAX_GAMES), setup.num_players)
        if left_over:
            raise CambioError(
                f'with opponents="self" each seat has a row, so num_envs must be a multiple of {setup.num_players}, '
                f"not {num_envs}"
            )
        super().__init__(setup, Games(asking_everyone(setup), count), setup.num_players, max_steps)

    def set_opponents(self, opponents: OpponentsLike) -> None:
        raise CambioError('an env with opponents="self" has a row for every seat, and none to give: make another env')

    def reset(self, seed: Seeds, options: Sequence[Mapping[str, Any] | None], chosen: Array | None = None) -> Array:
        """Of what is given for each row, a game takes its first row's."""
        if is_list(seed) and len(seed) != self.num_rows:
            raise CambioError(f"expected one seed or {self.num_rows}, not {len(seed)}")
        if chosen is not None and (chosen != self.by_row(chosen[:: self.width])).any():
            raise CambioError("reset_mask must be the same for all the rows of a game")
        first = slice(None, None, self.width)
        return super().reset(
            seed[first] if is_list(seed) else seed, options[first], None if chosen is None else chosen[first]
        )

    def _play(self, rows: Array, actions: Any) -> Array:
        if len(rows) < len(self.games.rows):  # a truncated game's seats may still seem to choose
            actions = np.where(
                self.by_row(self.ended()), self._masks.argmax(axis=1), as_actions(actions, self.num_rows)
            )
        return self._seats.step(self.games, rows, actions).ravel()

    def observe(self, rows: Array) -> tuple[Array, Array]:
        seats = AllSeats(self.setup, self.games.states, rows, self.games.seats[rows] != NOBODY)
        if len(rows) == len(self.games.rows):
            self._seats = seats
        return seats.observations, seats.masks

    def _offered(self, row: int) -> list[str]:
        return self._seats.offered(row)
