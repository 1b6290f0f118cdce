"""The learner's env: many games under houses of one size, with its opponents, its teacher and every seat's state."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cambio_env.agents.loaded import LoadedPolicy, members_of
from cambio_env.agents.masks import is_idle_window, remembered_only
from cambio_env.agents.player import sample
from cambio_env.agents.side import Side, apart, sit_down
from cambio_env.agents.table import OUTSIDE, Table
from cambio_env.batch import Games
from cambio_env.batch.seeds import spread_seeds
from cambio_env.encoding.encoders import Decision, encoder_for
from cambio_env.encoding.house import encode_rules
from cambio_env.engine.moves import Verb
from cambio_env.engine.rewards import NO_ACTION
from cambio_env.engine.setup import SUMMARY, Setup
from cambio_env.engine.state import NOBODY, Array
from cambio_env.networks.adapters import device_of
from cambio_env.networks.base import Inputs, Network
from cambio_env.selfplay.auxiliary import PRIVILEGED_SIZE, write_privileged, write_targets
from cambio_env.selfplay.league import League
from cambio_env.selfplay.randomization import Houses
from cambio_env.selfplay.recipe import Recipe
from cambio_env.selfplay.under_way import replay, under_way

SELF_PLAY = -1  # in place of a member of the league: the learner has every seat


class TableEnv:
    """In a league game, one member fills all seats but 0, for a whole episode. An episode's seed picks its house.

    `teachers` has the teacher, if any, of each house. It is asked at each of the learner's decisions.
    """

    first_call = 0  # turns each before the learner may call

    def __init__(
        self, recipe: Recipe, houses: Houses, network: Network, league: League, teachers: Sequence[LoadedPolicy | None]
    ) -> None:
        self._recipe = recipe
        self._houses = houses
        self._setup = houses.setups[0]
        self._league = league
        self._device = device_of(network)
        self._encoder = encoder_for(self._setup)
        # A memory is shown every snap window, even one in which it may only pass, unless its observation has none.
        shows_windows = network.state_size > 0 and self._encoder.snap_mask is None
        self._skips_windows = network.state_size > 0 and not shows_windows
        asks_learner = shows_windows or any(map(_needs_every_window, members_of(teachers)))
        setups = _asking(houses.setups, asks_learner)
        self.games = Games(setups, recipe.num_envs, logged=True)
        self._opponents = Table(self.games, self._sit_opponents())
        self._teachers = Table(self.games, _sit_teachers(teachers, setups))
        self._is_taught = np.array([each is not None for each in teachers])
        self.states = np.zeros((recipe.num_envs, self._setup.num_players, network.state_size), np.float32)
        self.members = np.full(recipe.num_envs, SELF_PLAY)
        self._rules = self._encoded_rules() if recipe.reads_rules else None
        anyone_asked = asks_learner or any(map(_is_asked_to_guess, members_of(league.fixed)))
        self._reach = reach_of(recipe, _asking(houses.setups, anyone_asked))
        self.observation_size = self._encoder.layout.size(self._setup.num_players, self._reach)
        is_narrow = self._reach < self._encoder.reach
        self._narrow_actions = self._setup.moves.within(self._reach) if is_narrow else None

    def _sit_opponents(self) -> list[Side]:
        """A side for each of the league's fixed policies in each house."""
        sides = []
        for policy in map(apart, self._league.fixed):  # every table has memories of its own
            setups = _asking(self._houses.setups, any(map(_is_asked_to_guess, policy.members)))
            sides += _sit_in_each(policy, setups, range(1, self._setup.num_players))
        return sides

    def _encoded_rules(self) -> Tensor:
        rules = [encode_rules(setup.rules, setup.num_players) for setup in self._houses.setups]
        return torch.from_numpy(np.stack(rules)).to(self._device)

    def rules_of(self, houses: Tensor) -> Tensor | None:
        """The network's input for the rules of these houses, if it reads them."""
        return None if self._rules is None else self._rules.index_select(0, houses)

    # Episodes

    def reseed(self, update: int, rng: np.random.Generator) -> None:
        """Begin a rollout, whose luck then follows from `rng` and the games' seeds alone."""
        self._rng = rng
        self._share, self._offered = self._league.offer(update, rng)
        self._opponents.reseed(rng)
        self._teachers.reseed(rng)

    def reset(self, update: int, rng: np.random.Generator) -> None:
        self.reseed(update, rng)
        rows = self.games.rows
        self.games.seed(rows, spread_seeds(int(rng.integers(2**63)), len(rows)))
        self._draw_members(rows)
        self._deal(rows)

    def _draw_members(self, rows: Array) -> None:
        self.members[rows] = SELF_PLAY
        if self._share and len(in_league := rows[self._rng.random(len(rows)) < self._share]):
            self.members[in_league] = self._offered[self._rng.integers(len(self._offered), size=len(in_league))]

    def _deal(self, rows: Array) -> None:
        """Begin the episodes whose seeds and members have been chosen."""
        houses = self._houses.drawn_by(self.games.states["seed"][rows])
        members, house = self.members[rows, None], houses[:, None]
        is_learner = (members == SELF_PLAY) | (np.arange(self._setup.num_players) == 0)
        is_fixed = ~is_learner & (members < len(self._league.fixed))
        self._opponents.deal(rows, np.where(is_fixed, members * len(self._houses.setups) + house, OUTSIDE), houses)
        if self._teachers.sides:
            sides = self._is_taught.cumsum()[house] - 1
            self._teachers.seat(rows, np.where(is_learner & self._is_taught[house], sides, OUTSIDE))
        self.states[rows] = 0

    # Steps

    def observe(self, room: Array) -> tuple[tuple[Array, Array], dict[str, Array]]:
        """The games and seats in which the learner must choose, and what it learns from. All others have chosen."""
        games = self.games
        self._moves = np.empty(len(games.rows), np.int64)
        movers = np.where(games.seats == 0, SELF_PLAY, self.members)
        self._move_league(movers)
        own = games.rows[movers == SELF_PLAY]
        self._choosing, self._decision = rows, decision = self._choices(own, self.first_call, room)
        seen = self._inputs(rows, decision) | self._targets(rows)
        if self._teachers.sides:
            seen["taught"] = self._taught(own, rows, decision)
        return (rows, games.seats[rows]), seen

    def _move_league(self, movers: Array) -> None:
        games, first_snapshot = self.games, len(self._league.fixed)
        for member in np.unique(movers[movers >= first_snapshot]).tolist():
            self._move_snapshot(self._league.snapshots[member - first_snapshot], games.rows[movers == member])
        if self._opponents.sides:
            rows, moves = self._opponents.choose(games.rows)
            self._moves[rows] = moves

    def _move_snapshot(self, network: Network, rows: Array) -> None:
        rows, decision = self._choices(rows, 0, np.empty((len(rows), self.observation_size), np.float32))
        if len(rows):
            at = rows, self.games.seats[rows]
            arrays = *self._inputs(rows, decision).values(), self.states[at]
            observations, masks, houses, states = (torch.as_tensor(array, device=self._device) for array in arrays)
            outputs = network.unroll(Inputs(observations, masks, states, self.rules_of(houses)))
            self.states[at] = outputs.states.cpu().numpy()
            actions, _ = sample_actions(outputs.logits, decision.masks, self._rng)
            self._moves[rows] = decision.moves_of(actions)

    def _choices(self, rows: Array, first_call: int, room: Array) -> tuple[Array, Decision]:
        """Make the forced moves, which teach nothing, unless a memory must see them. Returns the other games."""
        decision = self._network_decision(rows, room[: len(rows)])
        observations, masks, moves, *_ = decision
        if first_call:
            is_early = self.games.states["turns"][rows] < first_call * self._setup.num_players
            masks[is_early[:, None] & (moves == Verb.CALL)] = False
        if self.states.size:
            is_shown = ~(is_idle_window(observations, masks) & self._skips_windows)
        else:
            is_shown = np.count_nonzero(masks, axis=1) > 1
        if is_shown.all():
            return rows, decision
        self._moves[rows] = decision.moves_of(masks.argmax(axis=1))
        kept, first = is_shown.nonzero()[0], is_shown.argmin()
        observations[first : len(kept)] = observations[kept[first:]]  # they must stay in the room
        return rows[kept], Decision(observations[: len(kept)], masks[kept], moves[kept])

    def _network_decision(self, rows: Array, room: Array) -> Decision:
        """The movers' decision as the network has it: only the slots that it is shown, and the snaps it may make."""
        games = self.games
        observations, masks, moves, *_ = self._encoder.many(games.states, rows, games.seats[rows], room)
        if self._narrow_actions is not None:
            masks, moves = masks.take(self._narrow_actions, axis=1), moves.take(self._narrow_actions, axis=1)
        if self._setup.snap_mask != games.setup.snap_mask and self._encoder.has_slot_actions:
            return Decision(observations, remembered_only(self._setup, observations, masks), moves)
        return Decision(observations, masks.view(bool), moves)

    def _inputs(self, rows: Array, decision: Decision) -> dict[str, Array]:
        houses = self.games.variants[rows].astype(np.int64)
        return {"observations": decision.observations, "masks": decision.masks, "houses": houses}

    def _targets(self, rows: Array) -> dict[str, Array]:
        """What the critic and the losses are given besides, most of it read off the hidden cards."""
        states, recipe, num_players = self.games.states, self._recipe, self._setup.num_players
        privileged = np.empty((len(rows), PRIVILEGED_SIZE), np.float32)
        write_privileged(states, rows, privileged)
        is_late = states["turns"][rows] >= recipe.free_turns * num_players
        targets = {"privileged": privileged, "costs": is_late * np.float32(recipe.decision_cost)}
        if recipe.naming_loss or recipe.snap_loss:
            targets["kinds"] = np.empty((len(rows), num_players * self._reach), np.int8)
            targets["snaps"] = np.empty_like(rows)
            write_targets(states, rows, targets["kinds"], targets["snaps"])
        return targets

    def _taught(self, own: Array, rows: Array, decision: Decision) -> Array:
        """The teacher's action in each of `rows`, or NO_ACTION. It is asked in all of `own`, for its memory's sake."""
        moves = np.full(len(self.games.rows), NO_ACTION)
        asked, chosen = self._teachers.choose(own)
        moves[asked] = chosen
        is_its_move = decision.moves == moves[rows, None]
        return np.where(is_its_move.any(axis=1), is_its_move.argmax(axis=1), NO_ACTION)

    def step(self, actions: Array) -> tuple[Array, Array]:
        """With the learner's choices, move every game. Returns the rewards by game and seat, and which games ended."""
        games = self.games
        self._moves[self._choosing] = self._decision.moves_of(actions)
        games.clear_outcomes()
        games.step(games.rows, self._moves)
        rewards, dones = games.rewards.copy(), games.seats == NOBODY
        ended = games.rows[dones]
        games.seed(ended)
        self._draw_members(ended)
        self._deal(ended)
        return rewards, dones

    # Checkpoints

    def arrays(self) -> dict[str, Array]:
        """All that `restore` needs."""
        return under_way(self.games) | self._memories() | {"members": self.members}

    def _memories(self) -> dict[str, Array]:
        return {"states": self.states, "fixed": self._opponents.states, "teacher": self._teachers.states}

    def restore(self, stored: Mapping[str, Array]) -> None:
        def watch(rows: Array) -> None:  # a policy that keeps its memory in itself gets it back by playing again
            for table in (self._opponents, self._teachers):
                if any(player.policy.needs_copies for player in table.players):
                    table.choose(rows)

        rows = self.games.rows
        self.games.seed(rows, spread_seeds(stored["seeds"], len(rows)))
        self.members[:] = stored["members"]
        self._deal(rows)
        replay(self.games, stored, watch)
        for name, memory in self._memories().items():
            memory[:] = stored[name]


def _needs_every_window(policy: LoadedPolicy) -> bool:
    """Whether it must be shown the snap windows in which it knows of no match, to keep track of the cards."""
    return policy.stateful or not policy.can_forget


def _is_asked_to_guess(opponent: LoadedPolicy) -> bool:
    return _needs_every_window(opponent) or opponent.spec.snap_mask == "all"


def _asking(setups: list[Setup], in_every_window: bool) -> list[Setup]:
    """The houses for a seat that is asked in every snap window, or else as they are."""
    return [replace(setup, snap_mask="all") for setup in setups] if in_every_window else setups


def _sit_teachers(teachers: Sequence[LoadedPolicy | None], setups: list[Setup]) -> list[Side]:
    """A side for each house that is taught. They all have the one teacher."""
    taught = [setup for teacher, setup in zip(teachers, setups, strict=True) if teacher is not None]
    teacher = next(filter(None, teachers), None)
    return [] if teacher is None else _sit_in_each(apart(teacher), taught, range(setups[0].num_players))


def _sit_in_each(policy: LoadedPolicy, setups: list[Setup], seats: range) -> list[Side]:
    """A side in each house. It warns of the first that it is unfit for, and not of thousands."""
    sides = [sit_down(policy, setup, seats) for setup in setups]
    if unfit := next((side for side in sides if side.cautions), None):
        unfit.warn()
    return sides


def reach_of(recipe: Recipe, setups: list[Setup]) -> int:
    """How many slots of each hand the network is shown. The later ones fill only when a wrong snap costs a forfeit.

    The learner then sees a game with this `max_hand`. The user's own code, and a memory, expect the real one.
    """
    is_plain = recipe.obs_type == SUMMARY and recipe.memory == "none" and not recipe.snap_loss
    can_narrow = is_plain and recipe.network is None and recipe.shaping is None
    if can_narrow and all(setup.snap_mask == "remembered" or setup.rules.snap == "off" for setup in setups):
        return max(setup.rules.hand_size for setup in setups)
    return encoder_for(setups[0]).reach


def sample_actions(logits: Any, masks: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """An action for each row, and its log-probability. A network that has diverged still plays a legal one."""
    probabilities = logits.float().cpu().masked_fill(torch.from_numpy(~masks), -torch.inf).softmax(1).numpy()
    weights = np.where(np.isnan(probabilities[:, :1]), masks, probabilities)
    actions = sample(weights, rng.random(len(weights)))
    return actions, np.log(probabilities[np.arange(len(actions)), actions])
