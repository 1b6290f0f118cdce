"""The summary's encoder. A face-down card's face reaches it only through `knows`, which keeps it from leaking."""

from typing import Any

import numpy as np

from cambio_env.compiler.jit import inlined, kernel
from cambio_env.compiler.records import blank
from cambio_env.compiler.simd import Vector
from cambio_env.encoding.counting import count_cards, estimate_of
from cambio_env.encoding.features import CARDS, DECK, LAPS, MAX_TOTAL, ROUNDS, TOTAL
from cambio_env.encoding.layout import split
from cambio_env.encoding.units import flag, in_cards, in_points, is_value, write_seats
from cambio_env.engine.cards import BLACK_KING, RED_KING, rank_of_kind
from cambio_env.engine.clues import ceiling_of
from cambio_env.engine.memory import knows, was_shown
from cambio_env.engine.seats import clockwise, counted_from, includes, steps_between
from cambio_env.engine.state import NO_CARD, NOBODY, Array, Phase, State
from cambio_env.engine.turns import next_up
from cambio_env.engine.zones import kind_of, top_card


@kernel
def observe(state: State, seat: int, observation: Array, mask: Array) -> None:
    """Write what `seat` knows, and its legal moves: none, if the decision is not its own.

    A shorter `observation` gets only the first slots of each hand. The caller must know that the rest are empty.
    """
    write_mask(state, seat, mask)
    tables, seats, slots = split(observation, state.rules.num_players)
    table = blank(tables, 0, 1)[0]
    write_table(state, seat, table)
    unseen, reach = count_cards(state, seat, table), len(slots) // len(seats)
    for steps in range(state.rules.num_players):
        holder, summary = clockwise(state, seat, steps), blank(seats, steps, 1)[0]
        hand = blank(slots, steps * reach, reach)
        write_seat(state, holder, summary)
        summary.last_left = in_points(state.last_left[holder])
        summary.last_thrown = in_points(state.last_thrown[holder])
        _write_hand(state, seat, holder, table, unseen, summary, hand)
    write_pending(state, seat, seats, slots, reach)


@inlined
def write_mask(state: State, seat: int, mask: Array) -> None:
    is_mover = seat == state.player
    for action in range(len(mask)):
        mask[action] = state.legal[action] & is_mover


@inlined
def phase_seen_by(state: State, seat: int) -> int:
    """Being asked to snap is private: to the others, the window looks closed already."""
    return Phase.TURN.value if state.phase == Phase.SNAP and seat != state.player else state.phase


@inlined
def whose_turn(state: State) -> int:
    """The seat taking its turn or, between turns, the next to take one.

    A call after a turn is between turns too, or else its coming up would tell a waiting seat that the window closed.
    """
    between_turns = Phase.SNAP <= state.phase <= Phase.SHED or (state.call_pending and state.phase == Phase.TURN)
    return next_up(state) if between_turns else state.player


@inlined
def write_table(state: State, seat: int, table: Any) -> None:
    held, top = state.held, top_card(state)
    table.phase[phase_seen_by(state, seat)] = 1
    if held > NO_CARD:
        table.holding = 1
        if knows(state, seat, held):
            table.held_value = write_kind(state, kind_of(state, held), table.held)
    if top > NO_CARD:
        table.top_value = write_kind(state, kind_of(state, top), table.top)
    table.called = flag(state.caller != NOBODY)
    table.turns = state.turns / (state.rules.num_players * LAPS)
    table.turns_left = max(0.0, 1 - state.turns / (state.rules.num_players * state.rules.max_turns))
    table.deck_size = state.deck_size / DECK
    table.round = state.rounds_played / ROUNDS


@inlined
def write_kind(state: State, kind: int, one_hot: Array) -> float:
    """Returns the kind's value."""
    one_hot[kind] = 1
    return in_points(state.rules.values[kind])


@inlined
def write_seat(state: State, holder: int, summary: Any) -> None:
    summary.cards = in_cards(state.hand_sizes[holder])
    summary.caller = flag(holder == state.caller)
    summary.last_turn = flag(includes(state.last_turns, holder))
    summary.total = match_total(state, holder)


@inlined
def match_total(state: State, holder: int) -> float:
    return min(max(state.totals[holder] * (1 / TOTAL), -MAX_TOTAL), MAX_TOTAL)


@inlined
def _write_hand(state: State, seat: int, holder: int, table: Any, unseen: Vector, summary: Any, hand: Array) -> None:
    known = shown = 0
    value = estimate = np.float32(0)
    for slot in range(len(hand)):
        card = state.hands[holder, slot]
        if card > NO_CARD:
            row = hand[slot]
            shown += was_shown(state, holder, card)
            _write_back(state, seat, holder, card, row)
            if knows(state, seat, card):
                known += 1
                _write_face(state, kind_of(state, card), holder == seat, table, row)
            else:
                row.value = table.unseen_mean
                row.estimate = estimate_of(state, seat, holder, card, unseen, table.unseen_mean)
            value += row.value
            estimate += row.estimate
    cards = state.hand_sizes[holder]
    summary.unknown = in_cards(cards - known)
    summary.unseen_by_holder = in_cards(cards - shown)
    summary.hand_value, summary.hand_estimate = value, estimate


@inlined
def _write_back(state: State, seat: int, holder: int, card: int, row: Any) -> None:
    """What anybody can tell about a face-down card."""
    displaced, ceiling = state.displaced[card], ceiling_of(state, holder, card)
    row.occupied = 1
    write_seats(counted_from(state, seat, state.shown_to[card]), row.seen_by)
    row.swapped_in, row.displaced = is_value(displaced), in_points(displaced)
    row.has_ceiling, row.ceiling = is_value(ceiling), in_points(ceiling)
    row.traded = state.traded[card]
    row.age = np.float32(state.turns - state.shown_turn[card]) / np.float32(state.rules.num_players * LAPS)


@inlined
def _write_face(state: State, kind: int, is_own: bool, table: Any, row: Any) -> None:
    rank = rank_of_kind(kind)
    row.known = 1
    row.matches_pile = of_rank(table.top, rank)
    row.matches_held = of_rank(table.held, rank)
    row.own_twins = of_rank(table.own_known, rank) * np.float32(CARDS) - flag(is_own)
    row.others_twins = of_rank(table.others_known, rank) * np.float32(CARDS) - flag(not is_own)
    row.unseen_twins = of_rank(table.unseen, rank)
    row.value = row.estimate = write_kind(state, kind, row.kind)


@inlined
def of_rank(by_kind: Array, rank: int) -> float:
    return by_kind[RED_KING] + by_kind[BLACK_KING] if rank == RED_KING else by_kind[rank]


@inlined
def write_pending(state: State, seat: int, seats: Array, slots: Array, reach: int) -> None:
    turn = whose_turn(state)
    if turn != NOBODY:
        seats[steps_between(state, seat, turn)].turn = 1
    for index in range(state.num_picked):
        steps = steps_between(state, seat, state.picked_seats[index])
        seats[steps].picked = slots[steps * reach + state.picked_slots[index]].picked = 1
