"""One network and all that trains it, put together from a recipe. It has no files and no clock."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch

from cambio_env.agents.any_table import TrainingRange
from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.side import sit_down
from cambio_env.agents.spec import Spec, options_of
from cambio_env.encoding.encoders import encoder_for
from cambio_env.encoding.layout import observation_size
from cambio_env.engine.setup import GLIMPSE, Setup
from cambio_env.engine.state import STATE_WITH_NEWS
from cambio_env.errors import CambioError
from cambio_env.networks.adapters import check_factory, check_trainable
from cambio_env.networks.base import Network
from cambio_env.networks.card import CardNetwork
from cambio_env.networks.flat import FlatNetwork
from cambio_env.networks.luck import seeded
from cambio_env.networks.policy import TorchPolicy
from cambio_env.selfplay.auxiliary import PRIVILEGED_SIZE
from cambio_env.selfplay.distillation import Lesson, lesson_at, own_progress
from cambio_env.selfplay.env import TableEnv
from cambio_env.selfplay.league import League
from cambio_env.selfplay.own_code import supplied_function, supplied_policies
from cambio_env.selfplay.ppo import PPO
from cambio_env.selfplay.randomization import tables_of
from cambio_env.selfplay.recipe import MEMORIES, OF_THE_DEFAULT_NETWORK, TEACHING_AIDS, Recipe
from cambio_env.selfplay.run.distributed import ProcessGroup
from cambio_env.selfplay.run.warm_start import warm_start

_GOLDEN = (5**0.5 - 1) / 2
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")  # psutil tells of the host alone
_WORKING_COPIES = 6  # of one step's observations, in the env and the network's layers


class Learner:
    """A network with its optimizer, its league and its envs.

    Its luck in each update follows from the seed and the update's number, so a checkpoint needs no generator.

    `given` has the user's own objects, for the fields in which the recipe only names them. Call `start`, or restore it.
    """

    def __init__(self, recipe: Recipe, group: ProcessGroup, given: Mapping[str, Any]) -> None:
        self.recipe, self.group, self._given = recipe, group, given
        self.steps, self.has_imitated, self._tables = 0, False, tables_of(recipe)
        self.envs: list[TableEnv] = []
        self._check_memory()
        with seeded(recipe.seed, [group.device]):
            self.network = self._new_network().to(group.device)
        if self.network.state_size and recipe.sure_share < 1:
            raise CambioError("sure_share cannot go with a network that has a memory, which learns from every move")
        self.ppo = PPO(self.network, recipe, group, supplied_function("shaping", recipe.shaping, given))
        self.league = League(
            supplied_policies("opponents", recipe.opponents, given), recipe.league_size, recipe.league_share
        )
        self._spec = self._new_spec()
        self._teachers(Lesson.TEACHER if recipe.teacher else Lesson.NONE)  # so that it is refused before its turn

    def _check_memory(self) -> None:
        """Refuse now what the system would kill in the middle of the first rollout."""
        recipe, setup = self.recipe, max((table.setups[0] for table in self._tables), key=observation_size)
        decisions = recipe.rollout_steps * (3 if recipe.shaping else 1) + _WORKING_COPIES
        needed = recipe.num_envs * (
            decisions * (4 * observation_size(setup) + encoder_for(setup).num_actions) + STATE_WITH_NEWS.itemsize
        )
        limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.is_file() else "max"
        free = min(psutil.virtual_memory().available, int(limit) if limit.isdecimal() else math.inf)
        if needed > (share := free / int(os.environ.get("LOCAL_WORLD_SIZE", recipe.workers))):
            raise CambioError(
                f"num_envs ({recipe.num_envs:,}) and rollout_steps ({recipe.rollout_steps}) need about "
                f"{needed / 2**30:.1f} GiB with {setup.num_players} players, "
                f"and there is {share / 2**30:.1f}: lower them"
            )

    def _new_network(self) -> Network:
        recipe, setup = self.recipe, self.recipe.setup()
        sizes = observation_size(setup), encoder_for(setup).num_actions
        if factory := supplied_function("network", recipe.network, self._given):
            return check_trainable(check_factory(factory)(*sizes), *sizes)
        if recipe.needs_an_mlp:
            options = recipe.model_dump(include={"width", "depth", "adds_lead"})
            return FlatNetwork(*sizes, **options, privileged=PRIVILEGED_SIZE)
        options = recipe.model_dump(include={*OF_THE_DEFAULT_NETWORK, "adds_lead"})
        if recipe.memory not in MEMORIES:
            options["memory"] = supplied_function("memory", recipe.memory, self._given)
        return CardNetwork(
            *sizes,
            **options,
            tells_sheds=recipe.reads_rules or recipe.has_many_tables or setup.rules.exchange == "matching",
            privileged=PRIVILEGED_SIZE,
            names_cards=recipe.naming_loss > 0,
        )

    def _new_spec(self) -> Spec:
        recipe, fields = self.recipe, options_of(self.recipe.setup())
        if recipe.obs_type == GLIMPSE:  # which `forget` does not reach
            fields["forget"][0] = 0.0
        fields["skips_windows"] = recipe.encoder.snap_mask is not None and self.network.state_size > 0
        if recipe.reads_rules or recipe.has_many_tables:
            met = TrainingRange.of([setup for table in self._tables for setup in table.setups])
            fields |= {"training_range": met.model_dump(), "reads_rules": recipe.reads_rules}
        gives_value = recipe.reads_rules and recipe.reward == "margin" and not self.network.state_size
        return Spec(**fields, state_size=self.network.state_size, gives_value=gives_value)

    @property
    def own_env(self) -> TableEnv:
        """The env with the run's own rules and table size, or else the first."""
        own = self.recipe.setup()
        return next(
            (env for env, table in zip(self.envs, self._tables, strict=True) if own in table.setups), self.envs[0]
        )

    def policy(self, name: str = "learner") -> TorchPolicy:
        """The network as a policy, which follows its weights as it trains."""
        return TorchPolicy(name, self.network, self._spec)

    def provenance(self) -> dict[str, Any]:
        """How the network was trained, for its policy file."""
        made = {"recipe": self.recipe.model_dump(exclude={"rules"}), "steps": self.steps, "processes": self.group.size}
        aids = {name: getattr(self.recipe, name) for name in TEACHING_AIDS if getattr(self.recipe, name)}
        return made | {"teaching_aids": aids | ({"imitation": self.recipe.start_from} if self.has_imitated else {})}

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.recipe.seed, self.group.rank, self.ppo.updates, purpose])

    def start(self) -> None:
        """Take the weights of the recipe's `start_from` or, if they do not fit, begin by imitating it."""
        self.has_imitated, weights = self.group.on_leader(self._first_weights)
        self.network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        if self.has_imitated and self.recipe.teacher and self.recipe.imitation_share == 1:
            raise CambioError("teacher would never teach: start_from is imitated, and imitation_share is 1")
        self.add_snapshot()
        self.begin(Lesson.IMITATION if self.has_imitated else lesson_at(self.recipe, 0, Lesson.NONE))

    def _first_weights(self) -> tuple[bool, dict[str, Any]]:
        starts = supplied_policies("start_from", self.recipe.start_from, self._given)
        must_imitate = not all(warm_start(self.network, start, self.recipe) for start in starts)
        return must_imitate, {name: tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()}

    def begin(self, lesson: Lesson) -> None:
        """Start a lesson, with new games, since a teacher must see whole episodes."""
        self.lesson, rng, teachers = lesson, self._rng(purpose=1), self._teachers(lesson)
        tables = zip(self._tables, teachers, strict=True)
        self.envs = [TableEnv(self.recipe, table, self.network, self.league, each) for table, each in tables]
        for env in self.envs:
            env.reset(self.ppo.updates, rng)

    def _teachers(self, lesson: Lesson) -> list[list[LoadedPolicy | None]]:
        """Who teaches, by table and house: a start wherever it can play, and a `teacher` at the run's own."""
        if lesson == Lesson.NONE:
            return [[None] * len(table.setups) for table in self._tables]
        field = "teacher" if lesson == Lesson.TEACHER else "start_from"
        own = self.recipe.rules, self.recipe.num_players
        (policy,) = supplied_policies(field, getattr(self.recipe, field), self._given)

        def teaches(setup: Setup) -> bool:
            fits = all(member.spec.fits(setup) for member in policy.members)
            return fits and (lesson == Lesson.IMITATION or (setup.rules, setup.num_players) == own)

        teachers = [[policy if teaches(setup) else None for setup in table.setups] for table in self._tables]
        teaches_nowhere = not any(map(any, teachers))
        if lesson == Lesson.TEACHER or teaches_nowhere:
            table = replace(self.recipe.setup(), snap_mask="all")
            sit_down(policy, table, range(table.num_players)).warn()  # which may say why
        if teaches_nowhere:
            raise CambioError(f"{field} teaches under the run's rules and num_players: add those to its tables")
        return teachers

    def improve(self, progress: float) -> dict[str, float]:
        """One update. `progress` goes from 0 to 1."""
        recipe, rng = self.recipe, self._rng(purpose=0)
        if (lesson := lesson_at(recipe, progress, self.lesson)) != self.lesson:
            self.begin(lesson)
        # By steps of the golden ratio, so that each table gets its share evenly, and the same in every process.
        bounds = np.cumsum([table.shares.sum() for table in self._tables])[:-1]
        env = self.envs[np.searchsorted(bounds, self.ppo.updates * _GOLDEN % 1)]
        env.first_call = math.ceil(recipe.call_delay * max(0, 1 - 2 * progress))
        with seeded(int(rng.integers(2**63)), [self.group.device]):  # for dropout and the like
            env.reseed(self.ppo.updates, rng)
            logged = self.ppo.update(env, own_progress(recipe, progress, lesson, self.has_imitated), lesson, rng)
        self.steps += recipe.num_envs * recipe.rollout_steps * self.group.size
        if self.ppo.updates % recipe.league_every == 0:
            self.add_snapshot()
        return logged

    def add_snapshot(self) -> None:
        if self.recipe.league_size and self.recipe.league_share:
            self.league.add(self.network, np.unique([env.members for env in self.envs]).tolist())
