"""The compact game's encoder: sorted hands, and action `k` for the `k`-th move on offer."""

from typing import Any

import numpy as np

from cambio_env.compiler.jit import inlined, kernel
from cambio_env.compiler.records import on_stack
from cambio_env.encoding.features import (
    CARDS,
    FAR_CARDS,
    FAR_POINTS,
    FLAG,
    LAPS,
    NEAR_POINTS,
    PHASE_FLAG,
    POINTS,
    ROUNDS,
)
from cambio_env.encoding.layout import split_compact
from cambio_env.encoding.observe import match_total, phase_seen_by, whose_turn
from cambio_env.encoding.sorting import SIGHT, look_around, sort_hand
from cambio_env.encoding.units import flag, in_cards, in_points
from cambio_env.engine.memory import knows, was_shown
from cambio_env.engine.moves import NUM_PLAIN, Verb, first_action
from cambio_env.engine.seats import clockwise, includes
from cambio_env.engine.snapping import is_known_match
from cambio_env.engine.state import NO_CARD, NOBODY, Array, Phase, State
from cambio_env.engine.zones import kind_of, top_card, value_of

_FAR, _NEAR = np.float32(POINTS / FAR_POINTS), np.float32(POINTS / NEAR_POINTS)  # from the summary's unit of points
_FLAG, _CARD, _FAR_CARD = np.float32(FLAG), np.float32(1 / CARDS), np.float32(1 / FAR_CARDS)
_NO_VERB = -1
_VERBS = np.full((len(Phase), 2), _NO_VERB)  # by phase, those that can name a card
_VERBS[[Phase.DRAWN, Phase.TAKEN]] = Verb.SWAP, Verb.SHED
_VERBS[[Phase.PEEK, Phase.SPY, Phase.KING], 0] = Verb.LOOK
_VERBS[[Phase.BLIND, Phase.KING], 1] = Verb.SWITCH
_VERBS[[Phase.SNAP, Phase.GIVE, Phase.SHED], 0] = Verb.SNAP, Verb.GIVE, Verb.SHED


@kernel
def compact(state: State, seat: int, observation: Array, mask: Array, moves: Array) -> None:
    """Write what `seat` knows. `moves` gets the game's own number for each action, and `mask` the distinct ones."""
    observation[:] = 0
    tables, seats, slots, actions = split_compact(observation, state.rules.num_players, len(moves))
    table, sight, turn = tables[0], on_stack(SIGHT), whose_turn(state)
    unseen = look_around(state, seat, sight)
    for steps in range(state.rules.num_players):
        holder = clockwise(state, seat, steps)
        sort_hand(state, seat, steps, unseen, sight)
        _write_hand(state, holder, steps, sight, seats[steps], slots)
        _write_seat(state, holder, turn, seats[steps])
    _write_table(state, seat, sight, table)
    _write_standing(seats, table)
    count = 0
    if seat == state.player:
        _write_choice(state, sight, seats, table)
        count = _write_offers(state, sight, actions, moves)
    for action in range(len(moves)):
        mask[action] = action < count
    for action in range(count, len(moves)):
        moves[action] = moves[action - count] if count else Verb.PASS.value


@inlined
def _write_hand(state: State, holder: int, steps: int, sight: Any, summary: Any, slots: Array) -> None:
    cards, shown, known, total = state.hand_sizes[holder], 0, np.float32(0), np.float32(0)
    for place in range(cards):
        note = sight.hands[steps, place]
        known, total, shown = known + note.known, total + note.estimate, shown + was_shown(state, holder, note.card)
        if place < state.rules.hand_size:
            row = slots[steps * state.rules.hand_size + place]
            row.occupied, row.known, row.picked = _FLAG, note.known * _FLAG, flag(note.picked) * _FLAG
            row.estimate, row.twins, row.seen_by = note.estimate * _FAR, note.twins * _CARD, in_cards(note.seen_by)
    summary.cards, summary.unknown = np.float32(cards) * _FAR_CARD, (np.float32(cards) - known) * _FAR_CARD
    summary.unseen_by_holder, summary.hand_estimate = np.float32(cards - shown) * _FAR_CARD, total * _FAR
    summary.picked = flag(sight.picked[steps] != 0)


@inlined
def _write_seat(state: State, holder: int, turn: int, summary: Any) -> None:
    summary.turn, summary.caller = flag(holder == turn) * _FLAG, flag(holder == state.caller) * _FLAG
    summary.last_turn = flag(includes(state.last_turns, holder)) * _FLAG
    summary.last_left = in_points(state.last_left[holder]) * _FAR
    summary.last_thrown = in_points(state.last_thrown[holder]) * _FAR
    summary.total = match_total(state, holder)


@inlined
def _write_table(state: State, seat: int, sight: Any, table: Any) -> None:
    held, top = state.held, top_card(state)
    table.phase[phase_seen_by(state, seat)] = PHASE_FLAG
    if held > NO_CARD and knows(state, seat, held):
        table.held_value = in_points(value_of(state, held)) * _FAR
    if top > NO_CARD:
        table.top_value = in_points(value_of(state, top)) * _FAR
    table.unseen_mean = sight.unseen_mean * _FAR
    table.called = flag(state.caller != NOBODY) * _FLAG
    table.turns = state.turns / (state.rules.num_players * 2 * LAPS)
    table.round = state.rounds_played / ROUNDS


@inlined
def _write_standing(seats: Array, table: Any) -> None:
    total = np.float32(0)
    for steps in range(1, len(seats)):
        total += seats[steps].hand_estimate
    table.lead = (total / np.float32(len(seats) - 1) - seats[0].hand_estimate) / _FAR
    table.unknown = seats[0].unknown * np.float32(FAR_CARDS / 2)


@inlined
def _write_choice(state: State, sight: Any, seats: Array, table: Any) -> None:
    """Facts that count in one kind of decision, and are zero in the others, which share its action numbers."""
    if state.legal[Verb.CALL.value]:
        lowest = seats[1].hand_estimate
        for steps in range(2, len(seats)):
            lowest = min(lowest, seats[steps].hand_estimate)
        table.call_lead, table.call_unknown = (lowest - seats[0].hand_estimate) * (_NEAR / _FAR), table.unknown
    if state.legal[Verb.TAKE.value]:
        table.take_gap = sight.hands[0, 0].estimate - in_points(value_of(state, top_card(state)))
    if state.legal[Verb.DISCARD.value]:
        table.drawn_gap = (in_points(value_of(state, state.held)) - sight.unseen_mean) * _NEAR
        table.drawn_last = flag(state.caller != NOBODY)
        power = state.rules.powers[kind_of(state, state.held)] - Phase.PEEK.value  # the powers' phases come first
        if power < len(table.drawn_power):
            table.drawn_power[power] = 1


@inlined
def _write_offers(state: State, sight: Any, rows: Array, moves: Array) -> int:
    """In the order of the game's own numbers, but with sorted cards. Returns how many."""
    count = 0
    for action in range(NUM_PLAIN):
        if state.legal[action]:
            moves[count] = action
            count += 1
    if state.legal[Verb.DISCARD.value]:
        rows[0].twins = sight.known[kind_of(state, state.held)]
    for verb in _VERBS[state.phase]:
        if verb != _NO_VERB:
            for steps in range(state.rules.num_players if verb >= Verb.LOOK else 1):
                count = _offer_hand(state, verb, steps, sight, rows, moves, count)
    for action in range(count):
        rows[action].offered = _FLAG
    return count


@inlined
def _offer_hand(state: State, verb: Verb, steps: int, sight: Any, rows: Array, moves: Array, count: int) -> int:
    """A card beyond those listed is offered only in place of one that may not be named, so that a move is left."""
    holder, most = clockwise(state, state.player, steps), count + state.rules.hand_size
    first = first_action(state, verb) + steps * state.rules.max_hand
    for place in range(state.hand_sizes[holder]):
        note = sight.hands[steps, place]
        if count < most and state.legal[first + note.slot] and (verb != Verb.SNAP or is_known_match(state, note.card)):
            moves[count] = first + note.slot
            _write_offer(state, verb, note, steps == 0, sight, rows[count])
            count += 1
    return count


@inlined
def _write_offer(state: State, verb: Verb, note: Any, is_own: bool, sight: Any, row: Any) -> None:
    if state.held > NO_CARD:
        row.twins = note.twins
    if verb == Verb.SWAP:
        row.swaps_unknown = np.float32(1) - note.known
        row.swap_gap = (note.estimate - in_points(value_of(state, state.held))) * _NEAR
    elif verb == Verb.LOOK:
        row.looks_at_unknown = np.float32(1) - note.known
    elif verb == Verb.SWITCH:
        row.switch_gap = note.estimate - sight.unseen_mean if is_own else sight.unseen_mean - note.estimate
