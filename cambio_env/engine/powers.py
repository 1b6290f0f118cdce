"""The powers of discarded cards. Each ends by setting the phase to SNAP, which opens a window."""

from cambio_env.compiler.jit import compiled
from cambio_env.engine.clues import note_trade
from cambio_env.engine.memory import show
from cambio_env.engine.moves import Verb
from cambio_env.engine.state import Phase, State
from cambio_env.engine.targets import action_for, is_locked, offer_any, offer_others, offer_own, pick


@compiled
def legal_look(state: State) -> bool:
    """Peek and spy."""
    state.legal[Verb.PASS.value] = True
    return (offer_own(state, Verb.LOOK) if state.phase == Phase.PEEK else offer_others(state, Verb.LOOK)) > 0


@compiled
def apply_look(state: State, seat: int, slot: int) -> None:
    show(state, state.hands[seat, slot], 1 << state.player)
    state.phase = Phase.SNAP


@compiled
def legal_blind(state: State) -> bool:
    state.legal[Verb.PASS.value] = state.num_picked == 0
    if state.num_picked:
        return _offer_partners(state) if state.rules.blind_any else offer_others(state, Verb.SWITCH) > 0
    if state.rules.blind_any:
        return _others_cards(state) + state.hand_sizes[state.player] > 1 and offer_any(state, Verb.SWITCH) > 0
    return _others_cards(state) > 0 and offer_own(state, Verb.SWITCH) > 0


@compiled
def apply_blind(state: State, seat: int, slot: int) -> None:
    if state.num_picked:
        _switch_with_picked(state, seat, slot)
    else:
        pick(state, seat, slot)


@compiled
def legal_king(state: State) -> bool:
    state.legal[Verb.PASS.value] = state.rules.king_any or state.num_picked != 1
    if state.rules.king_any:
        return _offer_partners(state) if state.num_picked else offer_any(state, Verb.LOOK) > 0
    if state.num_picked == 0:
        return _others_cards(state) > 0 and offer_own(state, Verb.LOOK) > 0
    if state.num_picked == 1:
        return offer_others(state, Verb.LOOK) > 0
    state.legal[action_for(state, Verb.SWITCH, state.picked_seats[1], state.picked_slots[1])] = True
    return True


@compiled
def apply_king(state: State, seat: int, slot: int) -> None:
    looks = 1 if state.rules.king_any else 2
    if state.num_picked < looks:
        show(state, state.hands[seat, slot], 1 << state.player)
        pick(state, seat, slot)
    else:
        _switch_with_picked(state, seat, slot)


@compiled
def _others_cards(state: State) -> int:
    count = 0
    for seat in range(state.rules.num_players):
        if seat != state.player and not is_locked(state, seat):
            count += state.hand_sizes[seat]
    return count


@compiled
def _offer_partners(state: State) -> bool:
    """Offer to switch the picked card with any other."""
    count = offer_any(state, Verb.SWITCH)
    state.legal[action_for(state, Verb.SWITCH, state.picked_seats[0], state.picked_slots[0])] = False
    return count > 1


@compiled
def _switch_with_picked(state: State, seat: int, slot: int) -> None:
    picked_seat, picked_slot = state.picked_seats[0], state.picked_slots[0]
    picked, other = state.hands[picked_seat, picked_slot], state.hands[seat, slot]
    state.hands[picked_seat, picked_slot], state.hands[seat, slot] = other, picked
    note_trade(state, picked, picked_seat, seat)
    note_trade(state, other, seat, picked_seat)
    state.phase = Phase.SNAP
