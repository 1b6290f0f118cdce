"""The bots playing on by themselves, in compiled code: each game stays in the cache, and Python is called once."""

from typing import Any

from cambio_env.agents.bots.counter import NOTES, counter_action
from cambio_env.agents.bots.greedy import greedy_action
from cambio_env.agents.table_kernels import luck_of
from cambio_env.batch.kernels import step_and_log
from cambio_env.compiler.jit import compiled, kernel
from cambio_env.compiler.records import on_stack
from cambio_env.encoding.layout import LAYOUTS
from cambio_env.encoding.observe import observe
from cambio_env.engine.moves import Verb, first_action
from cambio_env.engine.rules import MAX_HAND, MAX_PLAYERS
from cambio_env.engine.setup import SUMMARY
from cambio_env.engine.snapping import can_only_guess
from cambio_env.engine.state import MAX_ACTIONS, NOBODY, Array, State, record

RANDOM, GREEDY, COUNTER = 1, 2, 3

_LAYOUT = LAYOUTS[SUMMARY]
_TABLE_SIZE, _SEAT_SIZE, _SLOT_SIZE = _LAYOUT.table.size, _LAYOUT.seat.size, _LAYOUT.slot.size
_ROOM = record(("observation", "f4", _LAYOUT.size(MAX_PLAYERS, MAX_HAND)), ("mask", "i1", MAX_ACTIONS))


@kernel
def play_bots(states: Array, ledger: Array, log: Array, rows: Array, seats: Array, blanks: Array) -> int:
    """Play each game until it is over, a seat with no bot must move, or its log is full.

    Returns the most moves that any of the games has made.
    """
    room, notes, longest = on_stack(_ROOM), on_stack(NOTES), 0
    for row in rows:
        state, entry = states[row], ledger[row]
        while entry.seat != NOBODY and seats[row, entry.seat].bot and not 0 < log.shape[1] <= state.moves_made:
            move = _move(state, seats[row, entry.seat], blanks[entry.variant], room, notes)
            step_and_log(state, entry, move, log[row])
        longest = max(longest, state.moves_made)
    return longest


@compiled
def _move(state: State, seat: Any, house: State, room: Any, notes: Any) -> int:
    """A bot sees the game through the summary's encoder, as it would from Python."""
    num_slots = house.rules.num_players * house.rules.max_hand
    num_actions = first_action(house, Verb.SNAP) + num_slots
    if seat.bot == RANDOM:
        return _random_action(state.legal[:num_actions], luck_of(state, seat))
    if can_only_guess(state):  # most decisions are these, and neither of the others ever snaps on a guess
        return Verb.PASS.value
    size = _TABLE_SIZE + house.rules.num_players * _SEAT_SIZE + num_slots * _SLOT_SIZE
    observation, mask = room.observation[:size], room.mask[:num_actions]
    observe(state, state.player, observation, mask)
    if seat.bot == GREEDY:
        return greedy_action(house, observation, mask)
    return counter_action(house, observation, mask, notes)


@compiled
def _random_action(mask: Array, luck: float) -> int:
    """The action that `sample` would draw from this mask."""
    count = 0
    for action in range(len(mask)):
        count += mask[action]
    to_skip, action = int(luck * count), 0
    while to_skip or not mask[action]:
        to_skip -= mask[action]
        action += 1
    return action
