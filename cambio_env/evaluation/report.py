"""One self-contained HTML page about an evaluation or a tournament."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from html import escape
from pathlib import Path

from cambio_env.evaluation.charts import Line, interval_chart, line_chart
from cambio_env.evaluation.entrants import short_name, snapshot_of
from cambio_env.evaluation.ratings import in_words
from cambio_env.evaluation.result import Result, conditions
from cambio_env.evaluation.style import LAPS_KEPT, Style, rates
from cambio_env.evaluation.tournament import Standings
from cambio_env.files import PathLike, printable, write_atomic

STYLE_COLUMNS = {
    "call_rate": ("Rounds in which it calls", "{:.0%}"),
    "call_turn": ("Turns per player when it calls", "{:.1f}"),
    "call_success": ("Calls that are right", "{:.0%}"),
    "right_snaps": ("Right snaps a round", "{:.2f}"),
    "wrong_snaps": ("Wrong snaps a round", "{:.2f}"),
    "power_use": ("Powers used, of those offered", "{:.0%}"),
}
AHEAD, BEHIND = "0,114,178", "213,94,0"
FEW_TURNS = 0.05  # a turn reached in less than this share of rounds is too rare to plot


def write_report(results: Standings | Result, path: PathLike) -> None:
    """Write the page for what `tournament` or `evaluate` returned."""
    standings = Standings([results]) if isinstance(results, Result) else results
    standings = Standings(
        [replace(r, against=f"{r.against} (2)") if r.policy == r.against else r for r in standings.played]
    )
    first = standings.played[0]
    sections = [_heat_map(standings), _ratings(standings), _checkpoints(standings), _styles(standings)]
    page = (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>Cambio evaluation</title>'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<style>{Path(__file__).with_suffix('.css').read_text()}</style><h1>Cambio evaluation</h1>"
        f"<p>{first.setup.num_players} players. Each pairing played the same {first.deals:,} deals of one "
        f"{first.setup.episode}, once from every seat. Every ± or range is a 95% interval.</p>{''.join(sections)}"
        "<details><summary>Rules and seed</summary>"
        f"<pre>{escape(json.dumps(conditions(first.setup, first.seed)))}</pre></details></html>\n"
    )
    write_atomic(path, printable(page))


def _table(kind: str, heads: Iterable[str], rows: Iterable[tuple[str, Iterable[str]]]) -> str:
    head = "".join(f'<th scope="col">{escape(text)}</th>' for text in heads)
    body = "".join(f'<tr><th scope="row">{escape(name)}</th>{"".join(cells)}</tr>' for name, cells in rows)
    return (
        f'<div class="scroll"><table class="{kind}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'
    )


def _heat_map(standings: Standings) -> str:
    ranked, results = [rating.policy for rating in standings.ratings], standings.results
    strongest = max(abs(result.margin) for result in results.values()) or 1

    def cell(result: Result | None) -> str:
        if result is None:
            return "<td></td>"
        # By the square root, so that one hopeless policy does not wash out the rest.
        hue, depth = AHEAD if result.margin > 0 else BEHIND, 0.6 * (abs(result.margin) / strongest) ** 0.5
        return (
            f'<td style="background:rgba({hue},{depth:.2f})"><b>{result.margin:+.2f}</b>'
            f"<small>± {result.margin_ci[1] - result.margin:.2f}</small><small>wins {result.win_rate:.0%}</small></td>"
        )

    rows = [(short_name(row), [cell(results.get((row, column))) for column in ranked]) for row in ranked]
    return (
        f"<h2>Head to head</h2><p>The row's margin, in points per {standings.played[0].setup.episode}, with the "
        "column in every other seat. Blue is ahead and orange behind.</p>"
    ) + _table("heat", ["", *map(short_name, ranked)], rows)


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
    styles: dict[str, Style] = {rating.policy: Style() for rating in standings.ratings}
    for result in standings.played:
        for name, style in zip((result.policy, result.against), result.score.styles, strict=True):
            styles[name].add(style)
    players = standings.played[0].setup.num_players
    rows = [(short_name(name), _style_cells(style, players)) for name, style in styles.items()]
    lines = [Line(short_name(name), _hand_totals(style)) for name, style in styles.items()]
    return (
        "<h2>How each policy plays</h2><p>Over all of its games here, so the figures depend on its opponents. "
        "Emptying a hand counts as a call.</p>"
        + _table("", ["", *(label for label, _ in STYLE_COLUMNS.values())], rows)
        + "<h2>Hand total by turn</h2><p>The true total as the policy starts its turn, in rounds that last so long.</p>"
        + line_chart(lines, "the policy's own turn", "mean points in hand")
    )


def _style_cells(style: Style, players: int) -> list[str]:
    found = rates(style.counts, players)
    return [
        f"<td>{'-' if found[name] is None else form.format(found[name])}</td>"
        for name, (_, form) in STYLE_COLUMNS.items()
    ]


def _hand_totals(style: Style) -> Sequence[tuple[float, float]]:
    common = [lap for lap in range(LAPS_KEPT - 1) if style.turns[lap] > FEW_TURNS * max(style.turns)]
    return [(lap + 1, style.hand_totals[lap] / style.turns[lap]) for lap in common]
