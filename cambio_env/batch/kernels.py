"""The loops over games. `rows` lists the games that a call acts on.

A kernel that moves games returns the most moves that any of them has made, so that the log can be kept long enough.
"""

import numpy as np

from cambio_env.batch.ledger import Entry, clear_showdown, note_showdown
from cambio_env.compiler.jit import compiled, inlined, kernel
from cambio_env.compiler.processor import prefetch
from cambio_env.encoding.kernels import GAMES_IN_CACHE, encode, fetch_next
from cambio_env.engine.deal import deal, prepare_episode, prepare_next_episode, prepare_next_round
from cambio_env.engine.rewards import NO_ACTION, step
from cambio_env.engine.state import NOBODY, Array, OnIllegal, State

ALL_FINE = -1


@kernel
def seed_games(states: Array, rows: Array, seeds: Array) -> None:
    """With no seeds, each game takes the one that follows from its last."""
    for index in range(len(rows)):
        if len(seeds):
            prepare_episode(states[rows[index]], seeds[index])
        else:
            prepare_next_episode(states[rows[index]])


@kernel
def deal_games(
    states: Array, ledger: Array, rows: Array, blanks: Array, remembered: Array, stacked: Array, lead: int
) -> None:
    for row in rows:
        state, entry = states[row], ledger[row]
        state.rules = blanks[entry.variant].rules
        state.options = blanks[entry.variant].options
        state.options.remembered_snaps = remembered[row]
        state.first_player = lead
        entry.seat = deal(state, stacked)


@kernel
def look_up_moves(states: Array, rows: Array, actions: Array, moves: Array) -> int:
    """Replace each action by its move, up to the first that is out of range, or illegal where that raises.

    `moves` has a row for each game. Returns the index of the action that was refused.
    """
    must_be_legal = states[0].options.on_illegal == OnIllegal.RAISE  # which all the games agree on
    for index in range(len(rows)):
        if not 0 <= actions[index] < moves.shape[1]:
            return index
        move = moves[rows[index], actions[index]]
        if must_be_legal and not states[rows[index]].legal[move]:
            return index
        actions[index] = move
    return ALL_FINE


@compiled
def step_game(state: State, entry: Entry, move: int, rewards: Array) -> tuple[int, int]:
    """Make one move, adding to `rewards`, and go on to a match's next round.

    Returns the move that was really made, and the next seat to decide: NOBODY if the episode is over.
    """
    played, done = step(state, move, rewards)
    if state.player == NOBODY:
        note_showdown(state, entry)
        if not done:
            prepare_next_round(state)
            _deal(state)
    return played, NOBODY if done else state.player


@compiled
def _deal(state: State) -> int:
    return deal(state, state.supplied[:0])


@inlined
def step_and_log(state: State, entry: Entry, move: int, log: Array) -> int:
    """Returns the move that was really made."""
    made = state.moves_made
    played, entry.seat = step_game(state, entry, move, entry.rewards[:])
    if played != NO_ACTION and made < len(log):
        log[made] = played
    return played


@kernel
def step_games(states: Array, ledger: Array, log: Array, rows: Array, moves: Array) -> int:
    longest = 0
    for index in range(len(rows)):
        fetch_next(states, rows, index)
        state, entry = states[rows[index]], ledger[rows[index]]
        entry.illegal = 0 if state.legal[moves[index]] else 1 << state.player
        step_and_log(state, entry, moves[index], log[rows[index]])
        longest = max(longest, state.moves_made)
    return longest


@kernel
def step_and_encode(
    first: int,
    beyond: int,
    actions: Array,
    tags: Array,
    states: Array,
    ledger: Array,
    moves: Array,
    observations: Array,
    masks: Array,
    seats: Array,
    rewards: Array,
    dones: Array,
    illegal: Array,
) -> None:
    """All of `Batch.step` for a range of games, in one pass while each is in the processor's cache.

    `actions` have been looked up already.
    """
    for row in range(first, beyond):
        if len(states) > GAMES_IN_CACHE:
            prefetch(states, row + 1)
        state, entry = states[row], ledger[row]
        rewards[row][:] = np.float32(0)
        clear_showdown(entry)
        illegal[row] = not state.legal[actions[row]]
        dones[row] = step_game(state, entry, actions[row], rewards[row])[1] == NOBODY
        if dones[row]:
            prepare_next_episode(state)
            _deal(state)
        seats[row] = entry.seat = state.player
        encode(tags[0], state, state.player, observations[row], masks[row], moves[row])
