"""A rule set in plain words."""

import textwrap
from typing import NamedTuple

from cambio_env.engine.rules import Rules

_KIND_NAMES = {
    "A": "Ace",
    "J": "Jack",
    "Q": "Queen",
    "red_king": "red King",
    "black_king": "black King",
    "joker": "Joker",
}
_LOOKS = {"none": "", "peek": "look at one of your own cards", "spy": "look at a card of another player"}
_BLIND = {
    "any": "exchange any two cards without looking",
    "own_other": "exchange one of your cards with another player's, without looking",
}
_KING = {
    "any": "look at any card, then you may exchange it with any other",
    "own_other": "look at one of your cards and one of another player's, then you may exchange them",
}
_WINDOW = {
    "first_snap": "The first snap, right or wrong, ends the chance for everybody.",
    "first_match": "The first right snap ends the chance for everybody.",
    "never": "Everybody gets their chance, and a right snap earns another try.",
}
_AFTER_CALL = {
    "plays_on": ("The caller's cards stay in play", ", and the caller may still snap"),
    "stops": ("The caller's cards stay in play", ", but the caller may no longer snap"),
    "locked": ("The caller's hand is locked: no move may touch it", ", and the caller may not snap"),
}
_TIES = {
    "shared": "Players tied on score share the win.",
    "cards": "In a tie the caller loses, and the others compare their cards from the lowest up.",
}


class CardRow(NamedTuple):
    cards: str
    value: str
    power: str


def rulebook(rules: Rules) -> str:
    """For a terminal."""
    rows = "\n".join(f"  {row.cards:<15}{row.value:<12}{row.power}".rstrip() for row in card_rows(rules))
    paragraphs = [f"{title}\n{_wrap(text)}" for title, text in sections(rules).items()]
    return "\n\n".join([f"Cards ({rules.num_cards})\n{rows}", *paragraphs])


def card_rows(rules: Rules) -> list[CardRow]:
    powers = _LOOKS | {"blind": _BLIND[rules.blind_switch], "king": _KING[rules.king_switch]}
    return [
        CardRow(
            f"{count} x {_KIND_NAMES.get(kind, kind)}", _count(rules.values[kind], "point"), powers[rules.powers[kind]]
        )
        for kind, count in rules.counts.items()
        if count
    ]


def sections(rules: Rules) -> dict[str, str]:
    """Each paragraph, by its title."""
    writers = {"Deal": _deal, "Turn": _turn, "Snapping": _snapping, "Calling": _calling, "Match": _match}
    return {title: write(rules).strip() for title, write in writers.items()}


def _wrap(text: str) -> str:
    return textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="  ")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if abs(number) == 1 else 's'}"


def _deal(rules: Rules) -> str:
    return (
        f"Each player gets {_count(rules.hand_size, 'card')} face down, and may look at {rules.opening_peek} of them "
        f"once. A hand has room for {rules.max_hand}. One card starts the pile."
    )


def _turn(rules: Rules) -> str:
    take = "Or take the pile's top card, and swap it in. " if rules.take_discard else "The pile cannot be taken from. "
    fires = "A card swapped out of your hand has its power too." if rules.power_on_swap_out else ""
    draw = "Draw a card, then swap it for one of yours, or discard it and use its power if you wish."
    return f"{draw} {take}Or call. {fires}"


def _snapping(rules: Rules) -> str:
    if rules.snap == "off":
        return "There is no snapping."
    sentences = [
        f"When a card lands on the pile, you may snap {'any' if rules.snap == 'any' else 'one of your own'} "
        f"card{'' if rules.snap == 'any' else 's'} of the same rank onto it.",
        "If it was another player's, give them one of yours." if rules.snap == "any" else "",
        "After snapping your own card, you may shed one more." if rules.snap_sheds else "",
        f"A wrong snap shows the card to all, and costs you {_count(rules.forfeit_cards, 'extra card')}.",
        _WINDOW[rules.window_closes],
    ]
    return " ".join(filter(None, sentences))


def _calling(rules: Rules) -> str:
    stakes = "The call itself scores nothing."
    if rules.call_won_points or rules.call_lost_points:
        stakes = f"The caller adds {rules.call_won_points} if strictly lowest, and {rules.call_lost_points} otherwise."
    cards, snaps = _AFTER_CALL[rules.after_call]
    return (
        "After a call, or once a hand is empty, every other player has one last turn. "
        f"{cards}{'' if rules.snap == 'off' else snaps}. "
        f"Each player scores their hand's total. {stakes} The lowest score wins. {_TIES[rules.tie_break]} "
        f"With no call, the round ends after {_count(rules.max_turns, 'turn')} each."
    )


def _match(rules: Rules) -> str:
    limit = "" if rules.score_limit is None else f", or once a total reaches {rules.score_limit}"
    return f"Scores add up. The match ends after {_count(rules.max_rounds, 'round')}{limit}. The lowest total wins."
