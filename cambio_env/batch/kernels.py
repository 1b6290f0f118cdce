"""The loops over games. `rows` lists the games that a call acts on."""

import numpy as np

from cambio_env.compiler.jit import by_record, compiled, inlined, kernel
from cambio_env.compiler.processor import prefetch
from cambio_env.encoding.compact import compact
from cambio_env.encoding.glimpse import glimpse
from cambio_env.encoding.observe import observe
from cambio_env.engine.chance import derive
from cambio_env.engine.deal import deal, prepare_episode, prepare_next_episode, prepare_next_round
from cambio_env.engine.rewards import step
from cambio_env.engine.simultaneous import step_together, turn_to
from cambio_env.engine.snapping import can_only_guess
from cambio_env.engine.state import NOBODY, STATE, STATE_WITH_NEWS, Array, OnIllegal, State

ALL_FINE = -1
_GAMES_IN_CACHE = 512  # about 3 MB. With fewer, fetching ahead costs more than it saves


@kernel
def spread_seed(seed: np.uint64, seeds: Array) -> None:
    """The first game takes the seed itself, so that it is dealt as `Game` and the single envs would deal it."""
    for row in range(len(seeds)):
        seeds[row] = derive(seed, (1 << 32) + row) if row else seed


@compiled
def _deal(state: State) -> int:
    return deal(state, state.supplied[:0])


@kernel
def ready_games(states: Array, seeds: Array) -> None:
    for row in range(len(states)):
        prepare_episode(states[row], seeds[row])


@kernel
def ready_next_episodes(states: Array, rows: Array) -> None:
    for row in rows:
        prepare_next_episode(states[row])


@kernel
def deal_games(states: Array, rows: Array, seats: Array) -> None:
    for row in rows:
        seats[row] = _deal(states[row])


@kernel
def first_refused(states: Array, rows: Array, actions: Array, num_actions: int) -> int:
    """The index of the first action that is out of range, or illegal where that raises."""
    must_be_legal = states[0].options.on_illegal == OnIllegal.RAISE  # the games share one setup
    for index, action in enumerate(actions):
        if not 0 <= action < num_actions or (must_be_legal and not states[rows[index]].legal[action]):
            return index
    return ALL_FINE


@compiled
def step_game(state: State, action: int, rewards: Array) -> int:
    """Play one action, adding to `rewards`. Returns the next seat to decide, or NOBODY if the episode is over."""
    return _next_seat(state, step(state, action, rewards)[1])


@inlined
def _next_seat(state: State, done: bool) -> int:
    if done:
        return NOBODY
    if state.player == NOBODY:
        prepare_next_round(state)
        _deal(state)
    return state.player


@compiled
def _fetch_next(states: Array, rows: Array, index: int) -> None:
    if len(states) > _GAMES_IN_CACHE and index + 1 < len(rows):
        prefetch(states, rows[index + 1])


@kernel
def step_games(states: Array, rows: Array, actions: Array, seats: Array, rewards: Array, illegal: Array) -> None:
    for index in range(len(rows)):
        _fetch_next(states, rows, index)
        row = rows[index]
        illegal[row] = not states[row].legal[actions[index]]
        seats[row] = step_game(states[row], actions[index], rewards[row])


@kernel
def step_all_seats(
    states: Array,
    rows: Array,
    remembered: bool,
    chooses: Array,
    moves: Array,
    seats: Array,
    rewards: Array,
    illegal: Array,
    log: Array,
) -> None:
    for row in rows:
        _, done = step_together(states[row], remembered, chooses[row], moves[row], rewards[row], illegal[row], log)
        seats[row] = _next_seat(states[row], done)


@kernel
def turn_to_seats(states: Array, rows: Array, is_live: Array, remembered: bool, views: Array, chooses: Array) -> None:
    """`views` gets a copy of each game for each of its seats."""
    for index in range(len(rows)):
        for seat in range(chooses.shape[1]):
            view = index * chooses.shape[1] + seat
            views[view] = states[rows[index]]
            chooses[index, seat] = turn_to(views[view], seat, remembered) and is_live[index]


@kernel
def observe_games(states: Array, rows: Array, seats: Array, observations: Array, masks: Array) -> None:
    for index in range(len(rows)):
        _fetch_next(states, rows, index)
        observe(states[rows[index]], seats[index], observations[index], masks[index])


@kernel
def glimpse_games(states: Array, rows: Array, seats: Array, recall: bool, observations: Array, masks: Array) -> None:
    for index in range(len(rows)):
        glimpse(states[rows[index]], seats[index], recall, observations[index], masks[index])


@kernel
def compact_games(states: Array, rows: Array, seats: Array, observations: Array, masks: Array, offers: Array) -> None:
    for index in range(len(rows)):
        _fetch_next(states, rows, index)
        compact(states[rows[index]], seats[index], observations[index], masks[index], offers[index])


@kernel
def find_guessers(states: Array, rows: Array, found: Array) -> None:
    for index in range(len(rows)):
        found[index] = can_only_guess(states[rows[index]])


def _summary_of_mover(state: State, observation: Array, mask: Array) -> None:
    observe(state, state.player, observation, mask)


def _glimpse_of_mover(state: State, observation: Array, mask: Array) -> None:
    glimpse(state, state.player, state.options.recalls, observation, mask)


# A plain branch would slow the summary, by changing what LLVM inlines.
_observe_mover = by_record({STATE: _summary_of_mover, STATE_WITH_NEWS: _glimpse_of_mover})


@kernel
def step_and_observe(
    first: int,
    beyond: int,
    actions: Array,
    states: Array,
    observations: Array,
    masks: Array,
    seats: Array,
    rewards: Array,
    dones: Array,
    illegal: Array,
) -> None:
    """All of `Batch.step` for a range of games, in one pass while each is in the processor's cache."""
    for row in range(first, beyond):
        _step_and_restart(states, row, actions[row], seats, rewards, dones, illegal)
        _observe_mover(states[row], observations[row], masks[row])


@kernel
def step_compact(
    first: int,
    beyond: int,
    actions: Array,
    states: Array,
    observations: Array,
    masks: Array,
    seats: Array,
    rewards: Array,
    dones: Array,
    illegal: Array,
    offers: Array,
) -> None:
    """The same for the compact game, whose `offers` are kept from one step to the next."""
    for row in range(first, beyond):
        _step_and_restart(states, row, offers[row, actions[row]], seats, rewards, dones, illegal)
        compact(states[row], seats[row], observations[row], masks[row], offers[row])


@inlined
def _step_and_restart(
    states: Array, row: int, action: int, seats: Array, rewards: Array, dones: Array, illegal: Array
) -> None:
    if len(states) > _GAMES_IN_CACHE:
        prefetch(states, row + 1)
    state = states[row]
    rewards[row][:] = 0
    illegal[row] = not state.legal[action]
    dones[row] = step_game(state, action, rewards[row]) == NOBODY
    if dones[row]:
        prepare_next_episode(state)
        _deal(state)
    seats[row] = state.player
