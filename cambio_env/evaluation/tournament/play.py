"""Every policy against every other, on the same deals."""

import contextlib
import copy
import functools
import itertools
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import joblib

from cambio_env.agents.loading import PolicyLike, load
from cambio_env.agents.policy import Agent, PolicyError
from cambio_env.agents.spec import Forget, agreed, rates_of, table_for
from cambio_env.engine.rules import RulesLike
from cambio_env.engine.setup import Setup
from cambio_env.errors import WrongType, check_int
from cambio_env.evaluation.block import Block, blocks
from cambio_env.evaluation.duel import Progress, check_deals, default_deals, evaluate_under, notes_of
from cambio_env.evaluation.result import Result, Score
from cambio_env.evaluation.tournament.entrants import Entrant, enter, is_folder, policies_in, snapshot_of
from cambio_env.evaluation.tournament.journal import Journal, pairing_key
from cambio_env.evaluation.tournament.standings import Standings
from cambio_env.evaluation.workers import run_in_order
from cambio_env.files import PathLike

DEALS = 2000
_SO_FAR = " so far"  # after a journal's key: the deals of that pairing that were finished when a policy failed


class Side(NamedTuple):
    entrant: Entrant
    seated: Agent
    fingerprint: str


class Pairing(NamedTuple):
    setup: Setup
    sides: tuple[Side, Side]

    def result(self, seed: int, score: Score) -> Result:
        policy, against = (side.entrant.name for side in self.sides)
        return Result(
            policy, against, self.setup, seed, score, [against], notes_of([side.seated for side in self.sides])
        )


def tournament(
    policies: Iterable[PolicyLike],
    num_players: int | None = None,
    deals: int | None = None,
    seed: int = 0,
    *,
    rules: RulesLike | None = None,
    episode: str | None = None,
    forget: Forget | None = None,
    workers: int | None = None,
    journal: PathLike | None = None,
    progress: Progress | None = None,
) -> Standings:
    """Each pairing is what `evaluate` gives for the same arguments, whatever the number of `workers` (all cores).

    `forget` is one rate for all, or that of each pairing's policy and then its opponents'. By default a policy
    forgets as it did in training. `deals` is 2,000, or 200 of matches.
    `journal` is a file that keeps finished pairings for a later call.
    `progress` is told the deals done, and of how many.
    """
    if isinstance(policies, str | os.PathLike) or not isinstance(policies, Iterable):
        raise WrongType("policies must be a list")
    workers = None if workers is None else check_int("workers", workers, 1, 1024)
    entrants = enter(policies)
    table = replace(
        table_for([entrant.policy for entrant in entrants], rules, num_players, episode, forget), reward="win"
    )
    deals, seed = check_deals(default_deals(DEALS, table) if deals is None else deals, seed)
    pairings = list(_pairings(entrants, table, as_trained=forget is None))
    if workers is None:  # each worker would hold a language model of its own, or call it beyond its `concurrency`
        workers = 1 if any(entrant.policy.deals_at_once for entrant in entrants) else joblib.cpu_count()
    keys = [pairing_key(setup, seed, deals, one.fingerprint, other.fingerprint) for setup, (one, other) in pairings]
    kept = Journal(journal)
    _play_pending(dict(zip(keys, pairings, strict=True)), kept, deals, seed, workers, progress)
    return Standings([pairing.result(seed, kept.scores[key]) for key, pairing in zip(keys, pairings, strict=True)])


def _pairings(entrants: Sequence[Entrant], table: Setup, as_trained: bool) -> Iterator[Pairing]:
    """Two players' games serve for the reverse pairing too, unless the rates of forgetting go with the seats."""
    trained = agreed([entrant.policy for entrant in entrants], "forget") if as_trained else []
    is_reversible = table.num_players == 2 and (as_trained or table.forget[0] == table.forget[1])
    with_rates = functools.cache(lambda *rates: replace(table, forget=rates))

    @functools.cache
    def side(entrant: Entrant, setup: Setup, place: int) -> Side:
        seated = entrant.policy.at(setup, seats_of(place, setup))
        return Side(entrant, seated, seated.fingerprint(by_name=entrant.source is not None))

    for one, other in (itertools.combinations if is_reversible else itertools.permutations)(entrants, 2):
        setup = with_rates(*rates_of([one.policy, other.policy], table.num_players, trained)) if trained else table
        yield Pairing(setup, (side(one, setup, 0), side(other, setup, 1)))


def seats_of(place: int, setup: Setup) -> range:
    """Of a pairing's policy, or of its opponent."""
    return range(1, setup.num_players) if place else range(1)


def with_checkpoints(result: Result) -> Standings:
    """One result and, if its policy is a run's folder, those of the run's checkpoints on the same deals."""
    sources = policies_in(result.policy) if is_folder(result.policy) else []
    arguments = result.opponents if len(result.opponents) > 1 else result.against, result.deals, result.seed
    more = [evaluate_under(result.setup, path, *arguments) for path in sources if snapshot_of(str(path))]
    return Standings([result, *more])


def _play_pending(
    pairings: dict[str, Pairing],
    kept: Journal,
    deals: int,
    seed: int,
    workers: int,
    progress: Progress | None,
) -> None:
    """Add to the journal the pairings that it lacks. Blocks come in order, so sums round alike for any workers."""
    scores = {key: copy.deepcopy(kept.scores.get(key + _SO_FAR, Score())) for key in pairings if key not in kept.scores}
    starts = {key: score.margins.size for key, score in scores.items()}
    done, total = (len(pairings) - len(scores)) * deals + sum(starts.values()), len(pairings) * deals

    def to_play() -> Iterator[tuple[str, range]]:
        for key, start in starts.items():
            limits = [side.seated.deals_at_once for side in pairings[key].sides]
            yield from ((key, block) for block in blocks(deals, limits, start))

    def job(key: str, block: range) -> Any:
        sources = [side.entrant.source or side.entrant.policy for side in pairings[key].sides]
        return joblib.delayed(_play_block)(os.getcwd(), sources, pairings[key].setup, seed, block)

    jobs = itertools.starmap(job, to_play())
    with contextlib.closing(run_in_order(jobs, workers if scores else 1)) as played:
        for key, block in to_play():
            try:
                scores[key].add(next(played))
            except PolicyError:
                if block.start > starts[key]:
                    kept.add(key + _SO_FAR, scores[key])
                raise
            done += len(block)
            if progress is not None:
                progress(done, total)
            if block.stop == deals:
                kept.add(key, scores[key])
        next(played, None)  # to its end, so that joblib keeps its workers for the next call


def _play_block(folder: str, sources: list[PolicyLike], setup: Setup, seed: int, block: range) -> Score:
    os.chdir(folder)  # workers outlive a call, and the caller may have moved since
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=UserWarning)  # they were given once, on entry
        players = [load(source).at(setup, seats_of(place, setup)) for place, source in enumerate(sources)]
    return Block(setup, players, seed, block).play()
