"""A turn: draw, take or call, then place the card in hand."""

from cambio_env.compiler.jit import compiled
from cambio_env.engine.clues import commit_clues
from cambio_env.engine.exchange import offer_exchange, settle_exchange
from cambio_env.engine.memory import forget_some, show, was_shown
from cambio_env.engine.moves import Verb, first_action
from cambio_env.engine.seats import clockwise, everyone, includes
from cambio_env.engine.state import NO_CARD, NOBODY, Phase, State
from cambio_env.engine.targets import offer_own, pick
from cambio_env.engine.zones import kind_of, put_on_pile, take_from_deck, take_from_pile, top_card, value_of


@compiled
def next_up(state: State) -> int:
    """The seat that takes the next turn, or NOBODY if the round has run out of turns."""
    if state.caller == NOBODY:
        return state.due if state.turns < state.rules.max_turns * state.rules.num_players else NOBODY
    for steps in range(state.rules.num_players):
        seat = clockwise(state, state.due, steps)
        if includes(state.last_turns, seat):
            return seat
    return NOBODY


@compiled
def become_caller(state: State) -> None:
    state.caller = state.player
    state.last_turns = everyone(state) & ~(1 << state.player)
    state.tally.turns_before_call[state.player] += state.turns


@compiled
def _may_call(state: State) -> bool:
    return state.caller == NOBODY and state.turns >= state.rules.turns_before_calls


@compiled
def call_is_due(state: State) -> bool:
    """Whether, between turns, the player of the last one must first choose between `call` and `pass`."""
    return state.call_pending and _may_call(state)


@compiled
def legal_call(state: State) -> bool:
    state.player = clockwise(state, state.due, state.rules.num_players - 1)
    state.legal[Verb.CALL.value] = state.legal[Verb.PASS.value] = True
    return True


@compiled
def legal_turn(state: State) -> bool:
    state.legal[Verb.DRAW.value] = True
    state.legal[Verb.TAKE.value] = state.rules.take_discard
    state.legal[Verb.CALL.value] = _may_call(state) and not state.rules.calls_after_turn
    return True


@compiled
def apply_turn(state: State, action: int) -> None:
    if action != Verb.CALL or not state.rules.calls_after_turn:
        _begin_turn(state)
    if action == Verb.DRAW:
        state.last_left[state.player] = value_of(state, top_card(state))
        state.held = take_from_deck(state)
        show(state, state.held, 1 << state.player)
        state.phase = Phase.DRAWN
    elif action == Verb.TAKE:
        state.held = take_from_pile(state)
        state.phase = Phase.TAKEN
    else:
        become_caller(state)


@compiled
def _begin_turn(state: State) -> None:
    """A turn begins with its first move, which is public. The close of the window before it is not."""
    commit_clues(state)
    if state.options.forgetful:
        forget_some(state)
    state.turns += 1
    state.last_turns &= ~(1 << state.player)
    state.due = clockwise(state, state.player, 1)
    state.call_pending = state.rules.calls_after_turn


@compiled
def legal_held(state: State) -> bool:
    state.legal[Verb.DISCARD.value] = state.phase == Phase.DRAWN
    offer_own(state, Verb.SWAP)
    if state.rules.exchanges_matching:
        offer_exchange(state)
    return True


@compiled
def apply_held(state: State, action: int, slot: int) -> None:
    if state.rules.exchanges_matching and action >= first_action(state, Verb.SHED):
        pick(state, state.player, slot)
    elif state.num_picked and not settle_exchange(state, slot):
        _throw(state, state.held)  # the mover wanted it, so this says nothing about the cards kept
        state.phase = Phase.SNAP
    else:
        _swap_or_discard(state, action, slot)


@compiled
def _swap_or_discard(state: State, action: int, slot: int) -> None:
    thrown = state.held
    if action != Verb.DISCARD:
        thrown = state.hands[state.player, slot]
        state.hands[state.player, slot] = state.held
        state.displaced[state.held] = value_of(state, thrown)
    if was_shown(state, state.player, thrown):
        state.rejecter = state.player
    _throw(state, thrown)
    fires = action == Verb.DISCARD or state.rules.power_on_swap_out
    state.phase = state.rules.powers[kind_of(state, thrown)] if fires else Phase.SNAP.value


@compiled
def _throw(state: State, card: int) -> None:
    state.last_thrown[state.player] = value_of(state, card)
    state.held = NO_CARD
    put_on_pile(state, card)
