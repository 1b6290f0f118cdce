"""Noticing that a user's arrays come from other rules than a policy's. Arrays do not show every rule.

It is compiled, since with one game NumPy would take longer than the move.
"""

import functools

import numpy as np

from cambio_env.compiler.jit import compiled, kernel
from cambio_env.encoding.features import CARDS, FAR_POINTS, LAPS, POINTS
from cambio_env.encoding.layout import LAYOUTS
from cambio_env.engine.cards import NUM_KINDS
from cambio_env.engine.moves import Verb, first_action
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array, Phase, State, record

_RULES = None, "values", "counts", "powers", "snap", "snap_sheds", "take_discard", "call_when", "exchange", "max_turns"
_NONE, _VALUES, _COUNTS, _POWERS, _SNAP, _SNAP_SHEDS, _TAKE_DISCARD, _CALL_WHEN, _EXCHANGE, _MAX_TURNS = range(10)

_ABSENT = -1
_FEATURES = ("top", "top_value", "unseen", "unseen_mean", "called", "turns", "turns_left")
_COLUMNS = record(*((name, "i8") for name in _FEATURES))  # where each feature starts. The phase is always first
_PHASES = len(Phase)
_CLOSE = 0.01


def contradicted(setup: Setup, observations: Array, masks: Array) -> str | None:
    """The name of a rule of this table under which some row cannot have arisen. The shapes must be the table's."""
    return _RULES[_first_contradiction(setup.blank, _columns(setup.obs_type), observations, masks)]


@functools.cache
def _columns(obs_type: str) -> Array:
    columns = LAYOUTS[obs_type].table.columns
    return np.array([tuple(columns[name].start if name in columns else _ABSENT for name in _FEATURES)], _COLUMNS)


@kernel
def _first_contradiction(blanks: Array, columns: Array, observations: Array, masks: Array) -> int:
    state, at = blanks[0], columns[0]
    for row in range(len(observations)):
        observation, mask = observations[row], masks[row]
        phase = _one_hot(observation, 0, _PHASES)
        if phase == _ABSENT:  # it is made up, and no game's
            continue
        found = _in_phase(state, phase)
        if found == _NONE and at.top == _ABSENT:
            found = _in_listed_moves(state, at, observation, mask, phase)
        elif found == _NONE:
            found = _in_cards(state, at, observation, phase) or _in_mask(state, mask, phase)
        if found != _NONE:
            return found
    return _NONE


@compiled
def _one_hot(observation: Array, start: int, size: int) -> int:
    """The place of the one number that is not zero."""
    place, count = _ABSENT, 0
    for index in range(size):
        if observation[start + index] != 0:
            place, count = index, count + 1
    return place if count == 1 else _ABSENT


@compiled
def _in_phase(state: State, phase: int) -> int:
    rules = state.rules
    if phase == Phase.TAKEN and not rules.take_discard:
        return _TAKE_DISCARD
    if (phase == Phase.SNAP and not rules.snap_own) or (phase == Phase.GIVE and not rules.snap_others):
        return _SNAP
    return _SNAP_SHEDS if phase == Phase.SHED and not rules.snap_sheds else _NONE


@compiled
def _in_cards(state: State, at: State, observation: Array, phase: int) -> int:
    rules, top = state.rules, _one_hot(observation, at.top, NUM_KINDS)
    if top != _ABSENT:
        if rules.counts[top] == 0:
            return _COUNTS
        if abs(observation[at.top_value] * POINTS - rules.values[top]) > _CLOSE:
            return _VALUES
        if Phase.PEEK <= phase <= Phase.KING and rules.powers[top] != phase:
            return _POWERS
    if abs(max(0.0, 1 - observation[at.turns] * LAPS / rules.max_turns) - observation[at.turns_left]) > _CLOSE:
        return _MAX_TURNS
    return _NONE if at.unseen == _ABSENT else _in_unseen(state, at, observation)


@compiled
def _in_unseen(state: State, at: State, observation: Array) -> int:
    cards = points = 0.0
    for kind in range(NUM_KINDS):
        unseen = observation[at.unseen + kind] * CARDS
        if unseen > state.rules.counts[kind] + _CLOSE:
            return _COUNTS
        cards += unseen
        points += unseen * state.rules.values[kind]
    return _VALUES if abs(observation[at.unseen_mean] * POINTS * cards - points) > 10 * _CLOSE else _NONE


@compiled
def _in_mask(state: State, mask: Array, phase: int) -> int:
    rules = state.rules
    draws, takes, calls = mask[Verb.DRAW.value] != 0, mask[Verb.TAKE.value] != 0, mask[Verb.CALL.value] != 0
    if phase == Phase.TURN and draws and takes != rules.take_discard:
        return _TAKE_DISCARD
    if phase == Phase.TURN and calls and draws == rules.calls_after_turn:
        return _CALL_WHEN
    sheds, snaps = first_action(state, Verb.SHED), first_action(state, Verb.SNAP)
    if phase == Phase.DRAWN and not rules.exchanges_matching and _any(mask, sheds, sheds + rules.max_hand):
        return _EXCHANGE
    if phase == Phase.SNAP and not rules.snap_others and _any(mask, snaps + rules.max_hand, len(mask)):
        return _SNAP
    return _NONE


@compiled
def _any(mask: Array, start: int, stop: int) -> bool:
    found = False
    for action in range(start, stop):
        found |= mask[action] != 0
    return found


@compiled
def _in_listed_moves(state: State, at: State, observation: Array, mask: Array, phase: int) -> int:
    """For an observation that names no kinds of card, and whose mask only counts the moves on offer."""
    rules, top_value = state.rules, observation[at.top_value] * FAR_POINTS
    is_dealt = top_value == 0  # as it is when the pile is empty
    for kind in range(NUM_KINDS):
        is_dealt |= rules.counts[kind] > 0 and abs(top_value - rules.values[kind]) < _CLOSE
    if not is_dealt:
        return _VALUES
    offered = 0
    for action in range(len(mask)):
        offered += mask[action] != 0
    may_call = observation[at.called] == 0 and rules.turns_before_calls == 0 and not rules.calls_after_turn
    is_off = may_call and 2 <= offered <= 3 and offered != 2 + rules.take_discard
    return _TAKE_DISCARD if phase == Phase.TURN and is_off else _NONE
