"""Who teaches the learner, and when: a policy to start from is imitated first, and a `teacher` joins late."""

from enum import IntEnum

from cambio_env.selfplay.recipe import Recipe


class Lesson(IntEnum):
    NONE = 0
    IMITATION = 1  # the moves of `start_from` take the place of PPO's objective
    TEACHER = 2  # those of `teacher` are added to it


def lesson_at(recipe: Recipe, progress: float, current: Lesson) -> Lesson:
    """The lesson at this share of the budget. Imitation does not begin again if the budget is raised."""
    if current == Lesson.IMITATION and progress < recipe.imitation_share:
        return current
    return Lesson.TEACHER if recipe.teacher and progress >= 1 - recipe.teaching_share else Lesson.NONE


def own_progress(recipe: Recipe, progress: float, lesson: Lesson, has_imitated: bool) -> float:
    """The progress through the lesson. Imitation, and all that follows it, each have a whole schedule."""
    share = recipe.imitation_share
    if lesson == Lesson.IMITATION:
        return progress / share
    return max(0, (progress - share) / (1 - share)) if has_imitated and share < 1 else progress
