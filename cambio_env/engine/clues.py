"""What public play suggests about face-down cards. No rule depends on a clue, and no clue on a hidden card.

- `displaced`: the value of the card that this one was swapped in for.
- `ceiling`: the lowest value that its holder has knowingly thrown away while keeping it.
- `unsnapped`: kinds that lay on the pile, with no snap, after its holder was shown it.
- `traded`: 1 if a player who had seen it switched it into their hand, -1 if out of it.

The last window's clues count from the moment that it opens, and a snap withdraws them. If they appeared only as
it closed, they would tell a waiting seat whether it was still open.
"""

from cambio_env.compiler.jit import compiled
from cambio_env.engine.cards import BLACK_KING, RED_KING
from cambio_env.engine.memory import was_shown
from cambio_env.engine.state import NO_CARD, NOBODY, State
from cambio_env.engine.zones import NO_VALUE, rank_of, top_card


@compiled
def ceiling_of(state: State, holder: int, card: int) -> int:
    if holder != state.rejecter:
        return state.ceiling[card]
    not_just_peeked = (state.shown_turn[card] != state.turns) | (state.displaced[card] != NO_VALUE)
    was_preferred = was_shown(state, holder, card) & not_just_peeked
    return min(state.ceiling[card], state.last_thrown[holder] if was_preferred else NO_VALUE)


@compiled
def unsnapped_kinds(state: State, holder: int, card: int) -> int:
    return state.unsnapped[card] | state.quiet_kinds * was_shown(state, holder, card)


@compiled
def note_window(state: State) -> None:
    rank = int(rank_of(state, top_card(state)))  # uncompiled, an int8 would overflow in the shift
    state.quiet_kinds = (1 << rank) | (1 << BLACK_KING if rank == RED_KING else 0)


@compiled
def withdraw_clues(state: State) -> None:
    state.quiet_kinds = 0
    state.rejecter = NOBODY


@compiled
def commit_clues(state: State) -> None:
    """As a turn starts, the last window's clues are written on the cards for good."""
    if state.rejecter != NOBODY:
        for card in state.hands[state.rejecter]:
            if card > NO_CARD:
                state.ceiling[card] = ceiling_of(state, state.rejecter, card)
    for holder in range(state.rules.num_players if state.quiet_kinds else 0):
        for card in state.hands[holder]:
            if card > NO_CARD:
                state.unsnapped[card] = unsnapped_kinds(state, holder, card)
    withdraw_clues(state)


@compiled
def note_trade(state: State, card: int, source: int, destination: int) -> None:
    if source != destination and was_shown(state, state.player, card):
        if destination == state.player:
            state.traded[card] = 1
        elif source == state.player:
            state.traded[card] = -1
