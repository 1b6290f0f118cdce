"""What each legal move is worth, from what the mover knows."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from cambio_env.agents.loading import PolicyLike, load
from cambio_env.agents.search.lookahead import Lookahead, at_its_likeliest, check_effort
from cambio_env.agents.search.play_outs import GAMES_AT_ONCE
from cambio_env.agents.side import sit_down
from cambio_env.engine.setup import Setup, check_seed
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, WrongType, brief, is_list
from cambio_env.evaluation.stats import Interval, Sums
from cambio_env.game import Game
from cambio_env.game.game import trajectory_of

_PLAY_OUTS = 4000  # for a position, over the square of its players, who make the round longer and each move slower
_FEWEST_GUESSES = 32  # with fewer, an interval would not hold
_PLAY_OUTS_AT_ONCE = 64 * GAMES_AT_ONCE


class MoveValue(NamedTuple):
    """The mover's expected margin in points, and its 95% interval."""

    margin: float
    margin_ci: Interval


def move_values(
    game: Game | Sequence[Game],
    *,
    reference: PolicyLike = "champion",
    seed: int = 0,
    effort: float = 1.0,
    intervals: bool = False,
) -> Any:
    """The mover's expected margin in this round, in points, after each legal move: a dict by the moves' names.

    It comes from what the mover knows, and nothing else. The hidden cards are guessed many times, and each move is
    played out in each guess.

    Args:
        game: One that is not over. A list of games gives a list of dicts, with the values that each has alone.
        reference: A policy with no memory, whose likeliest moves are played in every seat.
        seed: For the guesses at the hidden cards.
        effort: Up to 100. Four times the effort takes four times as long, and halves the intervals.
        intervals: Give each move a named pair: its `margin`, and the 95% interval `margin_ci`.
    """
    games = _checked(game if is_list(game) else [game])
    seed, effort, policy = check_seed(seed), check_effort(effort), load(reference)
    by_table = defaultdict[Setup, list[int]](list)
    values: dict[int, dict[str, MoveValue]] = {}
    for place, each in enumerate(games):
        by_table[trajectory_of(each).setup].append(place)
    for setup, places in by_table.items():
        side = sit_down(at_its_likeliest("move_values", policy, setup), setup).warn()
        lookahead = Lookahead(side, setup)
        lookahead.reseed(seed)
        for guesses, batch in _batches(games, places, effort):
            values |= zip(batch, _values(lookahead, [games[place] for place in batch], guesses, seed), strict=True)
    found = [
        {move: value if intervals else value.margin for move, value in values[place].items()}
        for place in range(len(games))
    ]
    return found if is_list(game) else found[0]


def _checked(games: Any) -> Sequence[Game]:
    for game in games:
        if not isinstance(game, Game):
            raise WrongType(f"move_values takes a Game or a list of them, not {brief(game)}")
        if game.is_over:
            raise CambioError("no move has a value: the round is over")
    return games


def _batches(games: Sequence[Game], places: list[int], effort: float) -> Iterator[tuple[int, list[int]]]:
    """The games that have as many moves, and so get as many guesses, a few hundred at a time."""
    by_moves = defaultdict[int, list[int]](list)
    for place in places:
        by_moves[len(games[place].legal_moves())].append(place)
    for moves, alike in by_moves.items():
        guesses = max(_FEWEST_GUESSES, int(effort * _PLAY_OUTS / (moves * games[alike[0]].num_players ** 2)))
        size = max(1, _PLAY_OUTS_AT_ONCE // (moves * guesses))
        for first in range(0, len(alike), size):
            yield guesses, alike[first : first + size]


def _values(lookahead: Lookahead, games: list[Game], guesses: int, seed: int) -> list[dict[str, MoveValue]]:
    seats = [trajectory_of(game).player for game in games]
    seen = [game.observe(seat) for game, seat in zip(games, seats, strict=True)]
    observations = np.array([each["observation"] for each in seen])
    positions, moves = np.array([each["action_mask"] for each in seen]).nonzero()
    seeds = np.array([_seeds_for(observation, seed, guesses) for observation in observations])
    margins = lookahead.margins(observations, positions, moves, seeds, np.array(seats))
    values: list[dict[str, MoveValue]] = [{} for _ in games]
    for position, move, samples in zip(positions, moves, margins, strict=True):
        sums = Sums.of(samples)
        values[position][lookahead.setup.moves.names[move]] = MoveValue(sums.mean, sums.mean_interval())
    return values


def _seeds_for(observation: Array, seed: int, count: int) -> Array:
    """A position has the same guesses in any batch, and those of different positions are independent."""
    digest = int.from_bytes(hashlib.blake2b(observation.tobytes(), digest_size=8).digest())
    return np.random.default_rng([seed, digest]).integers(2**63, size=count, dtype=np.uint64)
