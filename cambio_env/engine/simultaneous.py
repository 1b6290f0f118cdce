"""The game with every seat acting at each step. A snap window is one step, in which all who may still snap choose.

These games ask every eligible seat, whatever it knows, so that no step happens or fails to because of a hidden card.
`remembered` narrows each seat's moves only as it chooses.
"""

from cambio_env.compiler.jit import compiled
from cambio_env.engine.moves import Verb
from cambio_env.engine.news import note_decision
from cambio_env.engine.rewards import step
from cambio_env.engine.snapping import legal_snap
from cambio_env.engine.state import NOBODY, Array, Phase, State


@compiled
def turn_to(state: State, seat: int, remembered: bool) -> bool:
    """Make a copy of the game what `seat` chooses from. False if it waits."""
    if state.phase != Phase.SNAP:
        return seat == state.player
    state.player = seat
    chooses = _is_still_to_be_asked(state, seat) and _list_snaps(state, remembered)
    if not chooses:
        state.player = NOBODY
    return chooses


@compiled
def _is_still_to_be_asked(state: State, seat: int) -> bool:
    place = state.asked
    while place < state.rules.num_players and state.queue[place] != seat:
        place += 1
    return place < state.rules.num_players


@compiled
def _list_snaps(state: State, remembered: bool) -> bool:
    state.legal[:] = False
    state.options.remembered_snaps = remembered
    found = legal_snap(state)
    state.options.remembered_snaps = False
    return found


@compiled
def step_together(
    state: State, remembered: bool, chooses: Array, moves: Array, rewards: Array, illegal: Array, log: Array
) -> tuple[int, bool]:
    """Play the mover's move or, in a window, each seat's in the window's order, up to the first snap.

    `log` gets the seats and actions played. Returns how many, and whether the episode is over, as `step` does.
    """
    in_window, count = state.phase == Phase.SNAP, 0
    for seat in range(state.rules.num_players):
        illegal[seat] = False
        if chooses[seat]:  # it cannot tell whether its choice was reached
            note_decision(state, seat)
    while True:
        seat = state.player
        if in_window:
            _list_snaps(state, remembered)
        action = moves[seat] if chooses[seat] else Verb.PASS.value
        illegal[seat] = not state.legal[action]
        played, done = step(state, action, rewards)
        if played >= 0:
            log[0, count], log[1, count] = seat, played
            count += 1
        if done or not (in_window and played == Verb.PASS and state.phase == Phase.SNAP):
            return count, done
