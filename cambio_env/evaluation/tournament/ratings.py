"""Bradley-Terry ratings on the Elo scale, with intervals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import choix
import numpy as np
from scipy.sparse.csgraph import connected_components, shortest_path

from cambio_env.engine.state import Array
from cambio_env.evaluation.result import Result
from cambio_env.evaluation.stats import Interval, critical_value

ELO_PER_LOGIT = 400 / math.log(10)
PRIOR_WINS = 0.5  # for each side of a pairing, so that a policy that never wins has a finite rating
_ROUNDING = 1e-3  # of a sum of wins, or of a fitted rating


class Rating(NamedTuple):
    policy: str
    rating: float
    rating_ci: Interval  # an end is infinite where the games set no limit


def rate(names: Sequence[str], results: Sequence[Result]) -> list[Rating]:
    """Best first, with a mean of zero. There are none unless the pairings link every policy to every other.

    All pairings play the same deals, so their errors are not independent. The intervals allow for that with a
    jackknife: the ratings are fitted again with each group of deals left out of every pairing at once.
    """
    wins = np.array([result.score.wins_by_group for result in results])
    deals = np.bincount(np.arange(results[0].deals % wins.shape[1]), minlength=wins.shape[1])
    deals += results[0].deals // wins.shape[1]
    groups = np.flatnonzero(deals)
    if connected_components(_beaten(names, results, wins.sum(axis=1), deals.sum(), PRIOR_WINS))[0] > 1:
        return []
    ratings = _fit(names, results, wins.sum(axis=1), deals.sum())
    refits = np.array([_fit(names, results, wins.sum(axis=1) - wins[:, g], deals.sum() - deals[g]) for g in groups])
    reaches = critical_value(len(groups)) * np.sqrt((len(groups) - 1) * refits.var(axis=0))
    lows, highs = ratings - reaches, ratings + reaches
    no_floor, no_ceiling = _unbounded(_beaten(names, results, wins.sum(axis=1), deals.sum(), 0.0))
    too_sure = no_floor | no_ceiling | (reaches < _ROUNDING)  # the jackknife sees no doubt where every deal ends alike
    for index in np.flatnonzero(too_sure).tolist():
        low, high = _from_win_rates(names, results, index)
        lows[index] = -math.inf if no_floor[index] else min(lows[index], low)
        highs[index] = math.inf if no_ceiling[index] else max(highs[index], high)
    rows = zip(names, ratings.tolist(), lows.tolist(), highs.tolist(), strict=True)
    return sorted((Rating(name, r, (low, high)) for name, r, low, high in rows), key=lambda row: -row.rating)


def _unbounded(beaten: Array) -> tuple[Array, Array]:
    """Who could be any distance below most of the others, and who above: no chain of wins leads the other way."""
    leads = np.isfinite(shortest_path(beaten > _ROUNDING, unweighted=True))
    above, others = leads & ~leads.T, (leads | leads.T).sum(axis=1) - 1
    return above.sum(axis=0) > others / 2, above.sum(axis=1) > others / 2


def _from_win_rates(names: Sequence[str], results: Sequence[Result], index: int) -> Interval:
    """One policy's rating with all its pairings at the worse end of their win rates' intervals, and at the better."""
    deals, rates = results[0].deals, np.empty((len(results), 2))
    for row, result in enumerate(results):
        if names[index] == result.policy:
            rates[row] = result.win_rate_ci
        else:
            rates[row] = result.win_rate_ci[::-1] if names[index] == result.against else result.win_rate
    low, high = (float(_fit(names, results, ends * deals, deals)[index]) for ends in rates.T)
    return low, high


def _fit(names: Sequence[str], results: Sequence[Result], wins: Array, deals: int) -> Array:
    return choix.ilsr_pairwise_dense(_beaten(names, results, wins, deals, PRIOR_WINS), max_iter=1000) * ELO_PER_LOGIT


def _beaten(names: Sequence[str], results: Sequence[Result], wins: Array, deals: int, prior: float) -> Array:
    """How often each row beat each column. At a larger table, a policy's wins are set against one opponent's."""
    beaten = np.zeros((len(names), len(names)))
    for result, won in zip(results, wins, strict=True):
        policy, against = names.index(result.policy), names.index(result.against)
        beaten[policy, against] += won + prior
        beaten[against, policy] += (deals - won) / (result.setup.num_players - 1) + prior
    return beaten
