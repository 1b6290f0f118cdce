"""The episodes that are under way, as a checkpoint keeps them.

It has seeds and moves, and not the engine's records: a file's contents then reach compiled code only as checked moves.
"""

from collections.abc import Callable, Mapping

import numpy as np

from cambio_env.batch import Games
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError


def under_way(games: Games) -> dict[str, Array]:
    """Each game's seed and number of moves, and the moves by step and game. All the games end at the last step."""
    ages = games.states["moves_made"].copy()
    places = np.arange(-ages.max(), 0)[:, None] + ages  # in each game's own episode, or below 0 before it began
    moves = np.where(places >= 0, games.log.moves[games.rows, places.clip(0)], 0).astype(np.uint8)
    return {"seeds": games.states["seed"].copy(), "ages": ages, "moves": moves}


def replay(games: Games, stored: Mapping[str, Array], watch: Callable[[Array], None]) -> None:
    """Make the stored moves in games that have been dealt from the stored seeds. Raises `IllegalMove` for a misfit.

    `watch` is given the games that are about to move.
    """
    ages, moves = stored["ages"], stored["moves"]
    if ages.shape != games.rows.shape or moves.shape[1:] != games.rows.shape:
        raise CambioError("the checkpoint does not fit the run's recipe, at num_envs")
    every_move = np.tile(np.arange(len(games.setup.moves), dtype=np.uint8), (len(ages), 1))
    for step, made in enumerate(moves):
        rows = np.flatnonzero(ages >= len(moves) - step)
        watch(rows)
        games.step(rows, games.look_up(rows, made[rows].astype(np.int64), every_move))
    games.take_tally()
