"""Why a finished round scored as it did. The figures are the engine's: this only puts words to them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cambio_env.engine.cards import KINDS, QUEEN, RED_KING, kind_of_face, parse_card, rank_of_kind
from cambio_env.engine.rules import Rules
from cambio_env.engine.scoring import is_kamikaze
from cambio_env.game import Game
from cambio_env.game.describe import by_seat
from cambio_env.game.game import outcome


class _Result(NamedTuple):
    """One seat's."""

    name: str
    values: list[int]  # of its cards, the lowest first
    has_kamikaze: bool
    called: bool
    score: int
    won: bool

    @property
    def hand(self) -> int:
        return sum(self.values)


def reasons(game: Game, seat: int, names: Sequence[str]) -> list[str]:
    """The hands' totals, and then whatever else decided a score or the winner. `names` go clockwise from `seat`."""
    results, rules = list(_results(game, seat, names)), game.rules
    hands = f"Hands: {by_seat([result.hand for result in results], names)}."
    halved = [
        f"{name} reached exactly {rules.score_limit}, which falls to {rules.score_limit - fall}."
        for name, fall in zip(names, falls(game, seat), strict=True)
        if fall and rules.score_limit
    ]
    call = "ran out of cards, which counts as a call" if ran_out(game) else "called"
    return [hands, *_scoring(results, rules, call), *_tie(results, rules), *halved]


def ran_out(game: Game) -> bool:
    """Whether the caller became so by losing their last card. Everybody sees that."""
    return any(event.kind == "emptied" for event in game.history(0))


def falls(game: Game, seat: int = 0) -> list[int]:
    """The points that each match total lost by landing on the limit, clockwise from `seat`."""
    rows = zip(game.view(seat).totals, outcome(game, seat).scores, game.totals[seat:] + game.totals[:seat], strict=True)
    return [before + score - after for before, score, after in rows]


def _results(game: Game, seat: int, names: Sequence[str]) -> Iterator[_Result]:
    view, (scores, winners, _), rules = game.view(seat), outcome(game, seat), game.rules
    for steps, (name, hand, score) in enumerate(zip(names, view.hands, scores, strict=True)):
        kinds = [kind_of_face(parse_card(card)) for card in hand if card]
        ranks = [rank_of_kind(kind) for kind in kinds]
        is_set = is_kamikaze(len(ranks), ranks.count(QUEEN), ranks.count(RED_KING))
        yield _Result(
            name,
            values=sorted(rules.values[KINDS[kind]] for kind in kinds),
            has_kamikaze=is_set and rules.kamikaze_points is not None,
            called=steps == view.caller,
            score=score,
            won=steps in winners,
        )


def _scoring(results: Sequence[_Result], rules: Rules, call: str) -> Iterator[str]:
    if kamikazes := [result for result in results if result.has_kamikaze]:
        yield f"{_listed(kamikazes)} had a kamikaze hand, which scores 0. Any other scores {rules.kamikaze_points}."
        return
    if not any(result.called for result in results):
        yield "The turns ran out with no call."
    lowest = min(result.hand for result in results)
    is_shared = sum(result.hand == lowest for result in results) > 1
    for result in results:
        if result.called:
            standing = "was not lowest" if result.hand > lowest else "tied for lowest" if is_shared else "was lowest"
            is_fixed = rules.scoring == "lowest_zero" and result.hand == lowest
            points = f"that scores {result.score}" if is_fixed else _sum(result)
            yield f"{result.name} {call}, and the hand {standing}: {points}."
        elif result.score != result.hand:
            yield f"{result.name} had the lowest hand: that scores {result.score}."


def _sum(result: _Result) -> str:
    added = result.score - result.hand
    if not added:
        return "the call adds nothing"
    return f"{result.hand} {'+' if added > 0 else '-'} {abs(added)} for the call = {result.score}"


def _tie(results: Sequence[_Result], rules: Rules) -> Iterator[str]:
    best = min(result.score for result in results)
    tied = [result for result in results if result.score == best]
    if len(tied) == 1 or rules.tie_break == "shared":
        return
    others = [result for result in tied if not result.called]
    yield f"{_listed(tied)} tied on {best}." + (" The caller loses a tie." if others != tied else "")
    if len(others) > 1:
        cards = "; ".join(f"{result.name}: {', '.join(map(str, result.values)) or 'none'}" for result in others)
        verdict = "are the same" if all(result.won for result in others) else "decide, from the lowest up"
        yield f"The cards {verdict}. {cards}."


def _listed(results: Sequence[_Result]) -> str:
    return " and ".join(result.name for result in results)
