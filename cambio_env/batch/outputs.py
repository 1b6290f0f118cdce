"""Arrays that a kernel refills at every step, unless somebody still holds them."""

from collections.abc import Iterable
from sys import getrefcount

import numpy as np

from cambio_env.engine.state import Array


def _references(arrays: list[Array]) -> int:
    """A view of an array counts among them, and so does a tensor or any other buffer that shares its memory."""
    return sum(map(getrefcount, arrays))


_UNHELD = _references([np.empty(0)])  # those of an array that only its list holds


class Outputs:
    """`arrays` are written whole at every step, so one that is replaced needs no copy."""

    def __init__(self, arrays: Iterable[Array], in_place: bool) -> None:
        """With `in_place`, they are refilled whoever holds them."""
        self.arrays = list(arrays)
        self._in_place = in_place
        self._unheld = _UNHELD * len(self.arrays)
        # A loop often holds just the last step's arrays. Taking turns with one spare saves it new memory each time.
        self._spares = [list[Array]() for _ in self.arrays]

    def to_fill(self) -> list[Array]:
        """The arrays for the next step."""
        if not self._in_place and sum(map(getrefcount, self.arrays)) != self._unheld:  # `_references`, less its call
            self._release_held()
        return self.arrays

    def _release_held(self) -> None:
        """Leave each array that is held elsewhere to its holder, and put another in its place."""
        for place, spare in enumerate(self._spares):
            own = self.arrays[place : place + 1]
            if _references(own) > _UNHELD + 1:  # the slice is a second list that holds it
                self.arrays[place] = spare[0] if _references(spare) == _UNHELD else np.empty_like(own[0])
                self._spares[place] = own

    def __reduce__(self) -> tuple[object, ...]:
        return _copied, (self.arrays, self._in_place)


def _copied(arrays: list[Array], in_place: bool) -> Outputs:
    """joblib and Ray hand a worker read-only arrays."""
    return Outputs(map(np.array, arrays), in_place)
