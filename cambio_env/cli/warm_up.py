"""A short use of every version of every kernel.

Numba builds a version for each set of argument types. Most kernels have one for each of the engine's two records, and
those that encode have one for each observation too. A table takes the larger record if anybody at it needs news.
"""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cambio_env.agents.loading import load_policy
from cambio_env.agents.masks import Habits
from cambio_env.agents.player import sample
from cambio_env.batch import Games
from cambio_env.encoding.encoders import ENCODERS
from cambio_env.engine.setup import RECALL, SUMMARY, Setup
from cambio_env.engine.state import Array
from cambio_env.envs.batch import Batch
from cambio_env.envs.parallel import parallel_env
from cambio_env.envs.single import CambioEnv
from cambio_env.envs.vector import CambioVectorEnv
from cambio_env.evaluation.duel import evaluate
from cambio_env.evaluation.move_values import move_values
from cambio_env.game import Game
from cambio_env.game.kernels import cards_taken_one, margin_one
from cambio_env.selfplay.auxiliary import PRIVILEGED_SIZE, write_privileged, write_targets

_SHORT = {"preset": "standard", "max_turns": 2}


class _FirstMove:
    def __init__(self, obs_type: str) -> None:
        self.obs_type = obs_type

    def act_batch(self, observations: Array, masks: Array) -> Array:
        return masks.argmax(axis=1)


def _game() -> None:
    game = Game(_SHORT, seed=0)
    game.resample(0, seed=0)
    while not game.is_over:
        for seat in game.askable():
            game.ask(seat)
        game.play(game.legal_moves()[0])
    if not game.match_is_over:
        game.next_round()


def _openspiel() -> None:
    """What only its nodes call. The extra may be installed later."""
    games = _dealt(news=True)
    cards_taken_one(games.states, 0)
    margin_one(games.states, 0)


def _dealt(news: bool) -> Games:
    games = Games(Setup.of(obs_type=RECALL if news else SUMMARY), 2)
    games.reset(0)
    return games


def _one_seat(obs_type: str, opponent: str) -> None:
    options: dict[str, Any] = {"obs_type": obs_type, "opponents": ["counter", _FirstMove(opponent)], "num_players": 3}
    env, envs = CambioEnv(**options), CambioVectorEnv(2, **options)
    env.step(env.reset(seed=0)[1]["action_mask"].argmax())
    envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(axis=1))
    envs.state()


def _every_seat(obs_type: str) -> None:
    batch = Batch(2, seed=0, obs_type=obs_type)
    batch.step(batch.masks.argmax(axis=1))
    options: dict[str, Any] = {"rules": _SHORT, "obs_type": obs_type}
    for env in (parallel_env(**options), CambioVectorEnv(2, opponents="self", **options)):
        evaluate(_FirstMove(obs_type), env=env, deals=2)


def _evaluation(opponent: str) -> None:
    evaluate("random", _FirstMove(opponent), deals=4, rules=_SHORT, baseline="greedy")
    move_values(Game(_SHORT, seed=0), reference=_FirstMove(opponent), effort=0.01)


def _policies() -> None:
    batch = Batch(2, seed=0, rules="cabo")
    for name in ("random", "counter", "champion", "search"):
        load_policy(name, rules="cabo").act_batch(batch.observations, batch.masks)
    for never_guesses, dtype in itertools.product((False, True), (np.int8, np.bool_)):
        Habits(batch.setup, never_guesses=never_guesses).allowed(batch.observations, batch.masks.astype(dtype))
    for weights in (np.ones((1, 1), dtype) for dtype in (np.bool_, np.float32, np.float64)):
        sample(weights, np.zeros(1))


def _trainer(news: bool) -> None:
    """Its own kernels, which need no torch."""
    games = _dealt(news)
    write_privileged(games.states, games.rows, np.empty((2, PRIVILEGED_SIZE), np.float32))
    write_targets(games.states, games.rows, np.empty((2, 1), np.int8), np.empty_like(games.rows))


USES: list[Callable[[], None]] = [
    _game,
    _openspiel,
    *(partial(_one_seat, obs_type, opponent) for obs_type in ENCODERS for opponent in (SUMMARY, RECALL)),
    *(partial(_every_seat, obs_type) for obs_type in ENCODERS),
    *(partial(_evaluation, opponent) for opponent in (SUMMARY, RECALL)),
    _policies,
    *(partial(_trainer, news) for news in (False, True)),
]
