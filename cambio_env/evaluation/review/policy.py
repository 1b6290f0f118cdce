"""Why a policy loses: an evaluation in which each of its decisions is judged."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cambio_env.agents.loading import PolicyLike, load
from cambio_env.agents.spec import Forget
from cambio_env.engine.rules import RulesLike
from cambio_env.engine.setup import SUMMARY
from cambio_env.engine.state import Array
from cambio_env.errors import check_int
from cambio_env.evaluation.block import Block
from cambio_env.evaluation.duel import Duel, Progress, notes_of
from cambio_env.evaluation.result import Result, Score
from cambio_env.evaluation.review.findings import (
    MAX_WORST,
    SHORTLIST,
    Cost,
    Ledger,
    Mistake,
    Verdict,
    costs_in_words,
    costs_to_dict,
    mistake,
    save_worst,
    worst_in_words,
    worst_of,
)
from cambio_env.evaluation.review.regret import KINDS, Disputes, Judge
from cambio_env.evaluation.worst_games import Played
from cambio_env.files import PathLike, check_empty_folder, printable

_WORK_PER_DEAL, _PRACTICE = 3500, 4000


@dataclass(frozen=True)
class Review:
    """`costs` is by kind of decision, with their `total`. `result` is the evaluation of the same games."""

    result: Result
    reference: str
    costs: dict[str, Cost]
    worst: list[Mistake] = field(repr=False)
    saved: list[Path] = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """As `cambio review POLICY --json` prints it."""
        found = {"costs": costs_to_dict(self.costs), "worst": [each.to_dict() for each in self.worst]}
        return self.result.to_dict() | {"reference": printable(self.reference), **found}

    def __str__(self) -> str:
        heading = f"For each round, compared with the moves of {printable(self.reference)} (± is a 95% interval):"
        table = f"{heading}\n{costs_in_words(self.costs)}"
        return "\n\n".join([str(self.result), table, *worst_in_words(self.worst)])


def review(
    policy: PolicyLike,
    against: PolicyLike | Sequence[PolicyLike] | None = None,
    num_players: int | None = None,
    deals: int = 500,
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
    """Evaluate `policy` over single rounds, and find the points that it loses by not playing as `reference` would.

    `against` defaults to the reference. `worst` is how many moves to list, and `save_games` a new folder for their
    games. Four times the `effort` takes four times as long, and halves the doubt in each move's value.
    """
    measure, table = load(reference), {"rules": rules, "num_players": num_players, "episode": "round", "forget": forget}
    duel = Duel(policy, measure if against is None else against, deals, seed, table, measure)
    reviewer = _Reviewer(duel, Judge(measure, duel.setup, duel.seed, effort, _PRACTICE), worst, progress)
    if save_games is not None:
        check_empty_folder(save_games)
    result = replace(duel.play(reviewer.play), fit_notes=notes_of([*duel.players, reviewer.judge.reference]))
    costs, mistakes = reviewer.ledger.costs(duel.deals * duel.setup.num_players), reviewer.mistakes()
    return Review(result, reviewer.judge.reference.name, costs, mistakes, save_worst(mistakes, save_games))


class _Reviewer:
    """Judges a block at a time, and keeps only sums and each block's shortlist."""

    def __init__(self, duel: Duel, judge: Judge, worst: int, progress: Progress | None) -> None:
        self.judge, self.ledger = judge, Ledger()
        self._duel, self._worst, self._progress = duel, check_int("worst", worst, 0, MAX_WORST), progress
        self._shortlist: list[tuple[float, Disputes, Played, int]] = []  # with the estimate, and the move's index

    def play(self, block: Block) -> Score:
        notes = _Notes(block, self.judge)
        score = block.play(notes.watch)
        disputes, (rows, moves) = Disputes.joined(notes.disputes), np.concatenate(notes.places, axis=1)
        work, seats = _WORK_PER_DEAL * len(block.deals), block.setup.num_players
        lost = self.judge.points_lost(disputes, work, lambda share: self._show(block, share)).mean(axis=1)
        self._show(block, 1)
        kinds, by_deal = self.judge.kinds(disputes.observations), np.zeros((len(KINDS), len(block.deals)))
        np.add.at(by_deal, (kinds, rows // seats), lost / seats)
        self.ledger.add(np.concatenate(notes.kinds), kinds, by_deal)
        top = np.argsort(-lost, kind="stable")[: SHORTLIST * self._worst]
        for index, game in zip(top, block.played(rows[top].tolist()), strict=True):
            self._shortlist.append((lost[index], disputes.take(np.array([index])), game, int(moves[index])))
        self._shortlist = sorted(self._shortlist, key=lambda entry: -entry[0])[: SHORTLIST * self._worst]
        return score

    def _show(self, block: Block, share: float) -> None:
        if self._progress is not None:
            self._progress(block.deals.start + int(share * len(block.deals)), self._duel.deals)

    def mistakes(self) -> list[Mistake]:
        if not self._shortlist:
            return []
        lost, parts, games, moves = zip(*self._shortlist, strict=True)
        disputes, names, found = Disputes.joined(parts), self._duel.setup.moves.names, []
        kinds = [[*KINDS][kind] for kind in self.judge.kinds(disputes.observations)]
        for row, samples in worst_of(self.judge, disputes, np.array(lost), self._worst):
            game, played, better = games[row], names[disputes.played[row]], names[disputes.better[row]]
            verdict = Verdict(moves[row], game.seat, kinds[row], played, better).valued(samples)
            found.append(mistake(verdict, game.record(next(game.rounds(self._duel.setup)), moves[row])))
        return found


class _Notes:
    """The policy's decisions in one block: the kind of each, and all that is needed to value the disputed ones."""

    def __init__(self, block: Block, judge: Judge) -> None:
        self._block, self._judge = block, judge
        self._moves_made = np.zeros(len(block.games.rows), np.int64)
        self.kinds: list[Array] = []
        self.disputes: list[Disputes] = []
        self.places: list[Array] = []  # each dispute's game, and its move's index there

    def watch(self, rows: Array, actions: Array) -> None:
        self._block.log(rows, actions)
        if (own := self._block.policy_moves(rows)).any():
            observations, masks = self._block.games.observe(rows[own], obs_type=SUMMARY)
            disputed, disputes = self._judge.disputes(observations, masks, actions[own])
            games = rows[own][disputed]
            self.kinds.append(self._judge.kinds(observations))
            self.disputes.append(disputes)
            self.places.append(np.array([games, self._moves_made[games]]))
        self._moves_made[rows] += 1
