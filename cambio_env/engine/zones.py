"""Moving cards between the zones of the game: the deck, the pile and the hands."""

from cambio_env.compiler.jit import compiled
from cambio_env.engine.cards import kind_of_face, rank_of_kind
from cambio_env.engine.chance import shuffle
from cambio_env.engine.news import note_entry, note_piled, note_reshuffle, note_taken
from cambio_env.engine.seats import everyone
from cambio_env.engine.state import NO_CARD, State

NO_VALUE = 127  # in a clue: nothing to tell. Above every card's value


@compiled
def kind_of(state: State, card: int) -> int:
    return kind_of_face(state.faces[card])


@compiled
def value_of(state: State, card: int) -> int:
    return state.rules.values[kind_of(state, card)]


@compiled
def rank_of(state: State, card: int) -> int:
    return rank_of_kind(kind_of(state, card))


@compiled
def top_card(state: State) -> int:
    return state.pile[state.pile_size - 1] if state.pile_size else NO_CARD


@compiled
def put_in_hand(state: State, seat: int, slot: int, card: int) -> None:
    state.hands[seat, slot] = card
    state.hand_sizes[seat] += 1


@compiled
def take_from_hand(state: State, seat: int, slot: int) -> int:
    card = state.hands[seat, slot]
    state.hands[seat, slot] = NO_CARD
    state.hand_sizes[seat] -= 1
    return card


@compiled
def put_on_pile(state: State, card: int) -> None:
    state.pile[state.pile_size] = card
    state.pile_size += 1
    state.off_pile[kind_of(state, card)] -= 1
    note_piled(state, kind_of(state, card))


@compiled
def take_from_pile(state: State) -> int:
    state.pile_size -= 1
    card = state.pile[state.pile_size]
    state.off_pile[kind_of(state, card)] += 1
    note_taken(state, kind_of(state, card))
    _start_afresh(state, card, everyone(state))
    return card


@compiled
def take_from_deck(state: State) -> int:
    if state.deck_size == 0:
        _reshuffle(state)
    if state.num_supplied:
        state.num_supplied -= 1
        stack_face(state, state.deck_size - 1, state.supplied[state.num_supplied])
    state.deck_size -= 1
    card = state.deck[state.deck_size]
    _start_afresh(state, card, 0)
    return card


@compiled
def stack_face(state: State, place: int, face: int) -> None:
    """Bring a card with this face up to `place` in the deck, from there or below."""
    for source in range(place, -1, -1):
        if state.faces[state.deck[source]] == face:
            state.deck[place], state.deck[source] = state.deck[source], state.deck[place]
            return


@compiled
def _reshuffle(state: State) -> None:
    """The pile, less its top card, becomes the deck."""
    state.deck_size = state.pile_size - 1
    for place in range(state.deck_size):
        state.deck[place] = state.pile[place]
        state.off_pile[kind_of(state, state.pile[place])] += 1
    state.pile[0] = state.pile[state.deck_size]
    state.pile_size = 1
    state.reshuffles += 1
    note_reshuffle(state)
    shuffle(state.streams.deal, state.deck, state.deck_size)


@compiled
def _start_afresh(state: State, card: int, seen_by: int) -> None:
    """A card that comes into play carries no clue from an earlier stay in a hand."""
    state.known_by[card] = seen_by
    state.shown_to[card] = seen_by
    state.shown_turn[card] = state.turns
    state.displaced[card] = NO_VALUE
    state.ceiling[card] = NO_VALUE
    state.traded[card] = 0
    state.unsnapped[card] = 0
    note_entry(state, card, seen_by)
