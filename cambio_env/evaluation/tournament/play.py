"""Every policy against every other, on the same deals."""

import functools
import hashlib
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import joblib

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.loading import PolicyLike, load
from cambio_env.agents.own_table import agreed, rates_of, table_for
from cambio_env.agents.side import sit_down
from cambio_env.agents.spec import Forget
from cambio_env.documented import explained_by
from cambio_env.engine.rules import RulesLike
from cambio_env.engine.setup import Setup
from cambio_env.errors import keeping
from cambio_env.evaluation.block import BLOCK, Block
from cambio_env.evaluation.duel import Progress, check_deals, default_deals, evaluate
from cambio_env.evaluation.pool import Run, check_workers, pool_of
from cambio_env.evaluation.tournament.entrants import Entrant, enter, text_marks, warn_of_nameless
from cambio_env.evaluation.tournament.journal import Journal
from cambio_env.evaluation.tournament.schedule import Contender, Pairing, Schedule, seated_pair, seats_of
from cambio_env.evaluation.tournament.standings import Standings
from cambio_env.files import PathLike

DEALS = 2000
_TRIAL_DEALS = 32  # on which a user's own code shows its moves


@explained_by(evaluate)
def tournament(
    policies: Iterable[PolicyLike] | Mapping[str, PolicyLike],
    num_players: int | None = None,
    deals: int | None = None,
    seed: int = 0,
    *,
    rules: RulesLike | None = None,
    episode: str | None = None,
    forget: Forget | None = None,
    by_deal: bool = False,
    workers: int | None = None,
    journal: PathLike | None = None,
    progress: Progress | None = None,
) -> Standings:
    """Play each policy against every other. Each pairing is what `evaluate` gives for the same arguments.

    After an error or Ctrl-C, the exception's `result` has the standings of the finished pairings.

    Args:
        policies: Up to 100. In a list, a run's folder enters all of its checkpoints. A dict gives each policy a name.
        deals: For each pairing. By default 2,000, or 100 with a text policy, and a tenth of that for matches.
        workers: Processes, which do not change the result. By default one for each core, or just one with a text
            policy. An object that cannot be pickled needs 1.
        journal: A file that keeps finished pairings, so that a later call plays only the rest.
    """
    workers = None if workers is None else check_workers(workers)
    entrants = enter(policies)
    players = [entrant.policy for entrant in entrants]
    table = replace(table_for(players, rules, num_players, episode, forget), reward="win")
    deals, seed = check_deals(default_deals(DEALS, table, players) if deals is None else deals, seed)
    pairings = list(_pairings(entrants, table, as_trained=forget is None))
    if workers is None:  # each worker would hold a language model of its own, or call it beyond its `concurrency`
        has_text = any(player.deals_at_once for player in players)
        workers = 1 if has_text else min(joblib.cpu_count(), len(pairings) * -(-deals // BLOCK))
    if journal is not None:
        warn_of_nameless(entrants)
    schedule = Schedule(Journal(journal), deals, seed, by_deal)
    with keeping(schedule.standings), pool_of(players, [entrant.source for entrant in entrants], workers) as run:
        if journal is None:
            schedule.add(pairings, {number: entrant.name for number, entrant in enumerate(entrants)})
        else:
            schedule.add(pairings, _trial_moves(entrants, table, run) | text_marks(entrants))
        schedule.play(run, progress)
    standings = schedule.standings()
    assert standings is not None
    return standings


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


def _trial_moves(entrants: Sequence[Entrant], table: Setup, run: Run) -> dict[int, str]:
    """By entrant, a hash of the moves of a user's own code on fixed deals. A language model's might be paid for."""
    numbers = [number for number, each in enumerate(entrants) if each.is_own_code and not each.policy.deals_at_once]
    setup = replace(table, forget=(0.0,) * table.num_players)
    return dict(zip(numbers, run(functools.partial(_trial, number, setup) for number in numbers), strict=True))


def _trial(number: int, setup: Setup, policies: Sequence[LoadedPolicy]) -> str:
    moves, deals = hashlib.sha256(), range(default_deals(_TRIAL_DEALS, setup))
    block = Block(setup, seated_pair([policies[number], load("greedy")], setup), 0, deals)
    block.play(lambda rows, actions: moves.update(repr(actions.tolist()).encode()))
    return moves.hexdigest()
