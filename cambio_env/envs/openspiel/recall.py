"""Information states: each seat's history as text, with cards named by kind, and the same words as a tensor."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

from cambio_env.engine.cards import KINDS
from cambio_env.engine.moves import Verb
from cambio_env.engine.setup import Setup
from cambio_env.game.history import Event, Witnessed, seen_from
from cambio_env.game.view import KIND_NAMES, UNKNOWN, Phase

BETWEEN = "; "  # entries of a history
LONGEST_TURN = 5  # decisions: draw, discard, and the three steps of a King
MAX_ENTRIES = 256  # with room for more, as most rules need, a tensor would be nearly all padding
_NOT_MOVES = (
    "seat dealt starter lead wrong_snap forfeit reshuffle emptied reveal exchanged wrong_swap shown decide chose"
)

ByPlayer = tuple[str, ...]


class Recall:
    """Each seat's history as text. Writing it costs far more than a move, so that waits until it is asked for."""

    def __init__(self, texts: ByPlayer | None) -> None:
        self._texts = texts
        self._pending: Any = None  # until there are texts: the recall before, and how to find the events since

    def then(self, events_of: Callable[..., Iterable[Witnessed]], *arguments: Any) -> "Recall":
        """The recall after the events that a function would give for these arguments."""
        later = Recall(None)
        later._pending = self, events_of, arguments
        return later

    def of(self, seat: int) -> str:
        return self._written()[seat]

    def _written(self) -> ByPlayer:
        unwritten, recall = [], self
        while recall._texts is None:  # in a loop, since a round can be longer than Python's stack is deep
            unwritten.append(recall)
            recall = recall._pending[0]
        texts = recall._texts
        for recall in reversed(unwritten):
            _, events_of, arguments = recall._pending
            additions = _told(len(texts), tuple(events_of(*arguments)))
            texts = tuple(past + more for past, more in zip(texts, additions, strict=True))
            recall._texts, recall._pending = texts, None
        return texts

    def __reduce__(self) -> tuple[Any, ...]:
        return Recall, (self._written(),)


@functools.lru_cache(maxsize=2**14)  # the same few events recur all over a tree
def _told(num_players: int, witnessed: tuple[Witnessed, ...]) -> ByPlayer:
    histories = (seen_from(seat, num_players, list(witnessed)) for seat in range(num_players))
    return tuple("".join(BETWEEN + event_text(event) for event in history) for history in histories)


def event_text(event: Event) -> str:
    """Who, what, where and which card, as in `1 look 1.0 =?`."""
    who = [] if event.seat is None else [str(event.seat)]
    card = [] if event.card is None else [f"={KIND_NAMES.get(event.card, UNKNOWN)}"]
    return " ".join([*who, event.kind, *(f"{seat}.{slot}" for seat, slot in event.at), *card])


def most_decisions(setup: Setup, per_snap: int = 1, per_turn: int = 0) -> int:
    """A ceiling on a round's decisions. In a window each seat answers once more than it snaps, gives or sheds."""
    rules, seats = setup.rules, setup.num_players
    window = 0 if rules.snap == "off" else per_snap * seats * (1 + 2 * (rules.max_hand + rules.forfeit_cards))
    turns = (rules.max_turns + 1) * seats
    longest = LONGEST_TURN + (rules.call_when == "after_turn") + (rules.max_hand - 1) * (rules.exchange == "matching")
    return window + turns * (longest + per_turn + window)


def tensor_shape(setup: Setup) -> tuple[int, ...]:
    """The rows and columns of an information state's tensor, or nothing if a round can be too long for one.

    A snap can bring a reshuffle and a forfeit, and a turn a reshuffle and the cards of an exchange. Each card can be
    dealt and revealed, and five entries come once: the seat, the starter, the lead, an emptied hand and the decision.
    """
    rules = setup.rules
    moves = most_decisions(setup, per_snap=3, per_turn=1 + rules.max_hand * (rules.exchange == "matching"))
    rows = moves + setup.num_players * (rules.opening_peek + rules.max_hand) + 5
    return (rows, len(Words(setup).all)) if rows <= MAX_ENTRIES else ()


class Words:
    """A column for each word that an entry can have. A slot that follows another has its own, which keeps the order."""

    def __init__(self, setup: Setup) -> None:
        seats, slots = range(setup.num_players), range(setup.rules.max_hand)
        places = [f"{seat}.{slot}" for seat in seats for slot in slots]
        cards = [f"={kind}" for kind in (*(kind for kind in KINDS if setup.rules.counts[kind]), UNKNOWN)]
        names = [*_NOT_MOVES.split(), *(verb.name.lower() for verb in Verb), *(phase.value for phase in Phase)]
        self.all = [*dict.fromkeys(names), *map(str, seats), *cards, *places, *(f"then {place}" for place in places)]
        self.columns = functools.cache(self._columns)

    def _columns(self, entry: str) -> list[int]:
        words = entry.split()
        follows = ["." in word and "." in before for before, word in zip(["", *words], words, strict=False)]
        return [self.all.index("then " * is_later + word) for is_later, word in zip(follows, words, strict=True)]
