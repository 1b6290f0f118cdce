"""Every pairing's margin in one table, which says less in each cell as the entrants grow in number."""

from html import escape

from cambio_env.evaluation.report.page import heading, table
from cambio_env.evaluation.result import Result
from cambio_env.evaluation.stats import plus_minus
from cambio_env.evaluation.tournament.entrants import short_name
from cambio_env.evaluation.tournament.standings import Standings
from cambio_env.files import last_part

AHEAD, BEHIND = "0,114,178", "213,94,0"
MOST_IN_FULL = 8  # entrants for whom there is room to give intervals and win rates
MOST_WITH_FIGURES = 20
LONGEST_NAME, ROOM_FOR_HEADS = 28, 80  # in characters


def heat_map(standings: Standings) -> str:
    ranked, results = [rating.policy for rating in standings.ratings], standings.results
    size = "full" if len(ranked) <= MOST_IN_FULL else "figures" if len(ranked) <= MOST_WITH_FIGURES else "colours"
    strongest = max(abs(result.margin) for result in results.values()) or 1
    heads = names = list(map(short_name, ranked))
    text = (
        f"The row's margin, in points per {standings.played[0].setup.episode}, against the column in the other seats."
    )
    if size != "full":
        text += " Point at a cell for its interval and win rate."
    if size != "full" or len("".join(names)) > ROOM_FOR_HEADS:
        text += " Columns are numbered as the rows are."
        heads = [str(place) if size != "colours" or place % 5 == 0 else "" for place in range(1, len(ranked) + 1)]
        names = [f"{place}. {last_part(name, LONGEST_NAME)}" for place, name in enumerate(names, 1)]
    rows = [[_cell(results.get((row, column)), size, strongest) for column in ranked] for row in ranked]
    return (
        heading("Head to head", f"{text} Blue is ahead and orange behind.")
        + (_key(strongest) if size == "colours" else "")
        + table(f"heat {size}", ["", *heads], zip(names, rows, strict=True))
    )


def _colour(margin: float, size: str, strongest: float) -> str:
    """By the square root, so that one hopeless policy does not wash out the rest. Paler behind text."""
    depth = (1 if size == "colours" else 0.6) * (abs(margin) / strongest) ** 0.5
    return f'style="background:rgba({AHEAD if margin > 0 else BEHIND},{depth:.2f})"'


def _cell(result: Result | None, size: str, strongest: float) -> str:
    if result is None:
        return "<td></td>"
    margin, colour, wins = result.margin, _colour(result.margin, size, strongest), f"wins {result.win_rate:.0%}"
    if size == "full":
        reach = result.margin_ci[1] - margin
        return f"<td {colour}><b>{margin:+.2f}</b><small>± {reach:.2f}</small><small>{wins}</small></td>"
    tip = f"{short_name(result.policy)} against {short_name(result.against)}: {plus_minus(margin, result.margin_ci)}"
    figure = f"{margin:+z.{1 if abs(margin) < 9.95 else 0}f}" if size == "figures" else ""
    return f'<td {colour} title="{escape(tip)}, {wins}">{figure}</td>'


def _key(strongest: float) -> str:
    margins = [strongest * step * abs(step) / 9 for step in range(-3, 4)]
    items = (f"<li><i {_colour(margin, 'colours', strongest)}></i>{margin:+.1f}</li>" for margin in margins)
    return f'<ul class="legend">{"".join(items)}</ul>'
