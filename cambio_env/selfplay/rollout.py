"""Playing games with the network, and keeping what it is to learn from."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cambio_env.agents.masks import remembered_only
from cambio_env.agents.seating import OUTSIDE, Seating
from cambio_env.batch.games import encode
from cambio_env.encoding.house import encode_rules
from cambio_env.engine.moves import Verb
from cambio_env.engine.rewards import NO_ACTION
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError
from cambio_env.networks.adapters import device_of, evaluating
from cambio_env.selfplay.advantages import LAST, Moment, Outcomes, advantages_of, outcomes_of
from cambio_env.selfplay.decisions import Decisions, Store, reach_of
from cambio_env.selfplay.houses import Table
from cambio_env.selfplay.league import League
from cambio_env.selfplay.network import Inputs, Trainable
from cambio_env.selfplay.precision import Precision
from cambio_env.selfplay.privileged import write_privileged
from cambio_env.selfplay.recipe import Recipe
from cambio_env.selfplay.sampling import draw_actions
from cambio_env.selfplay.sequences import sequences_of
from cambio_env.selfplay.teaching import write_targets
from cambio_env.selfplay.training_games import TrainingGames


class Experience(NamedTuple):
    decisions: Decisions
    rules: Tensor | None  # by house, for a network that reads them
    advantages: Tensor
    returns: Tensor
    plain_returns: Tensor | None  # what its forecasts aim at
    sequences: Array  # of the usable rows: each alone, unless the network has a memory
    states: Tensor  # those at the start of the rollout, and last a row of zeros
    state_rows: Array  # by decision, its row in `states`, if it is the first of its sequence


class Collector:
    """Plays the games of one table. The learner has every seat that the league does not fill."""

    def __init__(
        self,
        recipe: Recipe,
        table: Table,
        league: League,
        network: Trainable,
        precision: Precision,
        store: Store,
        shaping: Callable[..., Any] | None,
    ) -> None:
        self._recipe, self._setup, self._league, self._shaping = recipe, table.setups[0], league, shaping
        self._network, self._precision, self._store, self._device = network, precision, store, device_of(network)
        if league.needs_all_snaps or network.state_size:
            table = table._replace(setups=[recipe.replace(snap_mask="all").setup()])
        self.games, self.share = TrainingGames(table, recipe.num_envs), table.shares.sum()
        self.teacher: Seating | None = None  # asked at each of the learner's decisions, in the houses that it knows
        self.is_own_house = np.array(
            [(each.rules, each.num_players) == (recipe.rules, recipe.num_players) for each in table.setups]
        )
        self.states = np.zeros((recipe.num_envs, self._setup.num_players, network.state_size), np.float32)
        self._rules = None
        if recipe.reads_rules:
            rules = np.stack([encode_rules(setup.rules, setup.num_players) for setup in table.setups])
            self._rules = torch.from_numpy(rules).to(self._device, precision.dtype)
        self._reach = reach_of(recipe, table.setups)
        self._actions = self._setup.moves.within(self._reach)  # by the network's numbers, the game's
        self._first_call = 0  # the turn before which the learner may not call
        league.begin_episodes(np.ones(recipe.num_envs, bool))

    def collect(self, rng: np.random.Generator, call_delay: int = 0) -> Experience:
        recipe, moments, used = self._recipe, [], 0
        self._first_call = call_delay * self._setup.num_players
        room = recipe.rollout_steps * self._precision.padded(recipe.num_envs)
        stored = self._store.room_for(room, self._setup, self._reach)
        states = np.pad(np.concatenate(self.states), [(0, 1), (0, 0)])
        with evaluating(self._network):
            for _ in range(recipe.rollout_steps):
                moments.append(self._step(stored.part(used, room), rng))
                used += len(moments[-1].games)
        return self._experience(stored.part(0, used), moments, states)

    def _experience(self, made: Decisions, moments: list[Moment], states: Array) -> Experience:
        recipe, outcomes = self._recipe, outcomes_of(moments)
        values, costs = (np.concatenate([getattr(moment, name) for moment in moments]) for name in ("values", "costs"))
        shaped = outcomes._replace(paid=self._shaped(made, outcomes) - costs)
        advantages, plain_returns = advantages_of(moments, values, shaped, recipe.gamma, recipe.gae_lambda), None
        if recipe.reads_rules:
            forecasts = np.concatenate([moment.forecasts for moment in moments])
            plain_returns = self._tensor(forecasts + advantages_of(moments, forecasts, outcomes, 1, recipe.gae_lambda))
        return Experience(
            Decisions(*map(self._tensor, made)),
            self._rules,
            self._tensor(advantages),
            self._tensor(advantages + values),
            plain_returns,
            sequences_of(outcomes) if self._network.state_size else np.flatnonzero(outcomes.usable)[:, None],
            self._tensor(states),
            _state_rows(moments),
        )

    def _tensor(self, array: Array | Tensor) -> Tensor:
        return torch.as_tensor(array, device=self._device)

    def _shaped(self, made: Decisions, outcomes: Outcomes) -> Array:
        if self._shaping is None:
            return outcomes.paid
        rows, observations = np.flatnonzero(outcomes.usable), made.observations.numpy()
        following, paid = outcomes.following[rows], outcomes.paid.copy()
        dones, next_observations = following == LAST, observations[following]
        next_observations[dones] = 0
        shaped = self._shaping(observations[rows], made.actions[rows], paid[rows], next_observations, dones)
        if np.shape(shaped) != rows.shape or not np.isfinite(np.asarray(shaped)).all():
            raise CambioError(f"shaping must return a finite reward for each of the {len(rows)} decisions it is given")
        paid[rows] = shaped
        return paid

    def _step(self, room: Decisions, rng: np.random.Generator) -> Moment:
        games, recipe, actions = self.games, self._recipe, np.full(len(self.games.rows), NO_ACTION)
        theirs, their_actions = self._league.seating.choose(games, self._league.rows)
        actions[theirs] = their_actions
        own = games.rows[actions == NO_ACTION]
        masks = self._masks(own)
        actions[own] = self._actions[masks.argmax(axis=1)]
        # A forced move teaches nothing, but a memory must see it.
        kept = np.flatnonzero(np.count_nonzero(masks, axis=1) > (0 if self._network.state_size else 1))
        made, choosing, seats = room.part(0, len(kept)), own[kept], games.seats[own[kept]]
        made.masks[:] = masks[kept]
        self._record(choosing, made)
        if self.teacher is not None:
            made.taught[:] = self._taught(self.teacher, own)[choosing]
        values, forecasts = self._choose(room, (choosing, seats), rng)
        actions[choosing] = self._actions[made.actions]
        is_late = games.states["turns"][choosing] >= recipe.free_turns * self._setup.num_players
        return Moment(
            choosing, seats, values, forecasts, is_late * np.float32(recipe.decision_cost), *self._play(actions)
        )

    def _taught(self, teacher: Seating, rows: Array) -> Array:
        """By game, in the network's numbers."""
        taught, (asked, actions) = np.full(len(self.games.rows), NO_ACTION), teacher.choose(self.games, rows)
        taught[asked] = np.searchsorted(self._actions, actions)
        return taught

    def seat_teacher(self, rows: Array) -> None:
        if self.teacher is not None:
            self.teacher.seat(rows, np.where(self.is_own_house[self.games.houses[rows], None], 0, OUTSIDE))

    def _masks(self, rows: Array) -> Array:
        games, masks = self.games, self.games.states["legal"][rows] != 0
        if self._setup.snap_mask != games.setup.snap_mask:
            masks = remembered_only(self._setup, *games.observe(rows))
        if self._first_call:
            masks[games.states["turns"][rows] < self._first_call, Verb.CALL] = False
        return masks.take(self._actions, axis=1)

    def _record(self, rows: Array, made: Decisions) -> None:
        """All that the movers of these games see, and what the losses need to know of the games."""
        games, observations = self.games, np.empty(made.observations.shape, np.float32)
        encode(
            games.states, rows, games.seats[rows], self._setup.obs_type, observations, np.empty((len(rows), 0), np.int8)
        )
        made.observations.copy_(torch.from_numpy(observations))
        made.houses[:] = games.houses[rows]
        write_privileged(games.states, rows, made.privileged)
        if self._recipe.naming_loss or self._recipe.snap_loss:
            write_targets(games.states, rows, made.kinds, made.snaps)

    @torch.inference_mode()
    def _choose(self, room: Decisions, at: tuple[Array, Array], rng: np.random.Generator) -> tuple[Array, Array]:
        """Draw the actions of the first rows, which are of these games and seats. Returns values and forecasts."""
        count = len(at[0])
        if not count:  # a user's network may not take an empty batch
            return np.zeros(0, np.float32), np.zeros(0, np.float32)
        made = room.part(0, self._precision.padded(count))
        observations, masks, privileged, houses, states = map(self._tensor, (*made[:4], self.states[at]))
        rules = None if self._rules is None else self._rules.index_select(0, houses)
        outputs = self._network.unroll(
            Inputs(observations, masks, privileged.to(observations), states, [len(masks)], rules)
        )
        if outputs.states is not None:
            self.states[at] = outputs.states.cpu().numpy()
        logits, values = (output[:count].float().cpu().numpy() for output in outputs[:2])
        draw_actions(np.ascontiguousarray(logits), made.masks[:count], rng.random(count), made.actions, made.log_probs)
        if not np.isfinite(made.log_probs).all():
            raise CambioError("the network's logits are no longer finite: lower the learning rates")
        return values, values if outputs.forecasts is None else outputs.forecasts[:count].float().cpu().numpy()

    def _play(self, actions: Array) -> tuple[Array, Array]:
        rewards, dones = self.games.step_all(actions)
        self.states[dones] = 0
        self._league.begin_episodes(dones)
        self.seat_teacher(self.games.rows[dones])
        return rewards, dones


def _state_rows(moments: list[Moment]) -> Array:
    """A seat goes on from its state at the start of the rollout, until its episode ends."""
    shape = moments[0].rewards.shape
    places, rows = np.arange(np.prod(shape)).reshape(shape), []
    for moment in moments:
        rows.append(places[moment.games, moment.seats])
        places[moment.dones] = LAST
    return np.concatenate(rows)
