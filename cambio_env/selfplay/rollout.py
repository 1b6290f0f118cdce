"""Playing games with the network, and working out each decision's advantage."""

from collections import deque
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cambio_env.agents.masks import remembered_only
from cambio_env.agents.modules import MASKED, device_of
from cambio_env.batch import Games
from cambio_env.encoding.layout import observation_size
from cambio_env.engine.rewards import NO_ACTION
from cambio_env.engine.state import NOBODY, Array
from cambio_env.errors import CambioError
from cambio_env.selfplay.league import League
from cambio_env.selfplay.network import Network
from cambio_env.selfplay.privileged import PRIVILEGED_SIZE, write_privileged
from cambio_env.selfplay.recipe import Recipe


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
    """Plays the training games. The learner has every seat that the league does not fill."""

    def __init__(self, recipe: Recipe, league: League, seed: int) -> None:
        self._recipe, self._setup, self._league = recipe, recipe.setup(), league
        table = recipe.replace(snap_mask="all").setup() if league.needs_all_snaps else self._setup
        self.games = Games(table, recipe.num_envs, seed)
        size = recipe.rollout_steps * recipe.num_envs
        self._observations = np.zeros((size, observation_size(table)), np.float32)
        self._masks = np.zeros((size, len(table.moves)), bool)
        self._privileged = np.zeros((size, PRIVILEGED_SIZE), np.float32)
        self._actions, self._log_probs = np.zeros(size, np.int64), np.zeros(size, np.float32)
        # The moves of the episodes under way, from which a checkpoint plays them again.
        self._log: deque[Array] = deque()
        self._ages = np.zeros(recipe.num_envs, np.int64)
        league.begin_episodes(self._ages == 0)

    def collect(self, network: Network, rng: np.random.Generator) -> Experience:
        recipe, moments, used = self._recipe, [], 0
        self._league.draw(rng)
        for _ in range(recipe.rollout_steps):
            moments.append(self._step(network, rng, used))
            used += len(moments[-1].games)
        advantages, usable = advantages_by_seat(moments, recipe.gamma, recipe.gae_lambda, recipe.decision_cost)
        returns = advantages + np.concatenate([moment.values for moment in moments])
        stored = (self._observations, self._masks, self._privileged, self._actions, self._log_probs)
        arrays = (*(array[:used] for array in stored), advantages, returns, np.flatnonzero(usable))
        return Experience(*(torch.from_numpy(array).to(device_of(network)) for array in arrays))

    def _step(self, network: Network, rng: np.random.Generator, start: int) -> Moment:
        games, actions = self.games, np.full(len(self.games.rows), NO_ACTION)
        theirs, their_actions = self._league.seating.choose(games, self._league.rows)
        actions[theirs] = their_actions
        own = games.rows[actions == NO_ACTION]
        observations, masks = games.observe(own)
        restricted = self._setup.snap_mask != games.setup.snap_mask
        masks = remembered_only(self._setup, observations, masks) if restricted else masks != 0
        actions[own] = masks.argmax(axis=1)
        free = np.flatnonzero(np.count_nonzero(masks, axis=1) > 1)  # a forced move teaches nothing
        rows, choosing = slice(start, start + len(free)), own[free]
        np.take(observations, free, axis=0, out=self._observations[rows], mode="clip")  # clip: unbuffered
        self._masks[rows] = masks[free]
        write_privileged(games.states, choosing, self._privileged[rows])
        seats, values = games.seats[choosing], self._choose(network, rows, rng)
        actions[choosing] = self._actions[rows]
        return Moment(choosing, seats, values, *self._play(actions))

    def _play(self, actions: Array) -> tuple[Array, Array]:
        """Step every game, and restart those that end. Returns the rewards, and which did."""
        games = self.games
        games.rewards[:] = 0
        games.step(games.rows, actions)
        dones = games.seats == NOBODY
        games.restart(games.rows[dones])
        self._league.begin_episodes(dones)
        self._ages = np.where(dones, 0, self._ages + 1)
        self._log.append(actions.astype(np.uint8))
        for _ in range(len(self._log) - int(self._ages.max())):
            self._log.popleft()
        return games.rewards.copy(), dones

    @torch.inference_mode()
    def _choose(self, network: Network, rows: slice, rng: np.random.Generator) -> Array:
        """Draw the actions of these rows, and return their values."""
        arrays = (self._observations[rows], self._privileged[rows], self._masks[rows])
        observations, privileged, masks = (torch.from_numpy(array).to(device_of(network)) for array in arrays)
        logits, values = network.with_value(observations, privileged)
        probabilities = torch.where(masks, logits, MASKED).softmax(1)
        running = probabilities.cumsum(1).cpu().numpy()
        actions = (running > rng.random((len(running), 1), np.float32) * 0.99999 * running[:, -1:]).argmax(axis=1)
        self._actions[rows] = actions
        self._log_probs[rows] = np.log(probabilities.cpu().numpy()[np.arange(len(actions)), actions])
        return values.cpu().numpy()

    def games_under_way(self) -> dict[str, Array]:
        """Seeds and moves, not raw states: a file's contents then reach compiled code only as checked moves."""
        moves = np.array(self._log, np.uint8).reshape(-1, len(self._ages))
        return {"seeds": self.games.states["seed"].copy(), "ages": self._ages, "moves": moves}

    def resume_games(self, seeds: Array, ages: Array, moves: Array) -> None:
        games = self.games
        if ages.shape != games.rows.shape or moves.shape[1:] != games.rows.shape:
            raise CambioError("the checkpoint does not fit the run's recipe, at num_envs")
        games.start(seeds)
        for step, actions in enumerate(moves):
            rows = np.flatnonzero(ages >= len(moves) - step)
            self._league.seating.choose(games, rows)  # only so that members with a memory get it back
            games.step(rows, actions[rows])
        games.take_tally()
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
