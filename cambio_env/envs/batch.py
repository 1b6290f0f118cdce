"""The fastest way to play: every seat of many games, for self-play."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cambio_env.batch import Games
from cambio_env.batch.actions import as_actions
from cambio_env.batch.arrays import own_arrays
from cambio_env.batch.kernels import step_and_encode
from cambio_env.batch.outputs import Outputs
from cambio_env.batch.threads import MAX_THREADS, step_on_threads, usable_threads
from cambio_env.documented import explained_by
from cambio_env.encoding.encoders import for_every_seat
from cambio_env.encoding.full_state import full_states
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.envs.options import GAME_OPTIONS, check_names
from cambio_env.envs.showdown import showdowns_of
from cambio_env.envs.spaces import Batched
from cambio_env.errors import WrongType, brief, check_int


class Batch(Batched):
    """The fastest way to play every seat of many games. One whose episode ends restarts in the same step.

    Each array has a row for each game. `seats`, `observations` and `masks` are of the seat to move. `rewards` is what
    the last step paid each seat, `dones` whether it ended the episode, and `illegal` whether its action was. A seat
    often moves several times running, so keep advantages for each seat.
    """

    @explained_by(Setup.of)
    def __init__(
        self,
        num_envs: int = 1024,
        num_players: int = 2,
        seed: int | Sequence[int] | None = None,
        *,
        threads: int = 1,
        in_place: bool = False,
        **options: Any,
    ) -> None:
        """Its spaces have the names of a Gymnasium vector env's.

        Args:
            num_envs: The number of games, up to 1,000,000.
            seed: One for all the games, a list with one for each, or None for a random one.
            threads: How many cores share the games. The results do not depend on it.
            in_place: Refill the same arrays at every step. By default, one that you still hold is left as it is.
        """
        check_names(options, GAME_OPTIONS, "seed", "threads", "in_place")
        if not isinstance(in_place, bool):
            raise WrongType(f"in_place must be True or False, not {brief(in_place)}")
        self.setup = setup = for_every_seat(Setup.of(num_players=num_players, **options))
        self._games = Games(setup, num_envs)
        self.rules = setup.rules
        self.num_players = setup.num_players
        self.num_envs = len(self._games.rows)
        self.snap_mask = setup.snap_mask
        self._threads = usable_threads(min(check_int("threads", threads, 1, MAX_THREADS), self.num_envs))
        self._games.reset(seed)
        self._is_seeded = seed is not None
        self._outputs = Outputs(self._first_arrays(), in_place)

    # Read-only names: compiled code writes through these arrays and trusts their shapes.
    observations = property(lambda self: self._outputs.arrays[0])
    masks = property(lambda self: self._outputs.arrays[1])
    seats = property(lambda self: self._outputs.arrays[2])
    rewards = property(lambda self: self._outputs.arrays[3])
    dones = property(lambda self: self._outputs.arrays[4])
    illegal = property(lambda self: self._outputs.arrays[5])

    def _first_arrays(self) -> list[Array]:
        """Those of games that have just been dealt, in the order of the properties."""
        games = self._games
        observations, masks, self._moves, *_ = games.decision(games.rows)
        rewards = np.zeros((self.num_envs, self.num_players), np.float32)
        dones, illegal = np.zeros(self.num_envs, bool), np.zeros(self.num_envs, bool)
        return [observations, masks, games.seats.copy(), rewards, dones, illegal]

    def reset(self, seed: int | Sequence[int] | None = None) -> None:
        """Deal every game anew: from one seed, from one each, or else as each game's next episode."""
        games = self._games
        if seed is None and self._is_seeded:
            games.seed(games.rows)
            games.deal(games.rows)
            games.clear_outcomes()
        else:  # until a seed is given, each reset draws its own, or copies would all deal alike
            games.reset(seed)
            self._is_seeded = seed is not None
        for array, first in zip(self._outputs.to_fill(), self._first_arrays(), strict=True):
            array[...] = first

    def step(self, actions: Any) -> None:
        """Play one action in every game. If any is refused, no game moves."""
        games = self._games
        moves = games.look_up(games.rows, as_actions(actions, self.num_envs), self._moves)
        kept = games.encoder.tags, games.states, games.ledger, self._moves
        step_on_threads(self._threads, step_and_encode, moves, *kept, *self._outputs.to_fill())

    def action_name(self, game: int, action: int) -> str:
        """The move that an action number stands for now, in one of the games."""
        return self.setup.moves.name_of(action, self._moves[check_int("game", game, 0, self.num_envs - 1)])

    def showdowns(self) -> dict[str, Array]:
        """By game, `round_over` says whether the last step ended a round. Where so, the rest tell of that round."""
        return showdowns_of(self._games)

    def state(self) -> Array:
        """Everything in each game, hidden cards too, for centralised critics. The array is new."""
        return full_states(self.setup, self._games.states)

    def take_tally(self) -> dict[str, Array]:
        """Counts of rounds, calls, snaps and so on since the last call, each by game and seat, for logging."""
        return self._games.take_tally()

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(stored)
        own_arrays(self)
