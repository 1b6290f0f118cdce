"""The rollout buffer: a row for each of the learner's decisions, linked to the same seat's next."""

from collections.abc import Iterator

import numpy as np

from cambio_env.engine.state import Array

LAST = -1  # in place of a row. Each array that it may index has a spare one at its end


class RolloutBuffer:
    def __init__(self) -> None:
        self._memory = np.zeros(0, np.float32)  # for observations. New memory for each rollout would cost a tenth more

    def clear(self, states: Array, num_steps: int, observation_size: int) -> None:
        """`states` is by game and seat."""
        num_games, num_players, _ = states.shape
        room = num_games * num_steps
        if room * observation_size > len(self._memory):
            self._memory = np.zeros(room * observation_size, np.float32)
        self._observations = self._memory[: room * observation_size].reshape(room, observation_size)
        self._rewards, self._following = np.zeros(room + 1, np.float32), np.full(room + 1, LAST)
        self._ended, self._origins = np.zeros(room + 1, bool), np.zeros(room, np.int64)
        self._first_states = np.pad(np.concatenate(states), [(0, 1), (0, 0)])
        self._origin = np.arange(num_games * num_players).reshape(num_games, num_players)  # in `_first_states`
        self._latest = np.full((num_games, num_players), LAST)
        self._added: list[dict[str, Array]] = []
        self.steps: list[slice] = []  # the rows of each
        self.size = 0

    def room(self) -> Array:
        """For the next rows' observations to be written to."""
        return self._observations[self.size :]

    def add(self, at: tuple[Array, Array], columns: dict[str, Array]) -> None:
        """The decisions of these games and seats."""
        rows = slice(self.size, self.size + len(at[0]))
        self._following[self._latest[at]] = self._latest[at] = np.arange(rows.start, rows.stop)
        self._origins[rows], self.size = self._origin[at], rows.stop
        self._added.append({name: column for name, column in columns.items() if name != "observations"})
        self.steps.append(rows)

    def pay(self, rewards: Array, dones: Array) -> None:
        """Each seat's reward goes to its latest decision."""
        self._rewards[self._latest] += rewards
        self._ended[self._latest[dones]] = True
        self._latest[dones] = self._origin[dones] = LAST

    def columns(self) -> dict[str, Array]:
        """Once the rollout is over. It also sets `rewards`, `following` and `usable`, by row."""
        self.rewards, self.following = self._rewards[: self.size], self._following[: self.size]
        self.usable = self._ended[: self.size] | (self.following != LAST)
        joined = {name: np.concatenate([step[name] for step in self._added]) for name in next(iter(self._added), ())}
        return joined | {"observations": self._observations[: self.size]}

    def states_before(self, rows: Array) -> Array:
        """Of rows that begin a sequence: that seat's at the start of the rollout, or else zero."""
        return self._first_states[self._origins[rows]]

    def sequences(self, are_linked: bool) -> Array:
        """By sequence and step, the usable rows, padded with LAST. The longest sequences come first."""
        usable = np.append(self.usable, False)
        following = np.append(np.where(usable[self.following] & are_linked, self.following, LAST), LAST)
        usable[following] = False
        steps = [np.flatnonzero(usable)]
        while (following[steps[-1]] != LAST).any():
            steps.append(following[steps[-1]])
        sequences = np.stack(steps, axis=1)
        return sequences[np.argsort((sequences == LAST).sum(axis=1), kind="stable")]


def minibatches(sequences: Array, count: int, rng: np.random.Generator) -> Iterator[tuple[Array, list[int]]]:
    """The rows of each, step by step, and how many there are of each step."""
    for chosen in np.array_split(rng.permutation(len(sequences)), count):
        steps = sequences[np.sort(chosen)].T
        present = steps != LAST
        yield steps[present], [size for size in present.sum(axis=1).tolist() if size]
