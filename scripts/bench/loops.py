"""Our loops and the peers', all with uniformly random legal moves."""

import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import gymnasium
import numpy as np
import pettingzoo

import cambio_env
from cambio_env.batch import Games
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import NOBODY
from scripts.bench.timing import Loop, random_legal, timed, whole, window

GAMES = 1024


def aec(name: str, env_id: str) -> Loop:
    env: Any = pettingzoo.make("aec", env_id)
    env.reset(seed=0)

    def play() -> int:
        env.reset()
        decisions = 0
        for agent in env.agent_iter():
            observed, _, terminated, truncated, _ = env.last()
            done = terminated or truncated
            env.step(None if done else env.action_space(agent).sample(observed["action_mask"]))
            decisions += not done
        return decisions

    return Loop(name, env.last()[0]["observation"].size, whole(play))


def game() -> Loop:
    rng = random.Random(0)

    def play() -> int:
        game, decisions = cambio_env.Game(seed=rng.getrandbits(63)), 0
        while (seat := game.current_player) is not None:
            game.play(rng.choice(game.observe(seat)["action_mask"].nonzero()[0].tolist()))
            decisions += 1
        return decisions

    return Loop("`Game`", cambio_env.Game().observe(0)["observation"].size, whole(play))


def hanabi() -> Loop:
    import pyspiel

    rules, rng = pyspiel.load_game("hanabi"), random.Random(0)

    def play() -> int:
        state, decisions = rules.new_initial_state(), 0
        while not state.is_terminal():
            if state.is_chance_node():
                state.apply_action(rng.choices(*zip(*state.chance_outcomes(), strict=True))[0])
            else:
                state.observation_tensor()
                state.apply_action(rng.choice(state.legal_actions()))
                decisions += 1
        return decisions

    return Loop("OpenSpiel's Hanabi", rules.observation_tensor_size(), whole(play))


def batch(games: int = GAMES, players: int = 2, threads: int = 1, obs_type: str = "summary") -> Loop:
    ours, rng = cambio_env.Batch(games, players, 0, threads=threads, obs_type=obs_type), np.random.default_rng(0)
    name = f"`Batch.step`, {games:,} games" + (f", {threads} threads" if threads > 1 else "")
    return Loop(name, ours.observations.shape[1], lambda: (games, timed(ours.step, random_legal(ours.masks, rng))))


def with_thinking(loop: Loop, seconds: float) -> Loop:
    """As if a network chose the moves: the caller's core is busy for a while between steps."""

    def run() -> tuple[int, float]:
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            pass
        return loop.run()

    return loop._replace(run=run)


def halves(games: int) -> Loop:
    """Two batches that share nothing, each on its own thread: what the machine's second core has to give."""
    own, other, pool = batch(games // 2), batch(games // 2), ThreadPoolExecutor(1)

    def run() -> tuple[int, float]:
        job = pool.submit(window, other)
        return round(window(own) + job.result()), 1.0

    return Loop("halves", 0, run)


def pgx_leduc() -> Loop:
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env, rng = pgx.make("leduc_holdem"), np.random.default_rng(0)
    step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    keys = [jax.random.split(jax.random.PRNGKey(seed), GAMES) for seed in range(64)]
    states = [jax.jit(jax.vmap(env.init))(keys[0])]

    def advance(actions: Any, key: Any) -> None:
        states[0] = jax.block_until_ready(step(states[0], actions, key))

    def run() -> tuple[int, float]:
        actions = jax.device_put(random_legal(np.asarray(states[0].legal_action_mask), rng))
        return GAMES, timed(advance, jax.block_until_ready(actions), keys[rng.integers(len(keys))])

    return Loop("Pgx's Leduc hold'em, jitted", int(np.prod(env.observation_shape)), run)


def vector(name: str, mode: str) -> Loop:
    env, rng = gymnasium.make_vec("cambio_env:Cambio-v0", GAMES, mode), np.random.default_rng(0)
    observations, info = env.reset(seed=0)
    last: list[Any] = [observations, None, np.zeros(GAMES, bool), None, info]

    def step(actions: Any) -> None:
        last[:] = env.step(actions)

    def run() -> tuple[int, float]:
        deciding = GAMES - int(last[2].sum())  # the step that restarts a game is no decision
        return deciding, timed(step, random_legal(last[4]["action_mask"], rng))

    return Loop(name, observations.shape[1], run)


def single(name: str, env_id: str) -> Loop:
    """As a stock learner calls it: any action, through `gymnasium.make`'s wrappers, with its resets."""
    env = gymnasium.make(env_id)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=(64, 200))  # type: ignore[attr-defined]
    observation, rounds = env.reset(seed=0)[0], itertools.cycle(actions)

    def play() -> int:
        for action in (played := next(rounds)):
            if any(env.step(action)[2:4]):
                env.reset()
        return len(played)

    return Loop(name, observation.size, whole(play))


def engine(players: int) -> Loop:
    games, rng = Games(Setup.of("standard", players), GAMES), np.random.default_rng(0)
    games.reset(0)

    def step(actions: Any) -> None:
        games.step(games.rows, actions)
        ended = games.rows[games.seats == NOBODY]
        games.seed(ended)
        games.deal(ended)

    return Loop("engine", 0, lambda: (GAMES, timed(step, random_legal(games.states["legal"], rng))))


def fill(players: int) -> Loop:
    buffer = cambio_env.Batch(GAMES, players).observations.view(np.uint8)
    return Loop("fill", 0, lambda: (GAMES, timed(buffer.fill, 0)))
