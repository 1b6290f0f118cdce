"""An observation as a dict, which also tells a policy whose it is, and of which episode at which table."""

import itertools
from dataclasses import dataclass, field
from typing import Any, Self

from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array


@dataclass(slots=True)
class Episode:
    """The mark of one episode. Its number is a mere count, and says nothing of the deal."""

    setup: Setup = field(compare=False)
    number: int = field(default_factory=itertools.count().__next__)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Libraries copy observations at every step."""
        return self


class Observed(dict[str, Array]):
    """With these, a policy can keep a memory for each seat, and play by the table's rules."""

    __slots__ = ("episode", "seat")
    seat: int
    episode: Episode

    @classmethod
    def of(cls, seat: int, observation: Array, mask: Array, episode: Episode) -> Self:
        observed = cls(observation=observation, action_mask=mask)
        observed.seat, observed.episode = seat, episode
        return observed
