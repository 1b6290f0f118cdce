"""One network and all that trains it, with no files and no clock."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from cambio_env.agents.any_table import TrainingRange
from cambio_env.agents.loading import load_all
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError
from cambio_env.networks.adapters import TorchPolicy, evaluating
from cambio_env.networks.export import Exporter
from cambio_env.selfplay.decisions import Store
from cambio_env.selfplay.distributed import ProcessGroup
from cambio_env.selfplay.house_network import HouseNetwork
from cambio_env.selfplay.houses import tables_of
from cambio_env.selfplay.league import League
from cambio_env.selfplay.network import Network, RecurrentNetwork, Trainable, own_network
from cambio_env.selfplay.own_code import supplied, supplied_function
from cambio_env.selfplay.precision import Precision
from cambio_env.selfplay.recipe import SMALL_STEPS, TEACHING_AIDS, Recipe
from cambio_env.selfplay.resources import check_memory
from cambio_env.selfplay.rollout import Collector
from cambio_env.selfplay.start import is_same_kind, start_file, take_weights
from cambio_env.selfplay.training_games import TrainingGames
from cambio_env.selfplay.tutor import Imitation, Tutor
from cambio_env.selfplay.update import Schedule, Updater

WARM_UP = 3  # updates
FINAL_RATE = 0.03  # of the learning rates
_GOLDEN = (5**0.5 - 1) / 2


class Learner:
    """Its luck in each update follows from the seed and the update's number, so a checkpoint needs no generator.

    `given` has the user's own objects, for the fields in which the recipe only names them.
    """

    def __init__(self, recipe: Recipe, group: ProcessGroup, given: Mapping[str, Any] | None = None) -> None:
        self.recipe, self.setup, self._group, self._given = recipe, recipe.setup(), group, given or {}
        self.updates = self.steps = 0
        check_memory(recipe)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(recipe.seed)
            self.network = self._new_network().to(group.device)
            with evaluating(self.network):
                self.network.try_out(self.setup)
        opponents = load_all(supplied("opponents", recipe.opponents, self._given))
        opponents = [each.at(replace(self.setup, snap_mask="all"), range(1, recipe.num_players)) for each in opponents]
        self._league = League(recipe, opponents, learner_has_memory=self.network.state_size > 0)
        precision = Precision(recipe, group.device)
        self._updater, store = Updater(self.network, recipe, group, precision), Store(precision.dtype)
        shaping = supplied_function("shaping", recipe.shaping, self._given)
        tables = tables_of(recipe)
        setups = [setup for table in tables for setup in table.setups]
        self._range = TrainingRange.of(setups).model_dump() if recipe.reads_rules else None
        self._collectors = [
            Collector(recipe, each, self._league, self._updater.working, precision, store, shaping) for each in tables
        ]
        self._collector = max(self._collectors, key=lambda each: each.is_own_house.any())  # or else the first
        self.games = self._collector.games
        self._deal_anew()
        self.games.admit(opponents)
        self.tutor = Tutor(recipe, self._collector, self._given)

    def _new_network(self) -> Trainable:
        recipe = self.recipe
        if factory := supplied_function("network", recipe.network, self._given):
            return own_network(self.setup, factory)
        sizes = recipe.width, recipe.card_width, recipe.depth
        if recipe.memory != "none":
            return RecurrentNetwork(self.setup, *sizes, recipe.memory, names_cards=recipe.naming_loss > 0)
        return (HouseNetwork if recipe.reads_rules else Network)(self.setup, *sizes)

    def _rng(self, purpose: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.recipe.seed, self._group.rank, self.updates, purpose])

    def _deal_anew(self) -> None:
        rng = self._rng(purpose=1)
        for collector in self._collectors:
            collector.games.start(int(rng.integers(2**63)))
            collector.states[:] = 0

    def _next_collector(self) -> Collector:
        """By steps of the golden ratio, so that each table gets its share evenly, and the same in every process."""
        bounds = np.cumsum([collector.share for collector in self._collectors])[:-1]
        return self._collectors[np.searchsorted(bounds, self.updates * _GOLDEN % 1)]

    def policy(self, name: str = "learner") -> TorchPolicy:
        policy = self.network.playing(name, self.setup)
        policy.spec = policy.spec.replace(training_range=self._range)
        return policy

    def exporter(self) -> Exporter:
        return Exporter(self.policy())

    def provenance(self) -> dict[str, Any]:
        """How the network was trained, for its policy file."""
        made = {"recipe": self.recipe.model_dump(exclude={"rules"}), "steps": self.steps, "processes": self._group.size}
        aids = {name: getattr(self.recipe, name) for name in TEACHING_AIDS if getattr(self.recipe, name)}
        return made | {"teaching_aids": aids | ({"imitation": self.recipe.start_from} if self.tutor.imitation else {})}

    def start(self) -> None:
        """Take the weights of the recipe's `start_from` or, if they do not fit, get ready to imitate it."""
        if self.recipe.start_from is not None and not self._group.on_leader(self._take_weights):
            self.tutor.begin_imitation()
        self._group.share_weights(self.network)

    def _take_weights(self) -> bool:
        file = start_file(supplied("start_from", self.recipe.start_from, self._given), self.setup)
        if file is None or not is_same_kind(file, self.recipe.network, self.setup):
            return False
        with evaluating(self.network):
            return take_weights(self.network, file, self.setup)

    def improve(self, progress: float) -> dict[str, float]:
        """Play one rollout and learn from it. `progress`, from 0 to 1, sets the schedules."""
        self._updater.optimizer.refresh()  # the weights may have come from a file
        if self.updates % self.recipe.league_every == 0:
            self._league.add(self.network)
        rng, other_luck = self._rng(), self._rng(purpose=2)
        self.tutor.prepare(progress, other_luck)
        torch_seed = int(other_luck.integers(2**63))
        with torch.random.fork_rng(devices=[]):  # for dropout and the like
            torch.default_generator.manual_seed(torch_seed)
            call_delay = math.ceil(self.recipe.call_delay * max(0, 1 - 2 * progress))
            self._league.draw(self.updates, rng)
            collector = self._next_collector()
            schedule = self._schedule(progress)._replace(is_taught=collector.teacher is not None)
            losses = self._updater.learn(collector.collect(rng, call_delay), schedule, rng)
        self.updates += 1
        self.steps += self.recipe.num_envs * self.recipe.rollout_steps * self._group.size
        return losses

    def _schedule(self, progress: float) -> Schedule:
        recipe, warmth = self.recipe, min(1, (self.updates + 1) / WARM_UP)
        if self.tutor.imitation == Imitation.UNDER_WAY:  # from the rates of a new network down to the recipe's own
            boost = max(1, SMALL_STEPS["learning_rate"] / recipe.learning_rate)
            return Schedule(warmth * (boost + (1 - boost) * progress / recipe.imitation_share), 0, imitating=True)
        if self.tutor.imitation == Imitation.DONE and recipe.imitation_share < 1:
            progress = max(0, (progress - recipe.imitation_share) / (1 - recipe.imitation_share))
        bonus = recipe.entropy + (recipe.final_entropy - recipe.entropy) * progress
        return Schedule(warmth * max(1 - progress, FINAL_RATE), bonus)

    def arrays(self) -> dict[str, Array]:
        """All that `restore` needs, beside the counts."""
        arrays = {name: tensor.cpu().numpy() for name, tensor in self._tensors().items()}
        for group, games in self._all_games().items():
            arrays |= {f"{group}/{name}": array for name, array in games.under_way().items()}
        return arrays | {"imitation": np.array(self.tutor.imitation.value)}

    def restore(self, arrays: dict[str, Array], updates: int, steps: int) -> None:
        self.updates, self.steps = updates, steps
        self.tutor.imitation = Imitation(int(arrays.get("imitation", Imitation.NONE)))
        if self.tutor.imitation == Imitation.UNDER_WAY:
            self.tutor.begin_imitation()
        for _ in range(0, updates, self.recipe.league_every)[: self.recipe.league_size]:
            self._league.add(self.network)
        self._restore_tensors(arrays)
        if self._group.leads:
            self._restore_games(arrays)
        else:  # the checkpoint has only the leader's games
            self._deal_anew()

    def _restore_tensors(self, arrays: dict[str, Array]) -> None:
        tensors = self._tensors()
        if lost := self.arrays().keys() - arrays.keys() - tensors.keys() - {"imitation"}:
            raise CambioError(f"the checkpoint is damaged: it lacks {min(lost)}")
        for name in [*tensors, *(name for name in arrays if name.startswith("network/"))]:
            if name not in arrays or name not in tensors or arrays[name].shape != tensors[name].shape:
                raise CambioError(f"the checkpoint does not fit the run's network, at {name}")
            tensors[name].copy_(torch.from_numpy(arrays[name]))

    def _restore_games(self, arrays: dict[str, Array]) -> None:
        seatings = [] if self.recipe.has_many_tables else [self._league.seating, self._collector.teacher]
        watchers = [seating for seating in seatings if seating is not None]
        for seating in watchers:
            seating.reseed(seating.policies, self._rng(purpose=2))
        for group, games in self._all_games().items():
            games.resume({name: arrays[f"{group}/{name}"] for name in ("seeds", "ages", "moves")}, watchers)

    def _all_games(self) -> dict[str, TrainingGames]:
        return {f"games.{index}" if index else "games": each.games for index, each in enumerate(self._collectors)}

    def _tensors(self) -> dict[str, torch.Tensor]:
        groups = {"network": self.network.state_dict(), "optimizer": self._updater.optimizer.tensors()}
        if self.network.state_size:
            groups["memory"] = {"states": torch.from_numpy(self._collector.states)}
        groups |= {f"league.{index}": network.state_dict() for index, network in enumerate(self._league.snapshots)}
        return {f"{group}/{name}": tensor for group, tensors in groups.items() for name, tensor in tensors.items()}
