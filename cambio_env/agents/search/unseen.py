"""Dealing anew the cards that nobody has been shown. No player can have acted on them, so any deal is as likely."""

from cambio_env.compiler.jit import compiled, kernel
from cambio_env.compiler.records import on_stack
from cambio_env.engine.cards import MAX_CARDS
from cambio_env.engine.chance import seed_streams, shuffle
from cambio_env.engine.state import NO_CARD, Array, State, record

_ROOM = record(("cards", "i1", MAX_CARDS), ("faces", "i1", MAX_CARDS))


@kernel
def deal_unseen(states: Array, seeds: Array) -> None:
    """All the luck that is still to come in each game, in later rounds too, then follows from its new seed."""
    room = on_stack(_ROOM)
    for row in range(len(states)):
        state = states[row]
        state.seed = seeds[row]
        seed_streams(state, state.seed)
        count = _list_unseen(state, room.cards)
        for place in range(count):
            room.faces[place] = state.faces[room.cards[place]]
        shuffle(state.streams.deal, room.faces, count)
        for place in range(count):
            state.faces[room.cards[place]] = room.faces[place]


@compiled
def _list_unseen(state: State, cards: Array) -> int:
    """Once the pile has become the deck, all know which cards that has, so no hand's can change places with them."""
    count = state.deck_size
    for place in range(count):
        cards[place] = state.deck[place]
    for seat in range(0 if state.reshuffles else state.rules.num_players):
        for card in state.hands[seat]:
            if card != NO_CARD and not state.shown_to[card]:
                cards[count] = card
                count += 1
    return count
