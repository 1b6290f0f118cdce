"""The encoder. It reads a face-down card's face only behind `knows`, which is what keeps it from leaking.

Which cards are known is too erratic for the processor to predict, so flags are often multiplied in, not branched on.
"""

from typing import Any

import numpy as np

from cambio_env.encoding.layout import CARDS, DECK, LAPS, MAX_TOTAL, POINTS, ROUNDS, TOTAL, split
from cambio_env.engine.cards import BLACK_KING, NUM_KINDS, RED_KING
from cambio_env.engine.clues import ceiling_of, unsnapped_kinds
from cambio_env.engine.jit import inlined, kernel
from cambio_env.engine.memory import knows, was_shown
from cambio_env.engine.rules import MAX_PLAYERS
from cambio_env.engine.seats import clockwise, counted_from, includes, steps_between
from cambio_env.engine.state import NO_CARD, NOBODY, Array, Phase, State
from cambio_env.engine.table import NO_VALUE, kind_of, rank_of, top_card, value_of
from cambio_env.engine.turns import next_up

# Multiplying is several times quicker than dividing.
_POINT, _CARD = 1 / POINTS, np.float32(1 / CARDS)
_SEAT_SETS = (np.arange(2**MAX_PLAYERS)[:, None] >> np.arange(MAX_PLAYERS) & 1).astype(np.float32)


@kernel
def observe(state: State, seat: int, observation: Array, mask: Array) -> None:
    """Write what `seat` knows, and its legal moves: none, if the decision is not its own."""
    is_mover = seat == state.player
    for action in range(len(mask)):
        mask[action] = state.legal[action] & is_mover
    for index in range(len(observation)):
        observation[index] = 0
    tables, seats, slots = split(observation, state.rules.num_players)
    table = tables[0]
    _write_table(state, seat, table)
    _count_cards(state, seat, table)
    for steps in range(state.rules.num_players):
        holder = clockwise(state, seat, steps)
        _write_seat(state, holder, seats[steps])
        for slot in range(state.rules.max_hand):
            if state.hands[holder, slot] != NO_CARD:
                row = slots[steps * state.rules.max_hand + slot]
                _write_card(state, seat, holder, state.hands[holder, slot], table, row)
                _add_to_hand(seats[steps], row, steps)
    _write_pending(state, seat, seats, slots)


@inlined
def phase_seen_by(state: State, seat: int) -> int:
    """Being asked to snap is private: to the others, the window looks closed already."""
    return Phase.TURN.value if state.phase == Phase.SNAP and seat != state.player else state.phase


@inlined
def whose_turn(state: State) -> int:
    """The seat taking its turn or, between turns, the next to take one."""
    return next_up(state) if Phase.SNAP <= state.phase <= Phase.SHED else state.player


@inlined
def _write_table(state: State, seat: int, table: Any) -> None:
    table.phase[phase_seen_by(state, seat)] = 1
    table.holding = state.held != NO_CARD
    if state.held != NO_CARD and knows(state, seat, state.held):
        table.held[kind_of(state, state.held)] = 1
        table.held_value = value_of(state, state.held) * _POINT
    if state.pile_size:
        table.top[kind_of(state, top_card(state))] = 1
        table.top_value = value_of(state, top_card(state)) * _POINT
    table.called = state.caller != NOBODY
    table.turns = state.turns / (state.rules.num_players * LAPS)
    table.turns_left = max(0.0, 1 - state.turns / (state.rules.num_players * state.rules.max_turns))
    table.deck_size = state.deck_size / DECK
    table.round = state.rounds_played / ROUNDS


@inlined
def _count_cards(state: State, seat: int, table: Any) -> None:
    for holder in range(state.rules.num_players):
        known = table.own_known if holder == seat else table.others_known
        for slot in range(state.rules.max_hand):
            card = state.hands[holder, slot]
            if card != NO_CARD:
                known[kind_of(state, card)] += _CARD * knows(state, seat, card)
    count = points = 0.0
    for kind in range(NUM_KINDS):
        unseen = (state.off_pile[kind] - table.held[kind]) * _CARD - table.own_known[kind] - table.others_known[kind]
        table.unseen[kind] = unseen
        count += unseen
        points += unseen * state.rules.values[kind]
    table.unseen_mean = points / count * _POINT if count else 0.0


@inlined
def _write_seat(state: State, holder: int, row: Any) -> None:
    row.caller = holder == state.caller
    row.last_turn = includes(state.last_turns, holder)
    row.last_left = _points_or_zero(state.last_left[holder])
    row.last_thrown = _points_or_zero(state.last_thrown[holder])
    row.total = min(max(state.totals[holder] * (1 / TOTAL), -MAX_TOTAL), MAX_TOTAL)


@inlined
def _write_card(state: State, seat: int, holder: int, card: int, table: Any, row: Any) -> None:
    row.occupied = 1
    seen_by = counted_from(state, seat, state.shown_to[card])
    for steps in range(MAX_PLAYERS):
        row.seen_by[steps] = _SEAT_SETS[seen_by, steps]
    ceiling = ceiling_of(state, holder, card)
    row.swapped_in = state.displaced[card] != NO_VALUE
    row.displaced = _points_or_zero(state.displaced[card])
    row.has_ceiling = ceiling != NO_VALUE
    row.ceiling = _points_or_zero(ceiling)
    row.traded = state.traded[card]
    row.age = (state.turns - state.shown_turn[card]) / (state.rules.num_players * LAPS)
    if knows(state, seat, card):
        _write_face(state, card, holder == seat, table, row)
    else:
        row.value = row.estimate = table.unseen_mean
        if holder != seat and was_shown(state, holder, card):
            row.estimate = _estimate(state, table, ceiling, unsnapped_kinds(state, holder, card))


@inlined
def _write_face(state: State, card: int, is_own: bool, table: Any, row: Any) -> None:
    rank = rank_of(state, card)
    row.known = 1
    row.kind[kind_of(state, card)] = 1
    row.value = row.estimate = value_of(state, card) * _POINT
    row.matches_pile = of_rank(table.top, rank)
    row.matches_held = of_rank(table.held, rank)
    row.own_twins = of_rank(table.own_known, rank) * CARDS - is_own
    row.others_twins = of_rank(table.others_known, rank) * CARDS - (not is_own)
    row.unseen_twins = of_rank(table.unseen, rank)


@inlined
def of_rank(by_kind: Array, rank: int) -> float:
    return by_kind[RED_KING] + by_kind[BLACK_KING] if rank == RED_KING else by_kind[rank]


@inlined
def _estimate(state: State, table: Any, ceiling: int, unsnapped: int) -> float:
    """The mean of the unseen cards that a holder who wants a low hand could have kept without snapping."""
    count = points = 0.0
    for kind in range(NUM_KINDS):
        value = state.rules.values[kind]
        possible = (value <= ceiling) & ((value <= 0) | (not includes(unsnapped, kind)))
        count += possible * table.unseen[kind]
        points += possible * table.unseen[kind] * value
    return points / count * _POINT if count else table.unseen_mean


@inlined
def _add_to_hand(hand: Any, row: Any, steps: int) -> None:
    hand.cards += _CARD
    hand.unknown += (1 - row.known) * _CARD
    hand.unseen_by_holder += (1 - row.seen_by[steps]) * _CARD
    hand.hand_value += row.value
    hand.hand_estimate += row.estimate


@inlined
def _write_pending(state: State, seat: int, seats: Array, slots: Array) -> None:
    turn = whose_turn(state)
    if turn != NOBODY:
        seats[steps_between(state, seat, turn)].turn = 1
    for index in range(state.num_picked):
        steps = steps_between(state, seat, state.picked_seats[index])
        seats[steps].picked = slots[steps * state.rules.max_hand + state.picked_slots[index]].picked = 1


@inlined
def _points_or_zero(value: int) -> float:
    return (value != NO_VALUE) * value * _POINT
