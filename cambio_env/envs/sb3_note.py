"""Noting, in an SB3 model, the env in which it learns: see `agents/sb3_training.py`.

SB3 keeps the space of a model's first env for good, saves nothing of a later one, and offers no hook but a callback
that the user must pass. So once an env of ours is in use beside SB3, `BaseCallback.on_training_start` is wrapped. That
runs once for each `learn`, cannot raise, and leaves every other model alone.
"""

import contextlib
import functools
import sys
from typing import Any

from cambio_env.agents.sb3_training import UNTRAINED, note_training
from cambio_env.agents.spec import options_of
from cambio_env.engine.setup import Setup


class Note(dict[str, Any]):
    """The note on an env's own space. Saved models look for it here."""

    @classmethod
    def of(cls, setup: Setup) -> "Note":
        return cls(options_of(setup), reads=UNTRAINED)

    def __reduce__(self) -> tuple[Any, ...]:
        return Note, (dict(self),), True

    def __setstate__(self, _: bool) -> None:
        """An env in another process is reset there, and only its space arrives here."""
        watch_training()


def watch_training() -> None:
    """Called as an env is reset, which `learn` does before it starts its callbacks."""
    if callbacks := sys.modules.get("stable_baselines3.common.callbacks"):
        _wrap(callbacks.BaseCallback)


@functools.cache
def _wrap(base: Any) -> None:
    start = base.on_training_start

    @functools.wraps(start)
    def noting(self: Any, locals_: dict[str, Any], globals_: dict[str, Any]) -> None:
        with contextlib.suppress(Exception):  # a model that could not be noted is refused a seat later
            if locals_.get("callback", self) is self:  # and not one of a list
                note_training(self.model, locals_.get("use_masking"))
        start(self, locals_, globals_)

    base.on_training_start = noting
