"""What has happened since each seat's last decision, for its next glimpse. No rule reads it."""

from cambio_env.compiler.jit import compiled, inlined
from cambio_env.engine.rules import MAX_HAND
from cambio_env.engine.seats import everyone
from cambio_env.engine.state import NO_CARD, State

NOWHERE = -1  # as an origin: the card has not been in a hand the whole time


@inlined
def keeps_news(state: State) -> bool:
    """This is known as the code is compiled, so a game that keeps none pays nothing."""
    return state.news.origin.shape[0] > 1


@compiled
def note_decision(state: State, seat: int) -> None:
    """The seat's news starts again from here."""
    if keeps_news(state):
        _clear(state, seat)
        for holder in range(state.rules.num_players):
            for slot in range(state.rules.max_hand):
                card = state.hands[holder, slot]
                if card != NO_CARD:
                    state.news.origin[seat, card] = holder * MAX_HAND + slot


@compiled
def note_new_round(state: State) -> None:
    if keeps_news(state):
        for seat in range(state.rules.num_players):
            _clear(state, seat)
        state.news.new_round = everyone(state)


@compiled
def _clear(state: State, seat: int) -> None:
    news = state.news
    for card in range(news.origin.shape[1]):  # all of them, since a fixed count compiles to a few wide stores
        news.origin[seat, card] = NOWHERE
        news.shown_to[seat, card] = 0
    for kind in range(news.piled.shape[1]):
        news.piled[seat, kind] = news.taken[seat, kind] = 0
    news.reshuffled &= ~(1 << seat)
    news.new_round &= ~(1 << seat)


@compiled
def note_entry(state: State, card: int, seen_by: int) -> None:
    """A card comes from the deck or the pile. Its earlier stay in a hand is cut off, or it could be followed unseen."""
    if keeps_news(state):
        for seat in range(state.rules.num_players):
            state.news.origin[seat, card] = NOWHERE
            state.news.shown_to[seat, card] = seen_by


@compiled
def note_showing(state: State, card: int, seats: int) -> None:
    if keeps_news(state):
        for seat in range(state.rules.num_players):
            state.news.shown_to[seat, card] |= seats


@compiled
def note_piled(state: State, kind: int) -> None:
    if keeps_news(state):
        for seat in range(state.rules.num_players):
            state.news.piled[seat, kind] += 1


@compiled
def note_taken(state: State, kind: int) -> None:
    if keeps_news(state):
        for seat in range(state.rules.num_players):
            state.news.taken[seat, kind] += 1


@compiled
def note_reshuffle(state: State) -> None:
    if keeps_news(state):
        state.news.reshuffled = everyone(state)
