"""Exchanging the held card for several of one rank: `shed` names all but the last, and `swap` the last."""

from cambio_env.compiler.jit import compiled
from cambio_env.engine.memory import show
from cambio_env.engine.moves import Verb, first_action
from cambio_env.engine.seats import everyone
from cambio_env.engine.state import State
from cambio_env.engine.targets import offer_own
from cambio_env.engine.zones import put_on_pile, rank_of, take_from_hand


@compiled
def offer_exchange(state: State) -> None:
    """Add to the offer of a plain swap. One card must be left for `swap` to name."""
    if state.hand_sizes[state.player] - state.num_picked > 1:
        offer_own(state, Verb.SHED)
    for index in range(state.num_picked):
        state.legal[Verb.DISCARD.value] = False
        state.legal[first_action(state, Verb.SWAP) + state.picked_slots[index]] = False
        state.legal[first_action(state, Verb.SHED) + state.picked_slots[index]] = False


@compiled
def picked_cards_match(state: State, slot: int) -> bool:
    hand = state.hands[state.player]
    matching = 0
    for index in range(state.num_picked):
        matching += rank_of(state, hand[state.picked_slots[index]]) == rank_of(state, hand[slot])
    return matching == state.num_picked


@compiled
def settle_exchange(state: State, slot: int) -> bool:
    """Throw the picked cards if they all match the one in `slot`, or else show them and it. Returns which."""
    matched = picked_cards_match(state, slot)
    for index in range(state.num_picked):
        if matched:
            put_on_pile(state, take_from_hand(state, state.player, state.picked_slots[index]))
        else:
            show(state, state.hands[state.player, state.picked_slots[index]], everyone(state))
    if not matched:
        show(state, state.hands[state.player, slot], everyone(state))
    state.num_picked = 0
    state.tally.exchanges[state.player] += matched
    return matched
