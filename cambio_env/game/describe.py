"""One seat's situation as text. All of it comes from the seat's view and history, so none of it can leak."""

from collections.abc import Iterator, Sequence

from cambio_env.engine.rules import Rules
from cambio_env.game.history import Event, is_snap_pass
from cambio_env.game.narrate import card_words, narrate, place_words, seat_names
from cambio_env.game.numbers import is_numbered
from cambio_env.game.rulebook import kamikaze_words, lowest_zero_words
from cambio_env.game.view import KIND_NAMES, UNKNOWN, Outcome, Phase, View

NOTATION = "In a move, K is one of your slots, and S.K is slot K of Player S (0 is you)."

_POWERS = {
    "peek": "look at one of your own cards",
    "spy": "look at another player's card",
    "blind": "switch two cards unseen",
    "king": "look before you choose whether to switch",
}


def describe(
    rules: Rules, view: View, history: list[Event], legal: list[str], outcome: Outcome | None, *, memory: bool
) -> str:
    """`legal` is empty unless the seat must decide."""
    names = seat_names(len(view.hands))
    told = history if not memory else _news(history)
    heading = "Since your last move:" if memory else "What has happened:"
    paragraphs = [
        [_aim(rules, len(names))],
        [heading, *(f"- {narrate(event, names, is_numbered(rules))}" for event in told)] if told else [],
        [*_hands(view, rules, names, memory), *_table(view, rules, names)],
        list(_outlook(rules, view, legal, outcome, names)),
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _aim(rules: Rules, num_players: int) -> str:
    aim = f"You are one of {num_players} players in a round of Cambio. The lowest total of card values wins."
    return " ".join([aim, *stakes(rules)])


def stakes(rules: Rules) -> Iterator[str]:
    """Whatever makes a score differ from the hand's total."""
    won, lost = rules.call_won_points, rules.call_lost_points
    if rules.scoring == "lowest_zero":
        yield lowest_zero_words(rules)
    elif won or lost:
        yield f"The caller adds {won:+} if strictly lowest, and {lost:+} otherwise."
    if rules.kamikaze_points is not None:
        yield kamikaze_words(rules)


def _news(history: list[Event]) -> list[Event]:
    """Without the opening peek: what is remembered of it shows in the hands, and it may have been forgotten."""
    history = [event for event in history if not is_snap_pass(event)]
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
        why = "Picked by the power in play" if view.held is None else "Named for an exchange"
        yield f"{why}: {' and '.join(place_words(at, names) for at in view.picked)}."
    yield "Nobody has called." if view.caller is None else f"{names[view.caller]} called Cambio."
    if view.rounds_played or any(view.totals):
        yield f"This is round {view.rounds_played + 1} of a match. Totals before it: {by_seat(view.totals, names)}."


def _outlook(
    rules: Rules, view: View, legal: list[str], outcome: Outcome | None, names: Sequence[str]
) -> Iterator[str]:
    if outcome is not None:
        yield result(outcome, names)
    elif legal:
        yield question(view, rules, legal)
        yield from exchange_help(view, legal)
        yield NOTATION
        yield f"Legal moves: {', '.join(legal)}"
    else:
        yield "You have no decision to make now." + (f" The turn is {names[view.turn]}'s." if view.turn else "")


def question(view: View, rules: Rules, legal: Sequence[str]) -> str:
    """What the seat that must decide is being asked."""
    if view.phase == Phase.TURN and "draw" not in legal:
        return "Your turn is over. You may call Cambio."
    if view.held is not None and view.picked:
        return "Go on with the exchange."
    if view.phase == Phase.TURN:
        options = ["draw from the deck", *["take the pile's top card"] * rules.take_discard]
        options += ["call Cambio"] * ("call" in legal)
        return f"Your {'turn' if view.caller is None else 'last turn'}: {', or '.join(options)}."
    if view.phase == Phase.DRAWN:
        power = rules.powers[KIND_NAMES[str(view.held)]]
        reason = f" to {_POWERS[power]}" if power in _POWERS else ""
        return f"Swap {_valued(str(view.held), rules)} into your hand, or discard it{reason}."
    if view.phase == Phase.SNAP:
        whose = "any card" if rules.snap == "any" else "a card of your own"
        top = card_words(view.pile[-1], is_numbered(rules))
        return f"You may snap {whose} with the rank of {top}. A wrong snap costs a forfeit."
    if view.phase in (Phase.BLIND, Phase.KING):
        return _switch_question(view, rules)
    return {
        Phase.TAKEN: "Swap the card that you took into your hand.",
        Phase.PEEK: f"You may {_POWERS['peek']}.",
        Phase.SPY: f"You may {_POWERS['spy']}.",
        Phase.GIVE: "Give one of your cards, unseen, to fill the gap.",
        Phase.SHED: "You may shed one more of your cards onto the pile.",
    }[view.phase]


def exchange_help(view: View, legal: Sequence[str]) -> Iterator[str]:
    """How to type an exchange, if one is on offer."""
    if view.held is not None and any(move.startswith("shed") for move in legal):
        yield (
            "To replace several cards of one rank, `shed` all but one of them, then `swap` the last. "
            "If they differ, they are shown and you lose the held card."
        )


def _switch_question(view: View, rules: Rules) -> str:
    if view.phase == Phase.BLIND:
        steps = ["You may switch two cards unseen: name the first.", "Name the card to switch it with."]
    elif rules.king_switch == "any":
        steps = ["You may look at any card, and then switch it.", "You may switch that card with any other."]
    else:
        steps = ["You may look at a card of your own and one of another player, and then switch them."]
        steps += ["Look at another player's card.", "You may switch the two cards that you looked at."]
    return steps[len(view.picked)]


def result(outcome: Outcome, names: Sequence[str]) -> str:
    return f"The round is over. Scores: {by_seat(outcome.scores, names)}. {who_won(outcome.winners, names)}."


def who_won(winners: Sequence[int], names: Sequence[str]) -> str:
    return " and ".join(names[winner] for winner in winners) + (" won" if len(winners) == 1 else " shared the win")


def by_seat(points: Sequence[int], names: Sequence[str]) -> str:
    return ", ".join(f"{name}: {own}" for name, own in zip(names, points, strict=True))


def _valued(card: str, rules: Rules) -> str:
    if card == UNKNOWN or is_numbered(rules):
        return card_words(card, is_numbered(rules))
    return f"{card_words(card)} (worth {rules.values[KIND_NAMES[card]]})"
