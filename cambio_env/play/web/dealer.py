"""All the luck that the server uses."""

import random
from collections.abc import Sequence

from cambio_env.engine.setup import Setup
from cambio_env.game import Game


class Dealer:
    def __init__(self, rng: random.Random | None = None) -> None:
        self.rng = rng or random.SystemRandom()

    def seed(self) -> int:
        return self.rng.getrandbits(62)

    def deal(self, setup: Setup, lead: int | None = None, totals: Sequence[int] | None = None, played: int = 0) -> Game:
        """A round with a seed of its own.

        `Game.next_round` keeps the match's seed, so a finished round's record would give away every later deal.
        """
        rules, seats, forget = setup.rules, setup.num_players, setup.forget
        return Game(rules, seats, self.seed(), first_player=lead, forget=forget, totals=totals, rounds_played=played)
