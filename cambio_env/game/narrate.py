"""The events of a history as sentences."""

from collections.abc import Sequence

from cambio_env.game.history import Event, Position
from cambio_env.game.numbers import printed
from cambio_env.game.view import UNKNOWN, Phase

YOU = "You"  # a seat with this name is spoken to

_RANKS = {"A": "Ace", "J": "Jack", "Q": "Queen", "K": "King"}
_SUITS = {"S": "spades", "H": "hearts", "D": "diamonds", "C": "clubs"}

_SENTENCES = {
    "dealt": "{who} peeked at {at}{showing}.",
    "starter": "The pile starts with {card}.",
    "lead": "{who} will play first.",
    "draw": "{who} drew {card}.",
    "take": "{who} took {card} from the pile.",
    "call": "{who} called Cambio: everyone else has one last turn.",
    "discard": "{who} discarded {card}.",
    "swap": "{who} put that card in {at}, throwing out {card}.",
    "name": "{who} named {at} for an exchange.",
    "exchanged": "{who} threw out {card} from {at}.",
    "wrong_swap": "{who} named {at} too, but the cards do not match, so {card} went on the pile.",
    "shown": "{who} showed {card} in {at}.",
    "look": "{who} looked at {at}{showing}.",
    "pick": "{who} picked {at} for a blind swap.",
    "switch": "{who} switched {at} with {to}.",
    "snap": "{who} snapped {at}{showing}, a match.",
    "wrong_snap": "{who} snapped {at}{showing}, no match. It stays where it was.",
    "forfeit": "{who} took a forfeit, unseen, into {slots}.",
    "give": "{who} gave the card in {at} to fill {to}.",
    "shed": "{who} shed {card} from {at}.",
    "emptied": "{who} ran out of cards, which counts as calling Cambio.",
    "reshuffle": "The pile, less its top card, was shuffled into a new deck.",
    "reveal": "{who} turned up {card} in {at}.",
}
_PASSES: dict[Phase | None, str] = {
    Phase.TURN: "{who} did not call.",
    Phase.SNAP: "{who} did not snap.",
    Phase.SHED: "{who} did not shed a card.",
    Phase.PEEK: "{who} did not peek.",
    Phase.SPY: "{who} did not spy.",
    Phase.BLIND: "{who} made no switch.",
    Phase.KING: "{who} made no switch.",
}


def seat_names(num_players: int) -> list[str]:
    """The others go by the number that moves use for them: `look 2.0` is Player 2's slot 0."""
    return [YOU, *(f"Player {seat}" for seat in range(1, num_players))]


def card_words(card: str, numbered: bool = False) -> str:
    """A card's name as it is spoken: "the Queen of hearts", "a Joker", "a 12", or "a card" for "?"."""
    if (number := printed(card, numbered)) != card:
        return f"{'an' if number in ('8', '11') else 'a'} {number}"
    if card in (UNKNOWN, "JK"):
        return "a card" if card == UNKNOWN else "a Joker"
    return f"the {_RANKS.get(card[:-1], card[:-1])} of {_SUITS[card[-1]]}"


def narrate(event: Event, names: Sequence[str], numbered: bool = False) -> str:
    """One sentence. `names` go clockwise from the seat whose history this is, as the event's seats do."""
    places = [place_words(at, names, event.seat) for at in event.at]
    return _sentence(event).format(
        who=None if event.seat is None else names[event.seat],
        card=card_words(event.card or UNKNOWN, numbered),
        showing="" if event.card in (None, UNKNOWN) else f": {card_words(str(event.card), numbered)}",
        slots=" and ".join(places),
        **dict(zip(("at", "to"), places, strict=False)),
    )


def place_words(at: Position, names: Sequence[str], mover: int | None = None) -> str:
    seat, slot = at
    owner = "your" if names[seat] == YOU else "their" if seat == mover else f"{names[seat]}'s"
    return f"{owner} slot {slot}"


def _sentence(event: Event) -> str:
    if event.kind == "pass":
        return _PASSES[event.phase]
    if event.kind == "shed" and event.card is None:
        return _SENTENCES["name"]
    return _SENTENCES["pick" if event.kind == "switch" and len(event.at) == 1 else event.kind]
