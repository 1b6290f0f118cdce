"""Games that look, from seat 0, like a given observation: the encoder run backwards, with guesses for the rest."""

from typing import Any

import numpy as np

from cambio_env.agents.bots.features import hot_kind, points
from cambio_env.compiler.jit import compiled, kernel
from cambio_env.encoding.features import CARDS, LAPS, ROUNDS, TOTAL
from cambio_env.encoding.layout import named_observation, observation_bounds, split
from cambio_env.engine.cards import NUM_KINDS
from cambio_env.engine.chance import seed_streams, shuffle, uniform
from cambio_env.engine.clues import note_window
from cambio_env.engine.deal import clear_table
from cambio_env.engine.news import note_decision
from cambio_env.engine.play import settle
from cambio_env.engine.resample import redraw_queue
from cambio_env.engine.seats import clockwise
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array, Phase, State
from cambio_env.engine.targets import pick
from cambio_env.engine.zones import NO_VALUE, kind_of, put_in_hand, put_on_pile, take_from_deck


@kernel
def determinize(
    states: Array, seeds: Array, positions: Array, observations: Array, likelihoods: Array, room: Array
) -> None:
    """Set up each game from the observation that `positions` names, of a seat that is to move and becomes seat 0.

    `likelihoods` has a belief model's factors for each observation. `room` is one blank game to work in.
    """
    for row in range(len(states)):
        tables, seats, slots = split(observations[positions[row]], room[0].rules.num_players)
        if row == 0 or positions[row] != positions[row - 1]:
            clear_table(room[0])
            _read_progress(room[0], tables[0], seats)
            _lay_out_known(room[0], tables[0], slots)
        states[row] = room[0]
        state = states[row]
        state.seed = seeds[row]
        seed_streams(state, state.seed)
        _lay_out_guesses(state, slots, likelihoods[positions[row]])
        _read_pending(state, slots)
        for seat in range(state.rules.num_players):  # a guess has no past, so nobody has any news
            note_decision(state, seat)
        settle(state)


@compiled
def _read_progress(state: State, table: Any, seats: Array) -> None:
    state.phase, state.player = hot_kind(table.phase), 0
    state.turns = round(table.turns * LAPS * state.rules.num_players)
    state.rounds_played = round(table.round * ROUNDS)
    in_turn = Phase.TURN < state.phase < Phase.SNAP
    starts_turn = state.phase == Phase.TURN and seats[0].turn > 0  # rather than answers a call after one
    state.call_pending = state.rules.calls_after_turn and state.turns > 0 and not starts_turn
    # After the round's last turn, nobody shows as next. Seat 0 is then taken to have played it.
    state.due = clockwise(state, 0, 1) if in_turn or state.call_pending else 0
    for seat in range(state.rules.num_players):
        if seats[seat].turn and not in_turn:
            state.due = seat
        if seats[seat].caller:
            state.caller = seat
        state.last_turns |= (seats[seat].last_turn > 0) << seat
        state.totals[seat] = round(seats[seat].total * TOTAL)
        state.last_left[seat] = round(points(seats[seat].last_left))
        state.last_thrown[seat] = round(points(seats[seat].last_thrown))


@compiled
def _lay_out_known(state: State, table: Any, slots: Array) -> None:
    """The deck is then just the unseen cards."""
    top = hot_kind(table.top) if table.top.sum() else -1
    for kind in range(NUM_KINDS):
        elsewhere = (table.unseen[kind] + table.own_known[kind] + table.others_known[kind]) * CARDS + table.held[kind]
        for _ in range(state.rules.counts[kind] - round(elsewhere) - (kind == top)):
            put_on_pile(state, _take_kind(state, kind))
    if top >= 0:
        put_on_pile(state, _take_kind(state, top))
    if table.holding:
        state.held = _take_kind(state, hot_kind(table.held))
        state.known_by[state.held] = (1 << state.rules.num_players) - 1 if state.phase == Phase.TAKEN else 1
        state.shown_to[state.held] = state.known_by[state.held]
    for at in range(len(slots)):
        if slots[at].known:
            _place(state, at, slots[at], _take_kind(state, hot_kind(slots[at].kind)))


@compiled
def _lay_out_guesses(state: State, slots: Array, likelihoods: Array) -> None:
    """First the cards that there are clues to. One that nobody has seen is then as likely to be any of the rest."""
    for at in range(len(slots)):
        if slots[at].seen_by.sum() and not slots[at].known:
            _place(state, at, slots[at], _take_guess(state, likelihoods[at]))
    shuffle(state.streams.deal, state.deck, state.deck_size)
    for at in range(len(slots)):
        if slots[at].occupied and not slots[at].seen_by.sum() and not slots[at].known:
            _place(state, at, slots[at], take_from_deck(state))


@compiled
def _take_kind(state: State, kind: int) -> int:
    for place in range(state.deck_size):
        if kind_of(state, state.deck[place]) == kind:
            state.supplied[0], state.num_supplied = state.faces[state.deck[place]], 1
    return take_from_deck(state)


@compiled
def _place(state: State, at: int, row: Any, card: int) -> None:
    put_in_hand(state, at // state.rules.max_hand, at % state.rules.max_hand, card)
    for seat in range(state.rules.num_players):
        state.shown_to[card] |= (row.seen_by[seat] > 0) << seat
    state.known_by[card] = state.shown_to[card] & ~1 | (row.known > 0)
    state.shown_turn[card] = state.turns - round(row.age * LAPS * state.rules.num_players)
    state.displaced[card] = round(points(row.displaced)) if row.swapped_in else NO_VALUE
    state.ceiling[card] = round(points(row.ceiling)) if row.has_ceiling else NO_VALUE
    state.traded[card] = round(row.traded)


@compiled
def _read_pending(state: State, slots: Array) -> None:
    state.num_picked = state.snappers = state.asked = 0
    for at in range(len(slots)):
        if slots[at].picked:
            pick(state, at // state.rules.max_hand, at % state.rules.max_hand)
    if state.phase >= Phase.SNAP:
        for seat in range(state.rules.num_players):
            state.queue[seat] = seat
        redraw_queue(state, 0, False)
    if state.phase == Phase.SNAP:
        note_window(state)


@compiled
def _take_guess(state: State, likelihoods: Array) -> int:
    """Draw a card from the deck, with a chance in proportion to the likelihood of its kind."""
    total = 0.0
    for place in range(state.deck_size):
        total += likelihoods[kind_of(state, state.deck[place])]
    place, left = state.deck_size - 1, uniform(state.streams.deal) * total
    while place > 0 and left >= likelihoods[kind_of(state, state.deck[place])]:
        left -= likelihoods[kind_of(state, state.deck[place])]
        place -= 1
    return _take_kind(state, kind_of(state, state.deck[place]))


def is_consistent(observation: Array, setup: Setup) -> bool:
    """Whether the cards of an observation add up under these rules, which `determinize` takes on trust."""
    low, high = observation_bounds(setup)
    if not ((low <= observation) & (observation <= high)).all():
        return False
    seen = named_observation(observation, setup.num_players)
    flags = np.concatenate([seen[name].ravel() for name in ("phase", "held", "top", "slots.kind", "slots.picked")])
    known, unseen = seen["slots.kind"].sum(axis=(0, 1)), seen["unseen"] * CARDS
    pile = np.array(list(setup.rules.counts.values())) - unseen - known - seen["held"]
    return bool(
        np.isin(flags, (0, 1)).all()
        and np.array_equal(seen["slots.kind"].sum(axis=2), seen["slots.known"])
        and np.array_equal(known, (seen["own_known"] + seen["others_known"]) * CARDS)
        and np.array_equal(unseen, unseen.round())
        and (pile >= seen["top"]).all()
        and (seen["phase"].sum(), seen["held"].sum(), seen["top"].sum()) == (1, seen["holding"], pile.any())
        and np.count_nonzero((seen["slots.occupied"] > 0) & (seen["slots.known"] == 0)) <= unseen.sum()
        and _picks_are_possible(seen, setup)
    )


def _picks_are_possible(seen: dict[str, Array], setup: Setup) -> bool:
    picked, own = seen["slots.picked"] > 0, seen["slots.occupied"][0] > 0
    if not seen["phase"][Phase.DRAWN : Phase.TAKEN + 1].any():
        return picked.sum() <= 2
    most = own.sum() - 1 if setup.rules.exchange == "matching" else 0
    return picked.sum() == picked[0, own].sum() <= most
