"""What a replay teaches about one seat: how its prospects went, and which of its moves cost points.

Both come from that seat's own observations. Places and `names` count clockwise from it.
"""

from collections.abc import Sequence

from cambio_env.agents.masks import remembered_only
from cambio_env.agents.seated import SeatedPolicy
from cambio_env.engine.rewards import margin
from cambio_env.engine.setup import SUMMARY
from cambio_env.evaluation.review.findings import Verdict
from cambio_env.evaluation.review.game import decisions, review_game
from cambio_env.game import Game
from cambio_env.game.game import trajectory_of
from cambio_env.play.web.advice import whole_move
from cambio_env.play.web.odds import offer
from cambio_env.play.web.scene import Message

MARKED = 5
QUICK = 0.25  # of the usual effort, since a person is waiting


def review(record: str, seat: int, adviser: SeatedPolicy, names: Sequence[str], effort: float) -> Message:
    """`disputed` has the moves that the adviser would not have made, and the costliest of them have a `rank`.

    A rank goes by the figure that is shown, and only to a cost that this shows to be above zero.
    """
    game = Game.replay(record)
    found = review_game(game, seat, reference=adviser, worst=MARKED, effort=QUICK * effort)
    worst = {each.verdict.move: each.verdict for each in found.worst}  # with values of their own, costliest first
    disputed = {verdict.move: verdict for verdict in found.moves if verdict.better != verdict.played} | worst
    told = {move: _told(verdict, Game.replay(record, move), adviser, names) for move, verdict in disputed.items()}
    for rank, move in enumerate((move for move in worst if told[move]["is_clear"]), 1):
        told[move]["rank"] = rank
    return {"curve": curve(game, seat, adviser), "disputed": list(told.values())}


def _told(verdict: Verdict, game: Game, adviser: SeatedPolicy, names: Sequence[str]) -> Message:
    low, high = verdict.points_lost_ci
    lost, give_or_take = round(verdict.points_lost, 1), round((high - low) / 2, 1)
    return {
        "step": verdict.move,
        "played": offer(verdict.played, game.phase, 0, names),
        "better": whole_move(verdict.better, [game], adviser, names),
        "lost": lost,
        "give_or_take": give_or_take,
        "is_clear": lost > give_or_take,
        "rank": None,
    }


def curve(game: Game, seat: int, adviser: SeatedPolicy) -> list[Message] | None:
    """The margin that the seat could expect at each of its choices, and then the one it got. None if it cannot tell."""
    if not getattr(adviser, "gives_value", False):
        return None
    points = [{"step": step, "margin": value, "is_result": False} for step, value in _expected(game, seat, adviser)]
    if game.is_over:
        trajectory = trajectory_of(game)
        got = round(float(margin(trajectory.state, seat)), 1)
        points.append({"step": len(trajectory.steps), "margin": got, "is_result": True})
    return points


def _expected(game: Game, seat: int, adviser: SeatedPolicy) -> list[tuple[int, float]]:
    """A value is learnt only where there is a choice, and a snap window gives one only if a match is known."""
    asked, observations, masks = decisions(game, seat, SUMMARY)
    if not asked:
        return []
    allowed = remembered_only(adviser.setup, observations, masks)
    rows = zip(asked, adviser.values(observations, allowed).tolist(), allowed.sum(axis=1), strict=True)
    return [(step, round(value, 1)) for step, value, choices in rows if choices > 1]
