"""One seat's situation as text. All of it comes from what the seat knows, so none of it can leak."""

from collections.abc import Iterator, Sequence

from cambio_env.engine.rules import Rules
from cambio_env.game.history import Event, is_snap_pass
from cambio_env.game.narrate import card_words, narrate, place_words
from cambio_env.game.numbers import is_numbered
from cambio_env.game.rulebook import kamikaze_words, kind_names, lowest_zero_words
from cambio_env.game.situation import Situation
from cambio_env.game.view import KIND_NAMES, UNKNOWN, Outcome, Phase, View

NOTATION = (
    "In a move, 1.2 is Player 1's slot 2. Your own slot 2 is 0.2 or just 2, so `swap 2` and `snap 0.2` name one card."
)

_POWERS = {
    "peek": "look at one of your own cards",
    "spy": "look at another player's card",
    "blind": "switch two cards unseen",
    "king": "look before you choose whether to switch",
}


def describe(seen: Situation, *, memory: bool) -> str:
    told = _news(seen) if memory else seen.history()
    heading = "Since your last move:" if memory else "What has happened:"
    paragraphs = [
        [" ".join([aim(seen), *stakes(seen.rules)])],
        [heading, *(f"- {sentence}" for sentence in sentences(seen, told))] if told else [],
        [*(_hands(seen) if memory else _slots(seen)), *_table(seen), *(_card_counts(seen) if memory else ())],
        list(_outlook(seen)),
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def aim(seen: Situation) -> str:
    """What the reward pays for."""
    others = "the other player's" if len(seen.names) == 2 else "the other players' mean"
    episode, points = ("match", "total") if seen.is_match else ("round", "score")
    return (
        f"You are one of {len(seen.names)} players in a {episode} of Cambio. A hand scores the sum of its cards' "
        f"values, and low is good. Aim for the largest margin: {others} {points} less yours."
    )


def sentences(seen: Situation, events: Sequence[Event]) -> list[str]:
    return [narrate(event, seen.names, is_numbered(seen.rules)) for event in events]


def stakes(rules: Rules) -> Iterator[str]:
    """Whatever makes a score differ from the hand's total."""
    won, lost = rules.call_won_points, rules.call_lost_points
    if rules.scoring == "lowest_zero":
        yield lowest_zero_words(rules)
    elif won or lost:
        yield f"The caller adds {won:+} if strictly lowest, and {lost:+} otherwise."
    if rules.kamikaze_points is not None:
        yield kamikaze_words(rules)


def _news(seen: Situation) -> list[Event]:
    """Without the opening peek: what is remembered of it shows in the hands, and it may have been forgotten."""
    return [event for event in seen.since_own_move() if not (is_snap_pass(event) or event.kind in ("dealt", "reveal"))]


def _slots(seen: Situation) -> Iterator[str]:
    for seat in range(len(seen.names)):
        slots = ", ".join(map(str, seen.hand(seat)))
        yield f"{_hand_title(seen, seat)} {f'has cards in slots: {slots}' if slots else 'is empty'}."


def _hands(seen: Situation) -> Iterator[str]:
    for seat in range(len(seen.names)):
        hand, title = seen.hand(seat), _hand_title(seen, seat)
        if not hand:
            yield f"{title} is empty."
            continue
        yield f"{title}, worth {'about ' if UNKNOWN in hand.values() else ''}{seen.hand_estimate(seat)}:"
        for slot, card in hand.items():
            notes = [_valued(card, seen.rules)] if card != UNKNOWN else ["unknown", *_clues(seen, seat, slot)]
            others = ", ".join(seen.names[other] for other in sorted(seen.view.seen_by[seat][slot] - {0}))
            if others and seen.outcome is None:
                notes.append(f"seen by {others}")
            yield f"- slot {slot}: {'; '.join(notes)}"


def _hand_title(seen: Situation, seat: int) -> str:
    return "Your hand" if seat == 0 else f"{seen.names[seat]}'s hand"


def _clues(seen: Situation, seat: int, slot: int) -> Iterator[str]:
    """What everybody has seen that bears on a card's value."""
    if seen.summary["slots.swapped_in"][seat, slot]:
        yield f"it replaced a card worth {seen.points('slots.displaced', seat, slot):g}"
    if seen.summary["slots.has_ceiling"][seat, slot]:
        yield f"it was kept over a card worth {seen.points('slots.ceiling', seat, slot):g}"


def _table(seen: Situation) -> Iterator[str]:
    view, rules, names = seen.view, seen.rules, seen.names
    yield f"The pile's top card is {_valued(view.pile[-1], rules)}." if view.pile else "The pile is empty."
    yield f"Cards in the deck: {view.deck_size}. Turns begun: {view.turns}."
    if view.held is not None and view.turn is not None:
        yield f"Held by {names[view.turn] if view.turn else 'you'}: {_valued(view.held, rules)}."
    if view.picked:
        why = "Picked by the power in play" if view.held is None else "Named for an exchange"
        yield f"{why}: {' and '.join(place_words(at, names) for at in view.picked)}."
    yield "Nobody has called." if view.caller is None else f"{names[view.caller]} called Cambio."
    yield from standing(seen)


def standing(seen: Situation) -> Iterator[str]:
    if seen.is_match:
        totals = by_seat(seen.view.totals, seen.names)
        yield f"This is round {seen.view.rounds_played + 1} of a match. Totals before it: {totals}."


def _card_counts(seen: Situation) -> Iterator[str]:
    names = kind_names(seen.rules)
    piled = [KIND_NAMES[card] for card in seen.view.pile]

    def listed(counts: dict[str, int]) -> str:
        return ", ".join(f"{counts[kind]} x {name}" for kind, name in names.items() if counts[kind])

    if piled:
        yield f"In the pile: {listed({kind: piled.count(kind) for kind in names})}."
    if unseen := listed(seen.unseen()):
        yield f"Unseen, in the deck or unknown in a hand: {unseen}. Their mean value is {seen.points('unseen_mean'):g}."


def _outlook(seen: Situation) -> Iterator[str]:
    view = seen.view
    if seen.outcome is not None:
        yield result(seen.outcome, seen.names)
    elif seen.legal:
        yield question(view, seen.rules, seen.legal)
        yield from move_help(seen)
        yield NOTATION
        yield legal_line(seen)
    else:
        yield "You have no decision to make now." + (f" The turn is {seen.names[view.turn]}'s." if view.turn else "")


def legal_line(seen: Situation) -> str:
    """The last line of every prompt, which users' code may read."""
    return f"Legal moves: {', '.join(seen.legal)}"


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


def move_help(seen: Situation) -> Iterator[str]:
    """What the moves on offer would do, where their names do not tell."""
    view, verbs = seen.view, {move.split()[0] for move in seen.legal}
    if view.held is not None and "shed" in verbs:
        yield (
            "To replace several cards of one rank, `shed` all but one of them, then `swap` the last. "
            "If they differ, they are shown and you lose the held card."
        )
    if "switch" in verbs and not view.picked:
        yield "The first `switch` only picks a card."
    if "switch" in verbs and len(view.picked) == 2:
        yield "To do so, name the second with `switch`."
    if seen.gap is not None:
        yield f"The gap is {place_words(seen.gap, seen.names)}."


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
