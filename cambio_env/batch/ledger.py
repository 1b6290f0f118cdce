"""What `Games` notes of each game beside the engine's record: whose move it is, the rewards and the last showdown."""

from typing import Any, TypeAlias

from cambio_env.compiler.jit import compiled
from cambio_env.engine.rules import MAX_HAND, MAX_PLAYERS
from cambio_env.engine.state import NO_CARD, State, record
from cambio_env.engine.zones import kind_of

Entry: TypeAlias = Any  # one record of dtype LEDGER

LEDGER = record(
    ("seat", "i8"),  # who decides next; NOBODY once the episode is over
    ("variant", "i4"),  # which of the setups it was dealt under
    ("illegal", "i1"),  # the seats whose move was, in the last step
    # Since they were last cleared
    ("round_over", "?"),
    ("rewards", "f4", MAX_PLAYERS),
    # The last round to end. In a match, the engine's record has gone on to the next
    ("scores", "i4", MAX_PLAYERS),
    ("caller", "i1"),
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
