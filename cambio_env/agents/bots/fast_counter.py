"""`counter` playing on by itself, in compiled code: each game stays in the cache, and Python is called once."""

from cambio_env.agents.bots.counter import choose_counter
from cambio_env.batch.kernels import observe_games, step_games
from cambio_env.compiler.jit import kernel
from cambio_env.engine.state import Array


@kernel
def play_counter(
    houses: Array,
    games: tuple[Array, Array, Array, Array],
    rows: Array,
    is_its_seat: Array,
    scratch: tuple[Array, Array, Array, Array, Array],
) -> None:
    """It sees each game through the one encoder, as it would from Python."""
    states, seats, rewards, illegal = games
    observation, mask, action, worths, notes = scratch
    for index in range(len(rows)):
        row = rows[index]
        while is_its_seat[row, seats[row]]:
            observe_games(states, rows[index : index + 1], seats[row : row + 1], observation, mask)
            choose_counter(houses, observation, mask, action, worths, notes)
            step_games(states, rows[index : index + 1], action, seats, rewards, illegal)
