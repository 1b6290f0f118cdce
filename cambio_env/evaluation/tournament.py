"""Every policy against every other, on the same deals."""

import contextlib
import copy
import itertools
import os
import warnings
from collections.abc import Iterable, Iterator

import joblib

from cambio_env.agents.loading import PolicyLike, policy_for, table_for
from cambio_env.agents.policy import PolicyError
from cambio_env.engine.rules import RulesLike
from cambio_env.engine.setup import Setup
from cambio_env.errors import WrongType, check_int
from cambio_env.evaluation.block import blocks, play_block
from cambio_env.evaluation.cautions import kept_warnings
from cambio_env.evaluation.duel import Forget, Progress, check_deals, duel_setup, evaluate_under
from cambio_env.evaluation.entrants import Entrant, enter, is_folder, policies_in, snapshot_of
from cambio_env.evaluation.journal import Journal, pairing_key
from cambio_env.evaluation.result import Result, Score, conditions
from cambio_env.evaluation.standings import Standings, is_reversible
from cambio_env.evaluation.workers import run_in_order
from cambio_env.files import PathLike

Pairing = tuple[Entrant, Entrant]

_SO_FAR = " so far"  # after a journal's key: the deals of that pairing that were finished when a policy failed


def tournament(
    policies: Iterable[PolicyLike],
    num_players: int | None = None,
    deals: int = 2000,
    seed: int = 0,
    *,
    rules: RulesLike | None = None,
    episode: str = "round",
    forget: Forget = 0.0,
    workers: int | None = None,
    journal: PathLike | None = None,
    progress: Progress | None = None,
) -> Standings:
    """Each pairing is what `evaluate` gives for the same arguments, whatever the number of `workers` (all cores).

    `forget` is one rate for all, or that of each pairing's policy and then its opponents'.
    `journal` is a file that keeps finished pairings for a later call.
    `progress` is told the deals done, and of how many.
    """
    if isinstance(policies, str | os.PathLike) or not isinstance(policies, Iterable):
        raise WrongType("policies must be a list")
    policies = list(policies)
    setup = duel_setup(*table_for(policies, rules, num_players), episode, forget)
    deals, seed = check_deals(deals, seed)
    workers = None if workers is None else check_int("workers", workers, 1, 1024)
    with kept_warnings() as said:
        entrants = enter(policies, setup)
    if workers is None:  # each worker would hold a language model of its own, or call it beyond its `concurrency`
        workers = 1 if any(entrant.deals_at_once for entrant in entrants) else joblib.cpu_count()
    pairings = list((itertools.combinations if is_reversible(setup) else itertools.permutations)(entrants, 2))
    keys = [pairing_key(conditions(setup, seed), deals, one.fingerprint, other.fingerprint) for one, other in pairings]
    kept = Journal(journal)
    _play_pending(dict(zip(keys, pairings, strict=True)), kept, setup, deals, seed, workers, progress)
    named = zip(keys, pairings, strict=True)
    return Standings([Result(a.name, b.name, setup, seed, kept.scores[key], warnings=said) for key, (a, b) in named])


def with_checkpoints(result: Result) -> Standings:
    """One result and, if its policy is a run's folder, those of the run's checkpoints on the same deals."""
    sources = policies_in(result.policy) if is_folder(result.policy) else []
    arguments = result.opponents or result.against, result.deals, result.seed
    more = [evaluate_under(result.setup, path, *arguments) for path in sources if snapshot_of(str(path))]
    return Standings([result, *more])


def _play_pending(
    pairings: dict[str, Pairing],
    kept: Journal,
    setup: Setup,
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
            yield from ((key, block) for block in blocks(deals, [each.deals_at_once for each in pairings[key]], start))

    jobs = (joblib.delayed(_play_block)(os.getcwd(), pairings[key], setup, seed, block) for key, block in to_play())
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


def _play_block(folder: str, pairing: Pairing, setup: Setup, seed: int, block: range) -> Score:
    os.chdir(folder)  # workers outlive a call, and the caller may have moved since
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=UserWarning)  # they were given once, on entry
        one, other = (policy_for(entrant.source, setup, 0) for entrant in pairing)
    return play_block(setup, (one, other), seed, block)
