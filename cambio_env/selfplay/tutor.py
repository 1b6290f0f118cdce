"""Who teaches the learner, and when: a policy to start from is imitated first, and a `teacher` joins late."""

from collections.abc import Mapping
from dataclasses import replace
from enum import IntEnum
from typing import Any

import numpy as np

from cambio_env.agents.loading import load
from cambio_env.agents.policy import Agent
from cambio_env.agents.seating import Seating
from cambio_env.engine.setup import SUMMARY
from cambio_env.errors import CambioError
from cambio_env.selfplay.own_code import supplied
from cambio_env.selfplay.recipe import Recipe
from cambio_env.selfplay.rollout import Collector


class Imitation(IntEnum):
    NONE = 0
    UNDER_WAY = 1
    DONE = 2


class Tutor:
    """It seats and unseats the teacher of `collector`, which plays the run's own table."""

    def __init__(self, recipe: Recipe, collector: Collector, given: Mapping[str, Any]) -> None:
        self._recipe, self._collector, self._given = recipe, collector, given
        self.imitation = Imitation.NONE
        self._late_teacher = (
            None if recipe.teacher is None else self._checked(load(supplied("teacher", recipe.teacher, given)))
        )

    def _checked(self, teacher: Agent) -> Agent:
        if teacher.stateful or teacher.obs_type != SUMMARY:
            raise CambioError(
                "a teacher joins in the middle of episodes, so it must read the summary and keep no memory"
            )
        if not self._collector.is_own_house.any():
            raise CambioError("a teacher teaches only under the run's rules and num_players: add those to its tables")
        return teacher.at(self._recipe.setup())

    def begin_imitation(self) -> None:
        if self._recipe.has_many_tables:
            raise CambioError(
                f"with houses or table_sizes, start_from needs weights that fit: {self._recipe.start_from} has none"
            )
        teacher = load(supplied("start_from", self._recipe.start_from, self._given))
        teacher = teacher.at(replace(self._recipe.setup(), snap_mask=self._collector.games.setup.snap_mask))
        self._collector.games.admit([teacher])
        self._seat(teacher)
        self.imitation = Imitation.UNDER_WAY

    def prepare(self, progress: float, rng: np.random.Generator) -> None:
        """For the next rollout."""
        recipe, collector = self._recipe, self._collector
        if self.imitation == Imitation.UNDER_WAY and progress >= recipe.imitation_share:
            self.imitation, collector.teacher = Imitation.DONE, None
        if self._late_teacher and not collector.teacher and progress >= 1 - recipe.teaching_share:
            self._seat(self._late_teacher)
        if collector.teacher is not None:
            collector.teacher.reseed(collector.teacher.policies, rng)

    def _seat(self, teacher: Agent) -> None:
        recipe, games = self._recipe, self._collector.games
        self._collector.teacher = Seating(recipe.num_envs, recipe.num_players, [teacher], recipe.seed)
        self._collector.seat_teacher(games.rows)
