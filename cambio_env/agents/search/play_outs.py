"""The one question that every look-ahead asks: in these games, how does play end after these moves?"""

import numpy as np

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.player import Player, ask
from cambio_env.agents.spec import TEXT
from cambio_env.agents.table import Table
from cambio_env.encoding.encoders import Decision
from cambio_env.engine.rewards import POINTS_PER_REWARD
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError

GAMES_AT_ONCE = 4096


def play_out(table: Table, moves: Array) -> Array:
    """The mover's margin in each game, in points, after its move and then the play of those who are seated.

    The games must pay margins. Two that have one seed have the same luck, so that much of it cancels between them.
    """
    games = table.games
    movers = games.seats.copy()
    games.step(games.rows, moves)
    if games.illegal.any():
        raise CambioError("cannot look ahead: a move to be tried is not legal in its position")
    table.play_on(games.rows)
    return np.round(games.rewards[games.rows, movers].astype(float) * POINTS_PER_REWARD, 4)  # rewards are float32


def why_not_played_out(policy: LoadedPolicy) -> str | None:
    """What keeps a policy from playing on in a copy of a game, if anything does."""
    if policy.looks_ahead:
        return "is itself a search"
    if policy.obs_type == TEXT:
        return "reads the history as text"
    if policy.needs_copies:
        return "keeps state in itself"
    return None


def check_can_take_over(user: str, policy: LoadedPolicy) -> None:
    """Refuse a policy that cannot take a seat in the middle of a game, with no past to remember."""
    why_not = why_not_played_out(policy) or ("keeps state" if policy.stateful else None)
    if why_not:
        raise CambioError(f"{user} cannot roll out with {policy.name}, which {why_not}")


def can_skip_guesses(player: Player) -> bool:
    """Whether it plays just the same if it is not asked about a snap that could only be a guess, which saves time."""
    spec = player.policy.spec
    return spec.snap_mask == "remembered" and not spec.state_size and not player.encoder.needs_news


def choices_of(player: Player, decision: Decision) -> tuple[Array, Array]:
    """The move of a player with no memory, and its probability for each of the game's own moves.

    One that cannot tell those is taken to be sure of the move that it gave.
    """
    actions, probabilities, _ = ask(player, decision, with_probabilities=True)
    moves, rows = decision.moves_of(actions), np.arange(len(actions))
    by_move = np.zeros((len(rows), len(player.setup.moves)))
    if probabilities is None:
        by_move[rows, moves] = 1
    else:
        np.add.at(by_move, (rows[:, None], decision.moves), probabilities)
    return moves, by_move
