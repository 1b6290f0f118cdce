"""One table as the learner's env. It owns the games, the other players, the teacher, and every seat's state."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cambio_env.agents.masks import remembered_only
from cambio_env.agents.policy import Agent, members_of, sample
from cambio_env.agents.seating import OUTSIDE, Seating, apart
from cambio_env.batch.games import encode, guessers
from cambio_env.encoding.house import encode_rules
from cambio_env.encoding.layout import LAYOUTS
from cambio_env.engine.moves import Verb
from cambio_env.engine.rewards import NO_ACTION
from cambio_env.engine.setup import COMPACT, SUMMARY, Setup
from cambio_env.engine.state import Array
from cambio_env.networks.adapters import device_of
from cambio_env.networks.base import Inputs, Network
from cambio_env.selfplay.auxiliary import PRIVILEGED_SIZE, write_privileged, write_targets
from cambio_env.selfplay.games import TrainingGames
from cambio_env.selfplay.league import League
from cambio_env.selfplay.randomization import Table
from cambio_env.selfplay.recipe import Recipe

LEARNER = OUTSIDE  # in place of a member of the league


class TableEnv:
    """In a league game, one member fills all seats but 0, for a whole episode.

    `teachers` has the teacher, if any, of each of the table's houses. It is asked at each of the learner's decisions.
    """

    first_call = 0  # turns each before the learner may call

    def __init__(
        self, recipe: Recipe, table: Table, network: Network, league: League, teachers: Sequence[Agent | None]
    ) -> None:
        self._recipe, self._setup, self._league, self._device = recipe, table.setups[0], league, device_of(network)
        count, players, guests = recipe.num_envs, self._setup.num_players, members_of([*league.fixed, *teachers])
        # The narrower mask saves many steps. But a memory must be shown every window, and others may snap on a guess.
        if (
            network.state_size
            or any(each.stateful or not each.can_forget for each in guests)
            or any(map(_guesses, members_of(league.fixed)))
        ):
            table = table._replace(setups=[replace(setup, snap_mask="all") for setup in table.setups])
        self.games = TrainingGames(table, count, {each.obs_type for each in guests})
        self.states = np.zeros((count, players, network.state_size), np.float32)  # of the learner and its snapshots
        self.members = np.full(count, LEARNER)
        self._houses, self._is_taught = len(table.setups), np.array([each is not None for each in teachers])
        fixed = [(policy, setup) for policy in league.fixed for setup in table.setups]
        taught = [(policy, setup) for policy, setup in zip(teachers, table.setups, strict=True) if policy]
        self._fixed, self._teacher = _seating(fixed, recipe, players, 1), _seating(taught, recipe, players, 0)
        self._rules = None
        if recipe.reads_rules:
            rules = np.stack([encode_rules(setup.rules, players) for setup in table.setups])
            self._rules = torch.from_numpy(rules).to(self._device)
        self._reach = reach_of(recipe, table.setups)
        self._is_compact = recipe.obs_type == COMPACT
        # By game and the network's action, the game's own. In the compact game they change with every move.
        numbers = self._setup.moves.within(self._reach)
        self._numbers = self.games.offers(self.games.rows) if self._is_compact else np.tile(numbers, (count, 1))
        self.observation_size = LAYOUTS[recipe.obs_type].size(players, self._reach)

    def rules_of(self, houses: Tensor) -> Tensor | None:
        return None if self._rules is None else self._rules.index_select(0, houses)

    def reseed(self, update: int, rng: np.random.Generator) -> None:
        """Before each rollout, whose luck then follows from `rng` alone."""
        self._rng, (self._share, self._offered) = rng, self._league.offer(update, rng)
        for seating in self._seatings().values():
            seating.reseed(seating.policies, rng)

    def reset(self, update: int, rng: np.random.Generator) -> None:
        self.reseed(update, rng)
        self.games.start(int(rng.integers(2**63)))
        self._begin_episodes(self.games.rows)

    def _begin_episodes(self, rows: Array) -> None:
        self.states[rows], self.members[rows] = 0, LEARNER
        if self._share and len(in_league := rows[self._rng.random(len(rows)) < self._share]):
            self.members[in_league] = self._offered[self._rng.integers(len(self._offered), size=len(in_league))]
        self._seat(rows)

    def _seat(self, rows: Array) -> None:
        if not (self._fixed.policies or self._teacher.policies):
            return
        members, houses = self.members[rows, None], self.games.houses[rows, None]
        is_learner = (members == LEARNER) | (np.arange(self._setup.num_players) == 0)
        if self._fixed.policies:
            is_fixed = ~is_learner & (members < len(self._league.fixed))
            self._fixed.seat(rows, np.where(is_fixed, members * self._houses + houses, OUTSIDE))
        if self._teacher.policies:
            places = self._is_taught.cumsum()[houses] - 1
            self._teacher.seat(rows, np.where(is_learner & self._is_taught[houses], places, OUTSIDE))

    def observe(self, room: Array) -> tuple[tuple[Array, Array], dict[str, Array]]:
        """The games and seats in which the learner must choose, and what it learns from. All others have chosen."""
        games, recipe = self.games, self._recipe
        self._actions = np.empty(len(games.rows), np.int64)
        movers = np.where(games.seats == 0, LEARNER, self.members)
        for member in np.unique(movers[movers >= len(self._league.fixed)]).tolist():
            self._move_snapshot(self._league.snapshots[member - len(self._league.fixed)], games.rows[movers == member])
        if self._fixed.policies:
            rows, actions = self._fixed.choose(games, games.rows)
            self._actions[rows] = actions
        own = games.rows[movers == LEARNER]
        rows, seen = self._choices(own, self.first_call, room)
        seen["privileged"] = np.empty((len(rows), PRIVILEGED_SIZE), np.float32)
        write_privileged(games.states, rows, seen["privileged"])
        is_late = games.states["turns"][rows] >= recipe.free_turns * self._setup.num_players
        seen["costs"], self._choosing = is_late * np.float32(recipe.decision_cost), rows
        if recipe.naming_loss or recipe.snap_loss:
            seen["kinds"] = np.empty((len(rows), self._setup.num_players * self._reach), np.int8)
            write_targets(games.states, rows, seen["kinds"], seen.setdefault("snaps", np.empty_like(rows)))
        if self._teacher.policies:
            taught, (asked, actions) = np.full(len(games.rows), NO_ACTION), self._teacher.choose(games, own)
            found = self._numbers[asked] == actions[:, None]
            taught[asked] = np.where(found.any(axis=1), found.argmax(axis=1), NO_ACTION)
            seen["taught"] = taught[rows]
        return (rows, games.seats[rows]), seen

    def _choices(self, rows: Array, first_call: int, room: Array) -> tuple[Array, dict[str, Array]]:
        """Make the forced moves, which teach nothing, unless a memory must see them. Returns the rest."""
        games, masks = self.games, self._masks(rows)
        if first_call:
            is_early = games.states["turns"][rows] < first_call * self._setup.num_players
            masks[is_early[:, None] & (self._numbers[rows] == Verb.CALL)] = False
        self._actions[rows] = self._numbers[rows, masks.argmax(axis=1)]
        if self._is_compact and self.states.size:  # nor is a memory shown these
            masks[guessers(games.states, rows)] = False
        kept = np.flatnonzero(np.count_nonzero(masks, axis=1) > (0 if self.states.size else 1))
        rows, observations = rows[kept], room[: len(kept)]
        encode(games.states, rows, games.seats[rows], self._setup.obs_type, observations, masks[kept].view(np.int8))
        return rows, {"observations": observations, "masks": masks[kept], "houses": games.houses[rows]}

    def _masks(self, rows: Array) -> Array:
        """By the network's action."""
        games = self.games
        if self._is_compact:
            self._numbers[rows] = games.offers(rows)
            return games.observe(rows)[1] != 0
        masks = games.states["legal"][rows] != 0
        if self._setup.snap_mask != games.setup.snap_mask:
            masks = remembered_only(self._setup, *games.observe(rows))
        return masks.take(self._numbers[0], axis=1)

    def _move_snapshot(self, network: Network, rows: Array) -> None:
        rows, seen = self._choices(rows, 0, np.empty((len(rows), self.observation_size), np.float32))
        if len(rows):
            at = rows, self.games.seats[rows]
            arrays = *seen.values(), self.states[at]
            observations, masks, houses, states = (torch.as_tensor(array, device=self._device) for array in arrays)
            outputs = network.unroll(Inputs(observations, masks, states, self.rules_of(houses)))
            self.states[at] = outputs.states.cpu().numpy()
            self._actions[rows] = self._numbers[rows, sample_actions(outputs.logits, seen["masks"], self._rng)[0]]

    def step(self, actions: Array) -> tuple[Array, Array]:
        """With the learner's choices, move every game. Returns the rewards by game and seat, and which games ended."""
        self._actions[self._choosing] = self._numbers[self._choosing, actions]
        rewards, dones = self.games.step_all(self._actions)
        self._begin_episodes(self.games.rows[dones])
        return rewards, dones

    def arrays(self) -> dict[str, Array]:
        states = {"states": self.states, "fixed": self._fixed.states, "teacher": self._teacher.states}
        drawn = {
            f"{name}_drawn": seats for name, each in self._seatings().items() if (seats := each.drawn()) is not None
        }
        return self.games.under_way() | states | drawn | {"members": self.members}

    def _seatings(self) -> dict[str, Seating]:
        return {"fixed": self._fixed, "teacher": self._teacher}

    def restore(self, stored: Mapping[str, Array]) -> None:
        def watch(rows: Array) -> None:  # a policy that keeps its memory in itself gets it back by playing again
            for seating in self._seatings().values():
                if any(policy.needs_copies for policy in seating.policies):
                    seating.choose(self.games, rows)

        self.games.start(stored["seeds"])
        self.members[:] = stored["members"]
        self._seat(self.games.rows)
        for name, seating in self._seatings().items():
            if seating.drawn() is not None:
                seating.seat(self.games.rows, stored[f"{name}_drawn"].clip(OUTSIDE, len(seating.policies) - 1))
        self.games.resume(stored, watch)
        self.states[:], self._fixed.states[:], self._teacher.states[:] = map(stored.get, ("states", "fixed", "teacher"))


def _guesses(policy: Agent) -> bool:
    return policy.spec.snap_mask == "all"


def _seating(places: list[tuple[Agent, Setup]], recipe: Recipe, num_players: int, first_seat: int) -> Seating:
    """Each policy sits down in each house. It may warn of the first, and not of thousands."""
    own = {policy: apart(policy) for policy in dict(places)}  # every table has memories of its own
    with warnings.catch_warnings(record=True) as caught:
        seated = [own[policy].at(setup, range(first_seat, num_players)) for policy, setup in places]
    for warning in caught[: len(own)]:
        warnings.warn(warning.message, stacklevel=2)
    return Seating(recipe.num_envs, num_players, seated, recipe.seed)


def reach_of(recipe: Recipe, setups: list[Setup]) -> int:
    """How many slots of each hand the network is shown. The later ones fill only when a wrong snap costs a forfeit.

    The learner then sees a game with this `max_hand`. The user's own code, and a memory, expect the real one.
    """
    is_plain = recipe.obs_type == SUMMARY and recipe.memory == "none" and not recipe.snap_loss
    can_narrow = is_plain and recipe.network is None and recipe.shaping is None
    if can_narrow and all(setup.snap_mask == "remembered" or setup.rules.snap == "off" for setup in setups):
        return max(setup.rules.hand_size for setup in setups)
    return setups[0].reach


def sample_actions(logits: Any, masks: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """An action for each row, and its log-probability. A network that has diverged still plays a legal one."""
    odds = logits.float().cpu().masked_fill(torch.from_numpy(~masks), -torch.inf).softmax(1).numpy()
    actions = sample(np.where(np.isnan(odds[:, :1]), masks, odds), rng)
    return actions, np.log(odds[np.arange(len(odds)), actions])
