"""The game with every seat acting at each step. A snap window is one step, in which all who may still snap choose.

These games ask every eligible seat, whatever it knows, so that no step happens or fails to because of a hidden card.
The seats in `remembered` have their moves narrowed to known matches only as they choose.
"""

from cambio_env.compiler.jit import compiled
from cambio_env.engine.moves import Verb
from cambio_env.engine.news import note_decision
from cambio_env.engine.snapping import legal_snap
from cambio_env.engine.state import NOBODY, Array, Phase, State


@compiled
def turn_to(state: State, seat: int, remembered: int) -> bool:
    """Make the game what `seat` chooses from, by changing only `player` and `legal`. False if it waits."""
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
def _list_snaps(state: State, remembered: int) -> bool:
    state.legal[:] = False
    state.options.remembered_snaps = remembered
    found = legal_snap(state)
    state.options.remembered_snaps = 0
    return found


@compiled
def begin_choices(state: State, chooses: Array) -> None:
    """Each seat that chooses has had a decision, since it cannot tell whether its choice was reached."""
    for seat in range(state.rules.num_players):
        if chooses[seat]:
            note_decision(state, seat)


@compiled
def next_choice(state: State, remembered: int, chooses: Array, moves: Array) -> int:
    """The move of the seat that is asked next. In a window, a seat that had nothing to choose from passes."""
    if state.phase == Phase.SNAP:
        _list_snaps(state, remembered)
    return moves[state.player] if chooses[state.player] else Verb.PASS.value
