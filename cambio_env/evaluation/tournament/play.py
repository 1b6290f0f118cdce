"""Every policy against every other, on the same deals."""

import functools
import hashlib
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import joblib

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.loading import PolicyLike, load
from cambio_env.agents.own_table import agreed, rates_of, table_for
from cambio_env.agents.side import Side, sit_down
from cambio_env.agents.spec import Forget
from cambio_env.documented import explained_by
from cambio_env.engine.rules import RulesLike
from cambio_env.engine.setup import Setup
from cambio_env.errors import CambioError, WrongType, check_int
from cambio_env.evaluation.block import BLOCK, Block, blocks
from cambio_env.evaluation.duel import Progress, check_deals, default_deals, evaluate, evaluate_under, notes_of
from cambio_env.evaluation.result import Result, Score
from cambio_env.evaluation.runs import snapshot_of
from cambio_env.evaluation.tournament.entrants import Entrant, enter, is_folder, policies_in
from cambio_env.evaluation.tournament.journal import Journal, pairing_key
from cambio_env.evaluation.tournament.pool import Job, Run, pool_of
from cambio_env.evaluation.tournament.standings import Standings
from cambio_env.files import PathLike

DEALS = 2000
_TRIAL_DEALS = 32  # on which a user's own code shows its moves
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
        return Result(policy, against, self.setup, seed, score, [against], notes)


@explained_by(evaluate)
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
    """Play each policy against every other. Each pairing is what `evaluate` gives for the same arguments.

    Args:
        policies: Up to 100. A run's folder enters all of its checkpoints.
        deals: For each pairing. By default 2,000, or 100 with a text policy, and a tenth of that for matches.
        workers: Processes, which do not change the result. By default one for each core, or just one with a text
            policy. An object that cannot be pickled needs 1.
        journal: A file that keeps finished pairings, so that a later call plays only the rest.
    """
    if isinstance(policies, str | os.PathLike) or not isinstance(policies, Iterable):
        raise WrongType("policies must be a list")
    workers = None if workers is None else check_int("workers", workers, 1, 1024)
    entrants = enter(policies)
    players = [entrant.policy for entrant in entrants]
    table = replace(table_for(players, rules, num_players, episode, forget), reward="win")
    deals, seed = check_deals(default_deals(DEALS, table, players) if deals is None else deals, seed)
    pairings, kept = list(_pairings(entrants, table, as_trained=forget is None)), Journal(journal)
    if workers is None:  # each worker would hold a language model of its own, or call it beyond its `concurrency`
        has_text = any(player.deals_at_once for player in players)
        workers = 1 if has_text else min(joblib.cpu_count(), len(pairings) * -(-deals // BLOCK))
    with pool_of(entrants, workers) as run:
        moves = {} if journal is None else _trial_moves(entrants, table, run)
        keys = [
            pairing_key(setup, seed, deals, *(side.fingerprint + moves.get(side.number, "") for side in sides))
            for setup, sides in pairings
        ]
        _play_pending(dict(zip(keys, pairings, strict=True)), kept, deals, seed, run, progress)
    return Standings([pairing.result(seed, kept.scores[key]) for key, pairing in zip(keys, pairings, strict=True)])


def _pairings(entrants: Sequence[Entrant], table: Setup, as_trained: bool) -> Iterator[Pairing]:
    """Two players' games serve for the reverse pairing too, unless the rates of forgetting go with the seats."""
    trained = agreed([entrant.policy for entrant in entrants], "forget") if as_trained else []
    is_reversible = table.num_players == 2 and (as_trained or table.forget[0] == table.forget[1])
    with_rates = functools.cache(lambda *rates: replace(table, forget=rates))

    @functools.cache
    def side(number: int, setup: Setup, place: int) -> Contender:
        entrant = entrants[number]
        seated = sit_down(entrant.policy, setup, seats_of(place, setup)).warn()
        return Contender(number, entrant.name, seated, seated.policy.fingerprint(by_name=entrant.source is not None))

    for one, other in (itertools.combinations if is_reversible else itertools.permutations)(range(len(entrants)), 2):
        pair = [entrants[one].policy, entrants[other].policy]
        setup = with_rates(*rates_of(pair, table.num_players, trained)) if trained else table
        yield Pairing(setup, (side(one, setup, 0), side(other, setup, 1)))


def seats_of(place: int, setup: Setup) -> range:
    """Of a pairing's policy, or of its opponent."""
    return range(1, setup.num_players) if place else range(1)


def with_checkpoints(result: Result) -> Result | Standings:
    """If its policy is a run's folder, the standings of that and of the run's checkpoints, on the same deals."""
    sources = policies_in(result.policy) if is_folder(result.policy) else []
    arguments = result.opponents if len(result.opponents) > 1 else result.against, result.deals, result.seed
    played = [result, *(evaluate_under(result.setup, path, *arguments) for path in sources if snapshot_of(str(path)))]
    against = f"{result.against} (2)" if result.against in [each.policy for each in played] else result.against
    return Standings([replace(each, against=against) for each in played]) if len(played) > 1 else result


def _trial_moves(entrants: Sequence[Entrant], table: Setup, run: Run) -> dict[int, str]:
    """By entrant, a hash of the moves of a user's own code on fixed deals. A language model's might be paid for."""
    numbers = [number for number, each in enumerate(entrants) if each.is_own_code and not each.policy.deals_at_once]
    setup = replace(table, forget=(0.0,) * table.num_players)
    return dict(zip(numbers, run(functools.partial(_trial, number, setup) for number in numbers), strict=True))


def _trial(number: int, setup: Setup, policies: Sequence[LoadedPolicy]) -> str:
    moves, deals = hashlib.sha256(), range(default_deals(_TRIAL_DEALS, setup))
    block = Block(setup, _seated([policies[number], load("greedy")], setup), 0, deals)
    block.play(lambda rows, actions: moves.update(repr(actions.tolist()).encode()))
    return moves.hexdigest()


def _play_pending(
    pairings: dict[str, Pairing], kept: Journal, deals: int, seed: int, run: Run, progress: Progress | None
) -> None:
    """Add to the journal the pairings that it lacks. Blocks come in order, so sums round alike for any workers."""
    scores = {key: kept.scores.get(key + _SO_FAR, Score()) for key in pairings if key not in kept.scores}
    starts = {key: score.margins.size for key, score in scores.items()}
    done, total = (len(pairings) - len(scores)) * deals + sum(starts.values()), len(pairings) * deals

    def to_play() -> Iterator[tuple[str, range]]:
        for key, start in starts.items():
            limits = [side.seated.policy.deals_at_once for side in pairings[key].sides]
            yield from ((key, block) for block in blocks(deals, limits, start))

    def job(key: str, block: range) -> Job:
        setup, sides = pairings[key]
        return functools.partial(_play_block, [side.number for side in sides], setup, seed, block)

    played = run(itertools.starmap(job, to_play()))
    for key, block in to_play():
        try:
            scores[key] = scores[key].plus(next(played))
            done += len(block)
            if progress is not None:
                progress(done, total)
        except (CambioError, KeyboardInterrupt):
            if starts[key] < scores[key].margins.size < deals:
                kept.add(key + _SO_FAR, scores[key])
            raise
        finally:
            if scores[key].margins.size == deals:
                kept.add(key, scores[key])


def _play_block(numbers: list[int], setup: Setup, seed: int, block: range, policies: Sequence[LoadedPolicy]) -> Score:
    return Block(setup, _seated([policies[number] for number in numbers], setup), seed, block).play()


def _seated(pair: Sequence[LoadedPolicy], setup: Setup) -> list[Side]:
    return [sit_down(policy, setup, seats_of(place, setup)) for place, policy in enumerate(pair)]
