"""Games in which every seat acts at every step: see `engine/simultaneous.py`.

Row `g * num_players + s` of a decision is seat `s` of the `g`-th game.
"""

from dataclasses import replace

import numpy as np

from cambio_env.batch.actions import refusal
from cambio_env.batch.games import Games
from cambio_env.batch.kernels import ALL_FINE, step_and_log
from cambio_env.batch.ledger import Entry
from cambio_env.compiler.jit import compiled, kernel
from cambio_env.compiler.records import on_stack
from cambio_env.encoding.encoders import Decision, Encoder
from cambio_env.encoding.kernels import encode
from cambio_env.engine.moves import Verb
from cambio_env.engine.setup import Setup
from cambio_env.engine.simultaneous import begin_choices, next_choice, turn_to
from cambio_env.engine.state import MAX_ACTIONS, NOBODY, Array, Phase, State, record
from cambio_env.errors import IllegalMove

_KEPT = record(("legal", "i1", MAX_ACTIONS))


def asking_everyone(setup: Setup) -> Setup:
    """What the engine plays, so that no step happens or fails to because of what a seat knows."""
    return replace(setup, snap_mask="all", remembered_seats=0)


def decide_together(games: Games, rows: Array, remembered: Array, encoder: Encoder) -> tuple[Decision, Array]:
    """Every seat's decision in these games, and whether it chooses. Any other waits, and has only `pass`.

    `remembered` has, for every game, the set of seats that may snap only cards that they know to match.
    """
    states = games.states
    count = len(rows) * encoder.num_players
    decision, chooses = encoder.blank(count), np.empty(count, bool)
    observations, masks, moves, *_ = decision
    _encode_seats(
        encoder.tags, encoder.pass_action, states, games.ledger, rows, remembered, observations, masks, moves, chooses
    )
    return decision, chooses


def look_up_together(games: Games, actions: Array, decision: Decision, chooses: Array) -> Array:
    """Turn int64 actions into moves, in place, as `Games.look_up` does. A waiting seat's is not even checked."""
    must_be_legal = games.setup.illegal == "raise" and games.encoder.needs_mask
    refused = _look_up(actions, decision.masks, decision.moves, chooses, must_be_legal)
    if refused == ALL_FINE:
        return actions
    action, count = int(actions[refused]), decision.masks.shape[1]
    game, seat = divmod(refused, games.setup.num_players)
    if not 0 <= action < count:
        raise refusal(action, game, "out of range", count)
    name = games.setup.moves.names[decision.moves[refused, action]]
    raise IllegalMove(f"{name!r} is not legal for seat {seat} of game {game}")


def step_together(games: Games, rows: Array, remembered: Array, chooses: Array, moves: Array) -> None:
    """Move the games in `rows`. `chooses` and `moves` have an entry for each seat of every game."""
    longest = _step_games(games.states, games.ledger, games.log.moves, rows, remembered, chooses, moves)
    games.moved(rows, longest)


@kernel
def _encode_seats(
    tags: Array,
    pass_action: int,
    states: Array,
    ledger: Array,
    rows: Array,
    remembered: Array,
    observations: Array,
    masks: Array,
    moves: Array,
    chooses: Array,
) -> None:
    """Each game is turned to each of its seats in turn, and then put back as it was."""
    kept = on_stack(_KEPT)
    num_players = states[0].rules.num_players
    for index in range(len(rows)):
        state = states[rows[index]]
        mover = state.player
        _copy(state.legal, kept.legal)
        for seat in range(num_players):
            at = index * num_players + seat
            chooses[at] = turn_to(state, seat, remembered[rows[index]]) and ledger[rows[index]].seat != NOBODY
            encode(tags[0], state, seat, observations[at], masks[at], moves[at])
            if not chooses[at]:
                for action in range(masks.shape[1]):
                    masks[at, action] = action == pass_action
        state.player = mover
        _copy(kept.legal, state.legal)


@compiled
def _copy(source: Array, target: Array) -> None:
    for index in range(MAX_ACTIONS):
        target[index] = source[index]


@kernel
def _look_up(actions: Array, masks: Array, moves: Array, chooses: Array, must_be_legal: bool) -> int:
    for at in range(len(actions)):
        if chooses[at]:
            if not 0 <= actions[at] < moves.shape[1] or (must_be_legal and not masks[at, actions[at]]):
                return at
            actions[at] = moves[at, actions[at]]
    return ALL_FINE


@kernel
def _step_games(
    states: Array, ledger: Array, log: Array, rows: Array, remembered: Array, chooses: Array, moves: Array
) -> int:
    num_players, longest = states[0].rules.num_players, 0
    for row in rows:
        first, beyond = row * num_players, (row + 1) * num_players
        _step_game(states[row], ledger[row], log[row], remembered[row], chooses[first:beyond], moves[first:beyond])
        longest = max(longest, states[row].moves_made)
    return longest


@compiled
def _step_game(state: State, entry: Entry, log: Array, remembered: int, chooses: Array, moves: Array) -> None:
    """Play the mover's move or, in a window, each seat's in the window's order, up to the first snap."""
    in_window, this_round = state.phase == Phase.SNAP, state.rounds_played
    entry.illegal = 0
    begin_choices(state, chooses)
    goes_on = True
    while goes_on:
        move = next_choice(state, remembered, chooses, moves)
        if not state.legal[move]:
            entry.illegal |= 1 << state.player
        played = step_and_log(state, entry, move, log)
        is_still_open = state.phase == Phase.SNAP and state.rounds_played == this_round
        goes_on = in_window and played == Verb.PASS and is_still_open
