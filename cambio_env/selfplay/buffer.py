"""The rollout buffer: a row for each of the learner's decisions, linked to the same seat's next."""

from collections.abc import Iterator

import numpy as np

from cambio_env.engine.state import Array

LAST = -1  # in place of a row. Each array that it may index has a spare one at its end


class RolloutBuffer:
    def __init__(self) -> None:
        self._memory = np.zeros(0, np.float32)  # for observations. New memory for each rollout would cost a tenth more

    def clear(self, states: Array, num_steps: int, observation_size: int) -> None:
        """Begin a rollout of so many steps. `states` are the recurrent states at its start, by game and seat."""
        num_games, num_players, _ = states.shape
        room = num_games * num_steps
        if room * observation_size > len(self._memory):
            self._memory = np.zeros(room * observation_size, np.float32)
        self._observations = self._memory[: room * observation_size].reshape(room, observation_size)
        self._rewards = np.zeros(room + 1, np.float32)
        self._following = np.full(room + 1, LAST)  # the same seat's next decision
        self._ended = np.zeros(room + 1, bool)
        self._origins = np.zeros(room, np.int64)
        self._first_states = np.pad(np.concatenate(states), [(0, 1), (0, 0)])
        self._origin = np.arange(num_games * num_players).reshape(num_games, num_players)  # in `_first_states`
        self._latest = np.full((num_games, num_players), LAST)
        self._added: list[dict[str, Array]] = []
        self.steps: list[slice] = []  # the rows of each
        self.size = 0

    def room(self) -> Array:
        """The free rows, into which the next observations are to be written."""
        return self._observations[self.size :]

    def add(self, at: tuple[Array, Array], columns: dict[str, Array]) -> None:
        """Add a decision for each of these games and seats."""
        rows = slice(self.size, self.size + len(at[0]))
        numbers = np.arange(rows.start, rows.stop)
        self._following[self._latest[at]] = numbers
        self._latest[at] = numbers
        self._origins[rows] = self._origin[at]
        self.size = rows.stop
        self._added.append({name: column for name, column in columns.items() if name != "observations"})
        self.steps.append(rows)

    def pay(self, rewards: Array, dones: Array) -> None:
        """Add each seat's reward to its latest decision."""
        self._rewards[self._latest] += rewards
        self._ended[self._latest[dones]] = True
        self._latest[dones] = self._origin[dones] = LAST

    def columns(self) -> dict[str, Array]:
        """The finished rollout, by name. It also sets `rewards`, `following` and `usable`, by row."""
        self.rewards, self.following = self._rewards[: self.size], self._following[: self.size]
        self.usable = self._ended[: self.size] | (self.following != LAST)
        joined = {name: np.concatenate([step[name] for step in self._added]) for name in next(iter(self._added), ())}
        return joined | {"observations": self._observations[: self.size]}

    def states_before(self, rows: Array) -> Array:
        """The recurrent state before each row that begins a sequence: as the rollout began, or else zero."""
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
    """Deal the sequences into minibatches. Each is its rows, step by step, and how many there are of each step."""
    for chosen in np.array_split(rng.permutation(len(sequences)), count):
        steps = sequences[np.sort(chosen)].T
        present = steps != LAST
        yield steps[present], [size for size in present.sum(axis=1).tolist() if size]
