"""The snap window, and the give or shed that can follow a right snap."""

from cambio_env.compiler.jit import compiled
from cambio_env.engine.chance import shuffle
from cambio_env.engine.clues import note_trade, note_window, withdraw_clues
from cambio_env.engine.memory import knows, show
from cambio_env.engine.moves import Verb, first_action
from cambio_env.engine.seats import clockwise, everyone, includes, rotated
from cambio_env.engine.state import NO_CARD, NOBODY, Phase, State
from cambio_env.engine.targets import is_locked, named_by, offer, offer_own, pick
from cambio_env.engine.turns import become_caller
from cambio_env.engine.zones import put_in_hand, put_on_pile, rank_of, take_from_deck, take_from_hand, top_card


@compiled
def open_window(state: State) -> None:
    state.num_picked = 0
    if not state.rules.snap_own:
        state.phase = Phase.TURN
        return
    for seat in range(state.rules.num_players):
        state.queue[seat] = rotated(state, seat)
    shuffle(state.streams.order, state.queue, state.rules.num_players)
    state.phase = Phase.SNAP
    state.asked = 0
    state.snappers = 0
    state.player = state.queue[0]
    note_window(state)


@compiled
def ask_next(state: State) -> None:
    state.asked += 1
    if state.asked < state.rules.num_players:
        state.player = state.queue[state.asked]
    else:
        state.phase = Phase.TURN


@compiled
def legal_snap(state: State) -> bool:
    state.legal[Verb.PASS.value] = True
    if not _is_eligible(state, state.player):
        return False
    reach = state.rules.num_players if state.rules.snap_others else 1
    if includes(state.options.remembered_snaps, state.player):
        return _offer_remembered(state, reach)
    return offer(state, Verb.SNAP, 0, reach) > 0


@compiled
def _is_eligible(state: State, seat: int) -> bool:
    """Public facts only: were a hidden card to decide this, being asked would give it away."""
    has_room = state.hand_sizes[seat] + state.rules.forfeit_cards <= state.rules.max_hand
    return state.hand_sizes[seat] > 0 and has_room and (seat != state.caller or state.rules.caller_snaps)


@compiled
def is_known_match(state: State, card: int) -> bool:
    """Whether the mover remembers that this card matches the pile's top."""
    return rank_of(state, card) == rank_of(state, top_card(state)) and knows(state, state.player, card)


@compiled
def can_only_guess(state: State) -> bool:
    """Whether the mover is asked to snap, and remembers no match that it may name."""
    if state.phase != Phase.SNAP:
        return False
    for steps in range(state.rules.num_players):
        first = first_action(state, Verb.SNAP) + steps * state.rules.max_hand
        seat = clockwise(state, state.player, steps)
        for slot in range(state.rules.max_hand):
            if state.legal[first + slot] and is_known_match(state, state.hands[seat, slot]):
                return False
    return True


@compiled
def _offer_remembered(state: State, reach: int) -> bool:
    found = False
    for steps in range(reach):
        seat = clockwise(state, state.player, steps)
        for slot in range(0 if is_locked(state, seat) else state.rules.max_hand):
            card = state.hands[seat, slot]
            if card != NO_CARD and is_known_match(state, card):
                state.legal[first_action(state, Verb.SNAP) + steps * state.rules.max_hand + slot] = True
                found = True
    return found


@compiled
def apply_snap(state: State, seat: int, slot: int) -> None:
    withdraw_clues(state)
    state.snappers |= 1 << state.player
    if rank_of(state, state.hands[seat, slot]) != rank_of(state, top_card(state)):
        _wrong_snap(state, seat, slot)
        return
    state.tally.right_snaps[state.player] += 1
    put_on_pile(state, take_from_hand(state, seat, slot))
    if seat != state.player:
        pick(state, seat, slot)
        state.phase = Phase.GIVE
    elif state.rules.snap_sheds and state.hand_sizes[seat]:
        state.phase = Phase.SHED
    else:
        end_right_snap(state)


@compiled
def cards_taken(state: State, action: int) -> int:
    """How many cards a legal action takes from the deck: one for a draw, and the forfeit for a wrong snap."""
    if action < first_action(state, Verb.SNAP):
        return int(action == Verb.DRAW)
    seat, slot = named_by(state, action)
    is_right = rank_of(state, state.hands[seat, slot]) == rank_of(state, top_card(state))
    return 0 if is_right else int(state.rules.forfeit_cards)


@compiled
def _wrong_snap(state: State, seat: int, slot: int) -> None:
    state.tally.wrong_snaps[state.player] += 1
    show(state, state.hands[seat, slot], everyone(state))
    gap = 0
    for _ in range(state.rules.forfeit_cards):
        while state.hands[state.player, gap] != NO_CARD:
            gap += 1
        put_in_hand(state, state.player, gap, take_from_deck(state))
    if state.rules.wrong_snap_closes:
        state.phase = Phase.TURN
    else:
        ask_next(state)


@compiled
def end_right_snap(state: State) -> None:
    """Close the window, or ask the same player again."""
    if state.hand_sizes[state.player] == 0:
        state.last_turns &= ~(1 << state.player)
        if state.caller == NOBODY:
            become_caller(state)
    state.phase = Phase.TURN if state.rules.right_snap_closes else Phase.SNAP


@compiled
def legal_give(state: State) -> bool:
    return offer_own(state, Verb.GIVE) > 0


@compiled
def apply_give(state: State, slot: int) -> None:
    card = take_from_hand(state, state.player, slot)
    put_in_hand(state, state.picked_seats[0], state.picked_slots[0], card)
    note_trade(state, card, state.player, state.picked_seats[0])
    state.num_picked = 0
    end_right_snap(state)


@compiled
def legal_shed(state: State) -> bool:
    state.legal[Verb.PASS.value] = True
    return offer_own(state, Verb.SHED) > 0


@compiled
def apply_shed(state: State, slot: int) -> None:
    put_on_pile(state, take_from_hand(state, state.player, slot))
    end_right_snap(state)
    state.phase = Phase.TURN
