"""All the luck that the server uses."""

import random

from cambio_env.engine.setup import Setup
from cambio_env.game import Game


class Dealer:
    def __init__(self, rng: random.Random | None = None) -> None:
        self.rng = rng or random.SystemRandom()

    def seed(self) -> int:
        return self.rng.getrandbits(62)

    def deal(self, setup: Setup) -> Game:
        return Game(setup.rules, setup.num_players, self.seed(), forget=setup.forget)

    def deal_after(self, game: Game) -> Game:
        """The next round, with a seed of its own: else a finished round's record would give away every later deal."""
        return game.next_round(self.seed())
