"""The engine's entry points for one game, held as an array of one record.

Numba takes about 14 microseconds to receive a bare record from Python, and a third of one to receive an array.
"""

from cambio_env.compiler.jit import kernel
from cambio_env.encoding.compact import compact
from cambio_env.encoding.glimpse import glimpse
from cambio_env.encoding.observe import observe
from cambio_env.engine.deal import deal, prepare_next_episode, prepare_next_round
from cambio_env.engine.match import match_is_over
from cambio_env.engine.play import ask, play
from cambio_env.engine.rewards import margin, step
from cambio_env.engine.simultaneous import step_together
from cambio_env.engine.state import Array


@kernel
def deal_one(states: Array, stacked: Array) -> int:
    return deal(states[0], stacked)


@kernel
def play_one(states: Array, action: int) -> int:
    return play(states[0], action)


@kernel
def ask_one(states: Array, seat: int) -> bool:
    return ask(states[0], seat)


@kernel
def observe_one(states: Array, seat: int, observation: Array, mask: Array) -> None:
    observe(states[0], seat, observation, mask)


@kernel
def glimpse_one(states: Array, seat: int, recall: bool, observation: Array, mask: Array) -> None:
    glimpse(states[0], seat, recall, observation, mask)


@kernel
def compact_one(states: Array, seat: int, observation: Array, mask: Array, offers: Array) -> None:
    compact(states[0], seat, observation, mask, offers)


@kernel
def margin_one(states: Array, seat: int) -> float:
    return float(margin(states[0], seat))


@kernel
def ends_match(states: Array) -> bool:
    return match_is_over(states[0])


@kernel
def ready_next_round(states: Array) -> None:
    prepare_next_round(states[0])


@kernel
def ready_next_episode(states: Array) -> None:
    prepare_next_episode(states[0])


@kernel
def step_one(states: Array, action: int, rewards: Array) -> tuple[int, bool, int]:
    played, done = step(states[0], action, rewards)
    return int(played), bool(done), int(states[0].player)


@kernel
def step_seats(
    states: Array, remembered: bool, chooses: Array, moves: Array, rewards: Array, illegal: Array, log: Array
) -> tuple[int, bool, int]:
    count, done = step_together(states[0], remembered, chooses, moves, rewards, illegal, log)
    return int(count), bool(done), int(states[0].player)
