"""Bradley-Terry ratings on the Elo scale, with intervals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import choix
import numpy as np

from cambio_env.engine.state import Array
from cambio_env.evaluation.duel import Result
from cambio_env.evaluation.stats import Interval, critical_value

ELO_PER_LOGIT = 400 / math.log(10)
PRIOR_WINS = 0.5  # for each side of a pairing, so that a policy that never wins has a finite rating


class Rating(NamedTuple):
    policy: str
    rating: float
    rating_ci: Interval


def rate(names: Sequence[str], results: Sequence[Result]) -> list[Rating]:
    """Best first, with a mean of zero.

    All pairings play the same deals, so their errors are not independent. The intervals allow for that with a
    jackknife: the ratings are fitted again with each group of deals left out of every pairing at once.
    """
    wins = np.array([result.score.wins_by_group for result in results])
    deals = np.bincount(np.arange(results[0].deals % wins.shape[1]), minlength=wins.shape[1])
    deals += results[0].deals // wins.shape[1]
    groups = np.flatnonzero(deals)
    ratings = _fit(names, results, wins.sum(axis=1), deals.sum())
    refits = np.array([_fit(names, results, wins.sum(axis=1) - wins[:, g], deals.sum() - deals[g]) for g in groups])
    reaches = critical_value(len(groups)) * np.sqrt((len(groups) - 1) * refits.var(axis=0))
    rows = zip(names, ratings.tolist(), reaches.tolist(), strict=True)
    return sorted((Rating(name, r, (r - reach, r + reach)) for name, r, reach in rows), key=lambda row: -row.rating)


def _fit(names: Sequence[str], results: Sequence[Result], wins: Array, deals: int) -> Array:
    """At a larger table, a policy's wins are set against those of one of its opponents."""
    beaten = np.zeros((len(names), len(names)))
    for result, won in zip(results, wins, strict=True):
        policy, against = names.index(result.policy), names.index(result.against)
        beaten[policy, against] += won + PRIOR_WINS
        beaten[against, policy] += (deals - won) / (result.setup.num_players - 1) + PRIOR_WINS
    return choix.ilsr_pairwise_dense(beaten, max_iter=1000) * ELO_PER_LOGIT
