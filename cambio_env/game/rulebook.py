"""A rule set in plain words."""

import textwrap
from typing import NamedTuple

from cambio_env.engine.rules import Rules
from cambio_env.game.numbers import is_numbered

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
    "any": "switch any two cards without looking",
    "own_other": "switch one of your cards with another player's, without looking",
}
_KING = {
    "any": "look at any card, then you may switch it with any other",
    "own_other": "look at one of your cards and one of another player's, then you may switch them",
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
_EXCHANGE = (
    "You may swap the card in for several of yours, if they have one rank. If they turn out to differ, everybody sees "
    "them, they stay in your hand, and the card that you picked up goes on the pile. "
)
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
        CardRow(f"{rules.counts[kind]} x {name}", _count(rules.values[kind], "point"), powers[rules.powers[kind]])
        for kind, name in kind_names(rules).items()
        if rules.counts[kind]
    ]


def kind_names(rules: Rules) -> dict[str, str]:
    if is_numbered(rules):
        return {kind: str(rules.values[kind]) for kind in sorted(rules.values, key=rules.values.__getitem__)}
    return {kind: _KIND_NAMES.get(kind, kind) for kind in rules.values}


def sections(rules: Rules) -> dict[str, str]:
    """Each paragraph, by its title."""
    paragraphs = _of_a_round(rules)
    paragraphs["Calling"] += f" The lowest score wins. {_TIES[rules.tie_break]}"
    return paragraphs | {"Match": f"{_match(rules)} The lowest total wins."}


def rules_for_a_model(rules: Rules, is_match: bool) -> str:
    """With no padding, which costs tokens, and no word of who wins, since the reward is the margin."""
    cards = [f"{row.cards}: {row.value}{row.power and f'. Power: {row.power}'}" for row in card_rows(rules)]
    paragraphs = _of_a_round(rules) | ({"Match": _match(rules)} if is_match else {})
    return "\n".join(["Cards:", *cards, *(f"{title}: {text}" for title, text in paragraphs.items())])


def _of_a_round(rules: Rules) -> dict[str, str]:
    writers = {"Deal": _deal, "Turn": _turn, "Snapping": _snapping, "Calling": _calling}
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
    call = (
        "Or call in place of a turn." if rules.call_when == "before_turn" else "When your turn is over, you may call."
    )
    exchange = _EXCHANGE if rules.exchange == "matching" else ""
    ranks = _ranks(rules) if exchange and rules.snap == "off" else ""  # or else snapping tells of them
    return " ".join(f"{draw} {take}{exchange}{ranks} {fires} {call}".split())


def _ranks(rules: Rules) -> str:
    """What is not plain from the list of cards, which has the Kings apart."""
    if not (rules.counts["red_king"] and rules.counts["black_king"]):
        return ""
    return "Only rank counts, not value or colour: a red King matches a black King."


def _snapping(rules: Rules) -> str:
    if rules.snap == "off":
        return "There is no snapping."
    sentences = [
        "At the start, and after each turn's throw and any power, you may snap "
        f"{'any card' if rules.snap == 'any' else 'one of your own cards'} with the rank of the pile's top card.",
        "A right snap puts it on the pile.",
        "If it was another player's, give them one of yours." if rules.snap == "any" else "",
        _ranks(rules),
        "After snapping your own card, you may shed one more." if rules.snap_sheds else "",
        f"A wrong snap shows the card to all, and costs you {_count(rules.forfeit_cards, 'extra card')}.",
        _WINDOW[rules.window_closes],
    ]
    return " ".join(filter(None, sentences))


def lowest_zero_words(rules: Rules) -> str:
    return (
        f"A caller who is lowest, even in a tie, scores just {rules.call_won_points}. "
        f"Otherwise the lowest hand scores 0, and a caller adds {rules.call_lost_points}."
    )


def kamikaze_words(rules: Rules) -> str:
    hand = "two 12s and two 13s" if is_numbered(rules) else "two Queens and two Kings"
    return f"But a hand of exactly {hand} scores 0, and then every other hand scores {rules.kamikaze_points}."


def _stakes(rules: Rules) -> str:
    stakes = "The call itself scores nothing."
    if rules.scoring == "lowest_zero":
        stakes = lowest_zero_words(rules)
    elif rules.call_won_points or rules.call_lost_points:
        stakes = f"The caller adds {rules.call_won_points} if strictly lowest, and {rules.call_lost_points} otherwise."
    return stakes if rules.kamikaze_points is None else f"{stakes} {kamikaze_words(rules)}"


def _calling(rules: Rules) -> str:
    wait = f"Nobody may call until all have had {_count(rules.earliest_call, 'turn')}. " if rules.earliest_call else ""
    cards, snaps = _AFTER_CALL[rules.after_call]
    return (
        f"{wait}Emptying your hand counts as a call. After a call, every other player has one last turn. "
        f"{cards}{'' if rules.snap == 'off' else snaps}. "
        f"Each player scores their hand's total. {_stakes(rules)} "
        f"With no call, the round ends after {_count(rules.max_turns, 'turn')} each."
    )


def _match(rules: Rules) -> str:
    limit = "" if rules.score_limit is None else f", or once {limit_words(rules)}"
    sentences = [
        f"Scores add up. The match ends after {_count(rules.max_rounds, 'round')}{limit}.",
        f"A total of exactly {rules.score_limit} is halved." if rules.reset_at_limit else "",
        "The winner of a round plays first in the next." if rules.next_lead == "winner" else "",
    ]
    return " ".join(filter(None, sentences))


def limit_words(rules: Rules) -> str:
    return f"a total {'passes' if rules.reset_at_limit else 'reaches'} {rules.score_limit}"
