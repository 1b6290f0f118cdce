"""Who sits in the other seats of a single-agent environment."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from cambio_env.agents.loading import PolicyLike, load_all
from cambio_env.agents.side import apart, sit_all
from cambio_env.agents.table import OUTSIDE, Table, one_lineup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError

OpponentsLike: TypeAlias = PolicyLike | Sequence[PolicyLike]

SELF = "self"
LEARNER = 0  # its seat. Observations are seat-relative and the lead is random, so no position comes with it


def is_self(opponents: OpponentsLike) -> bool:
    return isinstance(opponents, str) and opponents == SELF


def seat_opponents(table: Table, opponents: OpponentsLike) -> Array:
    """Make these the table's sides, and return their lineup around the learner. If it raises, nothing has changed.

    `opponents` is one policy for all the other seats, or a list with one for each.
    """
    if is_self(opponents):
        raise CambioError('opponents="self" is for making a vector env. For one game, use cambio_env.parallel_env')
    setup = table.games.setup
    seats = range(LEARNER + 1, setup.num_players)
    loaded = load_all(_one_per_seat(opponents, seats))
    own = {policy: apart(policy) for policy in loaded}  # another env may be given the same object
    by_seat = sit_all([own[policy] for policy in loaded], setup, [[seat] for seat in seats])
    sides = list(dict.fromkeys(by_seat))
    table.set_sides(sides)
    reseed_opponents(table)
    return one_lineup(OUTSIDE, *map(sides.index, by_seat))


def reseed_opponents(table: Table) -> None:
    """Make the moves of any user's code among them follow from the games' seeds."""
    if not table.has_only_bots:
        table.reseed(np.random.default_rng(table.games.states["seed"].tolist()))


def opponents_in(table: Table, rows: Array) -> list[tuple[str, ...]]:
    """For each of these games, the name of the player in each other seat."""
    return list(map(tuple, table.names_in(rows)[:, LEARNER + 1 :].tolist()))


def _one_per_seat(opponents: OpponentsLike, seats: range) -> list[PolicyLike]:
    if not isinstance(opponents, list | tuple):
        return [opponents] * len(seats)
    if len(opponents) != len(seats):
        raise CambioError(
            f"a list of opponents needs one for each other seat: {len(seats)}, not {len(opponents)}. "
            "For a pool, give a dict of opponent to weight"
        )
    return list(opponents)
