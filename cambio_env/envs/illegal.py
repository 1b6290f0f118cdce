"""Noticing a learner that ignores the action mask."""

import warnings

FIRST_EPISODES = 20


class IllegalWatch:
    """Warns, once, if most of an environment's first episodes end on an illegal action."""

    def __init__(self, illegal: str | None) -> None:
        """`illegal` is the env's option, or None if no learner is playing."""
        self.is_watching = illegal == "terminate"  # with the other options, no episode ends that way
        self._episodes = self._forfeits = 0

    def count(self, episodes: int, forfeits: int) -> None:
        """Note how many episodes have just ended, and how many of them on an illegal action."""
        if not self.is_watching:
            return
        self._episodes += episodes
        self._forfeits += forfeits
        self.is_watching = self._episodes < FIRST_EPISODES
        if not self.is_watching and self._forfeits > self._episodes / 2:
            warnings.warn(
                f"{self._forfeits} of the first {self._episodes} episodes ended on an illegal action, so the learner "
                'seems to ignore the action mask, and will not learn. Use obs_type="compact" (CambioCompact-v0), where '
                "every action is playable, or a masked algorithm such as MaskablePPO. See docs/troubleshooting.md",
                stacklevel=2,
            )
