"""A round or a match with rewards: what the single-game environments step."""

import difflib
from collections.abc import Mapping
from typing import Any

import numpy as np

from cambio_env.encoding.full_state import full_state
from cambio_env.engine.setup import Setup, check_seed
from cambio_env.engine.state import Array, copy_states
from cambio_env.errors import CambioError, IllegalMove, WrongType, brief, unknown
from cambio_env.game.game import Game
from cambio_env.game.kernels import forfeit_one, pay_one, ready_next_episode, stand_in_one

DEAL_OPTIONS = ("deck", "first_player")


def deal_options(options: Mapping[str, Any] | None) -> tuple[Any, Any]:
    """The `deck` and `first_player` of a reset's first round. API tests pass other keys, so only typos are refused."""
    if options is None:
        return None, None
    if not isinstance(options, Mapping):
        raise WrongType(f"options must be a dict, not {brief(options)}")
    for name in options:
        if name not in DEAL_OPTIONS and difflib.get_close_matches(str(name).lower(), DEAL_OPTIONS, cutoff=0.7):
            raise unknown("reset option", name, DEAL_OPTIONS)
    return options.get("deck"), options.get("first_player")


class Episode:
    """The rounds of one episode. It pays and restarts exactly as one game of a `Batch` does."""

    def __init__(self, setup: Setup, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        states = setup.blank_states(1)
        states["seed"] = check_seed(seed)
        self._begin(setup, states, options)

    def _begin(self, setup: Setup, states: Array, options: Mapping[str, Any] | None) -> None:
        self.game = Game._dealt(setup, states, *deal_options(options))
        self.setup = setup
        self.done = False

    def restart(self, options: Mapping[str, Any] | None = None) -> None:
        """Begin the episode that follows from this one's seed."""
        states = copy_states(self.game._states)
        ready_next_episode(states)
        self._begin(self.setup, states, options)

    def step(self, move: str | int) -> tuple[Array | None, bool]:
        """Returns the seats' rewards, or None if none are paid, and whether the move was illegal."""
        if self.done:
            raise CambioError("the episode is over: call reset()")
        action = self.setup.moves.number(move)
        try:
            self.game.play(action)
        except IllegalMove:
            if self.setup.illegal == "raise":
                raise
            return self._handle_illegal(), True
        return self._finish_round() if self.game.is_over else None, False

    def _handle_illegal(self) -> Array | None:
        if self.setup.illegal == "random":
            return self.step(int(stand_in_one(self.game._states)))[0]
        rewards = np.zeros(self.setup.num_players, np.float32)
        forfeit_one(self.game._states, rewards)
        self.done = True
        return rewards

    def _finish_round(self) -> Array:
        rewards = np.zeros(self.setup.num_players, np.float32)
        self.done = bool(pay_one(self.game._states, rewards))
        if not self.done:
            self.game = self.game.next_round()
        return rewards

    def observe(self, seat: int) -> dict[str, Array]:
        """Once the episode is over, no seat has a legal move."""
        observed = self.game.observe(seat)
        if self.done:
            observed["action_mask"][:] = 0
        return observed

    def full_state(self) -> Array:
        return full_state(self.game._state)
