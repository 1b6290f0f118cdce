"""Playing games with the network, and keeping what it is to learn from."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cambio_env.agents.masks import remembered_only
from cambio_env.agents.modules import MASKED, device_of, evaluating
from cambio_env.agents.seating import Seating
from cambio_env.batch.games import ENCODERS
from cambio_env.encoding.layout import SUMMARY
from cambio_env.engine.rewards import NO_ACTION
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError
from cambio_env.selfplay.advantages import LAST, Moment, Outcomes, advantages_of, outcomes_of
from cambio_env.selfplay.league import League
from cambio_env.selfplay.network import Trainable
from cambio_env.selfplay.privileged import PRIVILEGED_SIZE, write_privileged
from cambio_env.selfplay.recipe import Recipe
from cambio_env.selfplay.training_games import TrainingGames


class Experience(NamedTuple):
    """A row per decision. Only the rows in `usable` are complete."""

    observations: Tensor
    masks: Tensor
    privileged: Tensor
    actions: Tensor
    log_probs: Tensor
    taught: Tensor  # the teacher's actions, while there is one
    advantages: Tensor
    returns: Tensor
    usable: Tensor


class Collector:
    """The learner has every seat that the league does not fill."""

    def __init__(self, recipe: Recipe, league: League, seed: int, shaping: Callable[..., Any] | None) -> None:
        self._recipe, self._setup, self._league, self._shaping = recipe, recipe.setup(), league, shaping
        table = recipe.replace(snap_mask="all").setup() if league.needs_all_snaps else self._setup
        self.games = TrainingGames(table, recipe.num_envs, seed)
        self.teacher: Seating | None = None  # asked at each of the learner's decisions
        self._seen = self.games.observe(self.games.rows)  # filled anew at each step, which is quicker than new arrays
        size = recipe.rollout_steps * recipe.num_envs
        self._observations = np.zeros((size, self._seen[0].shape[1]), np.float32)
        self._masks = np.zeros((size, len(table.moves)), bool)
        self._privileged = np.zeros((size, PRIVILEGED_SIZE), np.float32)
        self._actions, self._taught = np.zeros((2, size), np.int64)
        self._log_probs = np.zeros(size, np.float32)
        league.begin_episodes(np.ones(recipe.num_envs, bool))

    def collect(self, network: Trainable, rng: np.random.Generator) -> Experience:
        recipe, moments, used = self._recipe, [], 0
        self._league.draw(rng)
        with evaluating(network):
            for _ in range(recipe.rollout_steps):
                moments.append(self._step(network, rng, used))
                used += len(moments[-1].games)
        outcomes = outcomes_of(moments)
        outcomes = outcomes._replace(paid=self._shaped(outcomes) - recipe.decision_cost)
        advantages = advantages_of(moments, outcomes, recipe.gamma, recipe.gae_lambda)
        returns = advantages + np.concatenate([moment.values for moment in moments])
        stored = (self._observations, self._masks, self._privileged, self._actions, self._log_probs, self._taught)
        arrays = (*(array[:used] for array in stored), advantages, returns, np.flatnonzero(outcomes.usable))
        return Experience(*(torch.from_numpy(array).to(device_of(network)) for array in arrays))

    def _shaped(self, outcomes: Outcomes) -> Array:
        if self._shaping is None:
            return outcomes.paid
        rows = np.flatnonzero(outcomes.usable)
        following, paid = outcomes.following[rows], outcomes.paid.copy()
        dones, next_observations = following == LAST, self._observations[following]
        next_observations[dones] = 0
        shaped = self._shaping(self._observations[rows], self._actions[rows], paid[rows], next_observations, dones)
        if np.shape(shaped) != rows.shape or not np.isfinite(np.asarray(shaped)).all():
            raise CambioError(f"shaping must return a finite reward for each of the {len(rows)} decisions it is given")
        paid[rows] = shaped
        return paid

    def _step(self, network: Trainable, rng: np.random.Generator, start: int) -> Moment:
        games, actions = self.games, np.full(len(self.games.rows), NO_ACTION)
        theirs, their_actions = self._league.seating.choose(games, self._league.rows)
        actions[theirs] = their_actions
        own = games.rows[actions == NO_ACTION]
        observations, masks = self._observe(own)
        actions[own] = masks.argmax(axis=1)
        free = np.flatnonzero(np.count_nonzero(masks, axis=1) > 1)  # a forced move teaches nothing
        rows, choosing = slice(start, start + len(free)), own[free]
        np.take(observations, free, axis=0, out=self._observations[rows], mode="clip")  # clip: unbuffered
        self._masks[rows] = masks[free]
        write_privileged(games.states, choosing, self._privileged[rows])
        if self.teacher is not None:
            self._taught[rows] = self.teacher.choose(games, own)[1][free]
        seats, values = games.seats[choosing], self._choose(network, rows, rng)
        actions[choosing] = self._actions[rows]
        rewards, dones = games.step_all(actions)
        self._league.begin_episodes(dones)
        if self.teacher is not None:
            self.teacher.seat(games.rows[dones], 0)
        return Moment(choosing, seats, values, rewards, dones)

    def _observe(self, rows: Array) -> tuple[Array, Array]:
        observations, masks = (array[: len(rows)] for array in self._seen)
        ENCODERS[SUMMARY][1](self.games.states, rows, self.games.seats[rows], observations, masks)
        restricted = self._setup.snap_mask != self.games.setup.snap_mask
        return observations, remembered_only(self._setup, observations, masks) if restricted else masks != 0

    @torch.inference_mode()
    def _choose(self, network: Trainable, rows: slice, rng: np.random.Generator) -> Array:
        """Draw the actions of these rows, and return their values."""
        if rows.start == rows.stop:  # a user's network may not take an empty batch
            return np.zeros(0, np.float32)
        arrays = (self._observations[rows], self._privileged[rows], self._masks[rows])
        observations, privileged, masks = (torch.from_numpy(array).to(device_of(network)) for array in arrays)
        logits, values = network.with_value(observations, privileged)
        probabilities = torch.where(masks, logits, MASKED).softmax(1)
        running = probabilities.cumsum(1).cpu().numpy()
        if not np.isfinite(running[:, -1]).all():
            raise CambioError("the network's logits are no longer finite: lower the learning rates")
        actions = (running > rng.random((len(running), 1), np.float32) * 0.99999 * running[:, -1:]).argmax(axis=1)
        self._actions[rows] = actions
        self._log_probs[rows] = np.log(probabilities.cpu().numpy()[np.arange(len(actions)), actions])
        return values.cpu().numpy()
