"""A tournament's pairings: playing those that its journal lacks, and the standings of those that are finished."""

import functools
import itertools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.search.policy import FIRST_METHOD, METHOD
from cambio_env.agents.side import Side, sit_down
from cambio_env.engine.setup import Setup
from cambio_env.evaluation.block import Block, blocks
from cambio_env.evaluation.duel import Progress, notes_of
from cambio_env.evaluation.pool import Job, Run
from cambio_env.evaluation.result import Result, Score
from cambio_env.evaluation.tournament.journal import Journal, pairing_key
from cambio_env.evaluation.tournament.standings import Standings

_SO_FAR = " so far"  # after a journal's key: the deals of that pairing that were finished when it was stopped


class Contender(NamedTuple):
    number: int  # among the entrants
    name: str
    seated: Side
    fingerprint: str


class Pairing(NamedTuple):
    setup: Setup
    sides: tuple[Contender, Contender]

    def result(self, seed: int, score: Score) -> Result:
        policy, against = (side.name for side in self.sides)
        notes = notes_of([side.seated for side in self.sides])
        ids = [side.seated.policy.identity for side in self.sides]
        ways = [side.seated.policy.plays_likeliest for side in self.sides]
        return Result(policy, against, self.setup, seed, score, [against], notes, ids, ways=ways)


class Schedule:
    def __init__(self, journal: Journal, deals: int, seed: int, by_deal: bool) -> None:
        self._journal, self._deals, self._seed, self._by_deal = journal, deals, seed, by_deal
        self._pairings: list[tuple[str, Pairing]] = []  # with their keys, which two may share

    def add(self, pairings: Sequence[Pairing], marks: Mapping[int, str]) -> None:
        """`marks` tell apart, by their numbers, entrants whose fingerprints may not."""
        keys = [self._key(pairing, marks, METHOD) for pairing in pairings]
        # A finished tournament opens as it was. In any other, two ways of searching would pass for one player.
        earlier = [self._key(pairing, marks, FIRST_METHOD) for pairing in pairings]
        if self._has_all(earlier) and not self._has_all(keys):
            warnings.warn("this journal has an earlier search's results: for today's, start another", stacklevel=3)
            keys = earlier
        self._pairings += zip(keys, pairings, strict=True)

    def _key(self, pairing: Pairing, marks: Mapping[int, str], method: str) -> str:
        fingerprints = [side.fingerprint.replace(METHOD, method) + marks.get(side.number, "") for side in pairing.sides]
        key = pairing_key(pairing.setup, self._seed, self._deals, *fingerprints)
        return f"{key} by deal" if self._by_deal else key

    def _has_all(self, keys: Sequence[str]) -> bool:
        return all(key in self._journal.scores for key in keys)

    def standings(self) -> Standings | None:
        """Of the pairings that are finished, if any are."""
        scores = self._journal.scores
        played = [pairing.result(self._seed, scores[key]) for key, pairing in self._pairings if key in scores]
        return Standings(played, unfinished=len(self._pairings) - len(played)) if played else None

    def play(self, run: Run, progress: Progress | None) -> None:
        """Blocks come in order, so that sums round alike for any number of workers."""
        kept, pairings = self._journal.scores, dict(self._pairings)
        scores = {key: kept.get(key + _SO_FAR, Score()) for key in pairings if key not in kept}
        starts = {key: score.margins.size for key, score in scores.items()}
        total = len(pairings) * self._deals
        done = total - sum(self._deals - start for start in starts.values())

        def to_play() -> Iterator[tuple[str, range]]:
            for key, start in starts.items():
                limits = [side.seated.policy.deals_at_once for side in pairings[key].sides]
                yield from ((key, block) for block in blocks(self._deals, limits, start))

        def job(key: str, block: range) -> Job:
            setup, sides = pairings[key]
            return functools.partial(_play_block, [side.number for side in sides], setup, self._seed, block)

        played = run(itertools.starmap(job, to_play()))
        for key, block in to_play():
            try:
                scores[key] = scores[key].plus(next(played), self._by_deal)
                done += len(block)
                if progress is not None:
                    progress(done, total)
            except BaseException:
                if starts[key] < scores[key].margins.size < self._deals:
                    self._journal.add(key + _SO_FAR, scores[key])
                raise
            finally:
                if scores[key].margins.size == self._deals:
                    self._journal.add(key, scores[key])


def seats_of(place: int, setup: Setup) -> range:
    """Of a pairing's policy, or of its opponent."""
    return range(1, setup.num_players) if place else range(1)


def seated_pair(pair: Sequence[LoadedPolicy], setup: Setup) -> list[Side]:
    return [sit_down(policy, setup, seats_of(place, setup)) for place, policy in enumerate(pair)]


def _play_block(numbers: list[int], setup: Setup, seed: int, block: range, policies: Sequence[LoadedPolicy]) -> Score:
    return Block(setup, seated_pair([policies[number] for number in numbers], setup), seed, block).play()
