"""Noticing, in a user's own loop, that a new episode has begun with no call of `reset`."""

from typing import Any

from cambio_env.encoding.features import LAPS
from cambio_env.encoding.layout import LAYOUTS
from cambio_env.engine.setup import SUMMARY
from cambio_env.engine.state import Array


class EpisodeWatch:
    """An env's observation says which episode it is of. For bare arrays, the sign is that time has run backwards."""

    def __init__(self) -> None:
        self._episode: Any = None
        self._clock: tuple[float, ...] = ()

    def is_new(self, observed: Any, observation: Array, obs_type: str) -> bool:
        """Whether this observation is of a later episode than the last one that it was asked about."""
        columns = LAYOUTS.get(obs_type, LAYOUTS[SUMMARY]).table.columns
        rounds, called, turns = (float(observation[columns[name]].sum()) for name in ("round", "called", "turns"))
        episode, clock = getattr(observed, "episode", None), (rounds, called, turns)
        # A game that was replayed or unpickled in mid-play has another mark, and is no new episode.
        is_another = None not in (episode, self._episode) and episode != self._episode
        is_new = clock < self._clock or (is_another and rounds == 0 and turns * LAPS <= 1)
        if not is_new:
            self._episode, self._clock = episode, clock
        return is_new

    def note_call(self) -> None:
        """For bare arrays: a caller may see no more of its round, and the next can open at the time of its call."""
        if self._episode is None:
            rounds, _, turns = self._clock
            self._clock = rounds, 1.0, turns
