"""One self-contained HTML page about an evaluation, a tournament, a review or a comparison."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from cambio_env.engine.rules import PRESETS, resolve_rules
from cambio_env.engine.setup import Setup
from cambio_env.errors import WrongType, brief
from cambio_env.evaluation.behaviour import LAPS_KEPT, Style, rates
from cambio_env.evaluation.compare import Comparison
from cambio_env.evaluation.report.charts import COLOURS, Line, interval_chart, line_chart
from cambio_env.evaluation.report.heat_map import heat_map
from cambio_env.evaluation.report.page import folded, heading, notes, page, paragraph, text_table
from cambio_env.evaluation.result import Result, conditions, flat_fields
from cambio_env.evaluation.review.findings import Mistake, cost_rows
from cambio_env.evaluation.review.game import GameReview
from cambio_env.evaluation.review.policy import Review
from cambio_env.evaluation.tournament.entrants import short_name, snapshot_of
from cambio_env.evaluation.tournament.ratings import in_words
from cambio_env.evaluation.tournament.standings import Standings
from cambio_env.files import PathLike, printable, write_atomic
from cambio_env.game.rulebook import rulebook

STYLE_COLUMNS = {
    "call_rate": ("Rounds in which it calls", "{:.0%}"),
    "call_turn": ("Turns per player when it calls", "{:.1f}"),
    "call_success": ("Calls that are right", "{:.0%}"),
    "right_snaps": ("Right snaps a round", "{:.2f}"),
    "wrong_snaps": ("Wrong snaps a round", "{:.2f}"),
    "power_use": ("Powers used, of those offered", "{:.0%}"),
}
FEW_TURNS = 0.05  # a turn reached in less than this share of rounds is too rare to plot


def write_report(results: Standings | Result | Review | GameReview | Comparison, path: PathLike) -> None:
    """Write the page for what `tournament`, `evaluate`, `review`, `review_game` or `compare` returned."""
    if isinstance(results, Standings | Result):
        text = page("Cambio evaluation", _evaluation(results))
    elif isinstance(results, Review):
        text = page("Cambio review", _evaluation(results.result, _review(results)))
    elif isinstance(results, GameReview):
        text = page("Cambio review", _game_review(results))
    elif isinstance(results, Comparison):
        text = page("Cambio training runs", _comparison(results))
    else:
        raise WrongType(f"there is no report of {brief(results)}")
    write_atomic(path, printable(text))


def _evaluation(results: Standings | Result, review: str = "") -> list[str]:
    played = [results] if isinstance(results, Result) else results.played
    standings = Standings([replace(r, against=f"{r.against} (2)") if r.policy == r.against else r for r in played])
    first, setup = played[0], played[0].setup
    method = "Each pairing played the same deals, once from every seat. Every ± or range is a 95% interval."
    return [
        paragraph(f"{standings.table()} {method}") + _house_rules(setup),
        notes(standings.notes),
        *(review, heat_map(standings), _ratings(standings), _checkpoints(standings), _styles(standings)),
        folded("Rules and seed, as JSON", json.dumps(conditions(setup, first.seed))),
    ]


def _house_rules(setup: Setup) -> str:
    own = flat_fields(dict(setup.rules)).items()
    changes = {name: own - flat_fields(dict(resolve_rules(name))).items() for name in PRESETS}
    nearest = min(changes, key=lambda name: len(changes[name]))
    listed = ", ".join(" = ".join(change) for change in own if change in changes[nearest])
    text = f"The rules are {nearest}" + (f", except that {listed}." if listed else ".")
    return paragraph(text) + folded("The rules in words", rulebook(setup.rules))


def _review(review: Review) -> str:
    text = (
        f"The points that {review.result.policy} loses in a round by not playing as {review.reference} would. "
        "A decision is disputed if the two differ. Each is valued on what the mover knew."
    )
    return heading("Points lost", text) + text_table(cost_rows(review.costs)) + _worst(review.worst)


def _game_review(review: GameReview) -> list[str]:
    seats = [
        heading("Points lost", review.heading(seat)) + text_table(cost_rows(review.costs[seat]))
        for seat in review.costs
    ]
    return [paragraph(review.table()) + _house_rules(review.setup), notes(review.notes), *seats, _worst(review.worst)]


def _comparison(comparison: Comparison) -> list[str]:
    lines = [
        Line(group.name, [(p.decisions / 1e6, p.margin) for p in group.curve], [p[2:] for p in group.curve])
        for group in comparison.groups
        if group.curve
    ]
    return [
        notes(comparison.notes),
        heading(
            "Learning curves", "A line is the mean over a recipe's seeds. Its band runs from the worst to the best."
        ),
        line_chart(lines, "millions of decisions", "margin against counter", shaded=True) if lines else "",
        heading("At the end of training", comparison.method),
        *map(text_table, comparison.tables()),
        folded("The runs", "\n".join(f"{group.name}: {', '.join(group.runs)}" for group in comparison.groups)),
    ]


def _worst(worst: Sequence[Mistake]) -> str:
    moves = "".join(folded(each.headline(), each.position) for each in worst)
    return heading("The worst moves", "Open one for the position as the mover knew it.") + moves if worst else ""


def _ratings(standings: Standings) -> str:
    rows = [(short_name(row.policy), row.rating, row.rating_ci, in_words(row, "± ")) for row in standings.ratings]
    return (
        "<h2>Ratings</h2><p>Bradley-Terry ratings from wins, on the Elo scale, with a mean of zero. One number "
        "cannot show a cycle, so read it beside the table above.</p>"
    ) + interval_chart(rows, "Ratings")


def _checkpoints(standings: Standings) -> str:
    runs = defaultdict(list)
    for policy, rating, interval in standings.ratings:
        if snapshot := snapshot_of(policy):
            runs[snapshot[0]].append((snapshot[1] / 1e6, rating, interval))
    lines = [
        Line(run, [(steps, rating) for steps, rating, _ in sorted(rows)], [interval for *_, interval in sorted(rows)])
        for run, rows in runs.items()
    ]
    return "<h2>Strength over checkpoints</h2>" + line_chart(lines, "millions of decisions", "rating") if lines else ""


def _styles(standings: Standings) -> str:
    styles = {rating.policy: standings.styles[rating.policy] for rating in standings.ratings}
    players = standings.played[0].setup.num_players
    heads = ["", *(label for label, _ in STYLE_COLUMNS.values())]
    rows = [[short_name(name), *_figures(style, players)] for name, style in styles.items()]
    lines = [Line(short_name(name), _hand_totals(style)) for name, style in styles.items()]
    text = "The true total as the policy starts its turn, in rounds that last so long."
    if len(lines) > len(COLOURS):
        text += f" These are {len(COLOURS)} of the policies, evenly spaced from the first in the ratings to the last."
        lines = [lines[place * (len(lines) - 1) // (len(COLOURS) - 1)] for place in range(len(COLOURS))]
    return (
        "<h2>How each policy plays</h2><p>Over all of its games here, so the figures depend on its opponents. "
        "Emptying a hand counts as a call.</p>"
        + text_table([heads, *rows])
        + heading("Hand total by turn", text)
        + line_chart(lines, "the policy's own turn", "mean points in hand")
    )


def _figures(style: Style, players: int) -> list[str]:
    found = rates(style.counts, players)
    return ["-" if found[name] is None else form.format(found[name]) for name, (_, form) in STYLE_COLUMNS.items()]


def _hand_totals(style: Style) -> Sequence[tuple[float, float]]:
    common = [lap for lap in range(LAPS_KEPT - 1) if style.turns[lap] > FEW_TURNS * max(style.turns)]
    return [(lap + 1, style.hand_totals[lap] / style.turns[lap]) for lap in common]
