"""One seat's situation as text. All of it comes from the seat's view and history, so none of it can leak."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from cambio_env.engine.cards import KINDS, kind_of_face, parse_card
from cambio_env.engine.rules import Rules
from cambio_env.engine.scoring import lowest_seats
from cambio_env.engine.seats import includes
from cambio_env.game.history import Event
from cambio_env.game.narrate import card_words, narrate, place_words, seat_names
from cambio_env.game.view import UNKNOWN, Phase, View

if TYPE_CHECKING:
    from cambio_env.game.game import Game

NOTATION = "In a move, K is one of your slots, and S.K is slot K of Player S (0 is you)."

_POWERS = {
    "peek": "look at one of your own cards",
    "spy": "look at another player's card",
    "blind": "switch two cards unseen",
    "king": "look before you choose whether to switch",
}


def describe(game: "Game", seat: int, *, memory: bool = True) -> str:
    view, history, names = game.view(seat), game.history(seat), seat_names(game.num_players)
    told = history if not memory else _news(history)
    heading = "Since your last move:" if memory else "What has happened:"
    paragraphs = [
        [_aim(game.rules, game.num_players)],
        [heading, *(f"- {narrate(event, names)}" for event in told)] if told else [],
        [*_hands(view, game.rules, names, memory), *_table(view, game.rules, names)],
        list(_outlook(game, seat, view, names)),
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _aim(rules: Rules, num_players: int) -> str:
    aim = f"You are one of {num_players} players in a round of Cambio. The lowest total of card values wins."
    if not (rules.call_won_points or rules.call_lost_points):
        return aim
    won, lost = rules.call_won_points, rules.call_lost_points
    return f"{aim} The caller adds {won:+} if strictly lowest, and {lost:+} otherwise."


def _news(history: list[Event]) -> list[Event]:
    """Without the opening peek: what is remembered of it shows in the hands, and it may have been forgotten."""
    history = [event for event in history if (event.kind, event.phase) != ("pass", Phase.SNAP)]
    own = [index for index, event in enumerate(history) if event.seat == 0 and event.phase is not None]
    return [event for event in history[own[-1] + 1 if own else 0 :] if event.kind not in ("dealt", "reveal")]


def _hands(view: View, rules: Rules, names: Sequence[str], memory: bool) -> Iterator[str]:
    for seat, hand in enumerate(view.hands):
        cards = {slot: card for slot, card in enumerate(hand) if card is not None}
        title = "Your hand" if seat == 0 else f"{names[seat]}'s hand"
        if not cards:
            yield f"{title} is empty."
        elif memory:
            yield f"{title}:"
            for slot, card in cards.items():
                others = ", ".join(names[other] for other in sorted(view.seen_by[seat][slot] - {0}))
                seen = f"; seen by {others}" if others and view.phase != Phase.OVER else ""
                yield f"- slot {slot}: {'unknown' if card == UNKNOWN else _valued(card, rules)}{seen}"
        else:
            yield f"{title} has cards in slots: {', '.join(map(str, cards))}."


def _table(view: View, rules: Rules, names: Sequence[str]) -> Iterator[str]:
    yield f"The pile's top card is {_valued(view.pile[-1], rules)}." if view.pile else "The pile is empty."
    yield f"Cards in the deck: {view.deck_size}. Turns begun: {view.turns}."
    if view.held is not None and view.turn is not None:
        yield f"Held by {names[view.turn] if view.turn else 'you'}: {_valued(view.held, rules)}."
    if view.picked:
        yield f"Picked by the power in play: {' and '.join(place_words(at, names) for at in view.picked)}."
    yield "Nobody has called." if view.caller is None else f"{names[view.caller]} called Cambio."
    if view.rounds_played or any(view.totals):
        yield f"This is round {view.rounds_played + 1} of a match. Totals before it: {by_seat(view.totals, names)}."


def _outlook(game: "Game", seat: int, view: View, names: Sequence[str]) -> Iterator[str]:
    if game.is_over:
        yield result(game, seat, names)
    elif game.current_player == seat:
        yield question(view, game.rules)
        yield NOTATION
        yield f"Legal moves: {', '.join(game.legal_moves())}"
    else:
        yield "You have no decision to make now." + (f" The turn is {names[view.turn]}'s." if view.turn else "")


def question(view: View, rules: Rules) -> str:
    """What the seat that must decide is being asked."""
    if view.phase == Phase.TURN:
        options = ["draw from the deck", *["take the pile's top card"] * rules.take_discard]
        options += ["call Cambio"] * (view.caller is None)
        return f"Your {'turn' if view.caller is None else 'last turn'}: {', or '.join(options)}."
    if view.phase == Phase.DRAWN:
        power = rules.powers[_kind(str(view.held))]
        reason = f" to {_POWERS[power]}" if power in _POWERS else ""
        return f"Swap {_valued(str(view.held), rules)} into your hand, or discard it{reason}."
    if view.phase == Phase.SNAP:
        whose = "any card" if rules.snap == "any" else "a card of your own"
        return f"You may snap {whose} with the rank of {card_words(view.pile[-1])}. A wrong snap costs a forfeit."
    if view.phase in (Phase.BLIND, Phase.KING):
        return _switch_question(view, rules)
    return {
        Phase.TAKEN: "Swap the card that you took into your hand.",
        Phase.PEEK: f"You may {_POWERS['peek']}.",
        Phase.SPY: f"You may {_POWERS['spy']}.",
        Phase.GIVE: "Give one of your cards, unseen, to fill the gap.",
        Phase.SHED: "You may shed one more of your cards onto the pile.",
    }[view.phase]


def _switch_question(view: View, rules: Rules) -> str:
    if view.phase == Phase.BLIND:
        steps = ["You may switch two cards unseen: name the first.", "Name the card to switch it with."]
    elif rules.king_switch == "any":
        steps = ["You may look at any card, and then switch it.", "You may switch that card with any other."]
    else:
        steps = ["You may look at a card of your own and one of another player, and then switch them."]
        steps += ["Look at another player's card.", "You may switch the two cards that you looked at."]
    return steps[len(view.picked)]


def result(game: "Game", seat: int, names: Sequence[str]) -> str:
    """How a finished round came out. `names` go clockwise from `seat`."""
    scores = game.scores or []
    winners = sorted((winner - seat) % game.num_players for winner in game.winners or [])
    return f"The round is over. Scores: {by_seat(scores[seat:] + scores[:seat], names)}. {who_won(winners, names)}."


def match_leaders(game: "Game") -> list[int]:
    """The seats with the lowest match total: the winners, once the match is over."""
    leaders = lowest_seats(game._state, np.array(game.totals))
    return [seat for seat in range(game.num_players) if includes(leaders, seat)]


def who_won(winners: Sequence[int], names: Sequence[str]) -> str:
    return " and ".join(names[winner] for winner in winners) + (" won" if len(winners) == 1 else " shared the win")


def by_seat(points: Sequence[int], names: Sequence[str]) -> str:
    return ", ".join(f"{name}: {own}" for name, own in zip(names, points, strict=True))


def _kind(card: str) -> str:
    return KINDS[kind_of_face(parse_card(card))]


def _valued(card: str, rules: Rules) -> str:
    return card_words(card) + ("" if card == UNKNOWN else f" (worth {rules.values[_kind(card)]})")
