"""The log of a round, and the chance outcomes that a caller may supply with a move."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cambio_env.engine.cards import check_card_list, parse_cards
from cambio_env.engine.moves import Moves, Verb
from cambio_env.engine.snapping import cards_taken
from cambio_env.engine.state import NO_CARD, Array, State, copy_states
from cambio_env.errors import CambioError
from cambio_env.game.kernels import ask_one, play_one
from cambio_env.game.view import Cards

Lapse = tuple[int, int, int]  # who forgot, and the seat and slot of the card


class Chance(NamedTuple):
    """Outcomes supplied for one move, in place of the game's own generators."""

    faces: Sequence[int] = ()
    forgot: Sequence[Lapse] | None = None


LoggedMove = tuple[int, int, Chance | None]  # the seat, its action, and what was supplied


class Transition(NamedTuple):
    """One logged move, with the game before and after it."""

    seat: int
    action: int
    before: State
    after: State


def card_source(state: State, taken: int) -> Array:
    """The cards that could come off the deck after `taken` others: the deck's or, past its end, the old pile's."""
    deck_size = state["deck_size"]
    return state["deck"][:deck_size] if taken < deck_size else state["pile"][: state["pile_size"] - 1]


def check_cards(state: State, moves: Moves, action: int, names: Sequence[str]) -> list[int]:
    """The faces of the cards that a legal action is to take from the deck, if it can take just those."""
    check_card_list(names)
    needed, in_deck = cards_taken(state, action), int(state["deck_size"])
    if len(names) != needed:
        raise CambioError(f"{moves.names[action]} takes {needed} from the deck here, but {len(names)} cards are named")
    from_deck = parse_cards(names[:in_deck], state["faces"][card_source(state, 0)].tolist())
    return from_deck + parse_cards(names[in_deck:], state["faces"][card_source(state, in_deck)].tolist())


def play_with(states: Array, action: int, chance: Chance) -> int:
    """Make a legal move with the given outcomes."""
    state = states[0]
    state["num_supplied"] = len(chance.faces)
    state["supplied"][: len(chance.faces)] = chance.faces[::-1]
    if chance.forgot is None:
        return play_one(states, action)
    # Forgetting comes first in a move, so it can be done here with the game's own turned off.
    for seat, holder, slot in chance.forgot:
        state["known_by"][state["hands"][holder, slot]] &= ~(1 << seat)
    rates = state["options"]["forget"]
    kept, rates[:] = rates.copy(), 0
    player = play_one(states, action)
    rates[:] = kept
    return player


def transitions(start: Array, steps: Sequence[LoggedMove]) -> Iterator[Transition]:
    """Play a log again from its start."""
    states = start
    for seat, action, chance in steps:
        before = copy_states(states)
        if before[0]["player"] != seat:
            ask_one(before, seat)
        states = copy_states(before)
        if chance is None:
            play_one(states, action)
        else:
            play_with(states, action, chance)
        yield Transition(seat, action, before[0], states[0])


def cards_drawn(step: Transition) -> list[str]:
    """The cards that a move took from the deck, in order."""
    before, after = Cards(step.before), Cards(step.after)
    if step.action == Verb.DRAW:
        return [after.name(after.held)]
    pairs = zip(before.hands[step.seat], after.hands[step.seat], strict=True)
    in_play = {before.held, *(card for hand in before.hands for card in hand)}
    return [after.name(new) for old, new in pairs if old != new and new not in in_play and new != NO_CARD]


def lapses(step: Transition) -> list[Lapse]:
    """What was forgotten as a turn began."""
    before, after = Cards(step.before), Cards(step.after)
    return [
        (seat, holder, slot)
        for holder, hand in enumerate(before.hands)
        for slot, card in enumerate(hand)
        for seat in range(before.num_players)
        if card != NO_CARD and (before.known_by[card] & ~after.known_by[card]) >> seat & 1
    ]
