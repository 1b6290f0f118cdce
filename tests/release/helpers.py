"""Apart from the other tests' helpers, which import the package's insides."""

import tomllib
import zlib
from pathlib import Path

import numpy as np

import cambio_env

HERE = Path(__file__).parent
DATA = HERE.parent / "data"
SURFACE = tomllib.loads((HERE / "surface.toml").read_text())
RESULTS = tomllib.loads((HERE / "results.toml").read_text())
CALL = 2


def checksum(*values):
    """Of values, and of arrays' types and shapes too."""
    found = 0
    for value in values:
        if isinstance(value, np.ndarray):
            value = (value.dtype.name, value.shape, zlib.crc32(value.tobytes()))
        found = zlib.crc32(repr(value).encode(), found)
    return found


def move(observation, mask, salt=0):
    """A legal move that hangs on every bit of the observation. It seldom calls, so that rounds get somewhere."""
    number, legal = zlib.crc32(observation.tobytes(), salt), np.flatnonzero(mask).tolist()
    if CALL in legal and number % 5:
        legal.remove(CALL)
    return legal[number // 5 % len(legal)]


def moves(observations, masks):
    return np.array([move(*pair) for pair in zip(observations, masks, strict=True)])


class Remembering(cambio_env.Policy):
    """Its moves hang on its whole episode, so a missed `reset` or a copy shared between seats changes them."""

    def reset(self):
        self.memory = 0

    def act(self, observed):
        self.memory = zlib.crc32(observed["observation"].tobytes(), self.memory)
        return move(observed["observation"], observed["action_mask"], self.memory)


def figures(result):
    return [result.deals, result.margin, *result.margin_ci, result.win_rate, *result.win_rate_ci]


def positions():
    """Observations and masks from some way into a round, for comparing networks. No network had a say in them."""
    batch = cambio_env.Batch(6, seed=0, snap_mask="remembered")
    for _ in range(8):
        batch.step(moves(batch.observations, batch.masks))
    return batch.observations, batch.masks
