"""`TogetherTable`: a table at which every seat acts at every step. See `batch/together.py`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cambio_env.agents.side import Side
from cambio_env.agents.spec import TEXT
from cambio_env.agents.table import OUTSIDE, Table, Watch
from cambio_env.agents.table_kernels import luck_in
from cambio_env.batch import Games
from cambio_env.batch.together import decide_together, look_up_together, step_together
from cambio_env.encoding.encoders import Decision
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError


class TogetherTable(Table):
    """Its players move in the caller's steps, and are still shown only their own decisions.

    The games must ask everyone to snap, so the table keeps each seat's snap mask itself.
    """

    def __init__(
        self, games: Games, sides: Sequence[Side] = (), branches: Array | None = None, usual: Setup | None = None
    ) -> None:
        super().__init__(games, sides, branches, usual)
        self._remembered = np.full_like(games.rows, self._usual_remembered)

    def set_sides(self, sides: Sequence[Side]) -> None:
        for player in (player for side in sides for player in side.players):
            if player.policy.obs_type == TEXT:
                raise CambioError(f"{player.name} reads text, so it cannot play where all the seats act together")
        super().set_sides(sides)

    def deal(self, rows: Array, lineups: Array, variants: Array | None = None, **first_round: Any) -> None:
        if self.players:
            self._remembered[rows] = self.seat(rows, lineups)
        self.games.deal(rows, variants, **first_round)

    def play_on(self, rows: Array, watch: Watch | None = None) -> None:
        """Do nothing, since no seat moves but in `step`."""

    def decide(self, rows: Array) -> tuple[Decision, Array]:
        """Every seat's decision in these games, and whether the caller must choose for it."""
        decision, chooses = decide_together(self.games, rows, self._remembered, self.games.encoder)
        if self.players:
            self._hide_players(rows, decision, chooses)
        return decision, chooses

    def _hide_players(self, rows: Array, decision: Decision, chooses: Array) -> None:
        """To the caller, a player's seat always waits, and sees what the caller's own first seat does."""
        is_seated = self._seats["player"][rows] != OUTSIDE
        width, seated = is_seated.shape[1], np.flatnonzero(is_seated)
        games = seated // width
        decision.observations[seated] = decision.observations[games * width + is_seated.argmin(axis=1)[games]]
        decision.masks[seated] = self.games.encoder.only_pass()
        chooses[seated] = False

    def step(self, rows: Array, actions: Array, decision: Decision, chooses: Array) -> None:
        """Move the games in `rows`, by the caller's int64 actions and the players' own.

        The last three arguments have a row for each seat of every game, and `actions` are overwritten.
        """
        moves = look_up_together(self.games, actions, decision, chooses)
        if self.players:
            chooses = chooses.copy()
            for place in range(len(self.players)):
                self._add_moves_of(place, rows, chooses, moves)
        step_together(self.games, rows, self._remembered, chooses, moves)

    def _add_moves_of(self, place: int, rows: Array, chooses: Array, moves: Array) -> None:
        """Ask one of the players, wherever it has a choice in these games."""
        player, width = self.players[place], self.games.setup.num_players
        rows = rows[(self._seats["player"][rows] == place).any(axis=1)]
        if not len(rows):
            return
        decision, asked = decide_together(self.games, rows, self._remembered, player.encoder)
        own = np.flatnonzero(asked & (self._seats["player"][rows] == place).ravel())
        if len(own):
            games, seats, luck = rows[own // width], own % width, np.empty(len(own))
            luck_in(self.games.states, self._seats, games, seats, luck)
            decision = decision.part(own)._replace(luck=luck, places=(games, seats))
            moves[games * width + seats] = self._ask(player, decision)
            chooses[games * width + seats] = True
