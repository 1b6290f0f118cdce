"""Every interface deals, shows and pays the same, from one episode to the next."""

import pytest

import cambio_env
from cambio_env.envs.sb3 import CambioVecEnv
from cambio_env.envs.single import CambioEnv
from cambio_env.envs.vector import CambioVectorEnv
from tests.envs.players import Hashed, hashed_move, hashed_moves

SEED, EPISODES, GAMES = 11, 3, 2

# Each function yields, for game 0, seat 0's observation and mask at its decisions, and its return at each end.


def seen(observation, mask):
    return observation.tobytes() + mask.tobytes()


def by_batch(options):
    batch, total = cambio_env.Batch(GAMES, seed=SEED, **options), 0.0
    while True:
        if batch.seats[0] == 0:
            yield seen(batch.observations[0], batch.masks[0])
        batch.step(hashed_moves(batch.observations, batch.masks))
        total += float(batch.rewards[0, 0])
        if batch.dones[0]:
            yield total
            total = 0.0


def by_aec(options):
    env = cambio_env.env(**options)
    env.reset(seed=SEED)
    while True:
        total = 0.0
        for agent in env.agent_iter():
            observed, reward, done, _, _ = env.last()
            total += reward * (agent == "player_0")
            if agent == "player_0" and not done:
                yield seen(*observed.values())
            env.step(None if done else hashed_move(*observed.values()))
        yield total
        env.reset()


def by_single(options):
    env = CambioEnv(opponents=Hashed(), **options)
    (observation, info), total = env.reset(seed=SEED), 0.0
    while True:
        yield seen(observation, info["action_mask"])
        observation, reward, done, _, info = env.step(hashed_move(observation, info["action_mask"]))
        total += reward
        if done:
            yield total
            (observation, info), total = env.reset(), 0.0


def by_vector(options):
    envs = CambioVectorEnv(GAMES, opponents=Hashed(), **options)
    (observations, info), total, dones = envs.reset(seed=SEED), 0.0, [False]
    while True:
        yield total if dones[0] else seen(observations[0], info["action_mask"][0])
        total *= not dones[0]
        observations, rewards, dones, _, info = envs.step(hashed_moves(observations, info["action_mask"]))
        total += float(rewards[0])


def by_sb3(options):
    envs = CambioVecEnv(GAMES, opponents=Hashed(), seed=SEED, **options)
    observations, total = envs.reset(), 0.0
    while True:
        yield seen(observations[0], envs.action_masks()[0])
        observations, rewards, dones, _ = envs.step(hashed_moves(observations, envs.action_masks()))
        total += float(rewards[0])
        if dones[0]:
            yield total
            total = 0.0


def episodes(stream):
    decisions, returns = [], []
    while len(returns) < EPISODES:
        item = next(stream)
        (returns if isinstance(item, float) else decisions).append(item)
    return decisions, returns


@pytest.mark.parametrize("interface", [by_aec, by_single, by_vector, by_sb3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_players": 6, "reward": "win"},
        {"num_players": 3, "rules": "stick", "episode": "match", "snap_mask": "remembered", "forget": [0.1, 0, 0.5]},
    ],
)
def test_it_plays_the_game_of_a_batch(interface, options):
    decisions, returns = episodes(by_batch(options))
    assert any(returns)
    assert episodes(interface(options)) == (decisions, pytest.approx(returns, abs=1e-5))
