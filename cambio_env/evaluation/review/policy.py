"""Why a policy loses: an evaluation in which each of its decisions is reviewed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cambio_env.agents.loading import PolicyLike, load
from cambio_env.agents.spec import Forget
from cambio_env.documented import explained_by
from cambio_env.engine.rules import RulesLike
from cambio_env.engine.state import Array
from cambio_env.evaluation.block import Block
from cambio_env.evaluation.duel import Duel, Progress, evaluate, notes_of
from cambio_env.evaluation.result import Score
from cambio_env.evaluation.review.findings import KINDS, Review, Verdict
from cambio_env.evaluation.review.regret import Disagreement
from cambio_env.evaluation.review.reviewer import Ledger, Reviewer
from cambio_env.files import PathLike

DEALS = 500
_WORK_PER_DEAL = 3500


@explained_by(evaluate)
def review(
    policy: PolicyLike,
    against: PolicyLike | Sequence[PolicyLike] | None = None,
    num_players: int | None = None,
    deals: int | None = None,
    seed: int = 0,
    *,
    reference: PolicyLike = "champion",
    rules: RulesLike | None = None,
    forget: Forget | None = None,
    worst: int = 5,
    effort: float = 1.0,
    save_games: PathLike | None = None,
    progress: Progress | None = None,
) -> Review:
    """Evaluate a policy over single rounds, and find the points that it loses by not playing as a reference would.

    Args:
        against: By default, the reference.
        deals: By default 500, or 100 with a text policy.
        reference: A policy that reads the summary, keeps no memory, and is neither a search nor a mixture.
        worst: How many moves to list, up to 99.
        effort: Up to 100. Four times the effort takes four times as long, and halves the interval of a move's value.
        save_games: A new folder for the worst moves' games.
    """
    measure, table = load(reference), {"rules": rules, "num_players": num_players, "episode": "round", "forget": forget}
    duel = Duel(policy, measure if against is None else against, deals, seed, table, [measure], DEALS)
    reviewer, ledger = Reviewer(measure, duel.setup, duel.seed, worst, effort, save_games), Ledger()

    def play(block: Block) -> Score:
        def show(share: float) -> None:
            if progress is not None:
                progress(block.deals.start + int(share * len(block.deals)), duel.deals)

        score, verdicts, disputed = _play_noting(block, reviewer)
        lost = reviewer.regret.sample(disputed, _WORK_PER_DEAL * len(block.deals), show)
        ledger.add(verdicts, _by_deal(block, disputed, lost))
        reviewer.consider(disputed, lost, lambda each: _record(block, each))
        return score

    result = replace(duel.play(play, progress), fit_notes=notes_of([*duel.sides, reviewer.regret.reference]))
    reviewer.reconsider()
    costs = ledger.costs(duel.deals * duel.setup.num_players)
    return reviewer.saved(Review(measure.name, measure.identity, result.notes, reviewer.mistakes(), result, costs))


def _play_noting(block: Block, reviewer: Reviewer) -> tuple[Score, list[Verdict], list[Disagreement]]:
    verdicts, disputed, moves_made = [], [], np.zeros(len(block.games.rows), np.int64)

    block.games.keep_log()

    def watch(rows: Array, actions: Array) -> None:
        if (own := block.policy_moves(rows)).any():
            games = rows[own]
            places = np.transpose([games, np.zeros_like(games), moves_made[games], block.games.seats[games]]).tolist()
            decision = block.games.decision(games)
            noted = reviewer.note(places, decision.observations, decision.masks, actions[own])
            verdicts.extend(noted[0])
            disputed.extend(noted[1])
        moves_made[rows] += 1

    return block.play(watch), verdicts, disputed


def _by_deal(block: Block, disputed: Sequence[Disagreement], lost: Array) -> dict[str, Array]:
    """For each kind, the points lost in a round of each deal."""
    found, seats = {kind: np.zeros(len(block.deals)) for kind in KINDS}, block.setup.num_players
    for each, points in zip(disputed, lost.mean(axis=1), strict=True):
        found[each.verdict.kind][each.game // seats] += points / seats
    return found


def _record(block: Block, disagreement: Disagreement) -> str:
    played = block.played(disagreement.game)
    return played.record(played.rounds[0], disagreement.verdict.move)
