"""Drawing afresh all that one seat cannot know."""

import numpy as np

from cambio_env.compiler.jit import compiled, kernel
from cambio_env.engine.chance import below, seed_streams, shuffle, uniform
from cambio_env.engine.memory import knows, was_shown
from cambio_env.engine.play import settle
from cambio_env.engine.seats import includes
from cambio_env.engine.state import NO_CARD, Array, Phase, State, copy_states


def forgotten(state: State, seat: int) -> set[int]:
    """The cards in play that a resample deals anew, although `seat` has been shown them."""
    return {int(card) for card in _in_play(state) if was_shown(state, seat, card) and not knows(state, seat, card)}


def _in_play(state: State) -> list[int]:
    return [card for card in [*state.hands[: state.rules.num_players].flat, state.held] if card != NO_CARD]


def resampled(states: Array, seat: int, seed: int, passed: bool, in_window: bool) -> Array:
    """A copy of a one-game array that looks the same from `seat`, and owes nothing to what is hidden from it.

    `passed`: whether `seat` has passed in the open window. The queue cannot tell that from being skipped unawares.
    `in_window`: whether, for all that `seat` has seen, no move has been made since a snap window opened.
    """
    states = copy_states(states)
    state = states[0]
    in_play = _in_play(state)
    hidden = [card for card in in_play if not knows(state, seat, card)]
    cards = np.array([*hidden, *state.deck[: state.deck_size]], np.int8)
    state.seed = seed
    # Under `remembered`, who is being asked, or that nobody is, would tell a waiting seat who knows a match.
    is_unanswered = state.phase == Phase.SNAP or (state.phase == Phase.TURN and state.asked == state.rules.num_players)
    reopens = bool(state.options.remembered_snaps and seat != state.player and in_window and is_unanswered)
    _redraw(state, seat, passed, reopens, np.array(in_play, np.int8), cards, np.sort(state.faces[cards]))
    return states


@kernel
def _redraw(state: State, seat: int, passed: bool, reopens: bool, in_play: Array, hidden: Array, faces: Array) -> None:
    seed_streams(state, state.seed)
    shuffle(state.streams.deal, faces, len(faces))
    for index in range(len(faces)):
        state.faces[hidden[index]] = faces[index]
    for card in in_play:
        _redraw_memories(state, seat, card)
    if reopens:
        _reopen(state, state.snappers | (1 << seat if passed else 0))
    if Phase.SNAP <= state.phase <= Phase.SHED:
        redraw_queue(state, seat, passed)
    settle(state)


@compiled
def _reopen(state: State, answered: int) -> None:
    """Ask any seat that has not answered. The window closes by itself if none of those knows a match."""
    waiting = _enqueue(state, ~answered, 0)
    state.phase, state.asked = Phase.SNAP.value if waiting else Phase.TURN.value, state.rules.num_players
    if waiting:
        state.player = state.queue[below(state.streams.order, waiting)]


@compiled
def _redraw_memories(state: State, seat: int, card: int) -> None:
    """Which others still remember a card, going by the turns since it was last shown to anyone."""
    for other in range(state.rules.num_players):
        if other != seat and was_shown(state, other, card):
            kept = (1.0 - state.options.forget[other]) ** (state.turns - state.shown_turn[card])
            state.known_by[card] &= ~(1 << other)
            state.known_by[card] |= (uniform(state.streams.forget) < kept) << other


@compiled
def redraw_queue(state: State, seat: int, passed: bool) -> None:
    """Redraw who has passed and who is yet to be asked. Snaps are public, and `seat` knows if it has answered."""
    answered = state.snappers | (1 << seat if passed else 0)
    moment, before = uniform(state.streams.order), 0
    for other in range(state.rules.num_players):
        early = includes(answered, other) or (other != seat and uniform(state.streams.order) < moment)
        if other != state.player and early:
            before |= 1 << other
    state.asked = _enqueue(state, before, 0)
    state.queue[state.asked] = state.player
    after = ~before & ~(1 << state.player)
    shuffle(state.streams.order, state.queue[state.asked + 1 :], _enqueue(state, after, state.asked + 1))


@compiled
def _enqueue(state: State, seats: int, start: int) -> int:
    """Write a set of seats into the queue from `start` on. Returns how many."""
    count = 0
    for seat in range(state.rules.num_players):
        if includes(seats, seat):
            state.queue[start + count] = seat
            count += 1
    return count
