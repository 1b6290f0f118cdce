"""The encoder of a glimpse: what a seat has perceived since its last decision. A recall adds all that it knows."""

from typing import Any

from cambio_env.compiler.jit import inlined, kernel
from cambio_env.compiler.records import blank
from cambio_env.encoding.layout import split_glimpse
from cambio_env.encoding.observe import write_kind, write_mask, write_pending, write_seat, write_table
from cambio_env.encoding.units import flag, write_seats
from cambio_env.engine.memory import knows, was_shown
from cambio_env.engine.news import NOWHERE
from cambio_env.engine.rules import MAX_HAND
from cambio_env.engine.seats import clockwise, counted_from, includes, steps_between
from cambio_env.engine.state import NO_CARD, Array, State
from cambio_env.engine.zones import kind_of


@kernel
def glimpse(state: State, seat: int, recall: bool, observation: Array, mask: Array) -> None:
    write_mask(state, seat, mask)
    tables, seats, slots = split_glimpse(observation, state.rules.num_players)
    table = blank(tables, 0, 1)[0]
    write_table(state, seat, table)
    _write_news(state, seat, table)
    for steps in range(state.rules.num_players):
        holder = clockwise(state, seat, steps)
        write_seat(state, holder, blank(seats, steps, 1)[0])
        hand = blank(slots, steps * state.rules.max_hand, state.rules.max_hand)
        for slot in range(len(hand)):
            card = state.hands[holder, slot]
            if card > NO_CARD:
                _write_card(state, seat, card, recall, hand[slot])
    write_pending(state, seat, seats, slots, state.rules.max_hand)


@inlined
def _write_news(state: State, seat: int, table: Any) -> None:
    for kind in range(len(table.piled)):
        table.piled[kind] = state.news.piled[seat, kind]
        table.taken[kind] = state.news.taken[seat, kind]
    table.reshuffled = flag(includes(state.news.reshuffled, seat))
    table.new_round = flag(includes(state.news.new_round, seat))


@inlined
def _write_card(state: State, seat: int, card: int, recall: bool, row: Any) -> None:
    origin, shown_to = state.news.origin[seat, card], state.news.shown_to[seat, card]
    row.occupied = 1
    write_seats(counted_from(state, seat, shown_to & ~(1 << seat)), row.seen_by)
    if origin != NOWHERE:
        row.from_seat[steps_between(state, seat, origin // MAX_HAND)] = 1
        row.from_slot[origin % MAX_HAND] = 1
    just_seen = includes(shown_to, seat) or (origin == NOWHERE and was_shown(state, seat, card))
    if just_seen or (recall and knows(state, seat, card)):
        row.value = write_kind(state, kind_of(state, card), row.kind)
