"""Playing games with the network, and working out each decision's advantage."""

from collections import deque
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cambio_env.agents.policy import Policy, decide
from cambio_env.agents.policy_file import remembered_only
from cambio_env.batch import Batch
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError
from cambio_env.selfplay.network import Network
from cambio_env.selfplay.privileged import PRIVILEGED_SIZE, write_privileged
from cambio_env.selfplay.recipe import Recipe

MASKED = -1e9


class Experience(NamedTuple):
    """A row per decision. Only the rows in `usable` are complete."""

    observations: Tensor
    masks: Tensor
    privileged: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    usable: Tensor


class Moment(NamedTuple):
    """One step of all the games."""

    games: Array  # those in which the learner made a real choice
    seats: Array
    values: Array
    rewards: Array  # of every game and seat
    dones: Array


class Collector:
    """Plays a Batch. The learner has every seat, except in games against the league, where it has seat 0."""

    def __init__(self, batch: Batch, recipe: Recipe) -> None:
        self.batch, self._recipe, self._setup = batch, recipe, recipe.setup()
        self._in_league = np.arange(batch.num_envs) < round(recipe.league_share * batch.num_envs)
        size = recipe.rollout_steps * batch.num_envs
        self._observations = np.zeros((size, batch.observations.shape[1]), np.float32)
        self._masks = np.zeros((size, batch.masks.shape[1]), bool)
        self._privileged = np.zeros((size, PRIVILEGED_SIZE), np.float32)
        self._actions, self._log_probs = np.zeros(size, np.int64), np.zeros(size, np.float32)
        # The moves of the episodes under way, from which a checkpoint plays them again.
        self._log: deque[Array] = deque()
        self._ages = np.zeros(batch.num_envs, np.int64)

    def collect(self, network: Network, opponent: Policy, rng: np.random.Generator) -> Experience:
        recipe, moments, used = self._recipe, [], 0
        for _ in range(recipe.rollout_steps):
            moments.append(self._step(network, opponent, rng, used))
            used += len(moments[-1].games)
        advantages, usable = advantages_by_seat(moments, recipe.gamma, recipe.gae_lambda, recipe.decision_cost)
        returns = advantages + np.concatenate([moment.values for moment in moments])
        stored = (self._observations, self._masks, self._privileged, self._actions, self._log_probs)
        arrays = (*(array[:used] for array in stored), advantages, returns, np.flatnonzero(usable))
        return Experience(*(torch.from_numpy(array).to(network.card.weight.device) for array in arrays))

    def _step(self, network: Network, opponent: Policy, rng: np.random.Generator, start: int) -> Moment:
        batch = self.batch
        restricted = self._setup.snap_mask == "remembered" and batch.snap_mask == "all"
        masks = remembered_only(self._setup, batch.observations, batch.masks) if restricted else batch.masks != 0
        actions, theirs = masks.argmax(axis=1), self._in_league & (batch.seats != 0)
        if theirs.any():
            actions[theirs] = decide(opponent, batch.observations[theirs], batch.masks[theirs])
        games = np.flatnonzero(~theirs & (np.count_nonzero(masks, axis=1) > 1))  # a forced move teaches nothing
        rows, seats = slice(start, start + len(games)), batch.seats[games]
        np.take(batch.observations, games, axis=0, out=self._observations[rows], mode="clip")  # clip: unbuffered
        self._masks[rows] = masks[games]
        write_privileged(batch._games.states, games, self._privileged[rows])
        values = self._choose(network, rows, rng)
        actions[games] = self._actions[rows]
        batch.step(actions)
        self._remember(actions)
        return Moment(games, seats, values, batch.rewards.copy(), batch.dones.copy())

    @torch.inference_mode()
    def _choose(self, network: Network, rows: slice, rng: np.random.Generator) -> Array:
        """Draw the actions of these rows, and return their values."""
        arrays = (self._observations[rows], self._privileged[rows], self._masks[rows])
        observations, privileged, masks = (torch.from_numpy(array).to(network.card.weight.device) for array in arrays)
        logits, values = network.with_value(observations, privileged)
        probabilities = torch.where(masks, logits, MASKED).softmax(1)
        running = probabilities.cumsum(1).cpu().numpy()
        actions = (running > rng.random((len(running), 1), np.float32) * 0.99999 * running[:, -1:]).argmax(axis=1)
        self._actions[rows] = actions
        self._log_probs[rows] = np.log(probabilities.cpu().numpy()[np.arange(len(actions)), actions])
        return values.cpu().numpy()

    def _remember(self, actions: Array) -> None:
        self._ages = np.where(self.batch.dones, 0, self._ages + 1)
        self._log.append(actions.astype(np.uint8))
        for _ in range(len(self._log) - int(self._ages.max())):
            self._log.popleft()

    def games_under_way(self) -> dict[str, Array]:
        """Seeds and moves, not raw states: a file's contents then reach compiled code only as checked moves."""
        moves = np.array(self._log, np.uint8).reshape(-1, self.batch.num_envs)
        return {"seeds": self.batch._games.states["seed"].copy(), "ages": self._ages, "moves": moves}

    def resume_games(self, seeds: Array, ages: Array, moves: Array) -> None:
        tables = self.batch._games
        if ages.shape != tables.rows.shape or moves.shape[1:] != tables.rows.shape:
            raise CambioError("the checkpoint does not fit the run's recipe, at num_envs")
        tables.start(seeds)
        for step, actions in enumerate(moves):
            games = np.flatnonzero(ages >= len(moves) - step)
            tables.step(games, actions[games])
        self.batch._refresh()
        self.batch.take_tally()
        self._log, self._ages = deque(moves), ages


def advantages_by_seat(
    moments: list[Moment], gamma: float, gae_lambda: float, cost: float = 0.0
) -> tuple[Array, Array]:
    """Generalised advantages along each seat's own decisions, and which are usable.

    A seat's last decision in an unfinished episode has no outcome yet. It serves only as a value to look ahead to.
    """
    shape = moments[0].rewards.shape
    paid, next_value, next_advantage = (np.zeros(shape, np.float32) for _ in range(3))
    has_next = np.zeros(shape, bool)
    advantages, usable = [], []
    for games, seats, values, rewards, dones in reversed(moments):
        paid[dones] = next_value[dones] = next_advantage[dones] = 0
        has_next[dones] = True
        paid += rewards
        at = games, seats
        ahead = next_value[at] + gae_lambda * next_advantage[at]
        usable.append(has_next[at])
        advantages.append((paid[at] - cost + gamma * ahead - values) * usable[-1])
        paid[at], next_value[at], next_advantage[at], has_next[at] = 0, values, advantages[-1], True
    return np.concatenate(advantages[::-1]), np.concatenate(usable[::-1])
