"""The start of a round, and the way from one round of a match to the next."""

import numpy as np

from cambio_env.compiler.jit import compiled
from cambio_env.engine.chance import below, derive, seed_streams, shuffle
from cambio_env.engine.clues import withdraw_clues
from cambio_env.engine.match import next_lead
from cambio_env.engine.memory import show
from cambio_env.engine.news import note_new_round
from cambio_env.engine.play import settle
from cambio_env.engine.seats import rotated
from cambio_env.engine.snapping import open_window
from cambio_env.engine.state import NO_CARD, NOBODY, Array, State
from cambio_env.engine.zones import NO_VALUE, put_in_hand, put_on_pile, stack_face, take_from_deck

UNSTACKED = np.empty(0, np.int8)
_NEXT_EPISODE_BRANCH = 4  # 0 to 3 are the streams
_FIRST_ROUND_BRANCH = 5


@compiled
def deal(state: State, stacked: Array) -> int:
    """Start a round from `state.seed`, with the faces in `stacked` dealt first. Returns the first seat to decide.

    If `state.first_player` is NOBODY, the seed picks the match's first lead, which has moved on with each round.
    """
    if state.first_player == NOBODY:
        seed_streams(state, state.seed)
        lead = below(state.streams.order, state.rules.num_players)
        state.first_player = rotated(state, (lead + state.rounds_played) % state.rules.num_players)
    seed_streams(state, derive(state.seed, _FIRST_ROUND_BRANCH + state.rounds_played))
    clear_table(state)
    shuffle(state.streams.deal, state.deck, state.deck_size)
    for index in range(len(stacked)):
        stack_face(state, state.deck_size - 1 - index, stacked[index])
    _deal_hands(state)
    put_on_pile(state, take_from_deck(state))
    state.due = state.first_player
    open_window(state)
    return settle(state)


@compiled
def clear_table(state: State) -> None:
    """Gather all the cards into the deck, in their fixed order."""
    state.deck_size = state.rules.num_cards
    for card in range(state.deck_size):
        state.deck[card] = card
        state.faces[card] = state.rules.full_deck[card]
    for kind in range(len(state.off_pile)):
        state.off_pile[kind] = state.rules.counts[kind]
    for seat in range(state.rules.num_players):
        state.hands[seat][:] = NO_CARD
        state.hand_sizes[seat] = state.scores[seat] = 0
        state.new_totals[seat] = state.totals[seat]
        state.last_left[seat] = state.last_thrown[seat] = NO_VALUE
    state.pile_size = state.turns = state.last_turns = state.winners = state.reshuffles = state.num_supplied = 0
    state.held = NO_CARD
    state.caller = NOBODY
    state.call_pending = False
    withdraw_clues(state)
    note_new_round(state)


@compiled
def _deal_hands(state: State) -> None:
    for place in range(state.rules.num_players):
        seat = rotated(state, place)
        for slot in range(state.rules.hand_size):
            card = take_from_deck(state)
            put_in_hand(state, seat, slot, card)
            if slot >= state.rules.hand_size - state.rules.opening_peek:
                show(state, card, 1 << seat)


@compiled
def prepare_next_round(state: State) -> None:
    for seat in range(state.rules.num_players):
        state.totals[seat] = state.new_totals[seat]
    state.rounds_played += 1
    state.first_player = next_lead(state)


@compiled
def prepare_episode(state: State, seed: np.uint64) -> None:
    state.seed = seed
    state.totals[:] = 0
    state.rounds_played = 0
    state.moves_made = 0
    state.first_player = NOBODY


@compiled
def prepare_next_episode(state: State) -> None:
    prepare_episode(state, derive(state.seed, _NEXT_EPISODE_BRANCH))
