"""Every policy against every other, on the same deals."""

import contextlib
import csv
import io
import itertools
import math
import os
import warnings
from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import joblib

from cambio_env.agents.loading import PolicyLike, policy_for, table_for
from cambio_env.engine.rules import RulesLike
from cambio_env.engine.setup import Setup
from cambio_env.errors import WrongType, check_int
from cambio_env.evaluation.block import blocks, play_block
from cambio_env.evaluation.cautions import kept_warnings
from cambio_env.evaluation.duel import Forget, Progress, check_deals, duel_setup, evaluate_under
from cambio_env.evaluation.entrants import Entrant, enter, is_folder, policies_in, short_name, snapshot_of
from cambio_env.evaluation.journal import Journal, pairing_key
from cambio_env.evaluation.ratings import Rating, rate
from cambio_env.evaluation.result import RESULT_VERSION, Result, Score, conditions
from cambio_env.evaluation.style import Style, symptoms
from cambio_env.evaluation.workers import run_in_order
from cambio_env.files import PathLike, printable

Pairing = tuple[Entrant, Entrant]


@dataclass(frozen=True)
class Standings:
    """`played` holds the results as they were played. With two players who forget alike, each is its reverse too."""

    played: list[Result]

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys([result.policy for result in self.played] + [r.against for r in self.played]))

    @cached_property
    def results(self) -> dict[tuple[str, str], Result]:
        """By policy and opponent."""
        reverses = [result.reversed() for result in self.played if _is_reversible(result.setup)]
        found = {(result.policy, result.against): result for result in [*reverses, *self.played]}
        return {pair: found[pair] for pair in itertools.product(self.names, repeat=2) if pair in found}

    @cached_property
    def ratings(self) -> list[Rating]:
        return rate(self.names, self.played)

    @cached_property
    def styles(self) -> dict[str, Style]:
        """Each policy's, over all its games."""
        styles = {name: Style() for name in self.names}
        for result in self.played:
            for name, style in zip((result.policy, result.against), result.score.styles, strict=True):
                styles[name].add(style)
        return styles

    @property
    def notes(self) -> list[str]:
        """What a reader should know of how the policies played. Each note names all to whom it applies."""
        names = defaultdict(list)
        for name, style in self.styles.items():
            for note in symptoms(style, self.played[0].setup):
                names[note].append(short_name(name))
        return [printable(f"about {', '.join(whom)}: {note}") for note, whom in names.items()]

    def to_dict(self) -> dict[str, Any]:
        return {
            "version": RESULT_VERSION,
            "ratings": [_rating_for_json(rating) for rating in self.ratings],
            "pairings": [
                result.figures() | {"policy": printable(policy), "against": printable(against)}
                for (policy, against), result in self.results.items()
            ],
            **conditions(self.played[0].setup, self.played[0].seed),
        }

    def to_csv(self) -> str:
        """A row per pairing, with the rating of its `policy`."""
        table, ratings = io.StringIO(), {rating.policy: rating for rating in self.ratings}
        writer = csv.writer(table, lineterminator="\n")
        measures = [name + end for name in ("margin", "win_rate", "rating") for end in ("", "_low", "_high")]
        forgets = any(self.played[0].setup.forget)
        writer.writerow(["policy", "against", "deals", *measures, "version", *["forget"] * forgets])
        for (policy, against), result in self.results.items():
            figures = [result.margin, *result.margin_ci, result.win_rate, *result.win_rate_ci]
            figures += [ratings[policy].rating, *ratings[policy].rating_ci, RESULT_VERSION]
            rates = " ".join(map(str, result.setup.forget))
            writer.writerow([_as_text(policy), _as_text(against), result.deals, *figures, *[rates] * forgets])
        return printable(table.getvalue())


def _rating_for_json(rating: Rating) -> dict[str, Any]:
    """JSON has no infinity, so an open end is null."""
    ends = tuple(end if math.isfinite(end) else None for end in rating.rating_ci)
    return rating._asdict() | {"policy": printable(rating.policy), "rating_ci": ends}


def _as_text(name: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return "'" + name if name.lstrip().startswith(("=", "+", "-", "@")) or name.startswith(("\t", "\r")) else name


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
    workers = joblib.cpu_count() if workers is None else check_int("workers", workers, 1, 1024)
    with kept_warnings() as said:
        entrants = enter(policies, setup)
    pairings = list((itertools.combinations if _is_reversible(setup) else itertools.permutations)(entrants, 2))
    keys = [pairing_key(conditions(setup, seed), deals, one.fingerprint, other.fingerprint) for one, other in pairings]
    kept = Journal(journal)
    pending = {key: pairing for key, pairing in zip(keys, pairings, strict=True) if key not in kept.scores}
    done, total = (len(keys) - len(pending)) * deals, len(keys) * deals
    with contextlib.closing(_play(list(pending.values()), setup, deals, seed, workers)) as played:
        for key in pending:
            score = Score()
            for block in blocks(deals):
                score.add(next(played))
                done += len(block)
                if progress is not None:
                    progress(done, total)
            kept.add(key, score)
        next(played, None)  # to its end, so that joblib keeps its workers for the next call
    named = zip(keys, pairings, strict=True)
    return Standings([Result(a.name, b.name, setup, seed, kept.scores[key], warnings=said) for key, (a, b) in named])


def _is_reversible(setup: Setup) -> bool:
    """Whether a pairing's games are also those of its reverse."""
    return setup.num_players == 2 and setup.forget[0] == setup.forget[1]


def with_checkpoints(result: Result) -> Standings:
    """One result and, if its policy is a run's folder, those of the run's checkpoints on the same deals."""
    sources = policies_in(result.policy) if is_folder(result.policy) else []
    arguments = result.opponents or result.against, result.deals, result.seed
    more = [evaluate_under(result.setup, path, *arguments) for path in sources if snapshot_of(str(path))]
    return Standings([result, *more])


def _play(
    pairings: Sequence[Pairing], setup: Setup, deals: int, seed: int, workers: int
) -> Generator[Score, None, None]:
    """Each block's score, in order, so that sums round alike for any number of workers."""
    jobs = (joblib.delayed(_play_block)(os.getcwd(), pair, setup, seed, b) for pair in pairings for b in blocks(deals))
    if pairings:
        yield from run_in_order(jobs, workers)


def _play_block(folder: str, pairing: Pairing, setup: Setup, seed: int, block: range) -> Score:
    os.chdir(folder)  # workers outlive a call, and the caller may have moved since
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "policy .* was (trained under|loaded for) other rules")  # said once, on entry
        one, other = (policy_for(entrant.source, setup, 0) for entrant in pairing)
    return play_block(setup, (one, other), seed, block)
