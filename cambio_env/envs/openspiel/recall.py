"""Information states: each seat's history as text, with cards named by kind."""

import functools
from collections.abc import Iterable

from cambio_env.game.history import Event, Witnessed, seen_from
from cambio_env.game.view import KIND_NAMES, UNKNOWN

Recall = tuple[str, ...]  # by seat


def recall_after(recall: Recall, witnessed: Iterable[Witnessed]) -> Recall:
    additions = _told(len(recall), tuple(witnessed))
    return tuple(past + more for past, more in zip(recall, additions, strict=True))


@functools.lru_cache(maxsize=2**14)  # the same few events recur all over a tree
def _told(num_players: int, witnessed: tuple[Witnessed, ...]) -> Recall:
    histories = (seen_from(seat, num_players, list(witnessed)) for seat in range(num_players))
    return tuple("".join(f"; {event_text(event)}" for event in history) for history in histories)


def event_text(event: Event) -> str:
    """Who, what, where and which card, as in `1 look 1.0 =?`."""
    who = [] if event.seat is None else [str(event.seat)]
    card = [] if event.card is None else [f"={KIND_NAMES.get(event.card, UNKNOWN)}"]
    return " ".join([*who, event.kind, *(f"{seat}.{slot}" for seat, slot in event.at), *card])
