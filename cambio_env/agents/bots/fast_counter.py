"""`counter` playing on by itself, in compiled code: each game stays in the cache, and Python is called once."""

from cambio_env.agents.bots.counter import choose_counter
from cambio_env.batch.kernels import observe_games, step_games
from cambio_env.compiler.jit import kernel
from cambio_env.engine.moves import Verb
from cambio_env.engine.snapping import can_only_guess
from cambio_env.engine.state import NOBODY, Array


@kernel
def play_counter(
    states: Array,
    seats: Array,
    rewards: Array,
    illegal: Array,
    log: Array,
    rows: Array,
    lineups: Array,
    passes_for_others: bool,
    houses: Array,
    observation: Array,
    mask: Array,
    action: Array,
    worths: Array,
    notes: Array,
) -> int:
    """It sees each game through the one encoder, as it would from Python. Returns how many moves it made."""
    count = 0
    for index in range(len(rows)):
        row = rows[index]
        while lineups[row, seats[row]] == 0 or (
            passes_for_others and seats[row] != NOBODY and can_only_guess(states[row])
        ):
            action[0] = Verb.PASS.value
            if not can_only_guess(states[row]):
                observe_games(states, rows[index : index + 1], seats[row : row + 1], observation, mask)
                choose_counter(houses, observation, mask, action, worths, notes)
            if count < log.shape[1]:
                log[0, count], log[1, count] = seats[row], action[0]
            step_games(states, rows[index : index + 1], action, seats, rewards, illegal)
            count += 1
    return count
