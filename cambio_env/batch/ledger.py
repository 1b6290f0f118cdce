"""What `Games` notes of each game beside the engine's record: whose move it is, the rewards and the last showdown."""

from typing import Any, TypeAlias

from cambio_env.compiler.jit import compiled, kernel
from cambio_env.engine.rules import MAX_HAND, MAX_PLAYERS
from cambio_env.engine.state import NO_CARD, Array, State, record
from cambio_env.engine.zones import kind_of

Entry: TypeAlias = Any  # one record of dtype LEDGER

LEDGER = record(
    ("seat", "i8"),  # who decides next; NOBODY once the episode is over
    ("variant", "i4"),  # which of the setups it was dealt under
    ("illegal", "i1"),  # the seats whose move was, in the last step
    # The outcome since it was last cleared. In a match, the engine's record has gone on to the next round
    ("round_over", "?"),
    ("rewards", "f4", MAX_PLAYERS),
    ("scores", "i8", MAX_PLAYERS),
    ("caller", "i8"),
    ("hands", "i1", (MAX_PLAYERS, MAX_HAND)),  # kinds of card
)


@compiled
def note_showdown(state: State, entry: Entry) -> None:
    entry.round_over = True
    entry.caller = state.caller
    for seat in range(state.rules.num_players):
        entry.scores[seat] = state.scores[seat]
        for slot in range(state.rules.max_hand):
            card = state.hands[seat, slot]
            entry.hands[seat, slot] = NO_CARD if card == NO_CARD else kind_of(state, card)


@compiled
def clear_showdown(entry: Entry) -> None:
    if entry.round_over:
        entry.round_over = False
        entry.caller = 0
        for seat in range(MAX_PLAYERS):
            entry.scores[seat] = 0
            for slot in range(MAX_HAND):
                entry.hands[seat, slot] = 0


@kernel
def clear_outcomes(ledger: Array) -> None:
    for row in range(len(ledger)):
        clear_showdown(ledger[row])
        for seat in range(MAX_PLAYERS):
            ledger[row].rewards[seat] = 0
