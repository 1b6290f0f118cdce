"""One move, from the decision that it answers to the next decision."""

from cambio_env.compiler.jit import compiled
from cambio_env.engine.moves import NUM_PLAIN, Verb
from cambio_env.engine.news import note_decision
from cambio_env.engine.powers import apply_blind, apply_king, apply_look, legal_blind, legal_king, legal_look
from cambio_env.engine.scoring import end_round
from cambio_env.engine.seats import includes
from cambio_env.engine.snapping import (
    apply_give,
    apply_shed,
    apply_snap,
    ask_next,
    end_right_snap,
    legal_give,
    legal_shed,
    legal_snap,
    open_window,
)
from cambio_env.engine.state import NOBODY, Phase, State
from cambio_env.engine.targets import named_by
from cambio_env.engine.turns import apply_held, apply_turn, call_is_due, legal_call, legal_held, legal_turn, next_up

REFUSED = -2


@compiled
def play(state: State, action: int) -> int:
    """Make a move. Returns the next player, NOBODY if the round is over, or REFUSED if the move is illegal."""
    if not state.legal[action]:
        return REFUSED
    state.moves_made += 1
    note_decision(state, state.player)
    if Phase.PEEK <= state.phase <= Phase.KING and state.num_picked == 0:
        state.tally.powers_offered[state.player] += 1
        state.tally.powers_used[state.player] += action != Verb.PASS
    if action == Verb.PASS:
        _apply_pass(state)
    else:
        _apply(state, action)
    return settle(state)


@compiled
def settle(state: State) -> int:
    """Go on to the next decision and list its moves, passing for any player who could only pass."""
    while not _list_moves(state):
        _apply_pass(state)
    return state.player


@compiled
def _list_moves(state: State) -> bool:
    """Fill `state.legal`. False if the mover has no move but `pass`."""
    state.legal[:] = False
    if state.phase == Phase.TURN:
        if call_is_due(state):
            return legal_call(state)
        state.player = next_up(state)
        if state.player != NOBODY:
            return legal_turn(state)
        end_round(state)
    elif state.phase == Phase.SNAP:
        return legal_snap(state)
    elif state.phase == Phase.DRAWN or state.phase == Phase.TAKEN:
        return legal_held(state)
    elif state.phase == Phase.PEEK or state.phase == Phase.SPY:
        return legal_look(state)
    elif state.phase == Phase.BLIND:
        return legal_blind(state)
    elif state.phase == Phase.KING:
        return legal_king(state)
    elif state.phase == Phase.GIVE:
        return legal_give(state)
    elif state.phase == Phase.SHED:
        return legal_shed(state)
    return True


@compiled
def _apply(state: State, action: int) -> None:
    phase = state.phase
    seat, slot = named_by(state, action) if action >= NUM_PLAIN else (NOBODY, 0)
    if phase == Phase.TURN:
        apply_turn(state, action)
    elif phase == Phase.DRAWN or phase == Phase.TAKEN:
        apply_held(state, action, slot)
    elif phase == Phase.PEEK or phase == Phase.SPY:
        apply_look(state, seat, slot)
    elif phase == Phase.BLIND:
        apply_blind(state, seat, slot)
    elif phase == Phase.KING:
        apply_king(state, seat, slot)
    elif phase == Phase.SNAP:
        apply_snap(state, seat, slot)
    elif phase == Phase.GIVE:
        apply_give(state, slot)
    else:
        apply_shed(state, slot)
    if phase < Phase.SNAP and state.phase == Phase.SNAP:
        open_window(state)


@compiled
def _apply_pass(state: State) -> None:
    if state.phase == Phase.SNAP:
        ask_next(state)
    elif state.phase == Phase.SHED:
        end_right_snap(state)
    elif state.phase == Phase.TURN:
        state.call_pending = False
    else:
        open_window(state)


@compiled
def ask(state: State, seat: int) -> bool:
    """Let `seat` answer the open window next, in place of the seat that chance chose. False if it may not."""
    if state.phase != Phase.SNAP or seat == state.player or includes(state.snappers, state.player):
        return state.phase == Phase.SNAP and seat == state.player
    for place in range(state.asked + 1, state.rules.num_players):
        if state.queue[place] == seat:
            chosen, state.player = state.player, seat
            if legal_snap(state):
                state.queue[state.asked], state.queue[place] = seat, chosen
            else:
                state.player = chosen
            return settle(state) == seat
    return False
