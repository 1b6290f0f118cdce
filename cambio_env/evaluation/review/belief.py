"""What a face-down card is likely to be worth, going by what anybody can see: learnt from a policy's practice games.

The observation's own `estimate` reads nothing into a call, or the lack of one. Guessed by that alone, the hands make
a good move look little better than a poor one, and a review finds only about two thirds of the points lost.
"""

import numpy as np

from cambio_env.agents.side import Side
from cambio_env.agents.table import Table, one_lineup
from cambio_env.batch import Games
from cambio_env.encoding.features import POINTS
from cambio_env.encoding.layout import named_observation
from cambio_env.engine.cards import kind_of_face
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array

_OF_SLOTS = ("estimate", "value", "swapped_in", "displaced", "has_ceiling", "ceiling", "traded")
_OF_HOLDERS = ("caller", "cards", "last_thrown", "last_left")
_RIDGE = 5.0


class BeliefModel:
    """A linear correction to each hidden card's `estimate`."""

    def __init__(self, setup: Setup, side: Side, rounds: int, seed: int) -> None:
        self._players, self._games = setup.num_players, Games(setup, rounds)
        self._products: list[Array] = []
        self._games.reset(seed)
        table = Table(self._games, [side])
        table.seat(self._games.rows, one_lineup(*[0] * setup.num_players))
        table.play_on(self._games.rows, self._learn)
        products = np.sum(self._products, axis=0)
        self._weights = np.linalg.solve(products[:, :-1] + _RIDGE * np.eye(len(products)), products[:, -1])

    def values(self, observations: Array) -> Array:
        """In points, by observation and slot. Only those of hidden cards mean anything."""
        hidden, features = self._features(observations)
        values = np.zeros(hidden.shape)
        values[hidden] = (features[:, 0] + features @ self._weights) * POINTS
        return values.reshape(len(observations), -1)

    def _learn(self, rows: Array, actions: Array) -> None:
        states = self._games.states
        hidden, features = self._features(self._games.decision(rows).observations)
        index, steps, slots = hidden.nonzero()
        games = rows[index]
        cards = states["hands"][games, (self._games.seats[games] + steps) % self._players, slots]
        values = states["rules"]["values"][0][kind_of_face(states["faces"][games, cards])]
        self._products.append(features.T @ np.column_stack([features, values / POINTS - features[:, 0]]))

    def _features(self, observations: Array) -> tuple[Array, Array]:
        """Which slots hold a hidden card, and a row for each of those, with `estimate` first."""
        seen = named_observation(observations, self._players)
        hidden = (seen["slots.occupied"] > 0) & (seen["slots.known"] == 0)
        index, holder, _ = at = hidden.nonzero()
        slot = {name: seen[f"slots.{name}"][at] for name in _OF_SLOTS}
        hand = {name: seen[f"seats.{name}"][index, holder] for name in _OF_HOLDERS}
        ages = np.minimum(seen["slots.age"][at], 0.5), np.minimum(seen["turns"][index], 1)
        calls = hand["caller"] * slot["estimate"], hand["caller"] * hand["cards"]
        plain = np.column_stack(
            [*slot.values(), *hand.values(), *ages, *calls, slot["traded"] > 0, np.ones(len(index))]
        )
        # A card that its holder has seen was kept by choice, so everything means something else for it.
        return hidden, np.hstack([plain, plain * seen["slots.seen_by"][(*at, holder)][:, None]])
