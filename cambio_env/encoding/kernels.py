"""One way in to every encoder from compiled code.

Each encoder has a `tag`: a record whose type picks the code that is compiled. A plain branch would compile all of them
for every user, and slow the summary by changing what LLVM inlines. Only an encoder whose actions change their meaning
writes `moves`.
"""

from typing import Any

from cambio_env.compiler.jit import by_record, inlined, kernel
from cambio_env.compiler.processor import prefetch
from cambio_env.encoding.compact import compact
from cambio_env.encoding.glimpse import glimpse
from cambio_env.encoding.observe import observe
from cambio_env.engine.state import Array, State, record

SUMMARY_TAG = record(("summary", "?"))
GLIMPSE_TAG = record(("recalls", "?"))
COMPACT_TAG = record(("compact", "?"))

GAMES_IN_CACHE = 512  # about 3 MB. With fewer, fetching ahead costs more than it saves


def _summary(tag: Any, state: State, seat: int, observation: Array, mask: Array, moves: Array) -> None:
    observe(state, seat, observation, mask)


def _glimpse(tag: Any, state: State, seat: int, observation: Array, mask: Array, moves: Array) -> None:
    glimpse(state, seat, tag.recalls, observation, mask)


def _compact(tag: Any, state: State, seat: int, observation: Array, mask: Array, moves: Array) -> None:
    compact(state, seat, observation, mask, moves)


encode = by_record({SUMMARY_TAG: _summary, GLIMPSE_TAG: _glimpse, COMPACT_TAG: _compact})


@inlined
def fetch_next(states: Array, rows: Array, index: int) -> None:
    if len(states) > GAMES_IN_CACHE and index + 1 < len(rows):
        prefetch(states, rows[index + 1])


@kernel
def encode_one(tags: Array, states: Array, seat: int, observation: Array, mask: Array, moves: Array) -> None:
    encode(tags[0], states[0], seat, observation, mask, moves)


@kernel
def encode_many(
    tags: Array, states: Array, rows: Array, seats: Array, observations: Array, masks: Array, moves: Array
) -> None:
    for index in range(len(rows)):
        fetch_next(states, rows, index)
        encode(tags[0], states[rows[index]], seats[index], observations[index], masks[index], moves[index])
