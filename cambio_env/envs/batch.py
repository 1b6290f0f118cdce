"""The fastest way to play: every seat of many games, for self-play."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cambio_env.batch.arrays import own_arrays
from cambio_env.batch.games import Games, encode, in_range
from cambio_env.batch.kernels import step_and_observe, step_compact
from cambio_env.batch.threads import MAX_THREADS, step_on_threads, usable_threads
from cambio_env.documented import explained_by
from cambio_env.encoding.full_state import full_states
from cambio_env.engine.setup import COMPACT, Setup
from cambio_env.engine.state import Array
from cambio_env.envs.options import GAME_OPTIONS, check_names
from cambio_env.envs.spaces import Batched
from cambio_env.errors import check_int


class Batch(Batched):
    """The fastest way to play every seat of many games. One whose episode ends restarts in the same step.

    Each array has a row for each game, and `step` refills it in place, so copy what you keep. `seats`, `observations`
    and `masks` are of the seat to move. `rewards` is what the last step paid each seat, `dones` whether it ended the
    episode, and `illegal` whether its action was. A seat often moves several times running, so keep advantages for each
    seat.
    """

    @explained_by(Setup.of)
    def __init__(
        self,
        num_envs: int = 1024,
        num_players: int = 2,
        seed: int | Sequence[int] | None = None,
        *,
        threads: int = 1,
        **options: Any,
    ) -> None:
        """Its spaces have the names of a Gymnasium vector env's.

        Args:
            num_envs: The number of games, up to 1,000,000.
            seed: One for all the games, a list with one for each, or None for a random one.
            threads: How many cores share the games. The results do not depend on it.
        """
        check_names(options, GAME_OPTIONS, "seed", "threads")
        setup = Setup.of(num_players=num_players, **options).for_every_seat()
        self._games = games = Games(setup, num_envs, seed)
        self.rules, self.num_players, self.num_envs = setup.rules, setup.num_players, len(games.rows)
        self.setup, self.snap_mask = setup, setup.snap_mask
        self._observations, self._masks = games.observe(games.rows)
        self._offers = games.offers(games.rows) if setup.obs_type == COMPACT else None
        self._dones = np.zeros(self.num_envs, bool)
        self._threads = usable_threads(min(check_int("threads", threads, 1, MAX_THREADS), self.num_envs))

    # Read-only names: compiled code writes through these arrays and trusts their shapes.
    observations = property(lambda self: self._observations)
    masks = property(lambda self: self._masks)
    seats = property(lambda self: self._games.seats)
    rewards = property(lambda self: self._games.rewards)
    dones = property(lambda self: self._dones)
    illegal = property(lambda self: self._games.illegal)

    def reset(self, seed: int | Sequence[int] | None = None) -> None:
        """Deal every game anew: from one seed, from one each, or else as each game's next episode."""
        games = self._games
        if seed is None:
            games.restart(games.rows)
        else:
            games.start(seed)
        self._refresh()

    def _refresh(self) -> None:
        games = self._games
        games.rewards[:] = self._dones[:] = games.illegal[:] = 0
        encode(games.states, games.rows, games.seats, games.setup.obs_type, self._observations, self._masks)
        if self._offers is not None:
            self._offers = games.offers(games.rows)

    def step(self, actions: Any) -> None:
        """Play one action in every game. If any is refused, no game moves."""
        games = self._games
        written = self._observations, self._masks, games.seats, games.rewards, self._dones, games.illegal
        if self._offers is not None:
            checked = in_range(actions, games.rows, games.setup.num_actions)
            step_on_threads(self._threads, step_compact, checked, games.states, *written, self._offers)
        else:
            checked = games.check_actions(games.rows, actions)
            step_on_threads(self._threads, step_and_observe, checked, games.states, *written)

    def action_name(self, game: int, action: int) -> str:
        """The move that an action number stands for now, in one of the games."""
        offered = self._games.offered(check_int("game", game, 0, self.num_envs - 1))
        return offered[self.setup.moves.number(action, len(offered))]

    def state(self) -> Array:
        """Everything in each game, hidden cards too, for centralised critics. The array is new."""
        return full_states(self._games.states)

    def take_tally(self) -> dict[str, Array]:
        """Counts of rounds, calls, snaps and so on since the last call, each by game and seat, for logging."""
        return self._games.take_tally()

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(stored)
        own_arrays(self)
