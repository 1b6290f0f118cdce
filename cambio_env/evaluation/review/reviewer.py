"""The one way to review moves, whether a policy's or a record's: note the decisions, value them, and pick the worst."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias, TypeVar

import numpy as np

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.encoding.layout import named_observation
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array, Phase
from cambio_env.errors import check_int, keeping
from cambio_env.evaluation.review.findings import TOTAL, Cost, Findings, Mistake, Verdict
from cambio_env.evaluation.review.regret import Disagreement, Regret
from cambio_env.evaluation.stats import Sums
from cambio_env.evaluation.worst_games import save_records
from cambio_env.files import PathLike, check_empty_folder
from cambio_env.game import Game

MAX_WORST = 99
_SHORTLIST = 10  # candidates that are kept, for each of the worst moves that is to be listed
_WORK_PER_MISTAKE = 25_000
_JOINS = {Phase.TAKEN: Phase.DRAWN, Phase.GIVE: Phase.SNAP, Phase.SHED: Phase.SNAP}
_KIND_OF_PHASE = [_JOINS.get(phase, phase).name.lower() for phase in Phase]

Candidate: TypeAlias = tuple[float, Disagreement, str]  # with its estimated cost, and its round's record
Found = TypeVar("Found", bound=Findings)


class Reviewer:
    def __init__(
        self, reference: LoadedPolicy, setup: Setup, seed: int, worst: int, effort: float, save_games: PathLike | None
    ) -> None:
        self._worst, self._folder = check_int("worst", worst, 0, MAX_WORST), save_games
        self.regret = Regret(reference, setup, seed, effort)
        self._shortlist: list[Candidate] = []
        if save_games is not None:
            check_empty_folder(save_games)

    def note(
        self, places: list[list[int]], observations: Array, masks: Array, played: Array
    ) -> tuple[list[Verdict], list[Disagreement]]:
        """Each place is a decision's game, player, move and seat."""
        names, betters = self.regret.setup.moves.names, self.regret.better_moves(observations, masks, played)
        phases = named_observation(observations, self.regret.setup.num_players)["phase"].argmax(axis=1)
        verdicts = [
            Verdict(move, seat, _KIND_OF_PHASE[phase], names[own], names[better])
            for (*_, move, seat), phase, own, better in zip(places, phases, played, betters, strict=True)
        ]
        rows = np.flatnonzero(betters != played)
        return verdicts, [Disagreement(verdicts[i], places[i][0], places[i][1], observations[i].copy()) for i in rows]

    def consider(self, disputed: Sequence[Disagreement], lost: Array, record: Callable[[Disagreement], str]) -> None:
        """Keep the costliest of these on the shortlist, by their samples of points lost."""
        estimates = lost.mean(axis=1)
        top = np.argsort(-estimates, kind="stable")[: _SHORTLIST * self._worst]
        self._keep([*self._shortlist, *((estimates[row], disputed[row], record(disputed[row])) for row in top)])

    def reconsider(self) -> None:
        """The highest of many rough estimates are mostly the lucky ones, so rank the shortlist again."""
        estimates = self._sample(self._shortlist).mean(axis=1)
        self._keep([(new, *entry[1:]) for new, entry in zip(estimates, self._shortlist, strict=True)])

    def mistakes(self) -> list[Mistake]:
        """The worst. The samples that value them had no part in their choice or order."""
        picks = [entry for entry in self._shortlist[: self._worst] if entry[0] > 0]
        valued = zip(picks, self._sample(picks), strict=True)
        return [_mistake(each.verdict.valued(samples), record) for (_, each, record), samples in valued]

    def saved(self, found: Found) -> Found:
        """The findings, once any games that were asked for are saved. If that fails, the error has them."""
        if self._folder is None:
            return found
        records = [(each.verdict.seat, each.record) for each in found.worst]
        with keeping(lambda: found):
            return replace(found, saved=save_records(self._folder, "mistake", records))

    def _keep(self, candidates: list[Candidate]) -> None:
        self._shortlist = sorted(candidates, key=lambda entry: -entry[0])[: _SHORTLIST * self._worst]

    def _sample(self, candidates: list[Candidate]) -> Array:
        return self.regret.sample([each for _, each, _ in candidates], _WORK_PER_MISTAKE * self._worst)


def _mistake(verdict: Verdict, record: str) -> Mistake:
    """The position's text leaves out its first paragraph, which is the same in all."""
    text = Game.replay(record, verdict.move).describe(verdict.seat)
    return Mistake(verdict, text.partition("\n\n")[2].rpartition("\n\n")[0], record)


class Ledger:
    """Adds up, for each kind of decision, independent samples of the points that a round loses to it."""

    def __init__(self) -> None:
        self._lost = defaultdict[str, Sums](Sums)
        self._decided, self._disputed = Counter[str](), Counter[str]()

    def add(self, verdicts: Sequence[Verdict], lost: dict[str, Array]) -> None:
        """`lost` has the samples of every kind."""
        self._decided.update(kind for each in verdicts for kind in (each.kind, TOTAL))
        self._disputed.update(kind for each in verdicts if each.better != each.played for kind in (each.kind, TOTAL))
        for kind, samples in (lost | {TOTAL: np.sum([*lost.values()], axis=0)}).items():
            self._lost[kind] = self._lost[kind].plus(Sums.of(samples))

    def costs(self, rounds: int) -> dict[str, Cost]:
        return {
            kind: Cost(self._decided[kind] / rounds, self._disputed[kind] / rounds, lost.mean, lost.mean_interval())
            for kind, lost in self._lost.items()
        }
