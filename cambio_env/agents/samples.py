"""Real decisions, on which to try a network before it plays."""

import numpy as np

from cambio_env.batch import Games
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import NOBODY, Array


def sample_decisions(setup: Setup) -> list[tuple[Array, Array]]:
    """Real observations and masks, from some steps of random play."""
    games, rng, steps = Games(setup, 64), np.random.default_rng(0), []
    games.reset(0)
    for _ in range(12):
        observations, masks, *_ = games.decision(games.rows)
        steps.append((observations, masks != 0))
        legal = games.states["legal"][:, : len(setup.moves)]
        games.step(games.rows, (legal * (1 + rng.random(legal.shape))).argmax(axis=1))
        ended = games.rows[games.seats == NOBODY]
        games.seed(ended)
        games.deal(ended)
    return steps
