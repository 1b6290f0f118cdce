"""A limited number of tables or replays, each under a key that cannot be guessed."""

import secrets
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from cambio_env.errors import CambioError
from cambio_env.play.web.replay import Replay
from cambio_env.play.web.table import Sitting

ABANDONED_AFTER_S = 600


class NotFound(CambioError):
    """No such key."""


class Full(CambioError):
    """Every place holds a game that somebody is playing."""


T = TypeVar("T", Sitting, Replay)


class Store(Generic[T]):
    def __init__(self, noun: str, limit: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._noun, self._limit, self._clock = noun, limit, clock
        self._items: dict[str, tuple[T, float]] = {}  # with the time of last use, the longest unused first

    def add(self, item: T) -> str:
        if len(self._items) >= self._limit:
            del self._items[self._spare_key()]
        key = secrets.token_hex(16)
        self._items[key] = item, self._clock()
        return key

    def __getitem__(self, key: str) -> T:
        item = self.peek(key)
        self.discard(key)
        self._items[key] = item, self._clock()
        return item

    def peek(self, key: str) -> T:
        """The item, without this counting as a use of it."""
        if key not in self._items:
            raise NotFound(f"this {self._noun} is gone: it was dropped, or the server restarted or needed its place")
        return self._items[key][0]

    def discard(self, key: str) -> None:
        self._items.pop(key, None)

    def _spare_key(self) -> str:
        """Of the finished and the abandoned, the one with least to lose. A game in play is never pushed out."""
        long_ago = self._clock() - ABANDONED_AFTER_S
        spare = [key for key, (item, used) in self._items.items() if used <= long_ago or not item.at_stake]
        if spare:
            return min(spare, key=lambda key: self._items[key][0].at_stake)
        minutes = ABANDONED_AFTER_S // 60
        raise Full(
            f"all {self._limit} {self._noun}s are in play: finish or drop one, or leave one for {minutes} minutes"
        )
