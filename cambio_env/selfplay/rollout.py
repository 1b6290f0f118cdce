"""Playing games with the network, and keeping what it is to learn from."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cambio_env.agents.masks import remembered_only
from cambio_env.agents.modules import MASKED, device_of, evaluating
from cambio_env.agents.seating import Seating
from cambio_env.batch.games import encode
from cambio_env.engine.moves import Verb
from cambio_env.engine.rewards import NO_ACTION
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError
from cambio_env.selfplay.advantages import LAST, Moment, Outcomes, advantages_of, outcomes_of
from cambio_env.selfplay.league import League
from cambio_env.selfplay.network import Inputs, Trainable
from cambio_env.selfplay.privileged import PRIVILEGED_SIZE, write_privileged
from cambio_env.selfplay.recipe import Recipe
from cambio_env.selfplay.sequences import sequences_of
from cambio_env.selfplay.teaching import write_targets
from cambio_env.selfplay.training_games import TrainingGames


class Decisions(NamedTuple):
    """A row for each of the learner's decisions, as arrays or as tensors."""

    observations: Any
    masks: Any
    privileged: Any
    actions: Any
    log_probs: Any
    taught: Any  # the teacher's actions, while there is one
    kinds: Any  # this and the next are the targets of the side losses
    snaps: Any


class Experience(NamedTuple):
    decisions: Decisions
    advantages: Tensor
    returns: Tensor
    sequences: Array  # of the usable rows: each alone, unless the network has a memory
    states: Tensor  # those at the start of the rollout, and last a row of zeros
    state_rows: Array  # by decision, its row in `states`, if it is the first of its sequence


class Collector:
    """The learner has every seat that the league does not fill."""

    def __init__(
        self, recipe: Recipe, league: League, seed: int, state_size: int, shaping: Callable[..., Any] | None
    ) -> None:
        self._recipe, self._setup, self._league, self._shaping = recipe, recipe.setup(), league, shaping
        table = recipe.replace(snap_mask="all").setup() if league.needs_all_snaps or state_size else self._setup
        self.games = TrainingGames(table, recipe.num_envs, seed)
        self.teacher: Seating | None = None  # asked at each of the learner's decisions
        self.states = np.zeros((recipe.num_envs, recipe.num_players, state_size), np.float32)
        self._seen = self.games.observe(self.games.rows)  # filled anew at each step, which is quicker than new arrays
        self._first_call = 0  # the turn before which the learner may not call
        size, slots = recipe.rollout_steps * recipe.num_envs, recipe.num_players * recipe.rules.max_hand
        self._stored = Decisions(
            observations=np.zeros((size, self._seen[0].shape[1]), np.float32),
            masks=np.zeros((size, len(table.moves)), bool),
            privileged=np.zeros((size, PRIVILEGED_SIZE), np.float32),
            log_probs=np.zeros(size, np.float32),
            kinds=np.zeros((size, slots), np.int8),
            **{name: np.zeros(size, np.int64) for name in ("actions", "taught", "snaps")},
        )
        league.begin_episodes(np.ones(recipe.num_envs, bool))

    def collect(self, network: Trainable, rng: np.random.Generator, call_delay: int = 0) -> Experience:
        recipe, moments, used = self._recipe, [], 0
        self._first_call = call_delay * recipe.num_players
        self._league.draw(rng)
        states = np.pad(np.concatenate(self.states), [(0, 1), (0, 0)])
        with evaluating(network):
            for _ in range(recipe.rollout_steps):
                moments.append(self._step(network, rng, used))
                used += len(moments[-1].games)
        outcomes = outcomes_of(moments)
        outcomes = outcomes._replace(paid=self._shaped(outcomes) - recipe.decision_cost)
        advantages = advantages_of(moments, outcomes, recipe.gamma, recipe.gae_lambda)
        returns = advantages + np.concatenate([moment.values for moment in moments])
        sequences = sequences_of(outcomes) if network.state_size else np.flatnonzero(outcomes.usable)[:, None]

        def tensor(array: Array) -> Tensor:
            return torch.from_numpy(array).to(device_of(network))

        decisions = Decisions(*(tensor(column[:used]) for column in self._stored))
        return Experience(
            decisions, tensor(advantages), tensor(returns), sequences, tensor(states), _state_rows(moments)
        )

    def _shaped(self, outcomes: Outcomes) -> Array:
        if self._shaping is None:
            return outcomes.paid
        rows = np.flatnonzero(outcomes.usable)
        following, paid = outcomes.following[rows], outcomes.paid.copy()
        dones, next_observations = following == LAST, self._stored.observations[following]
        next_observations[dones] = 0
        shaped = self._shaping(
            self._stored.observations[rows], self._stored.actions[rows], paid[rows], next_observations, dones
        )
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
        # A forced move teaches nothing, but a memory must see it.
        kept = np.flatnonzero(np.count_nonzero(masks, axis=1) > (0 if network.state_size else 1))
        rows, choosing = Decisions(*(column[start : start + len(kept)] for column in self._stored)), own[kept]
        np.take(observations, kept, axis=0, out=rows.observations, mode="clip")  # clip: unbuffered
        rows.masks[:] = masks[kept]
        write_privileged(games.states, choosing, rows.privileged)
        if self._recipe.naming_loss or self._recipe.snap_loss:
            write_targets(games.states, choosing, rows.kinds, rows.snaps)
        if self.teacher is not None:
            rows.taught[:] = self.teacher.choose(games, own)[1][kept]
        seats = games.seats[choosing]
        values = self._choose(network, rows, (choosing, seats), rng)
        actions[choosing] = rows.actions
        return Moment(choosing, seats, values, *self._play(actions))

    def _observe(self, rows: Array) -> tuple[Array, Array]:
        games, (observations, masks) = self.games, (array[: len(rows)] for array in self._seen)
        encode(games.states, rows, games.seats[rows], self._setup.obs_type, observations, masks)
        if self._first_call:
            masks[games.states["turns"][rows] < self._first_call, Verb.CALL] = 0
        restricted = self._setup.snap_mask != games.setup.snap_mask
        return observations, remembered_only(self._setup, observations, masks) if restricted else masks != 0

    @torch.inference_mode()
    def _choose(self, network: Trainable, rows: Decisions, at: tuple[Array, Array], rng: np.random.Generator) -> Array:
        """Draw the actions of these rows, which are of these games and seats, and return their values."""
        if not len(rows.masks):  # a user's network may not take an empty batch
            return np.zeros(0, np.float32)
        arrays = (rows.observations, rows.masks, rows.privileged, self.states[at])
        device = device_of(network)
        observations, masks, privileged, states = (torch.from_numpy(array).to(device) for array in arrays)
        outputs = network.unroll(Inputs(observations, masks, privileged, states, [len(masks)]))
        if outputs.states is not None:
            self.states[at] = outputs.states.cpu().numpy()
        probabilities = torch.where(masks, outputs.logits, MASKED).softmax(1)
        running = probabilities.cumsum(1).cpu().numpy()
        if not np.isfinite(running[:, -1]).all():
            raise CambioError("the network's logits are no longer finite: lower the learning rates")
        actions = (running > rng.random((len(running), 1), np.float32) * 0.99999 * running[:, -1:]).argmax(axis=1)
        rows.actions[:] = actions
        rows.log_probs[:] = np.log(probabilities.cpu().numpy()[np.arange(len(actions)), actions])
        return outputs.values.cpu().numpy()

    def _play(self, actions: Array) -> tuple[Array, Array]:
        rewards, dones = self.games.step_all(actions)
        self.states[dones] = 0
        self._league.begin_episodes(dones)
        if self.teacher is not None:
            self.teacher.seat(self.games.rows[dones], 0)
        return rewards, dones


def _state_rows(moments: list[Moment]) -> Array:
    """A seat goes on from its state at the start of the rollout, until its episode ends."""
    shape = moments[0].rewards.shape
    places, rows = np.arange(np.prod(shape)).reshape(shape), []
    for moment in moments:
        rows.append(places[moment.games, moment.seats])
        places[moment.dones] = LAST
    return np.concatenate(rows)
